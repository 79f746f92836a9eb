DEBIAN+=(postgresql)

start() {
  local bin as=(setpriv --reuid=postgres --regid=postgres --clear-groups)
  bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  install -d -o postgres "$DIR/data"
  echo 'open/sesame' >"$DIR/password"
  (cd "$DIR" && "${as[@]}" "$bin/initdb" --no-sync -A scram-sha-256 --pwfile password -E UTF8 --locale C -D data >/dev/null)
  # Defaults that a site may have, and that must weaken nothing.
  daemon postgres "${as[@]}" "$bin/postgres" -D "$DIR/data" -h 127.0.0.1 -p 15432 -k "$DIR/data" \
    -c synchronous_commit=off -c 'default_transaction_isolation=repeatable read'
  await "$bin/pg_isready" -h 127.0.0.1 -p 15432
  export MAPEK_TEST_POSTGRES=postgres://postgres:open%2Fsesame@127.0.0.1:15432
}
