import { simulatePart } from '../../studies/runner/sweep.js';
import { asCount, command } from '../command.js';

export const simulatePartCommand = command()
  .argument('<ranges...>')
  .requiredOption('--out <file>')
  .option('--threads <n>', '', asCount)
  .action((ranges: string[], { out, threads }: { out: string; threads?: number }) =>
    simulatePart(ranges, out, { threads }),
  );
