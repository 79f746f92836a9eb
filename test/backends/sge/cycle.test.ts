import { sge } from 'mapek/sge';
import { test } from 'vitest';
import { checkCycle, controllerIn, STUDY_FILES } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';
import { ssh } from '../../support/ssh.js';

test('a study is planned, run and learnt', async () => {
  const folder = scratch(STUDY_FILES);
  const controller = await controllerIn(folder, [sge({ ssh, prepare: ['. ./settings.sh'], pollS: 0.5 })]);
  await checkCycle(controller, folder, { name: 'cluster', backend: 'sge' });
});
