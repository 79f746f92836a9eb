const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/**
 * Decides which runs are predicted when there are more than `max`. Applications get equal shares, and a small
 * one's unused share goes to the others. An application's picks are spread evenly over its runs.
 * The function returned is called once for each run of an application, in order.
 */
export function sampler(runsOf: ReadonlyMap<string, number>, max: number): (application: string) => boolean {
  // A first run has nothing to be predicted from.
  const smallestFirst = [...runsOf].filter(([, runs]) => runs > 1).sort(([, a], [, b]) => a - b);
  const tallies = new Map<string, { share: number; of: number; seen: number; picked: number }>();
  let left = max;
  smallestFirst.forEach(([application, runs], i) => {
    const share = Math.min(runs - 1, Math.floor(left / (smallestFirst.length - i)));
    if (share) tallies.set(application, { share, of: runs - 1, seen: 0, picked: 0 });
    left -= share;
  });

  return (application) => {
    const tally = tallies.get(application);
    if (!tally) return false;
    const { share, of, seen, picked } = tally;
    tally.seen++;
    // One pick in each stretch of runs, but not at a fixed stride, which might always meet the first of five repeats.
    const [from, to] = [Math.floor((picked * of) / share), Math.floor(((picked + 1) * of) / share)];
    const isPicked = seen === 1 + from + Math.floor((((picked + 1) * GOLDEN_RATIO) % 1) * (to - from));
    if (isPicked) tally.picked++;
    return isPicked;
  };
}
