import { posix } from 'node:path';
import type { Order } from 'mapek/plugin';
import { shellQuote } from './shell.js';

/** With more linked inputs than this, their folders are mounted in place of the files. */
const MAX_FILE_MOUNTS = 100;
/** Images that only Apptainer can run. */
const IMAGE_FILE = /^\.{0,2}\/|\.(sif|simg)$/;
const APPTAINER_URL = /^(library|oras|shub):\/\//;

interface ContainerContext {
  /** The names of the exported variables that the command must see. */
  variables: string[];
  linkedInputs: string[];
  isScheduled: boolean;
}

/**
 * Shell text for `task.sh` that chooses a runtime, fetches the image and sets `"$@"` to the words before the command.
 * The attempt's folder and the linked inputs have the same paths inside the container as outside.
 */
export function prepareContainer(order: Order, { variables, linkedInputs, isScheduled }: ContainerContext): string {
  const image = order.container!;
  const runtimes = runtimesFor(image, isScheduled);
  const name = image.replace(/^docker:\/\//, '');
  const isFile = IMAGE_FILE.test(image);
  const uri = shellQuote(isFile || APPTAINER_URL.test(image) ? image : `docker://${name}`);
  const fail = (why: string): string => `mapek_fail ${shellQuote(`cannot run the image "${image}": `)}${why}`;
  const failWithLog = fail('"$(printf %s "$mapek_log" | tail -n 1)"');
  const readOnly =
    linkedInputs.length > MAX_FILE_MOUNTS ? new Set(linkedInputs.map((path) => posix.dirname(path))) : linkedInputs;
  const forEach = (text: (variable: string) => string): string => variables.map(text).join(' ');

  return `mapek_runtime=\${MAPEK_CONTAINER_RUNTIME:-$(${runtimes.map((one) => `command -v ${one}`).join(' || ')})}
command -v "$mapek_runtime" >/dev/null || ${fail(`"\${mapek_runtime:-${runtimes.join(' or ')}} is not installed"`)}
# Both runtimes read a mount as a line of CSV.
mapek_path=$(printf %s "\${MAPEK_FOLDER%/*}" | sed 's/"/""/g')
set -- ${[...readOnly].map((path) => `--mount ${shellQuote(`${bindMount(path)},readonly`)}`).join(' ')}
set -- "$@" --mount "${bindMount('$mapek_path').replaceAll('"', '\\"')}" $MAPEK_CONTAINER_FLAGS
case \${mapek_runtime##*/} in
podman*)
  # Untagged, because the first call of rootless Podman starts a process that all of the user's containers share.
  (ulimit -S -x unlimited || ulimit -S -w unlimited; "$mapek_runtime" image exists ${shellQuote(name)}) 2>/dev/null ||
    mapek_log=$("$mapek_runtime" pull --quiet ${shellQuote(name)} 2>&1) || ${failWithLog}
  set -- "$mapek_runtime" run --rm --init --pull=never --log-driver=none --entrypoint= --workdir "$PWD" \\
    --label mapek=${shellQuote(order.token)}/"$MAPEK_PART" ${isScheduled ? '--cgroups=disabled' : ''} \\
    ${order.gpus ? '--device nvidia.com/gpu=all' : ''} ${forEach((one) => `--env ${shellQuote(one)}`)} "$@" ${shellQuote(name)}
  ;;
*)
  ${isFile ? `[ -e ${uri} ] || ${fail("'there is no such file'")}` : ''}
  case \${mapek_runtime##*/} in singularity*) mapek_prefix=SINGULARITYENV ;; *) mapek_prefix=APPTAINERENV ;; esac
  # Otherwise the image's own variables would win.
  export ${forEach((one) => `"\${mapek_prefix}_${one}=$${one}"`)}
  set -- "$mapek_runtime" --quiet exec --no-eval --no-privs --pwd "$PWD" ${order.gpus ? '--nv' : ''} "$@" ${uri}
  # Apptainer exits with 255 for its own errors, as a program may. A trial run tells them apart, and fills the cache.
  mapek_log=$("$@" true 2>&1) || case $mapek_log in *'executable file not found'*) ;; *) ${failWithLog} ;; esac
  ;;
esac`;
}

/** A command for the wrapper, in the part's folder. Podman keeps the record of a container that was killed. */
export function removeContainer({ container, token }: Order): string {
  if (!container) return ':';
  const ours = `podman ps --all --quiet --filter label=mapek=${shellQuote(token)}/"\${PWD##*-}"`;
  return `for id in $(${ours} 2>/dev/null); do podman rm --force --time 0 "$id"; done >/dev/null 2>&1`;
}

/** In order of preference. Clusters often have a Podman that their users cannot run. */
function runtimesFor(image: string, isScheduled: boolean): string[] {
  const apptainer = ['apptainer', 'singularity'];
  if (IMAGE_FILE.test(image) || APPTAINER_URL.test(image)) return apptainer;
  if (image.startsWith('localhost/')) return ['podman'];
  return isScheduled ? [...apptainer, 'podman'] : ['podman', ...apptainer];
}

function bindMount(path: string): string {
  const escaped = path.replaceAll('"', '""');
  return `type=bind,"source=${escaped}","destination=${escaped}"`;
}
