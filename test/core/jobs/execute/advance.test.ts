import fc from 'fast-check';
import { expect, test } from 'vitest';
import { advance, hasEnded } from '../../../../core/index.js';
import { runOfLastAttempt } from '../../../../core/jobs/learn/attempt-run.js';
import { lifeOf, planned, waitingJob } from '../../../../plugins/sdk/testing/store-harness.js';

const effectsOf = ({ effects }) => effects.map(({ type }) => type);
const reported = (token, ...statuses) => ({
  type: 'reported',
  token,
  parts: statuses.map((status, i) => ({ index: 2 * i, status, runtimeS: 2 })),
});

function frozen(value) {
  if (typeof value !== 'object' || !value || Object.isFrozen(value)) return value;
  Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

test('each stored state says what to do after a restart', () => {
  const starting = planned(waitingJob('a'));
  const states = [waitingJob('a'), starting, ...lifeOf(starting)];
  expect(states.map((job) => `${job.status}: ${effectsOf(advance(job, { type: 'resumed' }, 9))}`)).toEqual([
    'waiting: plan',
    'queued: find',
    'queued: ',
    'queued: ',
    'running: ',
    'running: collect',
    'running: release',
    'succeeded: ',
  ]);
});

test('whatever attempt 1 reports while attempt 3 runs is ignored', () => {
  let job = waitingJob('a');
  for (let i = 0; i < 2; i++) job = lifeOf(planned(job), 'timeout').at(-1);
  job = lifeOf(planned(job))[2];
  const token = 't-a-1';
  for (const event of [
    reported(token, 'failed', 'failed'),
    { type: 'released', token },
    { type: 'unreachable', token },
  ]) {
    expect(advance(job, event, 9)).toEqual({ job, effects: [] });
  }
});

test.each([
  [['queued', 'queued'], 'queued'],
  [['succeeded', 'queued'], 'running'],
  [['unknown', 'running'], 'running'],
  [['unknown', 'succeeded'], 'unknown'],
])('parts that are %j make a job %s', (statuses, status) => {
  const [active] = lifeOf(planned(waitingJob('a')));
  expect(advance(active, reported('t-a-1', ...statuses), 9)).toMatchObject({ job: { status }, effects: [] });
});

const partStatus = fc.constantFrom(...'queued running unknown succeeded failed timeout lost cancelled ???'.split(' '));
const anyEvent = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(partStatus, partStatus).map((statuses) => reported('', ...statuses)) },
  { weight: 1, arbitrary: fc.constantFrom({ type: 'cancel' }, { type: 'refused', cause: 'refused', reason: 'no' }) },
  {
    weight: 30,
    arbitrary: fc.constantFrom(
      ...['resumed', 'planned', 'absent', 'released'].map((type) => ({ type })),
      { type: 'deferred', reason: 'later' },
      { type: 'started', handle: {} },
      { type: 'refused', cause: 'no-capacity', reason: 'full' },
      { type: 'unreachable', reason: 'down' },
      { type: 'collected', parts: [], transferS: 0 },
    ),
  },
);

test('in any order of events, attempts never overlap, ends are final and no run is learnt twice', () => {
  let learntInAll = 0;
  const check = (events) => {
    let job = frozen(waitingJob('a'));
    const learnt = [];
    for (const [given, age] of events) {
      const token = `t-a-${job.attempts.length - (age ? 0 : 1)}`;
      const isOfJob = ['resumed', 'cancel', 'deferred'].includes(given.type);
      const assignment = planned({
        ...waitingJob('a'),
        attempts: job.attempts.map((a) => ({ ...a, phase: 'closed' })),
      }).attempts.at(-1);
      const event = given.type === 'planned' ? { ...given, assignment } : isOfJob ? given : { ...given, token };
      const step = advance(job, event, 9);
      const [effects, { attempts, status }] = [effectsOf(step), step.job];

      if (hasEnded(job.status)) expect(step).toEqual({ job, effects: [] });
      if (job.isCancelling) expect(effects).not.toContain('start');
      if (event.type === 'unreachable') expect(status).toBe(job.status);
      if (effects.includes('start')) expect(['planned', 'absent']).toContain(event.type);
      const open = attempts.filter(({ phase }) => phase !== 'closed');
      expect(open.map(({ number }) => number)).toEqual(
        hasEnded(status) || status === 'waiting' ? [] : [attempts.length],
      );
      if (effects.includes('learn')) learnt.push(...[runOfLastAttempt(step.job)?.key ?? []].flat());
      job = frozen(step.job);
    }
    expect(new Set(learnt).size).toBe(learnt.length);
    learntInAll += learnt.length;
  };
  fc.assert(fc.property(fc.array(fc.tuple(anyEvent, fc.nat(9)), { minLength: 120, maxLength: 120 }), check));
  expect(learntInAll).toBeGreaterThan(5);
});
