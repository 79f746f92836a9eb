import type { Analyzer, Values } from 'mapek/plugin';
import { hereDocument, type ClusterScripts } from '../allocation.js';
import { deriveSettings, type Aliases } from '../settings.js';

export const DERIVED = ['mapSlots', 'reduceSlots', 'mapMemoryGib', 'reduceMemoryGib'];

/** For the node manager, the resource manager and the client. */
const DAEMONS_GIB = 1;
/** The application master's container, which the first node has room for beside its slots. */
const MASTER_MIB = 1024;
/** Hadoop's default for a task. */
const TASK_MIB = 1024;

/** Shares a node's memory among its slots, which the environment analyzer derives from its cores. */
export function memoryAnalyzer(aliases: Aliases): Analyzer {
  const freeGib = `memoryGib - ${DAEMONS_GIB + MASTER_MIB / 1024}`;
  return {
    name: 'hadoop memory',
    shape(space, { job }) {
      if (job.application.launch !== 'hadoop') return space;
      return deriveSettings(space, aliases, (has) => {
        const share = (slots: string): string | false =>
          has('memoryGib') && `max(0.5, floor(8 * (${freeGib}) / ${has(slots) ? slots : 1}) / 8)`;
        return { mapMemoryGib: share('mapSlots'), reduceMemoryGib: share('reduceSlots') };
      });
    },
  };
}

function siteFile(name: string, properties: Record<string, string | number>): string {
  const lines = Object.entries(properties).map(
    ([property, value]) => `<property><name>${property}</name><value>${value}</value></property>`,
  );
  return `cat >"$scratch/conf/${name}" ${hereDocument(['<configuration>', ...lines, '</configuration>'])}`;
}

/** A YARN cluster whose nodes each have room for the job's slots. The file system is the site's own. */
export function yarnCluster({ mapSlots = 1, reduceSlots = 1 }: Values, properties: Values): ClusterScripts {
  const taskMib = (kind: string): number => Number(properties[`mapreduce.${kind}.memory.mb`]) || TASK_MIB;
  const taskCores = (kind: string): number => Number(properties[`mapreduce.${kind}.cpu.vcores`]) || 1;
  const mib = Math.max(+mapSlots * taskMib('map'), +reduceSlots * taskMib('reduce'));
  const vcores = Math.max(+mapSlots * taskCores('map'), +reduceSlots * taskCores('reduce'));
  const yarn = {
    // Without Kerberos, whoever reaches these can submit applications. The client runs on the first node.
    'yarn.resourcemanager.address': '127.0.0.1:$((port + 1))',
    'yarn.resourcemanager.admin.address': '127.0.0.1:$((port + 2))',
    'yarn.resourcemanager.webapp.address': '127.0.0.1:$((port + 3))',
    'yarn.nodemanager.webapp.address': '127.0.0.1:0',
    'yarn.resourcemanager.hostname': '$master',
    'yarn.resourcemanager.resource-tracker.address': '$master:$port',
    'yarn.resourcemanager.scheduler.address': '$master:$((port + 4))',
    'yarn.nodemanager.hostname': '$address',
    // Port 0 is any free one, since two jobs may share a node.
    'yarn.nodemanager.address': '$address:0',
    'yarn.nodemanager.localizer.address': '$address:0',
    'yarn.nodemanager.aux-services': 'mapreduce_shuffle',
    'yarn.nodemanager.local-dirs': '$scratch/local',
    'yarn.nodemanager.log-dirs': '$scratch/logs',
    'yarn.nodemanager.resource.memory-mb': `$((${mib} + \${is_first:-0} * ${MASTER_MIB}))`,
    'yarn.nodemanager.resource.cpu-vcores': `$((${vcores} + \${is_first:-0}))`,
    'yarn.nodemanager.vmem-check-enabled': 'false',
    'yarn.scheduler.minimum-allocation-mb': 1,
    'yarn.scheduler.maximum-allocation-mb': Math.max(mib, MASTER_MIB),
    'yarn.scheduler.maximum-allocation-vcores': vcores,
  };
  const scheduler = {
    'yarn.scheduler.capacity.root.queues': 'default',
    'yarn.scheduler.capacity.root.default.capacity': 100,
    'yarn.scheduler.capacity.maximum-am-resource-percent': 1,
    // The default calculator counts only memory.
    'yarn.scheduler.capacity.resource-calculator': 'org.apache.hadoop.yarn.util.resource.DominantResourceCalculator',
  };
  const mapreduce = {
    'mapreduce.framework.name': 'yarn',
    'mapreduce.application.classpath': '$("$hadoop_bin/hadoop" classpath | tr : , | escape)',
    'mapreduce.shuffle.port': 0,
    'yarn.app.mapreduce.am.resource.mb': MASTER_MIB,
    'yarn.app.mapreduce.am.command-opts': `-Xmx${0.75 * MASTER_MIB}m`,
    'yarn.app.mapreduce.am.staging-dir': '$(printf %s "$staging" | escape)',
  };
  return {
    configure: `hadoop_bin=$(dirname "$(command -v "$program")")
[ -x "$hadoop_bin/yarn" ] || hadoop_bin=$(dirname "$(command -v hadoop)")
escape() { sed 's/&/\\&amp;/g; s/</\\&lt;/g'; }
mkdir "$scratch/conf"
cp -RL "\${site_conf:=\${HADOOP_CONF_DIR:-\${HADOOP_HOME:-$hadoop_bin/..}/etc/hadoop}}/." "$scratch/conf" 2>/dev/null
chmod -R u+w "$scratch/conf"
# Every node must see the staging folder: in the user's home on a distributed file system, or else in the part's folder.
if grep -qs '://[^/]' "$scratch/conf/core-site.xml" && grep -qs 'fs\\.default' "$scratch/conf/core-site.xml"
then staging=/user; else staging=$MAPEK_FOLDER/staging; fi
${siteFile('yarn-site.xml', yarn)}
${siteFile('capacity-scheduler.xml', scheduler)}
${siteFile('mapred-site.xml', mapreduce)}
export hadoop_bin site_conf HADOOP_CONF_DIR="$scratch/conf" HADOOP_LOG_DIR="$scratch/logs" HADOOP_PID_DIR="$scratch"`,
    master: 'exec "$hadoop_bin/yarn" resourcemanager',
    worker: 'exec "$hadoop_bin/yarn" nodemanager',
    isReady: '[ $("$hadoop_bin/yarn" node -list 2>/dev/null | grep -cw RUNNING) -ge $nodes ]',
  };
}
