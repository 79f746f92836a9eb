# Slurm with control groups, so that a real kernel kills for memory. It runs behind sshd in an emulated guest, which
# leaves the host's control groups alone. The guest sees the host's /usr, and keeps its accounts in the host's slurmdbd.

source "$HERE/slurm/service.sh"
SLOW=1
DEBIAN+=(qemu-system-x86 busybox-static)
MODULES='virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover virtio_net
  netfs fscache 9pnet 9pnet_virtio 9p'

install() { unpack kernel "$(apt-cache depends linux-image-amd64 | awk '/Depends/ { print $2; exit }')"; }

# build_guest FOLDER: the guest's root file system.
build_guest() (
  mkdir -p "$1"/{boot,usr,etc/slurm,proc,sys,dev,tmp,root,run/{munge,sshd},var/{log,spool/slurmd}}
  cd "$1"
  for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
  for module in $MODULES; do find "$TOOLS/kernel" -name "$module.ko" -exec cp {} boot \;; done
  cp /bin/busybox boot
  cp -a /etc/alternatives "$DIR"/{munge.key,host-key,user-key.pub} etc
  printf '%s\n' root:x:0:0::/root:/bin/sh sshd:x:100:0::/run/sshd:/bin/false >etc/passwd
  echo root:x:0: >etc/group
  echo '127.0.0.1 guest localhost' >etc/hosts
  printf '%s\n' CgroupPlugin=cgroup/v1 Constrain{RAM,Swap}Space=yes >etc/slurm/cgroup.conf
  printf '%s\n' ClusterName=full SlurmctldHost=guest SlurmUser=root StateSaveLocation=/tmp MailProg=/bin/true \
    ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/cgroup MpiDefault=none \
    SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory SchedulerParameters=batch_sched_delay=0 \
    AccountingStorage{Type=accounting_storage/slurmdbd,Host=10.0.2.2} MessageTimeout=60 \
    'NodeName=guest CPUs=1 RealMemory=800' 'PartitionName=main Nodes=ALL Default=YES' >etc/slurm/slurm.conf
  cat >init <<END
#!/boot/busybox sh
/boot/busybox --install -s /boot
export PATH=/boot
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
for module in $(echo $MODULES); do insmod /boot/\$module.ko; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 usr /usr
mount -t tmpfs none /sys/fs/cgroup
for name in memory freezer cpuset cpuacct devices; do
  mkdir /sys/fs/cgroup/\$name; mount -t cgroup -o \$name none /sys/fs/cgroup/\$name
done
hostname guest; ip link set lo up; ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0
PATH=/usr/bin:/usr/sbin
munged --force --key-file=/etc/munge.key --log-file=/tmp/munge.log --seed-file=/tmp/munge.seed
slurmctld -D & slurmd -D &
until [ "\$(sinfo -h -o %t)" = idle ]; do sleep 1; done
exec /usr/sbin/sshd -D -e -f /dev/null -h /etc/host-key -o AuthorizedKeysFile=/etc/user-key.pub -o StrictModes=no
END
  chmod +x init
)

start() {
  start_munge
  configure full 7100 1 '' "${ACCOUNTING[@]}"
  start_database
  make_ssh_keys
  build_guest "$DIR/guest"
  (cd "$DIR/guest" && find . | busybox cpio -o -H newc >../initrd 2>/dev/null)
  daemon guest qemu-system-x86_64 -accel tcg -m 1024 -nodefaults -display none -serial stdio -no-reboot \
    -nic user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:127.0.0.1:2222-:22 \
    -kernel "$TOOLS"/kernel/boot/vmlinuz-* -initrd "$DIR/initrd" -append 'console=ttyS0 loglevel=1 panic=-1' \
    -virtfs local,path=/usr,mount_tag=usr,security_model=none,readonly=on
  AWAIT_S=400 await grep 'Server listening' "$DIR/guest.log"
}
