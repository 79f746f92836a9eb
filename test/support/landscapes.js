// Made-up applications whose runtimes are known, for testing and timing the model and the planner.

/** About normal, with a standard deviation of 1. */
export const noise = (random) => 2 * (random() + random() + random() - 1.5);

/** `runtimeOf` takes all of a configuration's parameters. Runs scatter by `scatter`, in logs. */
export function landscape(job, runtimeOf, { scatter = 0.03, leastS } = {}) {
  const runtimeS = ({ resource, parameters }) => {
    const own = job.resources.find(({ name }) => name === resource).parameters;
    return runtimeOf({ ...job.application.parameters, ...own, ...parameters, resource });
  };
  const run = (configuration, random) => ({
    job,
    configuration,
    status: 'succeeded',
    runtimeS: runtimeS(configuration) * Math.exp(scatter * noise(random)),
  });
  return { job, runtimeS, run, leastS };
}

export function randomConfiguration({ application, resources }, random) {
  const any = (values) => values[Math.floor(random() * values.length)];
  const resource = any(resources);
  const open = Object.entries({ ...application.parameters, ...resource.parameters }).filter(
    ([, p]) => typeof p === 'object',
  );
  const draw = ({ values, min, max }) => (values ? any(values) : min + Math.floor(random() * (max - min + 1)));
  return { resource: resource.name, parameters: Object.fromEntries(open.map(([name, p]) => [name, draw(p)])) };
}

export function randomRuns({ job, run }, count, random) {
  return Array.from({ length: count }, () => run(randomConfiguration(job, random), random));
}

/** Four machine types × `mostNodes` × `blockSizes` × compression or none, with a memory cliff. */
export function cluster(name, mostNodes, blockSizes, dataGb = 100) {
  const machines = [
    { vcpus: 2, memoryGib: 8, pricePerHour: 0.1 },
    { vcpus: 4, memoryGib: 8, pricePerHour: 0.17 },
    { vcpus: 4, memoryGib: 32, pricePerHour: 0.26 },
    { vcpus: 8, memoryGib: 32, pricePerHour: 0.4 },
  ];
  const blockMb = { values: Array.from({ length: blockSizes }, (_, i) => 16 * 2 ** i) };
  const job = {
    application: { name, parameters: { dataGb, blockMb, compress: { values: [true, false] } } },
    resources: machines.map((machine, i) => ({
      name: `type-${i}`,
      parameters: { nodes: { min: 1, max: mostNodes }, ...machine },
    })),
  };
  return landscape(job, ({ nodes, vcpus, memoryGib, dataGb, blockMb, compress }) => {
    const spill = nodes * memoryGib < dataGb ? 2.5 : 1;
    const tuning = (1 + 0.04 * Math.log2(blockMb / 128) ** 2) * (compress ? 0.85 : 1);
    return (60 + (80 * dataGb) / (nodes * vcpus) + 2 * nodes) * spill * tuning;
  });
}

/** Nine parameters of ten values each. The least runtime is 100 s. */
export function bowl(name) {
  const optimum = [2, 7, 4, 9, 1, 5, 3, 8, 6];
  const parameters = Object.fromEntries(optimum.map((_, i) => [`p${i}`, { min: 1, max: 10 }]));
  const job = { application: { name, parameters }, resources: [{ name: 'here' }], utility: 'time' };
  const runtimeOf = (values) => optimum.reduce((s, best, i) => s * (1 + 0.012 * (values[`p${i}`] - best) ** 2), 100);
  return landscape(job, runtimeOf, { leastS: 100 });
}

/** A job for a cluster of like nodes. */
export function onNodes(name, { parameters, node, ...rest } = {}) {
  const nodes = { values: [1, 2, 4, 8, 16, 32, 64] };
  const cluster = { name: 'cluster', parameters: { nodes, vcpus: 4, memoryGib: 16, pricePerHour: 1, ...node } };
  return { application: { name, parameters }, resources: [cluster], ...rest };
}

export const on = (nodes, parameters) => ({ resource: 'cluster', parameters: { nodes, ...parameters } });

/** Plans a job, runs the choice and records it, `count` times. Gives the plans' best candidates. */
export async function recur(controller, { job, run }, count, random) {
  const chosen = [];
  while (chosen.length < count) {
    const { best } = await controller.plan({ ...job, expectedRuns: count - chosen.length });
    await controller.record([run(best.configuration, random)]);
    chosen.push(best);
  }
  return chosen;
}
