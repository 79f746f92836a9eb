import { pluralize, sizeOf, sum, type Analyzer, type InputFile } from 'mapek/plugin';

const MAX_PARTS = 10_000;

const tooFew = (files: number): string =>
  files < MAX_PARTS
    ? `there ${files === 1 ? 'is' : 'are'} only ${pluralize(files, 'file')} to split`
    : `a study has at most ${MAX_PARTS} parts`;

/** The numbers of parts that divide the files evenly, with doublings added where those are far apart. */
function evenSplits(files: number): number[] {
  const splits = [1];
  for (let parts = 2; parts <= Math.min(files, MAX_PARTS); parts++) {
    if (files % parts === 0 || parts === 2 * splits.at(-1)!) splits.push(parts);
  }
  return splits;
}

/**
 * Makes the inputs' count and size features of the job. It splits a parameter study no finer than its files, and offers
 * the even splits where the job gives no `parts`.
 */
export const applicationAnalyzer: Analyzer = {
  name: 'application',

  shape(whole, { job, inputs = {} }) {
    const files = Object.values(inputs).flat();
    if (!Object.keys(inputs).length) return whole;
    const bytesOf = (list: readonly InputFile[]): number => sum(list.map((file) => file.bytes));
    let space = whole.complete('inputFiles', files.length).complete('inputBytes', bytesOf(files));
    // With several inputs, such as reads and a reference, each one's size is a feature of its own.
    const named = Object.entries(inputs);
    for (const [name, list] of named.length > 1 ? named : []) space = space.complete(`${name}Bytes`, bytesOf(list));
    const { split, parameters } = job.application;
    // A job that is only planned may state the number of its files in place of listing them.
    const count = split && (inputs[split.over]?.length || Number(parameters?.inputFiles));
    if (!count) return space;
    if (split.parts === undefined) return space.define('splits', { values: evenSplits(count) });
    const max = Math.min(count, MAX_PARTS);
    const narrowed = space.narrow('splits', { max }, tooFew(count));
    // With fewer files than the fewest parts, each file is a part.
    return narrowed.branches.length ? narrowed : space.define('splits', max);
  },

  check(configuration, { job: { application }, inputs }) {
    const count = application.split && inputs?.[application.split.over]?.length;
    return count && sizeOf(configuration).splits! > Math.min(count, MAX_PARTS) ? { reject: tooFew(count) } : undefined;
  },
};
