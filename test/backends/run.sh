#!/usr/bin/env bash
# Tests mapek against real services: run.sh [--quick] [NAME...]
#
# Each folder here with a service.sh is one service. That file adds its packages to DEBIAN and CONDA_FORGE, and defines
# `start`, which runs with loopback only and exports what the tests need. It may define `install` for what else needs
# the network. All this can use services.sh. A service that sets SLOW=1 is left out by --quick.
#
# MAPEK_TEST_ONLY picks tests by name, and MAPEK_TEST_COMMAND runs in place of the tests.
set -euo pipefail
cd "$(dirname "$0")/../.."
HERE=$PWD/test/backends
source "$HERE/services.sh"

# As the first process of its own namespaces. When it ends, the kernel ends all that was started in them.
if [[ ${1-} == --inside ]]; then
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo
  hostname testhost
  echo '127.0.0.1 testhost localhost' >"$DIR/hosts"
  mount --bind "$DIR/hosts" /etc/hosts
  source "$HERE/$2/service.sh"
  unset -f install
  start
  if [[ -n ${MAPEK_TEST_COMMAND-} ]]; then
    bash -c "$MAPEK_TEST_COMMAND"
  else
    node_modules/.bin/vitest run --project backends --reporter verbose --no-file-parallelism \
      "test/backends/$2/" ${MAPEK_TEST_ONLY:+-t "$MAPEK_TEST_ONLY"}
  fi
  exit
fi

refuse() { echo "$1" >&2; exit 2; }
((EUID == 0)) || refuse 'These tests install packages and make namespaces, so they need root.'

quick= names=()
for word; do
  if [[ $word == --quick ]]; then quick=1; else names+=("$word"); fi
done
known=$(cd "$HERE" && dirname -- */service.sh | xargs)
((${#names[@]})) || read -ra names <<<"$known"
for name in "${names[@]}"; do
  [[ -f $HERE/$name/service.sh ]] || refuse "There is no service \"$name\"; choose from $known."
done

summary=() chosen=()
for name in "${names[@]}"; do
  if [[ $quick ]] && (SLOW= && source "$HERE/$name/service.sh" && [[ $SLOW ]]); then
    summary+=("$name: left out, as it is slow")
  else
    chosen+=("$name")
  fi
done

# One call of apt for all services, with conda-forge's downloads beside it.
(
  for name in "${chosen[@]}"; do source "$HERE/$name/service.sh"; done
  for name in "${!CONDA_FORGE[@]}"; do conda_forge "$name" ${CONDA_FORGE[$name]}; done &
  debian $(printf '%s\n' "${DEBIAN[@]}" | sort -u)
  wait $!
)
for name in "${chosen[@]}"; do (install() { :; }; source "$HERE/$name/service.sh"; install); done
summary+=("installing took $SECONDS s")

try() {
  local began=$SECONDS
  DIR=$(mktemp -d "/tmp/mapek-$1-XXXXXX")
  chmod 755 "$DIR"
  export DIR
  if unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$HERE/run.sh" --inside "$1" 2>&1 |
    tee "$DIR/output"; then
    echo "$1: passed in $((SECONDS - began)) s" >>"$verdicts"
    rm -rf "$DIR"
  else
    echo "$1: FAILED after $((SECONDS - began)) s; its logs are in $DIR" >>"$verdicts"
    tail -n 60 "$DIR/output" | sed "s/^/$1: /" >>"$failures"
  fi
}

# The tests mostly wait, so there is one service for each core at a time.
verdicts=$(mktemp) failures=$(mktemp)
trap 'rm "$verdicts" "$failures"' EXIT
for name in "${chosen[@]}"; do
  while (($(jobs -pr | wc -l) >= $(nproc))); do sleep 1; done
  try "$name" 2>&1 | sed -u "s/^/$name: /" &
done
wait
# The end of each failed service's output is repeated, since CI may keep only the end of its log.
printf '%s\n' "${summary[@]}" | cat "$failures" - "$verdicts"
(($(grep -c ': passed in' "$verdicts") == ${#chosen[@]}))
