# Two clusters on one host: four nodes with accounting, behind sshd, and two nodes without.

DEBIAN+=(slurm{ctld,d,-client,dbd} munge mariadb-{server,client}-core "${MPICH[@]}" "${SSH[@]}")

# cluster NAME PORT NODES [SETTING...]
cluster() {
  local name=$1 port=$2 nodes=$3 home=$DIR/$1 node
  export SLURM_CONF=$home/slurm.conf
  mkdir -p "$home/state"
  printf '%s\n' "${@:4}" >"$SLURM_CONF"
  cat >>"$SLURM_CONF" <<END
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
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill

SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
KillWait=2
ReturnToService=2
MpiDefault=pmi2
GresTypes=gpu
NodeName=node[1-$nodes] NodeHostname=testhost Port=[$((port + 1))-$((port + nodes))] CPUs=8 RealMemory=16384 Gres=gpu:demo:2
PartitionName=batch Nodes=ALL Default=YES
PartitionName=short Nodes=node[1-2] MaxTime=30
END
  echo 'CgroupPlugin=cgroup/v1' >"$home/cgroup.conf"
  touch "$home"/gpu{0,1}
  echo "Name=gpu Type=demo File=$home/gpu[0-1]" >"$home/gres.conf"
  if (($# > 3)); then
    daemon slurmdbd slurmdbd -D
    await sacctmgr list cluster
  fi
  daemon "$name" slurmctld -D
  for node in $(seq -f node%g "$nodes"); do
    mkdir "$home/$node"
    daemon "$name-$node" slurmd -D -N "$node"
  done
}

is_idle() { [[ $(SLURM_CONF=$DIR/$1/slurm.conf sinfo -h -p batch -o %T) == idle ]]; }

start() {
  mungekey --keyfile "$DIR/munge.key"
  daemon munge munged --foreground --key-file "$DIR/munge.key" --socket "$DIR/munge.socket" \
    --pid-file "$DIR/munge.pid" --seed-file "$DIR/munge.seed"
  local database=(--no-defaults --user=root --datadir="$DIR/database" --innodb-flush-log-at-trx-commit=0)
  mariadb-install-db "${database[@]}" --auth-root-authentication-method=normal >"$DIR/database.log" 2>&1
  daemon mariadb mariadbd "${database[@]}" --socket="$DIR/database.socket"
  cluster plain 7000 2

  mkdir "$DIR/full"
  printf '%s\n' DbdHost=testhost SlurmUser=root "AuthInfo=socket=$DIR/munge.socket" "PidFile=$DIR/slurmdbd.pid" \
    Storage{Type=accounting_storage/mysql,Host=127.0.0.1,User=root} >"$DIR/full/slurmdbd.conf"
  chmod 600 "$DIR/full/slurmdbd.conf"
  await mariadb --no-defaults --protocol=tcp --execute 'select 1'
  cluster full 7100 4 AccountingStorage{Type=accounting_storage/slurmdbd,Host=testhost,Pass="$DIR/munge.socket"}

  start_sshd SLURM_CONF
  export MAPEK_TEST_PLAIN_SLURM=$DIR/plain/slurm.conf
  await is_idle plain
  await is_idle full
}
