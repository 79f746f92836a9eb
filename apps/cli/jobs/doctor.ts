import { readJob } from '../../../descriptors/index.js';
import { command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';
import { printable } from '../text.js';

export const doctorCommand = command()
  .argument('[files...]', 'jobs whose resources should be checked too')
  .action(async (files: string[], options: CommonFlags) => {
    const jobs = await Promise.all(files.map((file) => readJob(file)));
    // Creating the knowledge base is part of the check.
    const findings = await withController(options, (controller) => controller.doctor(jobs), {
      create: true,
      timer: false,
    });
    const ok = findings.every((finding) => finding.ok);
    process.exitCode = ok ? 0 : 1;
    const lines = findings.flatMap(({ ok, backend, what, fix }) => [
      `${ok ? 'ok  ' : 'FAIL'}  ${backend}: ${what}`,
      ...(fix && !ok ? [`      fix: ${fix}`] : []),
    ]);
    print(options, { ok, findings }, () => ['ok    the knowledge base opens', ...lines].map(printable).join('\n'));
  });
