import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { PartOrder, PartReport } from 'mapek/plugin';
import { BackendHarness, type BackendSuiteOptions } from './backend-harness.js';

const AWKWARD = ["it's", 'a b', '$HOME', 'c(4,2*7)', '', 'two\nlines\n', '"\\n`id`!%j', '-n', 'né 数'];
const statusesOf = (parts: PartReport[]): string[] => parts.map(({ status }) => status);
const isRunning = ([part]: PartReport[]): boolean => part!.status === 'running';

const CHECKS: Record<string, (harness: BackendHarness) => Promise<void>> = {
  async 'runs a command, measures it and keeps its two streams apart'(harness) {
    const order = harness.order('echo out; echo err >&2; sleep 1');
    const [part] = await harness.complete(order);
    assert.equal(part!.status, 'succeeded');
    assert.ok(part!.runtimeS! >= 0.9 && part!.runtimeS! < 60, `a sleep of 1 s took ${part!.runtimeS} s`);
    assert.equal(await harness.read(order, 'part-0/stdout'), 'out\n');
    assert.equal(await harness.read(order, 'part-0/stderr'), 'err\n');
  },

  async 'reports a failure with its exit status, and does not run it again'(harness) {
    const parts = [['sh', '-c', 'echo ran; exit 3'], ['sh', '-c', 'exit 99'], ['no-such-program']];
    const order = harness.order('', { parts: parts.map((command, index) => ({ index, command, inputs: [] })) });
    const reports = await harness.complete(order);
    assert.deepEqual(statusesOf(reports), ['failed', 'failed', 'failed']);
    assert.deepEqual([reports[0]!.exitCode, reports[1]!.exitCode], [3, 99]);
    assert.equal(await harness.read(order, 'part-0/stdout'), 'ran\n');
  },

  async 'passes arguments and variables byte for byte'(harness) {
    const command = ['sh', '-c', 'printf "<%s>" "$@" "$AWKWARD"', 'sh', ...AWKWARD];
    const env = { AWKWARD: AWKWARD.join() };
    const order = harness.order('', { parts: [{ index: 0, command, inputs: [] }], env });
    await harness.complete(order);
    assert.equal(await harness.read(order, 'part-0/stdout'), `<${[...AWKWARD, env.AWKWARD].join('><')}>`);
  },

  async 'stages inputs in and brings outputs back'(harness) {
    const bytes = Uint8Array.from({ length: 300_000 }, (_, i) => (i * i) >> 3);
    const program = '#!/bin/sh\nmkdir -p out/deep; cp "data/it\'s né.bin" "out/deep/a 数.bin"; : >empty.txt\n';
    const inputs = [await harness.input("data/it's né.bin", bytes), await harness.input('copy.sh', program, 0o755)];
    const parts = [{ index: 0, command: ['./copy.sh'], inputs }];
    const order = harness.order('', { parts, outputs: ['out/**/*.bin', '*.txt', 'never-made'] });
    assert.deepEqual(statusesOf(await harness.complete(order)), ['succeeded']);
    assert.ok((await readFile(join(order.folder, 'part-0/work/out/deep/a 数.bin'))).equals(bytes));
    assert.equal(await harness.read(order, 'part-0/work/empty.txt'), '');
  },

  async 'gives each part its own number, files and outcome, though the numbers have gaps'(harness) {
    const common = await harness.input('common', 'all ');
    const command = [
      'sh',
      '-c',
      'cat common share-* >out; echo " $MAPEK_PART/$MAPEK_NODES" >>out; [ $MAPEK_PART != 2 ]',
    ];
    const parts = [];
    for (const index of [0, 2, 11]) {
      parts.push({ index, command, inputs: [common, await harness.input(`share-${index}`, `share ${index}`)] });
    }
    const order = harness.order('', { parts, outputs: ['out'] });
    assert.deepEqual(statusesOf(await harness.complete(order)), ['succeeded', 'failed', 'succeeded']);
    assert.equal(await harness.read(order, 'part-0/work/out'), 'all share 0 0/1\n');
    assert.equal(await harness.read(order, 'part-11/work/out'), 'all share 11 11/1\n');
  },

  async "runs the site's set-up lines first"(harness) {
    const order = harness.order('echo "$LOADED"');
    order.resource = { ...order.resource, setup: ['TOOL=solver', 'export LOADED="$TOOL 1.2"'] };
    await harness.complete(order);
    assert.equal(await harness.read(order, 'part-0/stdout'), 'solver 1.2\n');
  },

  async 'does not run the command after a set-up line that fails'(harness) {
    const order = harness.order('echo ran');
    order.resource = { ...order.resource, setup: ['false', 'true'] };
    assert.deepEqual(statusesOf(await harness.complete(order)), ['failed']);
    assert.equal(await harness.read(order, 'part-0/stdout').catch(() => ''), '');
  },

  async 'runs a part once though it is started twice, even after its end'(harness) {
    const order = harness.order('echo ran >>runs; sleep 1', { outputs: ['runs'] });
    await Promise.all([harness.start(order), harness.start(order)]);
    assert.deepEqual(statusesOf(await harness.complete(order)), ['succeeded']);
    await harness.complete(order);
    assert.equal(await harness.read(order, 'part-0/work/runs'), 'ran\n');
  },

  async 'finds an order by its token after a restart, and finds no other'(harness) {
    const order = harness.order('sleep 2; echo done');
    await harness.start(order);
    await harness.restart();
    assert.equal(await harness.backend.find(harness.order('true')), undefined);
    const handle = await harness.backend.find(order);
    assert.ok(handle, 'the order was not found');
    assert.deepEqual(statusesOf(await harness.finish(harness.adopt(order, handle))), ['succeeded']);
    assert.equal(await harness.read(order, 'part-0/stdout'), 'done\n');
    assert.ok(await harness.backend.find(order), 'the order was not found after its end');
  },

  async 'shows the output of a running part, and cancels it'(harness) {
    const attempt = await harness.start(harness.order('echo working; sleep 600'));
    const query = { part: 0, stream: 'stdout', mostBytes: 4 } as const;
    const shown = async (): Promise<string | undefined> =>
      (await harness.backend.logs?.(attempt, query)) ?? (await harness.read(attempt.order, 'part-0/stdout')).slice(-4);
    await harness.until(attempt, async (parts) => isRunning(parts) && (await shown().catch(() => '')) === 'ing\n');
    await harness.backend.cancel(attempt);
    await harness.backend.cancel(attempt);
    assert.deepEqual(statusesOf(await harness.finish(attempt)), ['cancelled']);
  },

  async 'ends a part whose cancel races its start'(harness) {
    const attempt = await harness.start(harness.order('sleep 600'));
    await harness.backend.cancel(attempt);
    assert.deepEqual(statusesOf(await harness.finish(attempt)), ['cancelled']);
  },

  async 'ends a part at its time limit, and goes on from its kept folder'(harness) {
    const inputs = [await harness.input('data', 'data\n')];
    const partsRunning = (script: string): PartOrder[] => [{ index: 0, command: ['sh', '-c', script], inputs }];
    const first = harness.order('', {
      timeLimitS: 3,
      keepsWork: true,
      parts: partsRunning('mkdir state; echo half >state/done; sleep 600'),
    });
    const attempt = await harness.start(first);
    const [part] = await harness.finish(attempt, true);
    assert.equal(part!.status, 'timeout');
    assert.ok(part!.runtimeS! >= 1, `the limit was 3 s, and the runtime ${part!.runtimeS} s`);
    await harness.release(first, attempt.handle);

    const resumes = { token: first.token, folder: first.folder };
    const second = harness.order('', { resumes, parts: partsRunning('cat state/done data') });
    assert.deepEqual(statusesOf(await harness.complete(second)), ['succeeded']);
    assert.equal(await harness.read(second, 'part-0/stdout'), 'half\ndata\n');
  },

  async 'releases any number of times, keeps what was collected and leaves no machine'(harness) {
    const order = harness.order('echo kept >out', { outputs: ['out'] });
    const attempt = await harness.start(order);
    await harness.finish(attempt);
    await harness.release(order, attempt.handle);
    await harness.backend.release(order, attempt.handle);
    await harness.backend.release(harness.order('true'), undefined);
    assert.equal(await harness.read(order, 'part-0/work/out'), 'kept\n');
    const left = (await harness.backend.machines?.())?.filter(({ token }) => token === order.token);
    assert.deepEqual(left ?? [], []);
  },
};

/**
 * The conformance suite for backends, as checks for any test runner. Each `run` throws if the backend breaks the contract.
 *
 *     for (const { name, run } of backendSuite({ create: () => myBackend() })) test(name, run);
 */
export function backendSuite(options: BackendSuiteOptions): { name: string; run: () => Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({ name, run: () => BackendHarness.run(options, check) }));
}
