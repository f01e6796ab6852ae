# A real PostgreSQL, Debian's, for one test file: in a temporary folder, with a Unix socket and no
# port. Each test gets a database of its own, whose connection string is $DATABASE.
POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
POSTGRES_PASSWORD='se cret#"word'

# The server refuses to run as root.
as_server() {
	if ((EUID == 0)); then
		(cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@")
	else
		"$@"
	fi
}

# For setup_file. The folder is not among bats's own, which only their owner may enter.
postgres_create() {
	POSTGRES_DIR=$(mktemp -d /tmp/slipway-postgres.XXXXXX)
	export POSTGRES_DIR
	echo "$POSTGRES_PASSWORD" >"$POSTGRES_DIR/password"
	((EUID)) || chown -R nobody "$POSTGRES_DIR"
	as_server "$POSTGRES_BIN/initdb" --pgdata "$POSTGRES_DIR/data" --username slipway --no-sync \
		--auth md5 --pwfile "$POSTGRES_DIR/password" --encoding UTF8 --no-locale >/dev/null
	# Its data has to outlast the server, and not the host.
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$POSTGRES_DIR'" \
		'fsync = off' 'shared_buffers = 16MB' >>"$POSTGRES_DIR/data/postgresql.conf"
	postgres_start
}

postgres_start() {
	[[ -e $POSTGRES_DIR/data/postmaster.pid ]] ||
		as_server "$POSTGRES_BIN/pg_ctl" start --silent --pgdata "$POSTGRES_DIR/data" \
			--log "$POSTGRES_DIR/log" </dev/null 3>&-
}

# As in a crash.
postgres_stop() {
	[[ ! -e $POSTGRES_DIR/data/postmaster.pid ]] ||
		as_server "$POSTGRES_BIN/pg_ctl" stop --silent --mode immediate --pgdata "$POSTGRES_DIR/data"
}

postgres_destroy() {
	postgres_stop
	rm -rf "$POSTGRES_DIR"
}

# use_database [OPTION...], with those of CREATE DATABASE.
# shellcheck disable=SC2120
use_database() {
	local server="host=$POSTGRES_DIR user=slipway password='$POSTGRES_PASSWORD'"
	local name=test_${BATS_TEST_NUMBER}_$((++database_count))
	postgres_start
	DATABASE="$server dbname=postgres" sql "CREATE DATABASE $name $*"
	DATABASE="$server dbname=$name"
}

sql() {
	PGCLIENTENCODING=UTF8 "$POSTGRES_BIN/psql" --no-psqlrc --quiet --no-align --tuples-only \
		--dbname "$DATABASE" --command "$1"
}

export_is() {
	[[ $(slipway accounting --json | jq -r .state) == "$1" ]]
}

await_export() {
	await prints 'working 0' bash -c "slipway accounting --json | jq -j '.state, \" \", .backlog'"
}
