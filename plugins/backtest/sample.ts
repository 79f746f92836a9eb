/**
 * Decides which runs are predicted when there are more than `most`. Applications get equal shares, and what a small
 * one leaves goes to the others. An application's picks are spread evenly over its runs.
 * The function returned is called once for each run of an application, in order.
 */
export function sampler(runsOf: ReadonlyMap<string, number>, most: number): (application: string) => boolean {
  // A first run has nothing to be predicted from.
  const smallestFirst = [...runsOf].filter(([, runs]) => runs > 1).sort(([, a], [, b]) => a - b);
  const tallies = new Map<string, { share: number; of: number; seen: number }>();
  let left = most;
  smallestFirst.forEach(([application, runs], i) => {
    const share = Math.min(runs - 1, Math.floor(left / (smallestFirst.length - i)));
    tallies.set(application, { share, of: runs - 1, seen: 0 });
    left -= share;
  });

  return (application) => {
    const tally = tallies.get(application);
    if (!tally) return false;
    const index = tally.seen++;
    const picksUpTo = (count: number): number => Math.min(tally.share, Math.round((count * tally.share) / tally.of));
    return index > 0 && picksUpTo(index) > picksUpTo(index - 1);
  };
}
