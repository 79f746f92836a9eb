# The tools that read what `mapek advise --emit` writes: a Slurm cluster without accounting, and Snakemake.

source "$HERE/slurm/service.sh"
DEBIAN+=(python3)

# Installing Snakemake would bring 700 MB of cloud SDKs, so only what it needs for local jobs is unpacked.
install() {
  unpack snakemake snakemake python3-{appdirs,certifi,chardet,charset-normalizer,configargparse,connection-pool,datrie} \
    python3-{decorator,humanfriendly,idna,pkg-resources,psutil,pulp,requests,retry,six,smart-open,stopit,tabulate} \
    python3-{throttler,toposort,urllib3,wrapt,yaml}
}

start() {
  start_munge
  configure plain 7000 2 RealMemory=16384 SelectTypeParameters=CR_Core_Memory
  start_cluster plain 2
  export MAPEK_TEST_SNAKEMAKE=$TOOLS/snakemake
  await is_idle plain
}
