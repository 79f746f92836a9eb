import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replay } from 'mapek/simulator';
import { describe, expect, test } from 'vitest';
import { dataPath, hasData } from '../../support/data.js';
import { accountingLine, qacctRecord } from '../../support/grid-engine.js';
import { emptySite, imported } from '../../support/history.js';
import { scratch } from '../../support/scratch.js';

const lines = (...rows) => `${rows.join('\n')}\n`;
const tabs = (...rows) => lines(...rows).replaceAll('|', '\t');
const runsIn = async (text, options) => {
  const { runs, problems } = await imported(text, options);
  expect(problems).toEqual([]);
  return runs;
};
const set = (number) => ({ set: true, infinite: false, number });
const UNSET = { set: false, infinite: false, number: 0 };

/** One job, 7, as each scheduler records it: 300 s on 4 cores, ending at 10:06 UTC on 14 March 2024. */
const SACCT = lines(
  'JobID|JobName|User|Partition|State|Submit|Start|End|Elapsed|Timelimit|NCPUS|ReqMem|MaxRSS|TotalCPU',
  '7|align|lab|all.q|COMPLETED|2024-03-14T11:00:00|2024-03-14T11:01:00|2024-03-14T11:06:00|00:05:00|01:00:00|4|8G||18:20',
  '7.batch|batch|||COMPLETED||||00:05:00||4||1.50G|18:20',
);
const sacctJob = (changes) => ({
  job_id: 7,
  name: 'align',
  user: 'lab',
  partition: 'all.q',
  array: { job_id: 0, task_id: UNSET },
  state: { current: ['COMPLETED'] },
  required: { CPUs: 4, memory_per_cpu: set(2048), memory_per_node: UNSET },
  time: {
    elapsed: 300,
    submission: 1710410400,
    start: 1710410460,
    end: 1710410760,
    limit: set(60),
    total: { seconds: 1100 },
  },
  steps: [{ state: ['COMPLETED'], tres: { requested: { max: [{ type: 'mem', count: 1.5 * 2 ** 30 }] } } }],
  ...changes,
});
const SACCT_JSON = JSON.stringify({ meta: {}, jobs: [sacctJob()] }, null, 2);
const REQUEST = '-l h_rt=3600,h_vmem=2G';
const GRID_ENGINE_JSON = JSON.stringify({
  ...{ job_number: 7, task_number: 0, job_name: 'align', owner: 'lab', qname: 'all.q', slots: 4, category: REQUEST },
  ...{ submission_time: 1710410400e6, start_time: 1710410460e6, end_time: 1710410760e6, failed: 0, exit_status: 0 },
  usage: { rusage: { ru_wallclock: 300, ru_maxrss: 10 }, eusage: { cpu: 1100, maxvmem: 1.5 * 2 ** 30 } },
});
const pbs = (changes = '', id = '7.head') =>
  `03/14/2024 10:06:00;E;${id};user=lab account="a b" jobname=align queue=all.q ctime=1710410400 start=1710410460 ` +
  'Resource_List.mem=8gb Resource_List.ncpus=4 Resource_List.walltime=01:00:00 end=1710410760 Exit_status=0 ' +
  `resources_used.cput=00:18:20 resources_used.mem=1572864kb resources_used.walltime=00:05:00 ${changes}\n`;

test.each([
  ['sacct', SACCT],
  ['sacct-json', SACCT_JSON],
  ['qacct', qacctRecord({ category: REQUEST })],
  ['accounting', accountingLine(REQUEST)],
  ['accounting', GRID_ENGINE_JSON],
  ['pbs', `03/14/2024 10:00:00;Q;7.head;queue=all.q\n${pbs()}`],
])('%s keeps the request, the CPU time and the owner (%#)', async (format, text) => {
  const parameters = { vcpus: 4, requestedMemoryGib: 8, requestedTimeS: 3600 };
  const run = { application: 'align', resource: 'all.q', owner: 'lab', runtimeS: 300, waitS: 60, cpuS: 1100 };
  expect(await imported(text)).toMatchObject({ format, bad: 0, runs: [{ ...run, parameters, peakMemoryGib: 1.5 }] });
  const totals = await replay(join(scratch({ log: text }), 'log'), { hosts: '1x8' });
  expect([totals.finished, totals.coreHours]).toEqual([1, expect.closeTo(1 / 3)]);
});

