/** Imports run one way: descriptors ← core ← knowledge, plugins ← index.ts ← cli. */
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved', {}, { couldNotResolve: true }),
    forbid(
      'descriptors-stand-alone',
      { path: '^descriptors/' },
      { path: '^(core|knowledge|plugins|cli)/|^(index|wiring)' },
    ),
    forbid('core-knows-only-descriptors', { path: '^core/' }, { path: '^(knowledge|plugins|cli)/|^(index|wiring)' }),
    forbid('core-does-no-io', { path: '^core/' }, { path: '^(node:)?(fs|net|os|https?|child_process)(/|$)' }),
    forbid('knowledge-knows-no-plugin', { path: '^knowledge/' }, { path: '^(plugins|cli)/|^(index|wiring)' }),
    forbid('plugins-know-no-wiring', { path: '^plugins/' }, { path: '^cli/|^(index|wiring)' }),
    forbid('only-http-knows-the-store', { path: '^plugins/(?!http/)' }, { path: '^knowledge/' }),
    forbid('library-knows-no-cli', { path: '^(index|wiring)' }, { path: '^cli/' }),
    forbid(
      'public-entries-only',
      { path: '^(core|knowledge|plugins|cli|index|wiring)' },
      { path: '^(descriptors|core|knowledge)/', pathNot: ['^$1/', '/index\\.ts$'] },
    ),
    forbid('cli-loads-plugin-entries-only', { path: '^cli/' }, { path: '^plugins/', pathNot: '/index\\.ts$' }),
    forbid('one-file-imports-sqlite3', { pathNot: '^knowledge/sqlite\\.ts$' }, { path: 'node_modules/sqlite3/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
