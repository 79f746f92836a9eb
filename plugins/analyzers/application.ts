import { pluralize, sizeOf, type Analyzer } from 'mapek/plugin';

const MAX_PARTS = 10_000;

const tooFew = (files: number): string =>
  files < MAX_PARTS
    ? `there ${files === 1 ? 'is' : 'are'} only ${pluralize(files, 'file')} to split`
    : `a study has at most ${MAX_PARTS} parts`;

/** Makes the inputs' count and size features of the job, and splits a parameter study no finer than its files. */
export const applicationAnalyzer: Analyzer = {
  name: 'application',

  shape(whole, { job, inputs = {} }) {
    const files = Object.values(inputs).flat();
    if (!Object.keys(inputs).length) return whole;
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    const space = whole.complete('inputFiles', files.length).complete('inputBytes', bytes);
    const count = inputs[job.application.split?.over ?? '']?.length;
    if (!count) return space;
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
