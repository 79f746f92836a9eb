# Keystone, Nova with two fake hypervisors, Placement, Glance and Neutron. `start` exports an administrator's OS_*
# variables. cloud.py names the image, the flavours and the network. To reuse it, source this file.
SLOW=1
export TESTS_AT_ONCE=2
export OPENSTACK_HOSTS=${OPENSTACK_HOSTS:-host1 host2}

DEBIAN+=(python3-{keystone,nova,placement,glance,neutron} rabbitmq-server mariadb-{server,client}-core curl)
DEBIAN+=("${OPEN_MPI[@]}" "${SSH[@]}")

# Only their pipeline definitions are wanted. Installing these packages would configure a system-wide cloud.
install() { unpack openstack {nova,glance,neutron}-common; }

start() {
  local PATH=$DIR/bin:/usr/sbin:/usr/bin
  start_database_and_bus
  cloud configure "$DIR" "$TOOLS/openstack/usr/share"

  daemon keystone env OS_KEYSTONE_CONFIG_FILES="$DIR/keystone.conf" keystone-wsgi-public --host 127.0.0.1 --port 25000
  await curl -f http://127.0.0.1:25000/v3
  cloud register
  daemon placement env OS_PLACEMENT_CONFIG_DIR="$DIR" placement-api --host 127.0.0.1 --port 28778
  await curl -f http://127.0.0.1:28778

  local name
  for name in nova-{conductor,scheduler,api} glance-api neutron-server; do
    daemon "$name" "$name" --config-file "$DIR/${name%-*}.conf"
  done
  for name in $OPENSTACK_HOSTS; do
    daemon "$name" nova-compute --config-file "$DIR/nova.conf" --config-file "$DIR/$name.conf"
  done
  for name in 28774 29292 29696; do await curl "http://127.0.0.1:$name"; done
  cloud furnish
  await hosts_have_reported
  nova-manage --config-file "$DIR/nova.conf" cell_v2 discover_hosts >>"$DIR/cloud.log" 2>&1

  unset "${!OS_@}"
  export OS_AUTH_URL=http://127.0.0.1:25000/v3 OS_PROJECT_NAME=admin OS_USERNAME=admin OS_PASSWORD=throw-away-password
}

cloud() { python3 "$HERE/openstack/cloud.py" "$@" >>"$DIR/cloud.log" 2>&1; }
sql() { mariadb --no-defaults --socket="$DIR/mariadb.sock" --skip-column-names --execute="$1"; }

hosts_have_reported() {
  (($(sql 'select count(distinct resource_provider_id) from placement.inventories') == $(wc -w <<<"$OPENSTACK_HOSTS")))
}

start_database_and_bus() {
  local name database=(--no-defaults --user=root --datadir="$DIR/mariadb")
  echo 'listeners.tcp.default = 25673' >"$DIR/rabbitmq.conf"
  daemon rabbitmq env HOME="$DIR" RABBITMQ_NODENAME=bus@localhost RABBITMQ_CONFIG_FILE="$DIR/rabbitmq.conf" \
    RABBITMQ_{MNESIA,LOG}_BASE="$DIR/rabbitmq" RABBITMQ_ENABLED_PLUGINS_FILE="$DIR/no-plugins" \
    /usr/lib/rabbitmq/bin/rabbitmq-server

  mariadb-install-db "${database[@]}" --auth-root-authentication-method=normal >"$DIR/mariadb-install.log" 2>&1
  daemon mariadb mariadbd "${database[@]}" --socket="$DIR/mariadb.sock" --port=23306 --bind-address=127.0.0.1 \
    --character-set-server=utf8 --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync
  await sql 'select 1'
  for name in keystone placement glance neutron nova{,_api,_cell0}; do sql "create database $name"; done
}
