# The Slurm of ../slurm, with Spark installed and no Spark daemon running.
source "$HERE/slurm/service.sh"
SLOW=1

DEBIAN+=(default-jdk-headless procps)
CONDA_FORGE[spark]='pyspark python=3.12'
export SPARK_HOME=$TOOLS/spark/lib/python3.12/site-packages/pyspark PYSPARK_PYTHON=$TOOLS/spark/bin/python
