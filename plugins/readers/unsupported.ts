const USE_SACCT = 'use the output of sacct -P or sacct --json';

/** Formats that have no reader: a pattern for a file's first lines, and what to tell the user. */
const UNSUPPORTED: [signature: RegExp, message: string][] = [
  [/^"JOB_(FINISH|RESIZE|NEW)2?" "/m, "this is LSF's accounting log, which has no reader; convert it to CSV"],
  [
    /^Job <\d+(\[\d+\])?>, |^JOBID +USER +STAT +QUEUE|^Sender: LSF System/m,
    "this is the output of LSF's bacct or bjobs, which has no reader; convert it to CSV",
  ],
  [
    /^(ClusterId|GlobalJobId|RemoteWallClockTime) = |^\d{3} \(\d+\.\d+\.\d+\) |^ *ID +OWNER +SUBMITTED/m,
    "this is HTCondor's history or job log, which has no reader; convert it to CSV",
  ],
  [/^Job Id: \d|"pbs_server" *:/m, "this is the output of PBS's qstat; use the logs in server_priv/accounting"],
  [/^\d\d\/\d\d\/\d{4} [\d:.]+;[\da-f]{4};/m, "this is a PBS daemon's log; use the logs in server_priv/accounting"],
  [/<job_info\b|^job-ID +prior/m, "this is the output of Grid Engine's qstat; use qacct -j or the accounting file"],
  [/^\d+:(acct|new_job|job_log):/m, "this is Grid Engine's reporting file; use qacct -j or the accounting file"],
  [
    /^ *JobID\w* .*\n-+ -+|^.* (Elapsed|State) .*\n-+ -+/m,
    'sacct has cut these values short to fit its columns; run it again with -P',
  ],
  [/^JobId=\d+ /m, `this is the output of Slurm's scontrol, or its job completion log; ${USE_SACCT}`],
  [/^ *JOBID +PARTITION|"accrue_time" *:/m, `this is the output of Slurm's squeue or scontrol; ${USE_SACCT}`],
  [/^Job ID: \d+\n(.*\n){0,2}Cluster:/m, `this is the output of seff; ${USE_SACCT}`],
  [
    /^[^\n]*(\|\^?|[^\P{Cc}\t\n])(COMPLETED|FAILED|TIMEOUT|OUT_OF_MEMORY|CANCELLED|RUNNING|PENDING)\b/u,
    'this sacct output has no header; give its fields with --fields JobID,…',
  ],
  [/^\{"Event":"SparkListener/, 'this is a Spark event log, which has no reader'],
  [
    /^\s*<(!doctype )?html/i,
    "this is a web page; for Nextflow's report, use the trace file of the same run (-with-trace)",
  ],
  [/^\s*<\??\w/, 'this is XML, which has no reader; convert it to CSV'],
  [
    /^ *(\{|\[ *(\{.*|\])?) *(\n|$)/,
    "this is one JSON document, not a run on each line; for a list, convert it with jq -c '.[]'",
  ],
];

/** Names the format of a file that no reader should try, and says what to use instead. */
export function describeUnsupported(head: readonly string[]): string | undefined {
  const lines = head.filter((line) => line.trim() && !line.startsWith('```'));
  const text = lines.map((line) => line.slice(0, 2000)).join('\n');
  return UNSUPPORTED.find(([signature]) => signature.test(text))?.[1];
}
