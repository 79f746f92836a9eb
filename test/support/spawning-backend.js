import { AttemptFolders, reportOfSpawned } from 'mapek/kit';

/** The least backend that the kit allows: it runs every part on one host, with no scheduler. */
export function spawningBackend(host, root) {
  const folders = new AttemptFolders(host, root);
  return {
    name: 'spawning',
    async start(order) {
      await folders.stage(order);
      for (const { index } of order.parts) await folders.spawn(order, index);
      return {};
    },
    find: async (order) => ((await folders.states([order]))[0] ? {} : undefined),
    async poll(attempts) {
      const states = await folders.states(attempts.map(({ order }) => order));
      return attempts.map(({ order }, i) => ({
        token: order.token,
        parts: states[i] ? order.parts.map(({ index }) => reportOfSpawned(order, index, states[i])) : [],
      }));
    },
    cancel: ({ order }) => folders.cancel(order),
    collect: ({ order }, options) => folders.collect(order, options),
    logs: ({ order }, query) => folders.logs(order, query),
    release: (order) => folders.release(order),
    close: () => host.close(),
  };
}
