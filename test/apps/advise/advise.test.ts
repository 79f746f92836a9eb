import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { advise, exportHistory, createController } from 'mapek';
import { describe, expect, test } from 'vitest';
import { adviseOn, jobTable } from '../../support/advise.js';
import { dataPath, hasData } from '../../support/data.js';
import { emptySite } from '../../support/history.js';
import { World } from '../../support/loop.js';
import { scratch } from '../../support/scratch.js';

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

function readRows(file, separator) {
  const [header, ...rows] = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(separator));
  return rows.map((cells) => Object.fromEntries(header.map((name, i) => [name, Number(cells[i]) || cells[i]])));
}

describe('advice', () => {
  test('lies between what was used and what was requested, the largest saving first', async () => {
    const advice = await adviseOn(jobTable(60, (i) => (i % 2 ? { application: 'big', requestedMemoryGib: 256 } : {})));
    expect(advice.applications.map(({ name }) => name)).toEqual(['big', 'align']);
    expect(advice.requested.gibHours).toBe(30 * 256 + 30 * 32);
    const { requested, used, advised } = advice.applications[1];
    expect(requested).toMatchObject({ cores: 8, memoryGib: 32, timeS: 86_400 });
    expect(used).toMatchObject({ cores: 1.5, memoryGib: 2.04, timeS: 3600 });
    expect(advised.cores).toBe(2);
    expect(advised.memoryGib).toBeGreaterThan(2.04);
    expect(advised.memoryGib).toBeLessThan(4);
    expect(advised.timeS).toBeGreaterThan(3600);
    expect(advised.timeS).toBeLessThanOrEqual(2.5 * 3600);
  });

  test('is a formula where the need follows the input', async () => {
    const gib = (i) => 1 + ((7 * i) % 20);
    const table = jobTable(100, (i) => ({ inputBytes: gib(i) * 2 ** 30, peakMemoryGib: 1 + gib(i) }));
    const { base, slope, parameter } = (await adviseOn(table)).applications[0].advised.formulas.memoryGib;
    expect(parameter).toBe('inputBytes');
    for (const input of [1, 20]) expect(base + slope * input * 2 ** 30).toBeGreaterThan(1 + input);
    expect(base + slope * 2 ** 30).toBeLessThan(8);
  });

  test('is withheld where there are too few runs, and then saves nothing', async () => {
    const { applications, saved } = await adviseOn(jobTable(4));
    expect(applications[0].advised).toBeUndefined();
    expect(applications[0].note).toContain('too few runs');
    expect(saved.gibHours).toBe(0);
  });

  test('leaves memory alone where the peaks are only lower bounds', async () => {
    const { applications, saved } = await adviseOn(jobTable(30, () => ({ peakIsLowerBound: true })));
    expect([applications[0].advised.memoryGib, saved.gibHours]).toEqual([undefined, 0]);
    expect(applications[0].note).toContain('too short');
  });

  test.each([
    ['out-of-memory', 'memoryGib', 32, 'memory is not cut'],
    ['timeout', 'timeS', 86_400, 'time is not cut'],
  ])('keeps a request under which jobs often end as %s', async (status, resource, request, note) => {
    const [application] = (await adviseOn(jobTable(40, (i) => ({ status: i % 8 ? 'succeeded' : status }))))
      .applications;
    expect([application.advised[resource], application.note]).toEqual([request, expect.stringContaining(note)]);
  });

  test('keeps the request where the replay lost by cutting it', async () => {
    const usual = { peakMemoryGib: 12, runtimeS: 60, requestedTimeS: '' };
    const table = jobTable(90, (i) => (i === 20 ? { ...usual, peakMemoryGib: 20, runtimeS: 80_000 } : usual));
    const [{ saved, advised, note }] = (await adviseOn(table)).applications;
    expect([saved.gibHours < 0, advised.memoryGib, note]).toEqual([
      true,
      32,
      expect.stringContaining('kills cost more'),
    ]);
  });

  test('on time stays near the longest of many runs, however they scatter', async () => {
    const [{ advised }] = (await adviseOn(jobTable(30, (i) => ({ runtimeS: 3600 / (1 + ((7 * i) % 10)) }))))
      .applications;
    expect(advised.timeS).toBe(3 * 3600);
  });

  test('covers jobs that succeeded with more than they requested', async () => {
    const [{ advised }] = (await adviseOn(jobTable(30, (i) => (i % 3 ? {} : { peakMemoryGib: 50 })))).applications;
    expect(advised.memoryGib).toBeGreaterThan(50);
  });

  test('says what a log lacks', async () => {
    const { warnings } = await adviseOn('application,runtimeS\na,1\na,2\n');
    expect(warnings.join()).toMatch(/add the columns requestedMemoryGib.*peakMemoryGib.*no times/);
    const half = await adviseOn(jobTable(10, (i) => (i % 2 ? { peakMemoryGib: '' } : {})));
    expect(half.warnings.join()).toContain('no measured peak requested 50%');
    const unasked = await adviseOn(jobTable(10, (i) => (i % 2 ? { requestedMemoryGib: '' } : {})));
    expect(unasked.warnings.join()).toContain('no memory request used 50%');
    await expect(adviseOn('JobID|JobName|State|Elapsed\n1|a|PENDING|00:00\n')).rejects.toThrow('(1 not finished)');
  });
});

