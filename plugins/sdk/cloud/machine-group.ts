import { join } from 'node:path';
import type { Order } from 'mapek/plugin';
import { outputOf, sshHost, type Host, type SshOptions } from '../kit/index.js';
import { ACCOUNT, IDENTITY } from './first-boot.js';
import { AttemptStateFiles } from './state-files.js';
import type { Instance } from './provider.js';
import type { NodeGroup } from './node-group.js';

/** cloud-init writes the file when it has run its last module. */
const IS_BOOTED = '[ ! -d /run/cloud-init ] || [ -e /run/cloud-init/result.json ]';
const HAS_OOM_KILL = ['grep', '-q', '^oom_kill [1-9]', '/proc/vmstat'];

/** How the machines are reached. */
export interface MachineAccess {
  /** The address that the controller connects to. Default: the public one, or else the private one. */
  address?: (machine: Instance) => string | undefined;
  /** The address that a job's other nodes connect to. Default: the private one. */
  peerAddress?: (machine: Instance) => string | undefined;
  /** For a machine behind a bastion: `{ settings: { ProxyJump: 'bastion' } }`. */
  ssh?: Pick<SshOptions, 'port' | 'configFile' | 'settings'>;
  /** Replaces `sshHost`. */
  connect?: (options: SshOptions) => Host;
  /** Shell text that starts an `mpi` command. It can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
}

interface BootState {
  isOverdue: boolean;
  /** On the monotonic clock. Missing if another process launched the machines. */
  launchedMs?: number;
}

/** A part's running machines. Missing while one of them has no address. */
export function machineGroup(
  machines: readonly Instance[],
  order: Order,
  access: MachineAccess,
  boot: BootState,
): NodeGroup | undefined {
  const { connect = sshHost, ssh, mpi } = access;
  const { address = (machine) => machine.publicAddress ?? machine.privateAddress } = access;
  const { peerAddress = (machine) => machine.privateAddress } = access;
  const addresses = machines.map((machine) => address(machine) ?? '');
  if (addresses.includes('')) return undefined;

  return {
    root: 'mapek',
    mpi,
    isOverdue: boot.isOverdue,

    async connect() {
      const files = new AttemptStateFiles(order);
      const keys = await files.read('keys');
      if (!keys) throw new Error(`the machines' keys are not in ${files.folder}`);
      const login = { ...ssh, user: ACCOUNT, identityFile: join(files.folder, IDENTITY), hostKey: keys.host.public };
      return addresses.map((host, i) => ({
        host: connect({ ...login, host }),
        address: peerAddress(machines[i]!) ?? host,
      }));
    },

    async checkReady({ nodes }) {
      await Promise.all(
        nodes.map(({ host }) => outputOf(host, ['sh', '-c', `${IS_BOOTED} || ! echo cloud-init is still running`])),
      );
      return boot.launchedMs === undefined ? {} : { bootS: (performance.now() - boot.launchedMs) / 1000 };
    },

    async begin({ folders, order, index }) {
      await Promise.all(folders.map((each) => each.spawn(order, index)));
    },

    // The machines run nothing else, so any OOM kill hit this job.
    async refine(report, { nodes }) {
      if (report.status !== 'failed' && report.status !== 'lost') return report;
      const answers = await Promise.all(nodes.map(({ host }) => host.run(HAS_OOM_KILL)));
      if (answers.every(({ code }) => code !== 0)) return report;
      return { ...report, status: 'out-of-memory', reason: 'the kernel killed a process that ran out of memory' };
    },
  };
}
