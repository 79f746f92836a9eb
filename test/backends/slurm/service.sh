# Three clusters on one host, behind sshd:
#
#   full   4 nodes, set up as production sites are: accounting with enforced limits, a QOS with a shorter time limit than
#          the partition, memory sampled every 30 s, and preemption
#   north  1 node with no memory configured, in the same database
#   plain  2 nodes with no accounting

DEBIAN+=(slurm{ctld,d,-client,dbd} munge mariadb-{server,client}-core "${MPICH[@]}" "${SSH[@]}" "${CONTAINERS[@]}" chromium)
CONDA_FORGE[apptainer]=apptainer

# configure NAME PORT NODES NODE_SETTINGS [SETTING...]
configure() {
  local name=$1 port=$2 nodes=$3 home=$DIR/$1
  mkdir -p "$home/state"
  cat - <(printf '%s\n' "${@:5}") >"$home/slurm.conf" <<END
ClusterName=$name
SlurmctldHost=testhost
SlurmctldPort=$port
SlurmUser=root
AuthInfo=socket=$DIR/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
SlurmctldPidFile=$home/controller.pid
SlurmdPidFile=$home/%n.pid
MailProg=/bin/true

# The nodes claim hardware that the host lacks, and get no control groups.
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux

SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
KillWait=2
ReturnToService=2
MpiDefault=pmi2
GresTypes=gpu
NodeName=node[1-$nodes] NodeHostname=testhost Port=[$((port + 1))-$((port + nodes))] CPUs=8 Gres=gpu:demo:2 $4
PartitionName=batch Nodes=ALL Default=YES MaxTime=7-0 PreemptMode=OFF
END
  echo 'CgroupPlugin=cgroup/v1' >"$home/cgroup.conf"
  touch "$home"/gpu{0,1}
  echo "Name=gpu Type=demo File=$home/gpu[0-1]" >"$home/gres.conf"
}

# start_cluster NAME NODES
start_cluster() {
  local node
  export SLURM_CONF=$DIR/$1/slurm.conf
  daemon "$1" slurmctld -D
  for node in $(seq -f node%g "$2"); do
    mkdir "$DIR/$1/$node"
    daemon "$1-$node" slurmd -D -N "$node"
  done
}

start_munge() {
  mungekey --keyfile "$DIR/munge.key"
  daemon munge munged --foreground --key-file "$DIR/munge.key" --socket "$DIR/munge.socket" \
    --pid-file "$DIR/munge.pid" --seed-file "$DIR/munge.seed"
  ACCOUNTING=(AccountingStorage{Type=accounting_storage/slurmdbd,Host=testhost,Pass="$DIR/munge.socket"})
}

start_database() {
  local database=(--no-defaults --user=root --datadir="$DIR/database" --innodb-flush-log-at-trx-commit=0)
  mariadb-install-db "${database[@]}" --auth-root-authentication-method=normal >"$DIR/database.log" 2>&1
  daemon mariadb mariadbd "${database[@]}" --socket="$DIR/database.socket"
  printf '%s\n' DbdHost=testhost SlurmUser=root "AuthInfo=socket=$DIR/munge.socket" "PidFile=$DIR/slurmdbd.pid" \
    Storage{Type=accounting_storage/mysql,Host=127.0.0.1,User=root} >"$DIR/full/slurmdbd.conf"
  chmod 600 "$DIR/full/slurmdbd.conf"
  await mariadb --no-defaults --protocol=tcp --execute 'select 1'
  export SLURM_CONF=$DIR/full/slurm.conf
  daemon slurmdbd slurmdbd -D
  await sacctmgr list cluster
  sacctmgr --immediate >"$DIR/sacctmgr.log" <<END
add cluster full
add cluster north
modify qos normal set MaxWall=2-0
add qos strict MaxWall=60 Flags=DenyOnLimit
add qos few MaxSubmitJobsPerUser=4
add qos closed MaxJobsPerUser=0
add qos wide MinTRESPerJob=cpu=4
add qos rationed GrpTRESMins=cpu=60
add account chem
add account spent GrpTRESMins=cpu=600
add user root account=chem,spent
modify user root set qos=normal,strict,few,closed,wide,rationed defaultqos=normal
exit
END
}

# As in OpenHPC, the profile does not define `module` inside a job, but expects sbatch to have exported it.
install_profile() {
  mount -t tmpfs none /etc/profile.d
  cat >/etc/profile.d/modules.sh <<'END'
[ -z "$SLURM_NODELIST" ] || return
module() { export LOADEDMODULES=$2; }
END
}

is_idle() { [[ $(SLURM_CONF=$DIR/$1/slurm.conf sinfo -h -p batch -o %T) == idle ]]; }

start() {
  start_munge
  install_profile
  start_containers

  local memory=(SelectTypeParameters=CR_Core_Memory DefMemPerCPU=500 JobAcctGatherParams=OverMemoryKill)
  configure plain 7000 2 RealMemory=16384 "${memory[@]}" JobAcctGatherFrequency=1
  configure north 7200 1 '' "${ACCOUNTING[@]}" SelectTypeParameters=CR_Core
  configure full 7100 4 'RealMemory=16384 Features=demo' "${memory[@]}" "${ACCOUNTING[@]}" \
    AccountingStorageEnforce=safe,qos AccountingStoreFlags=job_comment \
    PreemptType=preempt/partition_prio PreemptMode=CANCEL \
    'PartitionName=short Nodes=node[1-2] MaxTime=30 PreemptMode=OFF' \
    'PartitionName=large Nodes=ALL MinNodes=3 PreemptMode=OFF' \
    'PartitionName=whole Nodes=node2 OverSubscribe=EXCLUSIVE PreemptMode=OFF' \
    'PartitionName=retired Nodes=ALL State=DOWN' \
    'PartitionName=scavenge Nodes=node3 GraceTime=60' \
    'PartitionName=urgent Nodes=node3 PriorityTier=2 PreemptMode=OFF'
  start_cluster plain 2
  start_database
  start_cluster north 1
  start_cluster full 4

  start_sshd SLURM_CONF PATH
  export MAPEK_TEST_PLAIN_SLURM=$DIR/plain/slurm.conf
  for name in plain north full; do await is_idle $name; done
}
