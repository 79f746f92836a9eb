import { Breather, configurationsOf, type Plugin } from '../../core/index.js';

export const defaultPlanner: Plugin = {
  name: 'planner',
  planner: {
    async rank(problem) {
      const [choices, breather] = [[], new Breather()] as [
        Awaited<ReturnType<NonNullable<Plugin['planner']>['rank']>>,
        Breather,
      ];
      for (const grid of problem.grids) {
        for (const configuration of configurationsOf(grid)) {
          const choice = problem.admit(configuration) && problem.weigh(configuration, problem.predict(configuration));
          if (choice) choices.push(choice);
          if (breather.isDue) await breather.breathe();
        }
      }
      return choices.sort((a, b) => a.loss - b.loss).slice(0, problem.top);
    },
  },
};
