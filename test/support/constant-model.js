import { exactly } from 'mapek';

/** For tests that start hundreds of controllers, each of which would fit the default model anew. */
export const constantModel = {
  name: 'constant',
  model: () => ({ learn() {}, forJob: () => () => ({ runtimeS: exactly(60), runs: 0 }) }),
};