describe('the saving', () => {
  test('is nothing where no job ends before the last is submitted', async () => {
    expect((await adviseOn(jobTable(50, (i) => ({ submitS: i })))).saved).toEqual({
      gibHours: 0,
      reservedCoreHours: 0,
    });
  });

  test('is charged with a killed job and its retries', async () => {
    const calm = await adviseOn(jobTable(40));
    const killed = await adviseOn(jobTable(40, (i) => (i === 39 ? { peakMemoryGib: 30 } : {})));
    expect([calm.killedShare, killed.killedShare, killed.killed.memory]).toEqual([0, 1 / 40, 1]);
    // The last job holds its limit, then twice that, and then its request.
    expect(calm.saved.gibHours - killed.saved.gibHours).toBeGreaterThan(32 + 2 * 2);
  });

  test('is estimated closely from a sample of a long log, with exact totals and a warning', async () => {
    const table = jobTable(3000, (i) => ({ runtimeS: 600 * (1 + (i % 7)) ** 2 }));
    const [exact, sampled] = [await adviseOn(table), await adviseOn(table, { sample: 1000 })];
    expect([sampled.jobs, sampled.requested, sampled.used]).toEqual([exact.jobs, exact.requested, exact.used]);
    expect(sampled.saved.gibHours / exact.saved.gibHours).toBeCloseTo(1, 1);
    expect([exact.warnings, sampled.warnings]).toEqual([[], [expect.stringContaining('from a sample')]]);
  });

  test('counts a job that runs out of time', async () => {
    const { killed } = await adviseOn(jobTable(40, (i) => (i === 39 ? { runtimeS: 80_000 } : {})));
    expect(killed).toEqual({ memory: 0, time: 1 });
  });

  test("is what the controller's own limits would have saved", async () => {
    const table = jobTable(40, (i) => ({ peakMemoryGib: 2 + ((7 * i) % 11) / 50 }));
    const controller = await createController({ knowledge: ':memory:' });
    const parameters = { requestedMemoryGib: 32, requestedTimeS: 86_400 };
    const job = {
      application: { name: 'align', parameters },
      resources: [{ name: 'unknown', parameters: { vcpus: 8 } }],
    };
    const configuration = { resource: 'unknown', parameters: {} };
    let heldGibHours = 0;
    for (const { submitS, peakMemoryGib } of readRows(join(scratch({ log: table }), 'log'), ',')) {
      const gib = (await controller.predict(job, configuration)).limits.memoryGib ?? 32;
      heldGibHours += gib < peakMemoryGib ? 3 * gib : gib;
      await controller.record([
        { job, configuration, runtimeS: 3600, peakMemoryGib, endedAtS: 3600 + Number(submitS) },
      ]);
    }
    await controller.close();
    expect((await adviseOn(table)).saved.gibHours / (40 * 32 - heldGibHours)).toBeCloseTo(1, 2);
  });
});

