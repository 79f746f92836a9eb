import { command, print, type CommonOptions } from '../command.js';
import { withController } from '../controller.js';
import { printable } from '../text.js';

export const validateCommand = command('validate', 'check a job, layer against layer, and that it can be planned')
  .argument('<file>', 'a job, in JSON or XML')
  .action(async (file: string, options: CommonOptions) => {
    const [{ readJob }, { pluralize }] = await Promise.all([
      import('../../../descriptors/index.js'),
      import('../../../core/index.js'),
    ]);
    const job = await readJob(file);
    const { size, warnings } = await withController(options, (controller) => controller.plan(job, { top: 1 }), {
      reads: true,
    });
    print(options, { valid: true, size, warnings }, () =>
      [
        `${file} is valid, with ${pluralize(size, 'configuration')}.`,
        ...warnings.map((text) => `Warning: ${printable(text)}`),
      ].join('\n'),
    );
  });
