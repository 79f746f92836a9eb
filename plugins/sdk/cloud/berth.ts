import { join } from 'node:path';
import type { Order } from 'mapek/plugin';
import { outputOf, sshHost, type Host, type SshOptions } from '../kit/index.js';
import { ACCOUNT, IDENTITY } from './first-boot.js';
import { Journal } from './journal.js';
import type { Instance } from './provider.js';
import type { Berth } from './sighting.js';

/** cloud-init writes the file when it has run its last module. */
const IS_BOOTED = '[ ! -d /run/cloud-init ] || [ -e /run/cloud-init/result.json ]';
const HAS_KILLED_FOR_MEMORY = ['grep', '-q', '^oom_kill [1-9]', '/proc/vmstat'];

/** How the machines are reached. */
export interface Access {
  /** The address that the controller dials. Default: the public one, or else the private one. */
  address?: (machine: Instance) => string | undefined;
  /** The address that a job's other nodes dial. Default: the private one. */
  peerAddress?: (machine: Instance) => string | undefined;
  /** For a machine behind a bastion: `{ settings: { ProxyJump: 'bastion' } }`. */
  ssh?: Pick<SshOptions, 'port' | 'configFile' | 'settings'>;
  /** Stands in for `sshHost`. */
  connect?: (options: SshOptions) => Host;
  /** Shell text that starts an `mpi` command. It can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
}

interface Age {
  isOverdue: boolean;
  /** On the steady clock. Missing in a controller that did not launch them, and so cannot know when they came up. */
  launchedMs?: number;
}

/** A part's running machines. Missing while one of them has no address. */
export function berthOn(machines: readonly Instance[], order: Order, access: Access, age: Age): Berth | undefined {
  const { connect = sshHost, ssh, mpi } = access;
  const { address = (machine) => machine.publicAddress ?? machine.privateAddress } = access;
  const { peerAddress = (machine) => machine.privateAddress } = access;
  const addresses = machines.map((machine) => address(machine) ?? '');
  if (addresses.includes('')) return undefined;

  return {
    root: 'mapek',
    mpi,
    isOverdue: age.isOverdue,

    async connect() {
      const journal = new Journal(order);
      const keys = await journal.read('keys');
      if (!keys) throw new Error(`the machines' keys are not in ${journal.folder}`);
      const login = { ...ssh, user: ACCOUNT, identityFile: join(journal.folder, IDENTITY), hostKey: keys.host.public };
      return addresses.map((host, i) => ({
        host: connect({ ...login, host }),
        address: peerAddress(machines[i]!) ?? host,
      }));
    },

    async arrive({ nodes }) {
      await Promise.all(
        nodes.map(({ host }) => outputOf(host, ['sh', '-c', `${IS_BOOTED} || ! echo cloud-init is still at work`])),
      );
      return age.launchedMs === undefined ? {} : { bootS: (performance.now() - age.launchedMs) / 1000 };
    },

    async begin({ folders, order, index }) {
      await Promise.all(folders.map((each) => each.spawn(order, index)));
    },

    // The machines run nothing else, so whatever their kernels killed was ours.
    async explain(report, { nodes }) {
      if (report.status !== 'failed' && report.status !== 'lost') return report;
      const answers = await Promise.all(nodes.map(({ host }) => host.run(HAS_KILLED_FOR_MEMORY)));
      if (answers.every(({ code }) => code !== 0)) return report;
      return { ...report, status: 'out-of-memory', reason: 'the kernel killed a process for want of memory' };
    },
  };
}
