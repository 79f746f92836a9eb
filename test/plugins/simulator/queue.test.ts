import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { replay } from 'mapek/simulator';
import { scratch } from '../../support/scratch.js';
import { near, run } from '../../support/simulation.js';

const machine = (count, cores = 1) => [{ name: 'h', count, cores }];
const easy = { placement: 'first-fit', backfill: 'easy' };

const randomJobs = (more) =>
  fc
    .array(
      fc.record({
        gapS: fc.nat(20),
        cores: fc.constantFrom(1, 1, 2, 3, 4, 6, 9, 12),
        durationS: fc.integer({ min: 1, max: 100 }),
        slackS: fc.constantFrom(0, 0, 10, 200),
        ...more,
      }),
      { minLength: 2, maxLength: 30, size: 'max' },
    )
    .map((drawn) => {
      let atS = 0;
      return drawn.map(({ gapS, slackS, ...job }, i) => ({
        name: `j${i}`,
        atS: (atS += gapS),
        ...job,
        estimateS: job.durationS + slackS,
      }));
    });

describe('EASY backfilling', () => {
  it('starts a job that ends before the reservation or fits beside it, and no other', async () => {
    const jobs = [
      { name: 'running', cores: 2, durationS: 100 },
      { name: 'head', cores: 4, durationS: 50 },
      { name: 'overestimated', cores: 2, durationS: 10, estimateS: 101 },
      { name: 'beside', cores: 1, durationS: 500 },
      { name: 'long', cores: 1, durationS: 500 },
      { name: 'short', cores: 2, durationS: 100 },
    ];
    const { at } = await run(machine(5), { jobs }, { policy: easy });
    expect(at('started')).toEqual({ running: 0, beside: 0, short: 0, head: 100, overestimated: 150, long: 150 });
  });

  it('never delays the first job in the queue past its reservation', async () => {
    const property = fc.asyncProperty(
      randomJobs({ gibPerCore: fc.constantFrom(0, 1, 2) }),
      fc.constantFrom([12, 1], [3, 4], [4, 4], [1, 12]),
      fc.constantFrom('first-fit', 'best-fit', 'round-robin'),
      async (drawn, [count, cores], placement) => {
        // Memory binds first for jobs with 2 GiB a core. Those that span hosts have 1 GiB, so that their parts fit.
        const jobs = drawn.map(({ gibPerCore, ...job }) => ({
          ...job,
          memoryGib: job.cores * Math.min(gibPerCore, job.cores > cores / 2 ? 1 : 2),
        }));
        const hosts = [{ name: 'h', count, cores, memoryGib: cores }];
        const { at, rows } = await run(hosts, { jobs }, { policy: { ...easy, placement } });
        const starts = at('started');
        const partsOf = (job) => {
          const sizes = Array.from({ length: Math.ceil(job.cores / cores) }, (_, i) =>
            Math.min(cores, job.cores - i * cores),
          );
          return sizes.map((size) => ({ cores: size, memoryGib: (job.memoryGib * size) / job.cores }));
        };
        const fitsBeside = (job, others) => {
          const free = new Map(Array.from({ length: count }, (_, i) => [`h-${i}`, { cores, memoryGib: cores }]));
          const take = (room, part) =>
            Object.assign(room, { cores: room.cores - part.cores, memoryGib: room.memoryGib - part.memoryGib });
          for (const other of others) {
            const placed = rows('placed').filter(({ name }) => name === other.name);
            partsOf(other).forEach((part, i) => take(free.get(placed[i].host), part));
          }
          return partsOf(job).every((part) => {
            const room = [...free.values()].find(
              (each) => each.cores >= part.cores && each.memoryGib >= part.memoryGib,
            );
            return room && take(room, part);
          });
        };
        const order = rows('started').map(({ name }) => name);
        for (const [i, job] of jobs.entries()) {
          // It is first from its arrival, or from the last start of an earlier job.
          const headS = Math.max(job.atS, ...jobs.slice(0, i).map(({ name }) => starts[name]));
          if (starts[job.name] <= headS) continue;
          const lastEarlier = Math.max(...jobs.slice(0, i).map(({ name }) => order.indexOf(name)));
          const running = jobs.filter(
            ({ name, durationS }) => order.indexOf(name) <= lastEarlier && starts[name] + durationS >= headS,
          );
          const endS = ({ name, estimateS }) => starts[name] + estimateS;
          const times = [headS, ...running.map(endS)].sort((a, b) => a - b);
          const reservedS = times.find((timeS) =>
            fitsBeside(
              job,
              running.filter((other) => endS(other) > timeS),
            ),
          );
          expect(starts[job.name]).toBeLessThanOrEqual(reservedS);
        }
      },
    );
    await fc.assert(property, { numRuns: 150 });
  });

  it('gives the schedule of the textbook algorithm on hosts of one core', async () => {
    function textbook(jobs, size) {
      const [starts, queue, arrivals] = [{}, [], [...jobs]];
      let running = [];
      while (arrivals.length + queue.length > 0) {
        const nowS = Math.min(arrivals[0]?.atS ?? Infinity, ...running.map(({ endS }) => endS));
        running = running.filter(({ endS }) => endS > nowS);
        if (arrivals[0]?.atS === nowS) queue.push(arrivals.shift());
        const free = (atS) => running.reduce((left, job) => left - (job.limitS > atS ? job.cores : 0), size);
        const start = (job) => {
          running.push({ cores: job.cores, endS: nowS + job.durationS, limitS: nowS + job.estimateS });
          starts[queue.splice(queue.indexOf(job), 1)[0].name] = near(nowS);
        };
        while (queue[0]?.cores <= free(nowS)) start(queue[0]);
        const shadowS = Math.min(...running.map(({ limitS }) => limitS).filter((atS) => free(atS) >= queue[0]?.cores));
        for (const job of queue.slice(1)) {
          const isHarmless = nowS + job.estimateS <= shadowS || job.cores <= free(shadowS) - queue[0].cores;
          if (job.cores <= free(nowS) && isHarmless) start(job);
        }
      }
      return starts;
    }
    const property = fc.asyncProperty(randomJobs(), async (drawn) => {
      // Distinct fractions keep any two events from coinciding.
      const jobs = drawn.map((job, i) => {
        const extraS = Math.sqrt(1000.5 + 7 * i) % 1;
        return { ...job, atS: job.atS + i / 97, durationS: job.durationS + extraS, estimateS: job.estimateS + extraS };
      });
      expect((await run(machine(12), { jobs }, { policy: easy })).at('started')).toEqual(textbook(jobs, 12));
    });
    await fc.assert(property, { numRuns: 100 });
  });
});

