// jstat ships no types.
declare module 'jstat' {
  interface Family {
    pdf(x: number, ...parameters: number[]): number;
    cdf(x: number, ...parameters: number[]): number;
    inv(p: number, ...parameters: number[]): number;
  }
  type Name =
    'normal' | 'studentt' | 'lognormal' | 'exponential' | 'pareto' | 'poisson' | 'chisquare' | 'gamma' | 'beta';
  const jStat: Record<Name, Family> & { gammaln(x: number): number };
  export default jStat;
}
