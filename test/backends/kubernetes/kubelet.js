import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PatchStrategy, setHeaderOptions } from '@kubernetes/client-node';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { sandbox, UID } from '../../support/sandbox.js';

export const MERGE = setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch);

const ONLY_BUSYBOX = `mkdir /run/bin; cp /bin/busybox /run/bin; cd /run/bin
for program in $(./busybox --list); do [ -e $program ] || ln -s busybox $program; done
mount --bind /run/bin /usr/bin`;

/** As the kubelet reads a command, where no variable is defined. */
const expanded = (word) => word.replaceAll('$$', () => '$');

/**
 * Plays the nodes. A pod's containers really run, unprivileged, in one sandbox whose image is this host's system.
 * The image `missing` cannot be pulled, and `busybox` has only BusyBox's programs. Limits are not enforced: `killForMemory` does what the kernel would.
 */
export async function kubelet(core, nodes) {
  const pods = new Map();
  const report = (name, status) =>
    core
      .patchNamespacedPodStatus({ namespace: pods.get(name)?.namespace, name, body: { status } }, MERGE)
      .catch(() => {});
  const statusesOf = (states) =>
    Object.entries(states).map(([name, state]) => ({
      name,
      state,
      image: '',
      imageID: '',
      ready: false,
      restartCount: 0,
    }));

  async function run({ metadata: { name, namespace }, spec }) {
    const pod = { namespace, states: {}, logs: '', reported: Promise.resolve() };
    const podIP = `127.2.${pods.size >> 7}.${(pods.size % 128) + 1}`;
    pods.set(name, pod);
    if (spec.containers[0].image === 'missing') {
      const waiting = { waiting: { reason: 'ImagePullBackOff', message: 'Back-off pulling image "missing"' } };
      return report(name, { containerStatuses: statusesOf({ job: waiting, files: waiting }) });
    }
    pod.box = await sandbox(name.slice(-30).replace(/^-/, ''), 'user');
    const [{ mountPath }] = spec.containers[0].volumeMounts;
    await once(pod.box.spawn(['mkdir', '-m', '777', mountPath]), 'exit');

    if (spec.containers[0].image === 'busybox') await once(pod.box.spawn(['sh', '-ec', ONLY_BUSYBOX]), 'exit');

    function update() {
      if (pod.isDead) return;
      const codes = Object.values(pod.states).map(({ terminated }) => terminated?.exitCode);
      const phase = codes.includes(undefined) ? 'Running' : codes.some(Boolean) ? 'Failed' : 'Succeeded';
      const status = { phase, podIP, podIPs: [{ ip: podIP }], containerStatuses: statusesOf(pod.states) };
      pod.reported = pod.reported.then(() => report(name, status));
    }
    for (const { name: container, command } of spec.containers) {
      const child = pod.box.spawn(command.map(expanded), UID);
      pod.states[container] = { running: { startedAt: new Date() } };
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (pod.logs += text));
      child.on('exit', (code) => {
        const reason = container === 'job' && pod.isOutOfMemory ? 'OOMKilled' : code === 0 ? 'Completed' : 'Error';
        pod.states[container] = { terminated: { exitCode: code ?? 137, reason, finishedAt: new Date() } };
        update();
      });
    }
    update();
  }

  async function end({ metadata: { name, namespace }, status }) {
    if (pods.get(name)?.isDead) return;
    if (!pods.has(name)) pods.set(name, { namespace });
    pods.get(name)?.box?.stop();
    await pods.get(name)?.reported;
    if (status.phase !== 'Succeeded') await report(name, { phase: 'Failed' });
    await core.deleteNamespacedPod({ namespace, name, gracePeriodSeconds: 0 }).catch(() => {});
  }

  const tls = {
    key: readFileSync(join(process.env.DIR, 'key.pem')),
    cert: readFileSync(join(process.env.DIR, 'certificate.pem')),
  };
  const server = createServer(tls);
  new WebSocketServer({ server }).on('connection', (socket, { url }) => {
    const { pathname, searchParams } = new URL(url, 'https://127.0.0.1');
    const { box, isDead } = pods.get(pathname.split('/')[3]);
    if (isDead) socket.terminate();
    else serveExec(socket, box.spawn(searchParams.getAll('command'), UID), searchParams.has('input'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  for (const { metadata, spec, allocatable } of nodes) {
    const status = {
      allocatable: { pods: '110', ...allocatable },
      capacity: { pods: '110', ...allocatable },
      conditions: [{ type: 'Ready', status: 'True' }],
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
    };
    await core.createNode({ body: { metadata, spec, status } });
  }

  let isStopped = false;
  const working = (async () => {
    for (; !isStopped; await sleep(200)) {
      const { items } = await core.listPodForAllNamespaces({ fieldSelector: 'spec.nodeName!=' });
      await Promise.all(
        items.map((pod) => (pod.metadata.deletionTimestamp ? end(pod) : pods.has(pod.metadata.name) || run(pod))),
      );
    }
  })();

  const podOf = (token) => [...pods].find(([name]) => name.startsWith(token))[1];
  return {
    logsOf: (token) => podOf(token).logs,
    /** As when the pod's node dies: nothing more is heard of it, and the node controller marks it as not ready. */
    async loseNodeOf(token) {
      const [name, pod] = [...pods].find(([name]) => name.startsWith(token));
      pod.isDead = true;
      pod.box.stop();
      await report(name, { conditions: [{ type: 'Ready', status: 'False' }] });
    },
    killForMemory(token) {
      const pod = Object.assign(podOf(token), { isOutOfMemory: true });
      pod.box.spawn(
        [
          'sh',
          '-c',
          'cd /srv/mapek; read -r wrapper rest <"$0/part-0/claim/holder"; kill -9 $wrapper $(cat pid)',
          token,
        ],
        UID,
      );
    },
    async stop() {
      isStopped = true;
      await working;
      for (const { box } of pods.values()) box?.stop();
      server.close();
    },
  };
}

/** Version 5 of the exec protocol: each message starts with the number of its stream. */
function serveExec(socket, child, hasInput) {
  const wire = createWebSocketStream(socket, { readableObjectMode: true }).on('error', () => {});
  const framed = (stream, bytes) => Buffer.concat([Buffer.of(stream), bytes]);
  child.stdin.on('error', () => {});
  if (!hasInput) child.stdin.end();
  wire.on('data', (frame) => (frame[0] === 255 ? child.stdin.end() : child.stdin.write(frame.subarray(1))));
  child.stdout.on('data', (bytes) => wire.write(framed(1, bytes)));
  child.stderr.on('data', (bytes) => wire.write(framed(2, bytes)));
  child.on('close', (code) => {
    const failure = { status: 'Failure', details: { causes: [{ reason: 'ExitCode', message: String(code ?? 137) }] } };
    wire.end(framed(3, Buffer.from(JSON.stringify(code === 0 ? { status: 'Success' } : failure))));
  });
}
