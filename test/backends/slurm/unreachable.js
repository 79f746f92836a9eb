import { readFileSync } from 'node:fs';

/** The cluster's slurm.conf, changed so that Slurm's commands look for the controller where nothing listens. */
export const unreachableConf = () =>
  readFileSync(process.env.SLURM_CONF, 'utf8').replace(/SlurmctldPort=\d+/, 'SlurmctldPort=6999\nMessageTimeout=2');
