// Bundles the package into dist/. The command and the library share chunks, so each class exists once.
import { chmod } from 'node:fs/promises';
import { defineConfig } from 'rolldown';

/** The entries of `exports` in package.json, the command, and the files that are started by URL. */
const input = {
  index: 'index.ts',
  plugin: 'plugins/sdk/entry.ts',
  kit: 'plugins/sdk/kit/index.ts',
  cloud: 'plugins/sdk/cloud/index.ts',
  testing: 'plugins/sdk/testing/index.ts',
  slurm: 'plugins/backends/slurm/index.ts',
  sge: 'plugins/backends/sge/index.ts',
  kubernetes: 'plugins/backends/kubernetes/index.ts',
  ec2: 'plugins/backends/ec2/index.ts',
  openstack: 'plugins/backends/openstack/index.ts',
  spark: 'plugins/launchers/spark/index.ts',
  hadoop: 'plugins/launchers/hadoop/index.ts',
  s3: 'plugins/s3/index.ts',
  site: 'plugins/site-drivers/index.ts',
  simulator: 'apps/studies/index.ts',
  http: 'apps/http/index.ts',
  cli: 'apps/cli/main.ts',
  worker: 'apps/studies/runner/worker.ts',
};

/** Native or WebAssembly code, optional peers, and libraries that load their own files or are rarely needed. */
const external = [
  /^(sqlite3|libxml2-wasm|pg|tinypool|linkedom|prom-client|ml-matrix)$/,
  /^@(aws-sdk|kubernetes|observablehq)\//,
];

export default defineConfig([
  {
    input,
    external,
    platform: 'node',
    optimization: { inlineConst: { mode: 'all' } },
    plugins: [{ name: 'executable', writeBundle: () => chmod('dist/cli.js', 0o755) }],
    resolve: { mainFields: ['module', 'main'] },
    output: { dir: 'dist', cleanDir: true, comments: { jsdoc: false, annotation: false } },
  },
  { input: 'apps/dashboard/main.ts', external: [/^node:/], output: { file: 'dist/dashboard.js', minify: true } },
]);