describe('a job counts once', () => {
  const inTokyo = qacctRecord({ end_time: 'Thu Mar 14 19:06:00 2024' });
  // 1710720000 is a multiple of 30 days.
  const atEdge = accountingLine().replace('1710410760', '1710719760');

  test.each([
    ['in both forms of sacct', SACCT, SACCT_JSON],
    ["in qacct's local time and the accounting file", inTokyo, accountingLine()],
    ['in both forms of the accounting file', accountingLine(), GRID_ENGINE_JSON],
    [
      "where its two times lie on either side of a period's edge",
      qacctRecord({ end_time: 'Mon Mar 18 08:56:00 2024' }),
      atEdge,
    ],
  ])('%s', async (_, first, second) => {
    for (const texts of [
      [first, second],
      [second, first],
    ]) {
      const { load } = await emptySite();
      expect([(await load(texts[0])).imported, (await load(texts[1])).duplicates]).toEqual([1, 1]);
    }
  });

  test.each([
    ['slurm:7:2024-03-14T11:06:00:300', SACCT],
    ['sge:7:Thu Mar 14 10:06:00 2024:300', qacctRecord()],
    ['sge:7:1710410760:300', accountingLine()],
    ['115:EfQ6HocV5gNz', '1 10 5 100 8 -1 1024 8 600 2048 1 3 1 7 1 -1 -1 -1\n'],
    [':OpkpYJR9n9xm', 'application,askedS,endedS,requestedTimeS,runtimeS\na,0,9,60,5\n'],
  ])('if a history holds it under the key %s', async (key, text) => {
    const { history, load } = await emptySite();
    await history.append([
      { key, application: 'a', resource: 'r', parameters: {}, status: 'succeeded', runtimeS: 1, endedAtS: 1 },
    ]);
    expect(await load(text)).toMatchObject({ imported: 0, duplicates: 1 });
  });

  test('but one id on two clusters is two jobs', async () => {
    expect(
      await runsIn(lines('JobID|Cluster|JobName|State|Elapsed', '1|a|x|FAILED|01:00', '1|b|x|FAILED|01:00')),
    ).toHaveLength(2);
  });
});

