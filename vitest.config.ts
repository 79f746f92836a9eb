import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Tests load the built package, as users do: it starts processes and threads from its own compiled files.
const common = {
  server: { deps: { external: [/\/dist\//] } },
  setupFiles: ['test/support/setup.ts'],
  testTimeout: 60_000,
  hookTimeout: 60_000,
};

export default defineConfig({
  test: {
    // Many tests wait for other processes, so no core is kept free.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          ...common,
          name: 'unit',
          // Loading the package again for each file would cost half a second each.
          isolate: false,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{backends,browser,package}/**'],
        },
      },
      { test: { ...common, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      {
        test: {
          ...common,
          name: 'package',
          include: ['test/package/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
      {
        test: {
          ...common,
          name: 'backends',
          include: ['test/backends/**/*.test.ts'],
          testTimeout: 300_000,
          maxConcurrency: Number(process.env.TESTS_AT_ONCE ?? 5),
        },
      },
    ],
  },
});
