# A standalone master with one worker of four cores. The tests also use the Hadoop client that comes with it.
SLOW=1

DEBIAN+=(default-jdk-headless)
CONDA_FORGE[spark]='pyspark python=3.12'

start() {
  export SPARK_HOME=$TOOLS/spark/lib/python3.12/site-packages/pyspark SPARK_LOCAL_IP=127.0.0.1
  export PYSPARK_PYTHON=$TOOLS/spark/bin/python SPARK_LOCAL_DIRS=$DIR
  local class=("$SPARK_HOME/bin/spark-class") deploy=org.apache.spark.deploy
  daemon master "${class[@]}" $deploy.master.Master --host 127.0.0.1
  daemon worker "${class[@]}" $deploy.worker.Worker --cores 4 --memory 4g --work-dir "$DIR/work" spark://127.0.0.1:7077
  await grep -q 'Successfully registered' "$DIR/worker.log"
}
