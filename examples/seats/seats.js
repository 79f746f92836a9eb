/**
 * A solver whose licence has `total` seats, one for each core that it runs on. A configuration that needs more is
 * rejected, one that needs more than are free now gives way to a smaller one, and if none fits the job waits.
 */
export function licenceSeats({ application, total }) {
  const analyzer = {
    name: 'seats',

    check({ parameters: { nodes, vcpus = 1, splits = 1 } }, { job }) {
      if (job.application.name !== application) return undefined;
      // The controller reserves a claim with the attempt, and frees it when the attempt closes.
      return { claims: [{ name: `${application} seats`, amount: nodes * vcpus * splits, limit: total }] };
    },
  };
  return { name: 'licence-seats', analyzers: [analyzer] };
}
