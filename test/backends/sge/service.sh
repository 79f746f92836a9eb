# One cell with one execution host, behind sshd.

DEBIAN+=(gridengine-{master,exec,client} "${MPICH[@]}" "${SSH[@]}")

# amend NAME=VALUE...: copies a Grid Engine configuration from the input to a file, with these changes.
amend() {
  local change edits=()
  for change; do edits+=(-e "s|^${change%%=*}[[:space:]].*|${change%%=*} ${change#*=}|"); done
  sed -e "s|/var/spool/gridengine|$DIR/spool|" "${edits[@]}" >"$DIR/amended"
}

# parallel_environment NAME RULE
parallel_environment() {
  printf '%s\n' "pe_name $1" "allocation_rule $2" 'slots 100' 'urgency_slots min' 'job_is_first_task TRUE' \
    {control_slaves,accounting_summary}' FALSE' {{,x}user_lists,{start,stop}_proc_args,qsort_args}' NONE' >"$DIR/pe"
  qconf -Ap "$DIR/pe"
}

is_open() { qstat -f | grep -E 'all.q@.* lx-[a-z0-9]+ *$'; }

start() {
  export SGE_ROOT=$DIR/cell SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445
  local common=$SGE_ROOT/default/common programs=/usr/lib/gridengine defaults=/usr/share/gridengine
  mkdir -p "$common" "$DIR"/spool/{execd,spooldb,qmaster/job_scripts}
  ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$SGE_ROOT"
  hostname >"$common/act_qmaster"
  amend admin_user=none <$defaults/default-bootstrap
  mv "$DIR/amended" "$common/bootstrap"

  {
    $programs/spoolinit berkeleydb libspoolb "$DIR/spool/spooldb" init
    amend min_uid=0 min_gid=0 mailer=/bin/true load_report_time=00:00:02 \
      'reporting_params=accounting=true flush_time=00:00:01' <$defaults/default-configuration
    $programs/spooldefaults configuration "$DIR/amended"
    for kind in complexes:centry usersets:usersets; do
      $programs/spooldefaults "${kind%:*}" "$defaults/util/resources/${kind#*:}"
    done
    $programs/spooldefaults managers root
    SGE_ND=1 daemon qmaster $programs/sge_qmaster
    await qconf -sh

    qconf -as testhost
    qconf -ssconf | amend schedule_interval=0:0:1
    qconf -Msconf "$DIR/amended"
    { qconf -sc && echo 'gpu gpu INT <= YES JOB 0 0'; } >"$DIR/complexes"
    qconf -Mc "$DIR/complexes"
    printf '%s\n' 'name chem' 'oticket 0' 'fshare 0' 'acl NONE' 'xacl NONE' >"$DIR/project"
    qconf -Aprj "$DIR/project"
    parallel_environment smp '$pe_slots'
    parallel_environment mpi '$fill_up'
    qconf -sq | amend qname=all.q hostlist=testhost slots=32 'pe_list=smp mpi' load_thresholds=NONE \
      complex_values=gpu=2 h_rt=24:00:00
    qconf -Aq "$DIR/amended"
  } >"$DIR/configuration.log" 2>&1
  SGE_ND=1 daemon execd $programs/sge_execd

  start_sshd
  declare -p SGE_{ROOT,CELL,QMASTER_PORT} | sed 's/^declare -x/export/' >"$DIR/home/settings.sh"
  await is_open
}
