const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

/** Each layer may import only the layers listed before it. */
const layers = (name, paths) =>
  paths.slice(0, -1).map((path, i) => forbid(name, { path }, { path: paths.slice(i + 1) }));

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved', {}, { couldNotResolve: true }),
    ...layers('top-level-layers', [
      '^descriptors/',
      '^core/',
      '^knowledge/',
      '^plugins/',
      '^wiring',
      '^apps/',
      '^index',
    ]),
    ...layers('core-layers', ['^core/knowledge/', '^core/jobs/']),
    ...layers('job-phases', [
      '^core/jobs/cost',
      '^core/jobs/execute/',
      '^core/jobs/monitor/',
      '^core/jobs/analyze/',
      '^core/jobs/learn/',
      '^core/jobs/plan/',
      '^core/jobs/cycle',
      '^core/jobs/dry-run/',
      '^core/jobs/controller',
      '^core/jobs/pipeline/',
    ]),
    ...layers('site-phases', [
      '^core/site/model/',
      '^core/site/knowledge/',
      '^core/site/monitor/',
      '^core/site/analyze/',
      '^core/site/plan/',
      '^core/site/execute/',
      '^core/site/what-if/',
      '^core/site/cycle',
      '^core/site/controller',
    ]),
    forbid(
      'loops-are-independent',
      { path: '^core/(jobs|site)/' },
      { path: '^core/(jobs|site)/', pathNot: '^core/$1/' },
    ),
    forbid('core-does-no-io', { path: '^core/' }, { path: '^(node:)?(fs|net|os|https?|child_process)(/|$)' }),
    forbid(
      'plugins-use-the-plugin-api',
      { path: '^plugins/', pathNot: '^plugins/sdk/index\\.ts$' },
      { path: '^(descriptors|core|knowledge)/' },
    ),
    forbid(
      'public-entries-only',
      { path: '^(core|knowledge|plugins|apps|index|wiring)' },
      { path: '^(descriptors|core|knowledge)/', pathNot: ['^$1/', '^\\w+/index\\.ts$'] },
    ),
    forbid('one-file-imports-sqlite3', { pathNot: '^knowledge/sqlite\\.ts$' }, { path: 'node_modules/sqlite3/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
