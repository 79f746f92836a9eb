import type { Controller, JobView } from '../../../core/index.js';
import { command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';

const TIMEOUT_MS = 30_000;

export const cancelCommand = command()
  .argument('<id>', 'its id')
  .action(async (id: string, options: CommonFlags) => {
    const cancel = async (controller: Controller): Promise<JobView> => {
      const asked = await controller.cancel(id);
      return controller.wait(id, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => asked);
    };
    const job = await withController(options, cancel, { adopt: 'watch' });
    print(options, job, ({ status, endedAtS }) => {
      const subject = `${'steps' in job ? 'Pipeline' : 'Job'} ${id}`;
      if (status === 'cancelled') return `${subject} is cancelled.`;
      return endedAtS ? `${subject} had already ${status}.` : `${subject} is still ${status}. The request is stored.`;
    });
  });
