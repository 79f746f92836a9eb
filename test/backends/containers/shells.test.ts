// The kit's scripts where `sh` is not Debian's dash: bash as on Red Hat, and BusyBox for every program as on Alpine.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { localHost } from 'mapek/kit';
import { backendSuite, BackendHarness } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { processesIn } from '../../support/processes.js';
import { spawningBackend } from '../../support/spawning-backend.js';

const { DIR, PATH } = process.env;
mkdirSync(join(DIR, 'bash'));
symlinkSync('/bin/bash', join(DIR, 'bash/sh'));

describe.concurrent.each([
  ['bash', `${DIR}/bash:${PATH}`],
  ['BusyBox', `${DIR}/image/bin`],
])('with %s', (_, PATH) => {
  const suite = { create: () => spawningBackend(localHost({ PATH }), join(DIR, 'attempts')) };
  for (const { name, run } of backendSuite(suite)) test(name, run);

  test('memory is measured, a linked folder comes back, and a daemon ends with its part', () =>
    BackendHarness.run(suite, async (harness) => {
      const script = `(setsid sleep 600 &); mkdir real; ln -s real out; echo x >real/a
        dd if=/dev/zero bs=100M count=1 | sleep 2`;
      const order = harness.order(script, { outputs: ['out'] });
      const [part] = await harness.complete(order);
      expect(part.peakMemoryGib).toBeGreaterThan(0.09);
      expect(await harness.read(order, 'part-0/work/out/a')).toBe('x\n');
      expect(await harness.read(order, 'part-0/stderr')).toBe('');
      expect(processesIn(order)).toEqual([]);
    }));
});
