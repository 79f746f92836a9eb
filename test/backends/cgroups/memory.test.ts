import { slurm } from 'mapek/slurm';
import { BackendHarness } from 'mapek/testing';
import { expect, test } from 'vitest';
import { ssh } from '../../support/ssh.js';

const TAKE_200_MB = 'dd if=/dev/zero of=/dev/null bs=200M count=1';
const create = () => slurm({ ssh }).backends[0];

test.for([
  ['single', 0.5, 'succeeded'],
  ['single', 0.05, 'out-of-memory'],
  ['mpi', 0.05, 'out-of-memory'],
])('a %s job that takes 200 MB with a limit of %d GiB ends as %s', ([launch, memoryGib, status]) =>
  BackendHarness.run({ create, withinS: 280 }, async (harness) => {
    expect(await harness.complete(harness.order(TAKE_200_MB, { launch, memoryGib }))).toMatchObject([{ status }]);
  }),
);
