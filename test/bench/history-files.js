// Writes one made-up history in each format that can be imported.
import { closeSync, openSync, writeSync } from 'node:fs';
import { seededRandom } from 'mapek/plugin';

const DAY_S = 86_400;

// Made once for each day and each second of a day: a Date for each row would take longer than the import.
const clocks = Array.from({ length: DAY_S }, (_, s) => new Date(s * 1000).toISOString().slice(11, 19));
const days = [];
const dayOf = (atS) => (days[Math.floor(atS / DAY_S) - 18_000] ??= describeDay(new Date(atS * 1000)));
const describeDay = (date) => ({ iso: date.toISOString().slice(0, 10), words: date.toUTCString().split(/,? /) });

const iso = (atS) => `${dayOf(atS).iso}T${clocks[atS % DAY_S]}`;
const elapsed = (seconds) => `${Math.floor(seconds / DAY_S)}-${clocks[seconds % DAY_S]}`;
function ctime(atS) {
  const [weekday, day, month, year] = dayOf(atS).words;
  return `${weekday} ${month} ${day.replace(/^0/, ' ')} ${clocks[atS % DAY_S]} ${year}`;
}

const COUNTERS = 'ixrss ismrss idrss isrss minflt majflt nswap inblock oublock msgsnd msgrcv nsignals nvcsw nivcsw'
  .split(' ')
  .map((name) => `ru_${name}`.padEnd(13) + '0'.padEnd(20))
  .join('\n');

export const FORMATS = {
  csv: {
    header: 'endedAt,application,input.sizeGb,resource,nodes,vcpus,memoryGib,pricePerHour,runtimeS,status',
    row: ({ endS, name, sizeGb, on, nodes, runtimeS }) =>
      `${iso(endS)}Z,${name},${sizeGb},${on},${nodes},8,32,0.384,${runtimeS},succeeded`,
  },
  jsonl: {
    header: '',
    row: ({ endS, name, sizeGb, on, nodes, runtimeS }) =>
      `{"endedAt":"${iso(endS)}Z","application":"${name}","resource":"${on}","runtimeS":${runtimeS},"status":"succeeded",` +
      `"parameters":{"sizeGb":${sizeGb},"nodes":${nodes},"vcpus":8,"memoryGib":32,"pricePerHour":0.384}}`,
  },
  sacct: {
    header: 'JobID|JobName|User|Partition|State|Submit|Start|End|Elapsed|NNodes|NCPUS|ReqMem|MaxRSS|Timelimit|TotalCPU',
    row({ id, name, user, on, nodes, startS, endS, kib }) {
      const times = `${iso(startS - 30)}|${iso(startS)}|${iso(endS)}|${elapsed(endS - startS)}`;
      const usage = `COMPLETED|${times}|${nodes}|${8 * nodes}`;
      return `${id}|${name}|user${user}|${on}|${usage}|32Gn||10-00:00:00|${elapsed(endS - startS)}\n${id}.batch|batch|||${usage}||${kib}K||`;
    },
  },
  qacct: {
    header: '',
    row: ({ id, name, user, on, nodes, startS, endS, runtimeS, kib }) => `${'='.repeat(62)}
qname        ${on}
hostname     node${id % 50}
group        users
owner        user${user}
project      NONE
department   defaultdepartment
jobname      ${name}
jobnumber    ${id}
taskid       undefined
account      sge
priority     0
qsub_time    ${ctime(startS - 30)}
start_time   ${ctime(startS)}
end_time     ${ctime(endS)}
granted_pe   smp
slots        ${nodes}
failed       0
exit_status  0
ru_wallclock ${endS - startS}s
ru_utime     ${runtimeS}s
ru_stime     0.120s
ru_maxrss    ${kib}
${COUNTERS}
cpu          ${runtimeS}s
mem          12.500GBs
io           0.020GB
iow          0.000s
maxvmem      1.250GB
arid         undefined
category     -l h_rt=864000,h_vmem=4G -pe smp ${nodes}`,
  },
  accounting: {
    header: '# Version: 8.1.9',
    row: ({ id, name, user, on, nodes, startS, endS, runtimeS, kib }) =>
      `${on}:node${id % 50}:users:user${user}:${name}:${id}:sge:0:${startS - 30}:${startS}:${endS}:0:0:${endS - startS}:` +
      `${runtimeS}:0.12:${kib}:0:0:0:0:27515:1:0:256:24:0:0:0:276:68:NONE:defaultdepartment:smp:${nodes}:0:${runtimeS}:` +
      `12.5:0.02:-l h_rt=864000,h_vmem=4G -pe smp ${nodes}:0:NONE:1342177280:0:0`,
  },
  pbs: {
    header: '',
    row: ({ id, name, user, on, nodes, startS, endS, kib }) =>
      `01/01/2021 00:00:00;E;${id}.head;user=user${user} group=users jobname=${name} queue=${on} ctime=${startS - 30} ` +
      `start=${startS} Resource_List.mem=${32 * nodes}gb Resource_List.ncpus=${8 * nodes} Resource_List.nodect=${nodes} ` +
      `Resource_List.walltime=240:00:00 end=${endS} Exit_status=0 resources_used.cput=${endS - startS} ` +
      `resources_used.mem=${kib * nodes}kb resources_used.walltime=${endS - startS}`,
  },
  nextflow: {
    header:
      'task_id hash native_id name status exit cpus memory time submit duration realtime %cpu peak_rss rchar'.replaceAll(
        ' ',
        '\t',
      ),
    row({ id, application, sizeGb, startS, endS, kib }) {
      const hash = (Math.imul(id, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0').replace(/^../, '$&/');
      const [request, ms] = [`8\t${2 ** 35}\t864000000`, 1000 * (endS - startS)];
      const usage = `${1000 * (startS - 30)}\t${ms + 30_000}\t${ms}\t310.5\t${kib * (1024 + 20 * sizeGb)}\t${1e9 * sizeGb + kib}`;
      return `${id}\t${hash}\t${id}\tSTEP_${application} (sample${id})\tCOMPLETED\t0\t${request}\t${usage}`;
    },
  },
  swf: {
    header: '; Version: 2.2\n; UnixStartTime: 1500000000\n; MaxNodes: 64\n; MaxProcs: 512',
    row: ({ id, application, user, nodes, startS, endS, kib }) =>
      `${id} ${startS - 30 - 1.5e9} 30 ${endS - startS} ${8 * nodes} -1 ${kib} ${8 * nodes} 864000 -1 1 ${user} 1 ` +
      `${application} 1 1 -1 -1`,
  },
};

/** Writes `rows` runs of 100 applications, one a minute. */
export function generate(file, format, rows) {
  const { header, row } = FORMATS[format];
  const random = seededRandom(1);
  const pick = (count) => Math.floor(random() * count);
  const descriptor = openSync(file, 'w');
  let text = `${header}\n`;
  for (let id = 1; id <= rows; id++) {
    const [application, nodes, sizeGb, endS] = [pick(100), 1 + pick(16), 1 + pick(500), 1.6e9 + 60 * id];
    const runtimeS = Math.round(((20 + application) * sizeGb * (90 + 20 * random())) / nodes ** 0.8) / 100;
    const [name, on, user, kib] = [`app-${application}`, `type-${pick(8)}`, pick(37), 900_000 + pick(1000)];
    const startS = endS - Math.round(runtimeS);
    text += `${row({ id, application, name, user, on, nodes, sizeGb, runtimeS, startS, endS, kib })}\n`;
    if (id % 100 && id < rows) continue;
    writeSync(descriptor, text);
    text = '';
  }
  closeSync(descriptor);
}
