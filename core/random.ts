import { createHash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';

/** Draws from [0, 1). */
export type Random = () => number;

/** An independent random stream for each list of labels, such as `(seed, draw)`. Hashing keeps near seeds apart. */
export function seededRandom(...labels: (number | string)[]): Random {
  const hash = createHash('sha256').update(labels.join('\0')).digest();
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => hash.readInt32LE(offset)));
  return () => uniformFloat64(generator);
}
