import type { Controller, JobView } from '../../../core/index.js';
import { command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

const TIMEOUT_MS = 30_000;

export const cancelCommand = command()
  .argument('<id>', 'its id')
  .action(async (id: string, options: CommonOptions) => {
    const cancel = async (controller: Controller): Promise<JobView> => {
      const asked = await controller.cancel(id);
      return controller.wait(id, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => asked);
    };
    const job = await withController(options, cancel, { reads: true, adopt: 'watch' });
    print(options, job, ({ status, endedAtS }) => {
      const it = `${'steps' in job ? 'Pipeline' : 'Job'} ${id}`;
      if (status === 'cancelled') return `${it} is cancelled.`;
      return endedAtS ? `${it} had already ${status}.` : `${it} is still ${status}. The request is stored.`;
    });
  });
