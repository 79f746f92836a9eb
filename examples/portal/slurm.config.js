import { slurm } from 'mapek/slurm';
import { catalogueOn } from './catalogue.js';

// For a portal on a submit host. From elsewhere, add `ssh: 'user@login-node'`. The nodes need `node` on their PATH.
export default {
  plugins: [slurm({ pollS: 2 })],
  catalogue: catalogueOn({ name: 'cluster', backend: 'slurm', parameters: { vcpus: 1 } }),
};
