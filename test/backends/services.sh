# What a service.sh can use. While it starts, $DIR is an empty folder for its files, and the host is called testhost.

TOOLS=${MAPEK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/mapek-tools}

# A service adds to these: Debian's packages, and conda-forge's under the name of their folder in $TOOLS.
DEBIAN=(iproute2)
declare -A CONDA_FORGE=()
MPICH=(mpich libmpich-dev gcc)
OPEN_MPI=(openmpi-bin libopenmpi-dev gcc)
SSH=(openssh-server openssh-client)
CONTAINERS=(busybox-static podman crun catatonit)

# debian PACKAGE...: installs those that are missing, and keeps them from starting their own daemons.
debian() (
  [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) != installed ]] || exit 0
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'rm /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
  fi
  export DEBIAN_FRONTEND=noninteractive
  get() { apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-unsafe-io "$@" >/dev/null; }
  echo "Installing from Debian: $*"
  get install -y --no-install-recommends "$@" || { get update && get install -y --no-install-recommends "$@"; }
)

# unpack NAME PACKAGE...: puts the files of Debian's packages in $TOOLS/NAME, where installing them would do harm.
unpack() (
  [[ ! -e $TOOLS/$1/unpacked ]] || exit 0
  mkdir -p "$TOOLS/$1"
  cd "$TOOLS/$1"
  apt-get -qq -o APT::Sandbox::User=root download "${@:2}"
  for package in *.deb; do dpkg --extract "$package" .; done
  touch unpacked
)

# conda_forge NAME PACKAGE...: installs them in $TOOLS/NAME, unless that has been done.
conda_forge() {
  local prefix=$TOOLS/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  echo "Installing from conda-forge: $*"
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.packages"
}

# daemon NAME COMMAND...: runs it until the tests end, with its output in $DIR/NAME.log.
daemon() {
  "${@:2}" </dev/null >"$DIR/$1.log" 2>&1 &
}

# await COMMAND...: repeats it until it succeeds, for at most $AWAIT_S seconds.
await() {
  local deadline=$((SECONDS + ${AWAIT_S:-120}))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Gave up waiting for: $*" >&2
      tail -n 5 "$DIR"/*.log >&2
      return 1
    fi
    sleep 0.2
  done
}

# make_ssh_keys: the keys of a server and of its user, where test/support/ssh.js looks for them.
make_ssh_keys() {
  ssh-keygen -q -t ed25519 -N '' -f "$DIR/host-key"
  ssh-keygen -q -t ed25519 -N '' -f "$DIR/user-key"
  echo "* $(cat "$DIR/host-key.pub")" >"$DIR/known-hosts"
  export MAPEK_TEST_SSH=$DIR
}

# start_sshd [VARIABLE...]: lets root in on port 2222 of every loopback address, with a banner as many sites have.
# Sessions get the named variables, and $DIR/home as $HOME. The tests find the rest through test/support/ssh.js.
start_sshd() {
  local variable variables="HOME=$DIR/home"
  for variable; do variables+=" $variable=${!variable}"; done
  mkdir -p /run/sshd "$DIR/home"
  make_ssh_keys
  cat >"$DIR/sshd.conf" <<END
Port 2222
HostKey $DIR/host-key
AuthorizedKeysFile $DIR/user-key.pub
PasswordAuthentication no
StrictModes no
PidFile none
MaxStartups 100
SetEnv $variables
ForceCommand cd; echo 'Welcome. Maintenance on 12 May, 0800 to 1200'; eval "\$SSH_ORIGINAL_COMMAND"
END
  daemon sshd /usr/sbin/sshd -D -e -f "$DIR/sshd.conf"
  await ssh-keyscan -t ed25519 -p 2222 127.0.0.1
}

# start_containers: makes Apptainer and Podman usable, with one image of BusyBox: the file $MAPEK_TEST_IMAGE_FILE, and
# localhost/tiny. The service needs "${CONTAINERS[@]}" from Debian, and CONDA_FORGE[apptainer]=apptainer.
start_containers() {
  local root=$DIR/image applet
  mkdir -p "$root"/{bin,etc,tmp,proc,sys,dev} "$DIR/bin"
  cp /bin/busybox "$root/bin"
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$applet"; done
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
  echo tiny >"$root/etc/image"

  # These mounts are private to the service. Jobs do not inherit variables, so Podman is configured in /etc.
  for folder in /run/{containers,libpod,crun} /var/lib/{containers,cni} /dev/shm; do
    mkdir -p $folder
    mount -t tmpfs none $folder
  done
  # crun refuses a mix of control groups v1 and v2, even where it is to use none.
  if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
  cp -r /etc/containers "$DIR/containers"
  mount --bind "$DIR/containers" /etc/containers
  printf '%s\n' '[storage]' 'driver="vfs"' "graphroot=\"$DIR/store\"" 'runroot="/run/containers/storage"' >/etc/containers/storage.conf
  printf '%s\n' '[containers]' 'cgroups="disabled"' 'netns="none"' \
    '[engine]' 'runtime="crun"' 'cgroup_manager="cgroupfs"' 'events_logger="file"' >/etc/containers/containers.conf
  tar -C "$root" -c . | podman import --quiet - localhost/tiny >"$DIR/podman.log" 2>&1

  printf '#!/bin/sh\nPATH=%s:$PATH APPTAINER_CACHEDIR=%s APPTAINER_CONFIGDIR=%s exec apptainer "$@"\n' \
    "$TOOLS/apptainer/bin" "$DIR/apptainer"{,} >"$DIR/bin/apptainer"
  chmod +x "$DIR/bin/apptainer"
  export PATH=$DIR/bin:$PATH MAPEK_TEST_IMAGE_FILE=$DIR/tiny.sif
  apptainer --quiet build "$MAPEK_TEST_IMAGE_FILE" "$root"
}
