// The bundler's entry for `mapek/plugin`. If `index.ts` were the entry, a built-in plugin that imports one name from it
// would load the modules of all the others.
export * from './index.js';