describe('job names', () => {
  const namesFor = async (names, options) => {
    const { applications } = await adviseOn(
      jobTable(names.length, (i) => ({ application: names[i] })),
      options,
    );
    return applications.map(({ name }) => name).sort();
  };

  test.each([
    [['align_1', 'align_22'], ['align_*']],
    [['gatk4_SRR1039508', 'gatk4_NA12878', 'gatk4_S1'], ['gatk4_*']],
    [['run1.sh', 'run2.sh', 'run3.sh'], ['run*.sh']],
    [['etl-2024-03-01', 'etl-2024-04-17'], ['etl-*']],
    [['nf-ALIGN_(liver)', 'nf-ALIGN_(lung)'], ['nf-ALIGN_(*)']],
    [
      ['S1.sort', 'S2.sort', 'S1.index'],
      ['*.sort', 'S1.index'],
    ],
    [
      ['bowtie2', 'hisat2', 'bwamem1', 'bwamem2'],
      ['bowtie2', 'bwamem1', 'bwamem2', 'hisat2'],
    ],
    [
      ['user-1', 'user-2', '17', '18'],
      ['17', '18', 'user-1', 'user-2'],
    ],
  ])('%j are %j', async (names, expected) => expect(await namesFor(names)).toEqual(expected));

  test('stay apart on request', async () => expect(await namesFor(['a_1', 'a_2'], { group: false })).toHaveLength(2));
});

describe('the source', () => {
  const EXAMPLE = 'examples/advise/sacct.txt';

  test('may be the history, with the same result', async () => {
    const { history, load } = await emptySite();
    await expect(advise(history)).rejects.toThrow('the history has no runs');
    await load(readFileSync(EXAMPLE));
    expect(await advise(history)).toEqual({ ...(await advise(EXAMPLE)), files: [] });
  });

  test("may be mapek's own jobs, each counted once, with its maxRuntimeS as the request", async () => {
    const script = ({ token }) => (token.endsWith('-1') ? { status: 'timeout', runtimeS: 10 } : { runtimeS: 60 });
    const world = await World.forTest({ backend: { script, pollS: 60 } });
    for (let i = 0; i < 10; i++)
      await world.finish({ resource: { maxRuntimeS: 36_000, parameters: { vcpus: { min: 1, max: 64 } } } });
    const { history } = world.knowledge;
    const advice = await advise(history);
    expect([(await world.runs()).length, advice.jobs]).toEqual([20, 10]);
    expect(advice.applications[0].requested.timeS).toBe(36_000);
    expect(advice.applications[0].advised.timeS).toBeLessThan(36_000);

    let text = '';
    for await (const piece of exportHistory(history, { format: 'csv' })) text += piece;
    const exported = await advise(scratch({ 'runs.csv': text }));
    expect(exported.applications).toMatchObject([{ jobs: 10, requested: { timeS: 36_000 } }]);
  });

  test('may be logs that overlap, or one owner of them', async () => {
    const { jobs, saved } = await advise(EXAMPLE);
    expect(await advise([EXAMPLE, EXAMPLE])).toMatchObject({ jobs, saved });
    expect((await advise(EXAMPLE, { owner: 'chemistry' })).applications).toMatchObject([{ name: 'relax' }]);
  });

  test("may be a folder of Snakemake's benchmarks", async () => {
    const files = [1, 2, 3, 4, 5, 6].map((i) => [
      `benchmarks/map/s${i}.tsv`,
      `s\th:m:s\tmax_rss\n60${i}\t0:10:0${i}\t100${i}\n`,
    ]);
    const { applications } = await advise(scratch(Object.fromEntries(files)));
    expect(applications).toMatchObject([{ name: 'map', jobs: 6 }]);
    expect(applications[0].advised.memoryGib).toBeGreaterThan(1006 / 1024);
  });
});

test.runIf(hasData('advice on a real Nextflow trace'))("a real trace's processes and totals are its own", async () => {
  const file = dataPath('schedulers/nextflow/qsark-raw-trace.txt');
  const [tasks, advice] = [readRows(file, '\t'), await advise(file)];
  const gibHours = (field) => sum(tasks, (task) => task[field] * task.realtime) / 2 ** 30 / 3.6e6;
  expect(new Set(advice.applications.map(({ name }) => name))).toEqual(new Set(tasks.map((task) => task.process)));
  expect(advice.jobs).toBe(tasks.length);
  expect(advice.requested.gibHours).toBeCloseTo(gibHours('memory'), 6);
  expect(advice.used.gibHours).toBeCloseTo(gibHours('peak_rss'), 6);
  expect(advice.saved.gibHours).toBeGreaterThan(0);
});