describe("the queue's order", () => {
  const jobs = [
    { name: 'first', durationS: 100 },
    { name: 'long', atS: 1, durationS: 10, estimateS: 80 },
    { name: 'short', atS: 90, durationS: 30, estimateS: 30 },
  ];
  const under = (order, mine) =>
    run(machine(1), { jobs }, { policy: { placement: 'first-fit', order }, plugin: { orders: { mine } } });

  it('can be by estimate', async () => {
    expect((await under('shortest')).at('started')).toEqual({ first: 0, short: 100, long: 130 });
  });

  it("can be a plugin's, whose ranks may change as jobs wait", async () => {
    const rank = ({ arrivedS, estimateS }, nowS) => estimateS - (nowS - arrivedS);
    expect((await under('mine', () => ({ rank }))).at('started').short).toBe(100);
    expect((await under('mine', () => ({ rank, isDynamic: true }))).at('started').long).toBe(100);
  });

  it('is named when it is misspelt or returns no number', async () => {
    await expect(under('shortst')).rejects.toThrow('did you mean "shortest"?');
    await expect(under('mine', () => ({ rank() {} }))).rejects.toThrow(
      'order policy "mine" must return a finite number',
    );
  });
});

it('reports wait percentiles, bounded slowdown and the utilisation of the whole site', async () => {
  const hosts = [...machine(1), { name: 'tiny', cores: 1, memoryGib: 1 }];
  expect(await run(hosts, { jobs: [{ name: 'j', count: 101, memoryGib: 2, durationS: 5 }] })).toMatchObject({
    medianWaitS: 250,
    p95WaitS: 475,
    p99WaitS: 495,
    boundedSlowdown: near((0.5 + (101 * 102) / 4) / 101),
    utilisation: 1,
    siteUtilisation: 0.5,
  });
});

it.each([
  ['jobs.csv', 'name,submitS,durationS,cores\na,1000,100,1\nb,1400,100,1\n'],
  ['vms.txt', 'START 1000 a n 1\nSTOP 1100 a\nSTART 1400 b n 1\nSTOP 1500 b\n'],
])('scales the load of %s by its arrivals, and keeps the durations', async (name, text) => {
  const file = join(scratch({ [name]: text }), name);
  expect(await replay(file, { hosts: '2x1', loadScale: 8 })).toMatchObject({
    durationS: 150,
    coreHours: near(200 / 3600),
  });
  expect(await replay(file, { hosts: '2x1', loadScale: 0.5 })).toMatchObject({ durationS: 900, finished: 2 });
});

it('warns that the waits leave out jobs which are still queued at the end', async () => {
  const jobs = [{ name: 'job', count: 3, durationS: 100 }];
  const { longestWaitS, warnings } = await run(machine(1), { jobs }, { durationS: 50 });
  expect([longestWaitS, warnings]).toEqual([0, [expect.stringContaining('ended with 2 jobs queued')]]);
});
