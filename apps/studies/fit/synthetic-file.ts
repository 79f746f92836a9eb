import { seededRandom } from '../../../core/index.js';
import { loadScenario, type Synthetic } from '../../../descriptors/index.js';
import { writeCsv } from '../../report/index.js';
import { generate } from '../../../plugins/simulator/workload/synthetic.js';

/** Writes a synthetic source's arrivals as a CSV trace: those that a scenario with this seed draws in its first run. */
export async function writeSynthetic(file: string, source: Synthetic, seed = 1): Promise<void> {
  // A source is checked as part of a scenario.
  await loadScenario({
    infrastructure: { hosts: [{ name: 'any', cores: 1 }] },
    workload: { synthetic: [source] },
    seed,
  });
  function* rows(): Generator<Record<'name' | 'type' | 'atS' | 'durationS' | 'cores', string | number>> {
    for (const batch of generate(source, seededRandom(seed, 0, 'workload', 0))) {
      for (const { name, type, atS, durationS = 0, cores } of batch) yield { name, type, atS, durationS, cores };
    }
  }
  writeCsv(file, ['name', 'type', 'atS', 'durationS', 'cores'], rows());
}
