import { spawn } from 'node:child_process';
import { once } from 'node:events';

export const UID = 61_000;

const PRIVATE = `set -e
hostname "$1"
for folder in /tmp /run /home /srv /dev/shm; do mount -t tmpfs none $folder; done
{ cat /etc/passwd; echo "$2:*:${UID}:${UID}::/home/$2:/bin/bash"; } >/run/passwd
mount --bind /run/passwd /etc/passwd
echo "127.0.0.1 localhost $1" >/run/hosts
mount --bind /run/hosts /etc/hosts
echo 'oom_kill 0' >/run/vmstat
chmod 666 /run/vmstat
mount --bind /run/vmstat /proc/vmstat
install -d -o ${UID} "/home/$2"
chmod 755 /run /home
echo ready
while :; do sleep 1000; done`;

/**
 * A machine of sorts: its own host name, processes, account and scratch folders, on the tests' loopback network.
 * It cannot see the controller's files.
 */
export async function sandbox(name, account) {
  const spaces = ['--pid', '--mount', '--uts', '--fork', '--kill-child', '--mount-proc'];
  const keeper = spawn('unshare', [...spaces, 'bash', '-c', PRIVATE, 'bash', name, account], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  await once(keeper.stdout, 'data');
  const of = `/proc/${keeper.pid}/ns`;
  const enter = [`--mount=${of}/mnt`, `--uts=${of}/uts`, `--pid=${of}/pid_for_children`];
  const env = { PATH: '/usr/bin:/bin', HOME: `/home/${account}` };
  return {
    spawn: (command, uid = 0) => spawn('nsenter', [...enter, `-S${uid}`, `-G${uid}`, '--', ...command], { env }),
    stop: () => keeper.kill('SIGKILL'),
  };
}
