/** What `qacct -j` prints for a job of 300 s on 4 slots. */
export function qacctRecord(changes = {}) {
  const fields = {
    qname: 'all.q',
    hostname: 'node1',
    owner: 'lab',
    jobname: 'align',
    jobnumber: 7,
    taskid: 'undefined',
    qsub_time: 'Thu Mar 14 10:00:00 2024',
    start_time: 'Thu Mar 14 10:01:00 2024',
    end_time: 'Thu Mar 14 10:06:00 2024',
    slots: 4,
    failed: 0,
    exit_status: 0,
    ru_wallclock: '300s',
    ru_maxrss: '10.000KB',
    cpu: '1100.000s',
    maxvmem: '1.500GB',
    ...changes,
  };
  const lines = Object.entries(fields).map(([name, value]) => `${name.padEnd(13)}${value}  \n`);
  return `${'='.repeat(62)}\n${lines.join('')}`;
}

/** The same job in the accounting file. */
export function accountingLine(category = 'NONE') {
  const job = 'all.q:node1:staff:lab:align:7:sge:0:1710410400:1710410460:1710410760:0:0:300';
  return `${job}:1000:100:10${':0'.repeat(14)}:NONE:dept:smp:4:0:1100:0:0:${category}:0.000000:NONE:1610612736:0:0`;
}
