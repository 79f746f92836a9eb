# Two unprivileged libvirt daemons, `a` and `b`, that run guests under QEMU's emulator. The tests get their folder.
DEBIAN+=(libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients qemu-system-x86)

start() {
  local name home
  for name in a b; do
    home=$DIR/$name
    mkdir -p "$home/run" "$home/.config/libvirt"
    # Migration refuses two daemons that take themselves for one host.
    echo "host_uuid=\"$(cat /proc/sys/kernel/random/uuid)\"" >"$home/.config/libvirt/libvirtd.conf"
    printf '%s\n' 'stdio_handler="file"' 'security_driver="none"' 'max_core=0' >"$home/.config/libvirt/qemu.conf"
    chown -R nobody:nogroup "$home"
    daemon "$name" setpriv --reuid=nobody --regid=nogroup --clear-groups \
      env -i PATH=/usr/sbin:/usr/bin HOME="$home" XDG_RUNTIME_DIR="$home/run" libvirtd --pid-file "$home/pid"
  done
  export MAPEK_TEST_LIBVIRT=$DIR LIBVIRT_AUTOSTART=0
  for name in a b; do
    await timeout 60 virsh --connect "qemu+unix:///session?socket=$DIR/$name/run/libvirt/libvirt-sock" version
  done
}
