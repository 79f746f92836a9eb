import { basename } from 'node:path';
import { InputError, quoted, readLines, type Arrival, type Infrastructure, type Reader } from 'mapek/plugin';
import { parseWord } from './lines.js';

const STEP_S = 300;
const FILES_AT_ONCE = 16;

/** CloudSim's four sizes of one-core VM. */
const SIZES = [
  { frequencyGhz: 2.5, memoryGib: 870 / 1024 },
  { frequencyGhz: 2, memoryGib: 1740 / 1024 },
  { frequencyGhz: 1, memoryGib: 1740 / 1024 },
  { frequencyGhz: 0.5, memoryGib: 613 / 1024 },
];

/** CloudSim's two hosts, the HP ProLiant ML110 G4 and G5, with their power as SPECpower measured it. */
const HOSTS = [
  { cores: 2, frequencyGhz: 1.86, watts: [86, 89.4, 92.6, 96, 99.5, 102, 106, 108, 112, 114, 117] },
  { cores: 2, frequencyGhz: 2.66, watts: [93.7, 97, 101, 105, 110, 116, 121, 125, 129, 133, 135] },
];

/** The site of CloudSim's PlanetLab scenario. It packs by used CPU alone, so its hosts have no limit of memory. */
export function planetLabSite(): Infrastructure {
  return {
    hosts: Array.from({ length: 800 }, (_, i) => ({ name: `host-${i}`, ...HOSTS[i % 2]! })),
    packBy: 'used',
    network: { withinRack: { mibPerS: 62.5 } },
    migrationSlowdown: 0.1,
  };
}

/** One VM a file, with a CPU percentage a line. */
export const planetLabReader: Reader = {
  name: 'planetlab',
  recognises(head, _, { application, rules }) {
    // A table's row, such as `0,10`, would pass for a percentage, so anything that suggests a table rules this out.
    const lines = head.filter((text) => /^\s*[^\s;#]/.test(text));
    if (
      application ||
      rules?.columns ||
      lines.some((text) => /[,;\t|]/.test(text) && /time|submit|start|dur/i.test(text))
    )
      return false;
    return lines.filter((text) => parsePercentage(text) >= 0).length > lines.length / 2;
  },
  arrivals: readPlanetLab,
  readsFolders: true,
};

/** In the order of `files`, the VMs take the four sizes in equal blocks. */
async function* readPlanetLab(files: readonly string[]): AsyncGenerator<Arrival[]> {
  const block = Math.ceil(files.length / SIZES.length);
  let endsS: number[] = [];
  const read = async (file: string, i: number): Promise<Arrival> => {
    const values = await readLoads(file);
    if (endsS.length !== values.length) endsS = values.map((_, step) => (step + 1) * STEP_S);
    const [load, durationS] = [{ endsS, values }, endsS.at(-1)];
    return {
      type: 'vm',
      name: basename(file),
      atS: 0,
      cores: 1,
      ...SIZES[Math.floor(i / block)],
      load,
      durationS,
      file,
    };
  };
  for (let first = 0; first < files.length; first += FILES_AT_ONCE) {
    yield await Promise.all(files.slice(first, first + FILES_AT_ONCE).map((file, i) => read(file, first + i)));
  }
}

const parsePercentage = (text: string): number => parseWord(text.replace(/^[\s"]+|[\s"%;,]+$/g, ''));

async function readLoads(file: string): Promise<number[]> {
  const loads: number[] = [];
  let line = 0;
  for await (const lines of readLines(file)) {
    for (const text of lines) {
      line++;
      const percentage = Number(text) || parsePercentage(text);
      if (percentage >= 0 && percentage <= 100) loads.push(percentage / 100);
      else if (!/^[\s;,]*(#|```|$)/.test(text) && (loads.length > 0 || !Number.isNaN(percentage))) {
        throw new InputError({ file, line, message: `expected a CPU percentage from 0 to 100, not ${quoted(text)}` });
      }
    }
  }
  if (loads.length === 0) throw new InputError({ file, line: 1, message: 'the file has no CPU percentages' });
  return loads;
}
