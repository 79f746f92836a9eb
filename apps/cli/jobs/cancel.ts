import type { Controller, JobView } from '../../../core/index.js';
import { command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';

const TIMEOUT_MS = 30_000;

export const cancelCommand = command('cancel', 'stop a job, and wait until it has stopped')
  .argument('<id>', "the job's id")
  .action(async (id: string, options: CommonOptions) => {
    const cancel = async (controller: Controller): Promise<JobView> => {
      const asked = await controller.cancel(id);
      return controller.wait(id, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => asked);
    };
    const job = await withController(options, cancel, { reads: true, adopt: 'watch' });
    print(options, job, ({ status, endedAtS }) => {
      if (status === 'cancelled') return `Job ${id} is cancelled.`;
      return endedAtS ? `Job ${id} had already ${status}.` : `Job ${id} is still ${status}. The request is stored.`;
    });
  });