describe('sacct', () => {
  test.each([
    [
      'a bar in a constraint',
      'JobID|JobName|Partition|Constraints|State|Elapsed',
      '1|fit|gpu|a100|v100|COMPLETED|05:00',
    ],
    ['a bar in a folder', 'JobID|State|JobName|Partition|Elapsed|WorkDir', '1|COMPLETED|fit|gpu|05:00|/a|b'],
    [
      'commas',
      'JobID,JobName,Partition,ReqTRES,NodeList,State,Elapsed',
      '1,fit,gpu,cpu=2,node=2,n[1,4],COMPLETED,05:00',
    ],
    ['any delimiter', 'JobID@@JobName@@Partition@@State@@Elapsed', '1@@fit@@gpu@@COMPLETED@@05:00'],
    [
      'a line break',
      'JobID|JobName|SubmitLine|Partition|State|Elapsed',
      '1|fit|sbatch --wrap a\nb | c\nd|gpu|COMPLETED|05:00',
    ],
    [
      'a line break at the end',
      'JobID|JobName|Partition|State|Elapsed|SubmitLine',
      '1|fit|gpu|COMPLETED|05:00|sbatch --wrap a\nb',
    ],
    [
      'a title and a total',
      'March||||\n||||\nJobID|JobName|Partition|State|Elapsed',
      '1|fit|gpu|COMPLETED|05:00\nTotal||||05:00',
    ],
  ])('is read with %s', async (_, header, row) => {
    expect(await runsIn(lines(header, row))).toMatchObject([{ application: 'fit', resource: 'gpu', runtimeS: 300 }]);
  });

  test("takes a step's memory kill, and a short job's peak as a lower bound", async () => {
    const rows = [
      '1|a|FAILED|10:00|',
      '1.0|a|OUT_OF_MEMORY|09:00|',
      '2|a|COMPLETED|00:40|',
      '2.0|a|COMPLETED|00:40|1G',
    ];
    const runs = await runsIn(lines('JobID|JobName|State|Elapsed|MaxRSS', ...rows));
    expect(runs).toMatchObject([{ status: 'out-of-memory' }, { peakMemoryGib: 1, peakIsLowerBound: true }]);
    expect((await runsIn(SACCT))[0].peakIsLowerBound).toBeUndefined();
  });

  test('leaves out heterogeneous jobs and missed deadlines', async () => {
    const text = lines('JobID|JobName|State|Elapsed', '1+0|a|COMPLETED|01:00', '2|a|DEADLINE|00:00');
    expect((await imported(text)).leftOut).toEqual({ 'part of a heterogeneous job': 1, 'never started': 1 });
  });

  test('fills a parameter or a name from a column that the rules map', async () => {
    const text = lines(
      'JobID|JobName|State|Elapsed|Comment|Account',
      '1|a|COMPLETED|01:00|12|blast',
      '1.0|b|COMPLETED|01:00||',
    );
    const rules = { columns: { Comment: 'input.reads', Account: 'application' } };
    expect(await runsIn(text, { rules })).toMatchObject([{ application: 'blast', parameters: { reads: 12 } }]);
  });

  test('without job names is refused once, with the fix', async () => {
    const text = lines('JobID|State|Elapsed', '1|COMPLETED|01:00');
    await expect(imported(text)).rejects.toThrow(/no JobName.*--application/);
    expect(await runsIn(text, { application: 'a' })).toHaveLength(1);
  });

  test("as JSON has the CPU time of its steps where the job's own is 0", async () => {
    const steps = [{ time: { total: { seconds: 7, microseconds: 5e5 } } }, { time: { total: { seconds: 100 } } }, {}];
    const job = sacctJob({ time: { elapsed: 60, total: { seconds: 0, microseconds: 0 } }, steps });
    expect(await runsIn(JSON.stringify({ jobs: [job] }))).toMatchObject([{ cpuS: 107.5 }]);
  });

  test('as JSON may be in the plain numbers of older releases, and on one long line', async () => {
    const old = {
      array: { job_id: 5, task_id: 0 },
      state: { current: 'TIMEOUT' },
      time: { elapsed: 60, limit: 1 },
      script: 'x'.repeat(2 ** 21),
    };
    const { runs, problems } = await imported(JSON.stringify({ jobs: [sacctJob(old), { job_id: 8 }] }));
    expect(runs).toMatchObject([{ key: 'slurm:5_0::60', status: 'timeout', parameters: { requestedTimeS: 60 } }]);
    expect(problems).toMatchObject([{ path: ['jobs', 1] }]);
  });
});

test.each([
  [{ failed: 44, exit_status: 137 }, { status: 'timeout' }],
  [{ failed: 52, exit_status: 137 }, { status: 'out-of-memory' }],
  [{ maxrss: '1G' }, { peakMemoryGib: 1 }],
  [{ maxrss: '1G', category: REQUEST }, { peakMemoryGib: 1.5 }],
  [
    { maxvmem: '0.000B', ru_maxrss: 2 ** 20, category: REQUEST },
    { peakMemoryGib: 1, peakIsLowerBound: true },
  ],
])('qacct reads %j as %j', async (fields, run) => expect(await runsIn(qacctRecord(fields))).toMatchObject([run]));

