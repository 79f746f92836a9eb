import type { Space, Values } from 'mapek/plugin';
import { hereDocument, type ClusterScripts } from '../allocation.js';
import { deriveSettings, type Aliases } from '../settings.js';
import type { Worker } from './workers.js';

export const DERIVED = ['executors', 'executorCores', 'executorMemoryGib', 'parallelism'];

/** Larger executors lose time to garbage collection and to contention for I/O. */
const MAX_EXECUTOR_CORES = 5;
/** For the worker and the master. The driver's memory is set aside as well. */
const DAEMONS_GIB = 1;
/** A JVM takes about this much for each GiB of heap. */
const HEAP_OVERHEAD = 1.1;

const DEFAULTS = [
  'spark.master spark://$master:$port',
  'spark.driver.host $master',
  // Other users of the nodes could otherwise run code as this one.
  'spark.authenticate true',
  'spark.authenticate.secret $secret',
  'spark.master.rest.enabled false',
  'spark.ui.killEnabled false',
  'spark.ui.enabled false',
  'spark.deploy.recoveryMode NONE',
  'spark.shuffle.service.enabled false',
  'spark.dynamicAllocation.enabled false',
  // Otherwise tasks start on the first worker to register, and the runtime depends on which that is.
  'spark.scheduler.minRegisteredResourcesRatio 1',
  'spark.scheduler.maxRegisteredResourcesWaitingTime 120s',
];

/** The daemons' web pages show logs and have no login, so they listen on loopback. */
const daemon = (name: string): string =>
  `SPARK_LOCAL_IP=127.0.0.1 exec "$spark_bin/spark-class" org.apache.spark.deploy.${name} --host "$address" --webui-port 0`;

/** A standalone cluster. The site's configuration is copied, and these defaults are added to it. */
export const SPARK_CLUSTER: ClusterScripts = {
  configure: `spark_bin=$(dirname "$(command -v "$program")")
mkdir "$scratch/conf"
cp -RL "\${site_conf:=\${SPARK_CONF_DIR:-\${SPARK_HOME:-$spark_bin/..}/conf}}/." "$scratch/conf" 2>/dev/null
chmod -R u+w "$scratch/conf"
cat >>"$scratch/conf/spark-defaults.conf" ${hereDocument(['', ...DEFAULTS])}
export spark_bin site_conf SPARK_CONF_DIR="$scratch/conf" SPARK_LOCAL_DIRS="$scratch"`,
  master: `${daemon('master.Master')} --port "$port"`,
  worker: `${daemon('worker.Worker')} --cores "$cores" --work-dir "$scratch/work" "spark://$master:$port"`,
};

/** Fills every node with executors. */
export function deriveExecutors(space: Space, aliases: Aliases): Space {
  return deriveSettings(space, aliases, (has) => {
    // A value under a property's full name is text that formulas cannot read.
    const isKnown = !has('spark.executor.cores') && !has('spark.executor.instances');
    const cores = has('vcpus') ? 'ceil(vcpus)' : '1';
    const perNode = has('executors') ? 'ceil(executors / nodes)' : `ceil(${cores} / ${MAX_EXECUTOR_CORES})`;
    const freeGib = `memoryGib - ${DAEMONS_GIB} - ${has('driverMemoryGib') ? 'driverMemoryGib' : 1}`;
    return {
      executorCores: isKnown && `max(1, floor(${cores} / ${perNode}))`,
      executors: isKnown && `nodes * max(1, floor(${cores} / executorCores))`,
      executorMemoryGib:
        isKnown &&
        has('memoryGib') &&
        `max(0.5, floor(8 * (${freeGib}) / ceil(executors / nodes) / ${HEAP_OVERHEAD}) / 8)`,
      parallelism: isKnown && '2 * executors * executorCores',
    };
  });
}

/** The workers that the cluster will have. */
export const plannedWorkers = ({ nodes = 1, vcpus = 1, memoryGib = Infinity }: Values): Worker[] =>
  Array.from({ length: +nodes }, () => ({ cores: Math.ceil(+vcpus), memoryGib: +memoryGib }));
