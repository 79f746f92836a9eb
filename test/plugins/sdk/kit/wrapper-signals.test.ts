import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { AttemptFolders, localHost, reportOfSpawned } from 'mapek/kit';
import { describe, expect, test } from 'vitest';
import { orderOf } from '../../../support/order.js';
import { scratch } from '../../../support/scratch.js';

const parts = [{ index: 0, command: ['sh', '-c', 'sleep 1; exit 3'], inputs: [] }];
const order = orderOf({ token: 't', resource: {}, parts, timeLimitS: 600 });

/** The report on a part whose wrapper is started by `script`, and gets `signal` every millisecond. */
async function reportAfter(script, signal) {
  const folders = new AttemptFolders(localHost(), scratch());
  const wrapper = spawn('sh', ['-c', script], { cwd: await folders.stage(order), stdio: 'ignore' });
  const timer = signal && setInterval(() => wrapper.kill(signal), 1);
  await once(wrapper, 'exit');
  clearInterval(timer);
  const [state] = await folders.states([order]);
  return reportOfSpawned(order, 0, state);
}

describe.each(['sh', 'bash --posix'])('under %s, a part keeps its exit status', (shell) => {
  const failed = { status: 'failed', exitCode: 3 };

  test('when the signal that announces its exit is dropped', async () => {
    expect(await reportAfter(`trap '' ALRM; exec ${shell} run.sh 0`)).toMatchObject(failed);
  });

  test('at whatever moment its wrapper is resumed', async () => {
    expect(await reportAfter(`exec ${shell} run.sh 0`, 'SIGCONT')).toMatchObject(failed);
  });
});
