#!/usr/bin/env bash
# A throwaway PostgreSQL server on loopback, with TLS, for the tests and the benchmark.
#   postgres.sh install | check | start DIR | crash DIR | stop DIR | pool DIR MODE SIZE [PORT]
# `pool` runs PgBouncer in front of that server, on the socket DIR/.s.PGSQL.6432 or on that port, until it is killed.
# `start` prints the server's URL, and keeps its port and data if DIR has been used before.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=mount-scripts/install.sh
. mount-scripts/install.sh

for bin in /usr/sbin /usr/lib/postgresql/*/bin; do PATH=$bin:$PATH; done
[ "$1" != install ] || { need_programs initdb:postgresql psql:postgresql-client pgbouncer:pgbouncer; exit; }
[ "$1" != check ] || { type initdb pg_ctl psql openssl pgbouncer >/dev/null 2>&1; exit; }
dir=$2
cd /

# The server refuses to run as root.
as_owner() {
    if [ "$(id -u)" -eq 0 ]; then setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; else "$@"; fi
}

case $1 in
start)
    if [ ! -d "$dir/data" ]; then
        [ "$(id -u)" -ne 0 ] || chown nobody "$dir"
        as_owner initdb --no-sync -U tester -A trust -E UTF8 --locale=C.UTF-8 "$dir/data" >/dev/null
        as_owner openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE \
            -keyout "$dir/data/server.key" -out "$dir/data/server.crt" 2>/dev/null
        python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])' >"$dir/port"
    fi
    port=$(cat "$dir/port")
    settings="-h 127.0.0.1 -p $port -c unix_socket_directories= -c ssl=on -c max_connections=400"
    # After a crash, the old server's processes take a moment to let go.
    for _ in $(seq 50); do
        if as_owner pg_ctl start -s -w -D "$dir/data" -l "$dir/data/log" -o "$settings" >/dev/null 2>&1; then
            echo "postgres://tester@127.0.0.1:$port/postgres"
            exit
        fi
        sleep 0.2
    done
    cat "$dir/data/log" >&2
    exit 1
    ;;
pool)
    echo '"tester" ""' >"$dir/users"
    printf '%s\n' '[databases]' "postgres = host=127.0.0.1 port=$(cat "$dir/port")" '[pgbouncer]' "unix_socket_dir = $dir" \
        'auth_type = trust' "auth_file = $dir/users" "pool_mode = $3" "default_pool_size = $4" >"$dir/pool.ini"
    [ -z "${5:-}" ] || printf '%s\n' 'listen_addr = 127.0.0.1' "listen_port = $5" 'max_client_conn = 900' >>"$dir/pool.ini"
    [ "$(id -u)" -eq 0 ] || exec pgbouncer -q "$dir/pool.ini"
    exec pgbouncer -q -u nobody "$dir/pool.ini"
    ;;
crash) kill -9 "$(head -n 1 "$dir/data/postmaster.pid")" ;;
stop) as_owner pg_ctl stop -s -m immediate -D "$dir/data" 2>/dev/null || true ;;
esac
