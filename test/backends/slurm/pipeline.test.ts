import { test } from 'vitest';
import { checkExamplePipeline } from '../../support/example-pipeline.js';
import { ssh } from '../../support/ssh.js';

test('the example pipeline survives a retried step and a killed controller, and gives the same file as by hand', () => {
  const plugin = new URL('../../../dist/slurm.js', import.meta.url);
  return checkExamplePipeline({
    resources: [{ name: 'cluster', backend: 'slurm' }],
    config: `import { slurm } from '${plugin}'; export default { leaseS: 2, plugins: [slurm(${JSON.stringify({ ssh, pollS: 0.5 })})] };`,
  });
});
