import { appendFile, mkdir, mkdtemp, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import pLimit from 'p-limit';
import { unlessMissing, type Order, type PartOrder, type PartReport } from 'mapek/plugin';
import { AttemptFolders, commandLine, reportOfSpawned, type Host } from '../kit/index.js';
import { setUpPeerSsh } from './peer-ssh.js';

const MAX_CONCURRENT_NODES = 4;

/** The nodes are the job's alone, so Open MPI may run as root, oversubscribe and leave ranks unbound. */
const MPI_ENV = {
  OMPI_ALLOW_RUN_AS_ROOT: '1',
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
  OMPI_MCA_rmaps_base_oversubscribe: '1',
  OMPI_MCA_hwloc_base_binding_policy: 'none',
  PRTE_MCA_rmaps_default_mapping_policy: ':oversubscribe',
  PRTE_MCA_hwloc_default_binding_policy: 'none',
};

export interface PartNode {
  host: Host;
  /** Where the part's other nodes reach it. */
  address: string;
}

/** How a backend's nodes are set up. */
export interface NodeLayout {
  /** Where each node keeps the attempt's folder. Its absolute path has no character that a shell would read. */
  root: string;
  /** For an order with no `vcpus`. */
  vcpus?: number;
  /** Shell text that starts an `mpi` command, in place of `mpirun`. */
  mpi?: string;
}

/** One part on nodes of its own, which share no file system. The command runs on the first. */
export class PartRunner {
  readonly order: Order;
  readonly index: number;
  readonly folders: AttemptFolders[];

  constructor(
    order: Order,
    private readonly part: PartOrder,
    readonly nodes: readonly PartNode[],
    private readonly layout: NodeLayout,
  ) {
    this.order = { ...order, vcpus: order.vcpus ?? layout.vcpus, parts: [part] };
    this.index = part.index;
    this.folders = nodes.map(({ host }) => new AttemptFolders(host, layout.root));
  }

  get first(): AttemptFolders {
    return this.folders[0]!;
  }

  /** Every node gets the inputs. All but the first run only an sshd, through which the first reaches them. */
  async stage(): Promise<void> {
    const { order, part, nodes, layout } = this;
    const hosts = nodes.map(({ host }) => host);
    const peers = nodes.length > 1 ? await setUpPeerSsh(hosts, layout.root) : undefined;
    const env = { ...(order.launch === 'mpi' && MPI_ENV), ...peers?.env, ...order.env };
    const hints = {
      mpi: layout.mpi,
      nodes: peers && commandLine(['printf', '%s\\n', ...nodes.map(({ address }) => address)]),
    };

    const orderOn = ({ address }: PartNode, i: number): Order => {
      if (!peers) return { ...order, env };
      const command = peers.serve(address);
      if (i > 0) return { ...order, env, launch: 'single', timeLimitS: undefined, parts: [{ ...part, command }] };
      const setup = [...(order.resource.setup ?? []), `${commandLine(command)} 3>&- &`];
      return { ...order, env, resource: { ...order.resource, setup } };
    };
    const limited = pLimit(MAX_CONCURRENT_NODES);
    await Promise.all(nodes.map((node, i) => limited(() => this.folders[i]!.stage(orderOn(node, i), hints))));
  }

  async report(): Promise<PartReport> {
    const [state] = await this.first.states([this.order]);
    if (!state) return { index: this.index, status: 'lost', reason: 'its folder is gone from its node' };
    return reportOfSpawned(this.order, this.index, state);
  }

  /** Collects the first node's streams and every node's files. Of files with one name, the newest is kept. */
  async collect(keepWork: boolean): Promise<void> {
    await this.first.collect(this.order, { keepWork });
    if (!keepWork && this.order.outputs.length === 0) return;
    const work = `part-${this.index}/work`;
    for (const folders of this.folders.slice(1)) {
      const folder = await mkdtemp(join(this.order.folder, 'node-'));
      try {
        await mkdir(join(folder, work), { recursive: true });
        await folders.collect({ ...this.order, folder }, { keepWork });
        await moveNewer(join(folder, work), join(this.order.folder, work));
        const uncollected = await readFile(join(folder, work, '../uncollected')).catch(unlessMissing);
        if (uncollected) await appendFile(join(this.order.folder, work, '../uncollected'), uncollected);
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    }
  }
}

async function moveNewer(from: string, to: string): Promise<void> {
  for (const entry of await readdir(from, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const source = join(entry.parentPath, entry.name);
    const target = join(to, relative(from, source));
    const existing = await stat(target).catch(() => undefined);
    if (existing && existing.mtimeMs >= (await stat(source)).mtimeMs) continue;
    await mkdir(dirname(target), { recursive: true });
    await rename(source, target);
  }
}
