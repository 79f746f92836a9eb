import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { sandbox } from '../../support/sandbox.js';

// cloud-init changes only copies that the sandbox alone sees. It is given its user data, and asks no metadata service.
const IMAGE = `set -e
for folder in /etc /var /usr/sbin; do
  mkdir -p /run/image$folder/{upper,work}
  mount -t overlay -o lowerdir=$folder,upperdir=/run/image$folder/upper,workdir=/run/image$folder/work none $folder
done
mount -t tmpfs none /root
rm -rf /etc/cloud /var/lib/cloud /usr/sbin/poweroff
printf '#!/bin/sh\\n: >/run/is-off\\n' >/usr/sbin/poweroff
chmod +x /usr/sbin/poweroff
mkdir -p /etc/cloud /run/sshd /var/lib/cloud/seed/nocloud
cat >/etc/cloud/cloud.cfg <<END
datasource_list: [NoCloud]
network: { config: disabled }
ssh_genkeytypes: []
cloud_init_modules: [bootcmd, users-groups, ssh]
cloud_final_modules: [final-message]
system_info: { distro: debian, default_user: { name: debian } }
END
cd /var/lib/cloud/seed/nocloud
echo 'instance-id: test' >meta-data
base64 -d >user-data`;

const BOOT = `set -e
export PATH=/usr/sbin:/usr/bin PYTHONPATH=/run/packages
mkdir $PYTHONPATH
tar -xC $PYTHONPATH
cloud-init() { python3 -m cloudinit.cmd.main "$@"; }
cloud-init schema --config-file /var/lib/cloud/seed/nocloud/user-data
cloud-init init --local
cloud-init init
/usr/sbin/sshd -f /dev/null -p $2 -o ListenAddress=$1 -o PidFile=none -o UsePAM=yes
cloud-init modules --mode final`;

/** Boots a machine with Debian's own cloud-init. Its `poweroff` only leaves a mark. */
export async function bootWithCloudInit(userData, address, port) {
  const machine = await sandbox('cloud-init', 'nobody-else');
  async function run(script, input, ...args) {
    const child = machine.spawn(['bash', '-c', `exec 2>&1; ${script}`, 'bash', ...args]);
    child.stdin.end(input);
    const [said, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    if (code !== 0) throw new Error(said);
  }
  await run(IMAGE, userData);
  const packages = execFileSync('tar', ['-cC', process.env.MAPEK_TEST_CLOUD_INIT, '.'], { maxBuffer: Infinity });
  await run(BOOT, packages, address, String(port));
  return {
    stop: machine.stop,
    isOff: () =>
      run('[ -e /run/is-off ]').then(
        () => true,
        () => false,
      ),
  };
}
