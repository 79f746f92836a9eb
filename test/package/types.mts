// Type tests of the public API. They are compiled, in a project that has installed the package, and never run.
import { createController, createSiteController, logNormal } from 'mapek';
import type { Analyzer, Backend, History, Interval, Job, JobView, Model, Monitor, Plugin, PluginFactory } from 'mapek';
import { ContainerModule, token, tokens, type Clock } from 'mapek/plugin';

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const expectType =
  <Expected,>() =>
  <Actual,>(actual: Actual, ...mismatch: Equal<Actual, Expected> extends true ? [] : [never]) => [actual, mismatch];

const ACCOUNTS = token<{ seats(owner: string): Promise<number> }>('accounts');
const modules = [new ContainerModule(({ bind }) => void bind(ACCOUNTS).toConstantValue({ seats: async () => 4 }))];

const factory: PluginFactory = ({ get }) => {
  expectType<History>()(get(tokens.history));
  expectType<Clock>()(get(tokens.clock));
  expectType<number>()(get(tokens.random)());
  const seats: Monitor<number> = { name: 'seats', read: (_, { owner }) => get(ACCOUNTS).seats(owner) };
  const analyzer: Analyzer = {
    name: 'seats',
    check(_, { reading }) {
      expectType<number | undefined>()(reading(seats));
      expectType<unknown>()(reading('seats'));
      return { claims: [{ name: 'seats', amount: 1, limit: reading(seats) ?? 0 }] };
    },
  };
  return { name: 'seats', monitors: [seats], analyzers: [analyzer] };
};

const model: Model = { learn() {}, forJob: () => () => ({ runtimeS: logNormal(60, 0.1), runs: 1 }) };
const plain: Plugin = { name: 'plain', model: () => model };
// @ts-expect-error An analyzer is synchronous.
export const late: Analyzer = { name: 'late', check: async () => ({ reject: 'no' }) };
// @ts-expect-error A backend needs its five methods.
export const partial: Backend = { name: 'partial', start: async () => ({}) };

const job: Job = { application: { name: 'a' }, resources: [{ name: 'r' }] };
const controller = await createController({ plugins: [factory, plain], modules });
expectType<Interval>()((await controller.plan(job)).best.runtimeS);
expectType<Interval>()((await controller.predict(job, { resource: 'r' })).timeS);
expectType<JobView>()(await controller.submit(job, { owner: 'ada', priority: 1 }));
expectType<number>()((await controller.usage({ by: ['month'] })).coreHours);
controller.events$.subscribe((event) => event.type === 'ended' && expectType<JobView>()(event.job));
await createSiteController({ infrastructure: 'site.json', plugins: [factory], modules });

// @ts-expect-error There is no such option.
await createController({ container: {} });
// @ts-expect-error A job has resources.
await controller.plan({ application: { name: 'a' } });
