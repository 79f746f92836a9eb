import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './scratch.js';

/** The subcommands and output forms of Hadoop's "YARN Commands" page. Each call is noted in `calls`. */
const YARN = `#!/bin/sh
cd "$(dirname "$0")/.."
echo "$*" >>calls
case "$1 $2" in
  'resourcemanager ')
    port=$(sed -n 's/.*resource-tracker.address.*:\\([0-9]*\\)<.*/\\1/p' "$HADOOP_CONF_DIR/yarn-site.xml")
    echo $$ >>daemons
    exec "${process.execPath}" -e "net.createServer().listen($port, '127.0.0.1')" ;;
  'nodemanager ')
    [ ! -e broken ] || { echo 'no space for local-dirs'; exit 1; }
    cp -R "$HADOOP_CONF_DIR" "conf-\${is_first:-0}"
    echo $$ >>daemons
    echo " node:1 RUNNING node:2 0" >>nodes
    exec sleep 600 ;;
  'node -list') cat nodes ;;
  'application -list') cat "tagged-$4" ;;
esac`;

const HADOOP = `#!/bin/sh
[ "$1" != classpath ] || exec echo '/opt/a&b/*:/opt/c'
cd "$(dirname "$0")/.."
echo "hadoop $*" >>calls
. ./job`;

/** A Hadoop installation whose daemons only wait, and whose jobs run the shell text `job`. */
export function hadoopStandIn(job, files = {}) {
  const home = scratch({
    'bin/yarn': YARN,
    'bin/hadoop': HADOOP,
    'bin/ssh': '#!/bin/sh\nshift; exec env -i PATH="$PATH" MAPEK_FOLDER="$MAPEK_FOLDER" "$@"',
    'etc/hadoop/core-site.xml': '<configuration/>',
    hostfile: '127.0.0.1\n127.0.0.1\n127.0.0.2\n127.0.0.2\n',
    job,
    ...files,
  });
  for (const name of ['yarn', 'hadoop', 'ssh']) chmodSync(join(home, 'bin', name), 0o755);
  const env = {
    PATH: process.env.PATH,
    MAPEK_FOLDER: home,
    MAPEK_HOSTFILE: join(home, 'hostfile'),
    MAPEK_SSH: join(home, 'bin/ssh'),
  };
  return { home, env, program: join(home, 'bin/hadoop') };
}