describe('PBS', () => {
  test.each([
    ['Exit_status=1', 'failed'],
    ['Exit_status=-29', 'timeout'],
    ['Exit_status=-27', 'out-of-memory'],
    ['Exit_status=-11 resources_used.walltime=01:00:20', 'timeout'],
    ['Exit_status=271 resources_used.mem=8gb', 'out-of-memory'],
    ['Exit_status=271', undefined],
  ])('reads %s as %s', async (changes, status) => expect((await runsIn(pbs(changes)))[0]?.status).toBe(status));

  test('counts a job once if its last phase has a record too', async () => {
    const phase = pbs('resources_used.walltime=00:02:00').replace(';E;', ';e;');
    expect(await runsIn(phase + pbs())).toMatchObject([{ runtimeS: 300 }]);
  });

  test('takes chunks on one host for one node', async () => {
    const [run] = await runsIn(pbs('exec_host=n1/0*2+n1/1*2 Resource_List.nodect=2'));
    expect(run).toMatchObject({ parameters: { nodes: 1, vcpus: 4, requestedMemoryGib: 8 }, peakMemoryGib: 1.5 });
    expect(run.peakIsLowerBound).toBeUndefined();
  });

  test.each(['vmem=8gb', 'pvmem=2gb'])('measures virtual memory where the request is %s', async (request) => {
    const text = pbs('resources_used.vmem=3gb').replace('mem=8gb', request);
    expect(await runsIn(text)).toMatchObject([{ parameters: { requestedMemoryGib: 8 }, peakMemoryGib: 3 }]);
  });

  test("shares Torque's totals among its nodes, and counts an array's elements alone", async () => {
    const runs = await runsIn(
      pbs('Resource_List.nodes=2:ppn=8', '7[1].head') + pbs('', '7[2].head') + pbs('', '7[].head'),
    );
    expect(runs).toHaveLength(2);
    expect(runs[0]).toMatchObject({
      parameters: { nodes: 2, vcpus: 8, requestedMemoryGib: 4 },
      peakIsLowerBound: true,
    });
  });
});

describe('Nextflow', () => {
  const HEADER = 'hash|name|status|exit|cpus|memory|time|submit|duration|realtime|%cpu|peak_rss|rchar';
  const READABLE =
    'a1/b2c3d4|WF:MAP (x (1))|COMPLETED|0|4|6 GB|2h|2024-03-14 10:00:00.000|1h 1m 30s|1m 30s|250.0%|512 MB|2 GB';
  const RAW =
    'a1/b2c3d4|WF:MAP (x (1))|COMPLETED|0|4|6442450944|7200000|1710410400000|3690000|90000|250.0|536870912|2147483648';

  test.each([READABLE, RAW, READABLE.replace('250.0', '250,0').replace('512 MB', '0,5 GB')])(
    'reads %s',
    async (row) => {
      const parameters = { vcpus: 4, requestedMemoryGib: 6, requestedTimeS: 7200, inputBytes: 2 ** 31 };
      expect(await runsIn(tabs(HEADER, row))).toMatchObject([
        {
          application: 'WF:MAP',
          parameters,
          runtimeS: 90,
          waitS: 3600,
          cpuS: 225,
          peakMemoryGib: 0.5,
          endedAtS: 1710414090,
        },
      ]);
    },
  );

  test('counts a cached task once', async () => {
    expect(await runsIn(tabs(HEADER, READABLE, READABLE.replace('COMPLETED', 'CACHED')))).toHaveLength(1);
  });

  test.each([
    ['FAILED|137', '1m 30s', 'out-of-memory'],
    ['FAILED|140', '1h 59m 31s', 'timeout'],
    ['FAILED|1', '1m 30s', 'failed'],
    ['ABORTED|-', '-', undefined],
  ])('reads %s after %s as %s', async (end, realtime, status) => {
    const row = READABLE.replace('COMPLETED|0', end).replace('|1m 30s', `|${realtime}`);
    expect((await runsIn(tabs(HEADER, row)))[0]?.status).toBe(status);
  });
});

describe('Snakemake', () => {
  test('takes the rule from the path, and does without a missing measure', async () => {
    const text = tabs('s|h:m:s|max_rss|mean_load', '200|0:03:20|512|150', '0.01|0:00:00|NA|NA');
    expect(await runsIn(text, { name: 'benchmarks/sort/a.tsv' })).toMatchObject([
      { application: 'sort', runtimeS: 200, peakMemoryGib: 0.5, cpuS: 300 },
      { runtimeS: 0.01 },
    ]);
  });

  const extended = {
    s: 200,
    'h:m:s': '0:03:20',
    rule_name: 'map',
    threads: 2,
    resources: { mem_mb: 2048, tmpdir: '/tmp', runtime: 10 },
    input_size_mb: { a: 1, b: 0.5 },
  };
  const asPython = (value) =>
    typeof value === 'object' ? JSON.stringify(value).replaceAll('"', "'").replace(/[:,]/g, '$& ') : value;

  test.each([
    JSON.stringify(extended),
    tabs(Object.keys(extended).join('|'), Object.values(extended).map(asPython).join('|')),
  ])('keeps the request of an extended benchmark (%#)', async (text) => {
    const parameters = { vcpus: 2, requestedMemoryGib: 2, requestedTimeS: 600, inputBytes: 1.5 * 2 ** 20 };
    expect(await runsIn(text)).toMatchObject([{ application: 'map', parameters }]);
  });
});

