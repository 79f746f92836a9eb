// A controller in a process of its own. Its backend, "fake", lives in the parent and so outlives it.
import { createController } from 'mapek';
import { constantModel } from './constant-model.js';
import { peer } from './peer.js';

let controller;
const call = peer(process, {
  async open(options) {
    const methods = ['start', 'find', 'poll', 'cancel', 'release', 'machines', 'remove'];
    const calls = Object.fromEntries(methods.map((method) => [method, (...args) => call(method, ...args)]));
    const backend = { name: 'fake', rents: true, pollS: 0.02, ...calls };
    controller = await createController({
      ...options,
      plugins: [constantModel, { name: 'fake', backends: [backend] }],
    });
    controller.events$.subscribe(({ type, message }) => type === 'trouble' && console.error(message));
  },
  submit: async (job, options) => (await controller.submit(job, options)).id,
  cancel: async (id) => void (await controller.cancel(id)),
});
process.on('disconnect', () => process.exit());
await call('loaded');
