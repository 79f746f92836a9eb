import type { PartReport } from 'mapek/plugin';
import type { PartNode, NodeLayout, PartRunner } from './part-runner.js';
import type { PartTimes } from './state-files.js';

/** The nodes of one part, once they all exist. */
export interface NodeGroup extends NodeLayout {
  connect(): Promise<PartNode[]>;
  /** Throws until the nodes can take a job, and then returns how long that took. */
  checkReady(runner: PartRunner): Promise<PartTimes>;
  /** Whether to stop waiting for `checkReady`. */
  isOverdue?: boolean;
  /** How long the nodes of a started part may be unreachable before the part is lost. Default: no limit. */
  lostAfterS?: number;
  /** Starts the staged part. It may be called twice. */
  begin(runner: PartRunner): Promise<void>;
  /** Whether the part still runs, where that is known without asking a node. */
  isBusy?: boolean;
  /** Refines a finished part's status with backend data, such as an OOM kill. */
  refine(report: PartReport, runner: PartRunner, begunAtS: number): Promise<PartReport>;
}

/** Why a part has no usable nodes. A `lost` part is retried, and a `failed` one is not. */
export interface NoNodes {
  status: 'queued' | 'unknown' | 'lost' | 'failed';
  reason?: string;
}

/** The status of one part's nodes in a backend's listing. */
export interface NodeGroupStatus {
  group: NodeGroup | NoNodes;
  /** Releases the nodes. Missing if none is left. */
  free?: () => Promise<void>;
}

export const hasNodes = (group: NodeGroup | NoNodes): group is NodeGroup => 'connect' in group;
