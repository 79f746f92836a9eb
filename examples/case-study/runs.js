// The three measured runs of Table 2 in Koehler (2014).
const run = (resource, inputFiles, databaseGb, runtimeS) => ({
  configuration: { resource, parameters: { nodes: 8, splits: 1, inputFiles, databaseGb } },
  runtimeS,
});

export const runs = [run('cluster', 1000, 100, 1722), run('cluster', 1, 500, 1123), run('cloud', 1, 500, 2525)];