test.each([
  ['JobID|JobName|Elapsed\n1|a|01:00\n', 'has no State'],
  ['JobName,State,Elapsed,MaxRSS\nbatch,COMPLETED,01:00:00,1G\n', 'has no JobID'],
  ['JobID|JobName|State|End|Elapsed\n1|a|COMPLETED|Ystday 10:00|01:00\n', 'SLURM_TIME_FORMAT'],
  [SACCT_JSON.slice(0, -30), 'cut off'],
  [pbs().slice(0, -40), 'cut off'],
  [tabs('task_id|hash|name|status|duration', '1|a/b|x|COMPLETED|1h'), 'lacks realtime'],
  ['"JOB_FINISH" "10.1" 1710410760 7\n', 'LSF'],
  ['ClusterId = 7\nOwner = "lab"\n', 'HTCondor'],
  ['Job Id: 7.head\n    Job_Name = align\n', "PBS's qstat"],
  ['{\n"jobs": [{"accrue_time": 1}]}', 'squeue or scontrol'],
  ['START 1 a n 1\n', 'use mapek replay'],
  ['app,start,end,walltime\na,2024-03-14 10:00,2024-03-14 10:05,12:00:00\n', /"walltime" is 12 h.*--rules/],
  ['app,runtime,duration\na,60,4000\n', /"runtime" is 60 s, but "duration".*--rules/],
])('a file that could be misread is refused with its cause (%#)', (text, cause) =>
  expect(imported(text)).rejects.toThrow(cause),
);

test('a rule settles which column is the runtime', async () => {
  const text = 'app,start,end,walltime,input.sizeMb\na,2024-03-14 10:00,2024-03-14 10:05,12:00:00,2 GB\n';
  const runs = await runsIn(text, { rules: { columns: { walltime: 'requestedTimeS' } } });
  expect(runs).toMatchObject([{ runtimeS: 300, parameters: { requestedTimeS: 43_200, sizeMb: 2048 } }]);
});

describe("a plugin's reader", () => {
  const job = { application: 'a', status: 'succeeded', runtimeS: 5, parameters: {} };
  const reader = (changes) => ({
    name: 'mine',
    recognises: () => true,
    jobs: async function* () {
      yield [{ ...job }];
    },
    ...changes,
  });

  test('is asked before the built-in ones, and replaces one of its name', async () => {
    expect(await imported(SACCT, { plugins: [() => ({ name: 'site', readers: [reader()] })] })).toMatchObject({
      format: 'mine',
      runs: [job],
    });
    expect((await imported(SACCT, { readers: [reader({ name: 'sacct' })], format: 'sacct' })).runs).toMatchObject([
      job,
    ]);
  });

  test.each([
    [{ jobs: undefined }, 'the reader "mine" needs'],
    [{ recognises: () => JSON.parse('') }, 'the reader "mine" failed'],
    [{ recognises: async () => false }, 'must not be async'],
    [
      {
        jobs: async function* () {
          yield [{ ...job, runtimeS: NaN }];
        },
      },
      'no valid status, runtimeS',
    ],
    [
      {
        jobs: async function* () {
          yield [null];
        },
      },
      'the reader "mine" failed',
    ],
  ])('that is faulty is named (%#)', (changes, cause) =>
    expect(imported(SACCT, { readers: [reader(changes)] })).rejects.toThrow(cause),
  );
});

test.runIf(hasData('captured logs')).each([
  ['nextflow/arcca-trace.txt', 'nextflow', 35],
  ['nextflow/qsark-raw-trace.txt', 'nextflow', 307],
  ['slurm/sarc-sacct.json', 'sacct-json', 5],
  ['slurm/vcell-sacct-json-no-matching-jobs.json', 'sacct-json', 0],
  ['snakemake/sourmash-benchmark.txt', 'snakemake', 1],
])('the captured log %s is read whole', async (path, format, count) => {
  expect(await imported(readFileSync(dataPath('schedulers', path)))).toMatchObject({ format, imported: count, bad: 0 });
});
