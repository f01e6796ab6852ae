# Users for the tests of a shared cluster, which need root. They exist only in a mount namespace,
# whose passwd and group are the test's own. alice is in the group "lab" too; uid 61009 has no entry.
# shellcheck disable=SC2034
load helper

declare -gA UIDS=([root]=0 [alice]=61001 [bob]=61002 [keeper]=61003 [nameless]=61009)
LAB_GID=61100

# Other users may be unable to reach the build folder, and those of bats.
setup_file() {
	((EUID == 0)) || { echo 'these tests switch users, and so need root' >&2 && return 1; }
	PUBLIC=$(mktemp -d /tmp/slipway-shared.XXXXXX)
	export PUBLIC
	cp -a "$SLIPWAY_BUILD"/{bin,libexec} "$SLIPWAY_BUILD/tests/probe/ask_all" \
		"$SLIPWAY_BUILD"/tests/mpi/world.{openmpi,mpich} "$PUBLIC"
	cp /etc/passwd /etc/group "$PUBLIC"
	local name
	for name in alice bob keeper; do
		echo "$name:x:${UIDS[$name]}:${UIDS[$name]}::/:/bin/sh" >>"$PUBLIC/passwd"
		echo "$name:x:${UIDS[$name]}:" >>"$PUBLIC/group"
	done
	echo "lab:x:$LAB_GID:alice" >>"$PUBLIC/group"
	chmod -R a+rX "$PUBLIC"
}

teardown_file() {
	rm -rf "$PUBLIC"
}

# The working folder is for all to write in. /var/lib is the test's own, and empty.
enter_shared_folder() {
	PATH=$PUBLIC/libexec/slipway/bin:$PUBLIC:/usr/bin:/bin:/usr/sbin:/sbin
	TOP=$(mktemp -d "$PUBLIC/test.XXXXXX")
	chmod 755 "$TOP"
	mkdir -m 1777 "$TOP/work"
	cd "$TOP/work" || return
	unset TMPDIR XDG_CONFIG_HOME XDG_STATE_HOME
	export SLIPWAY_DIR=$TOP/cluster SLIPWAY_CLUSTERS=$TOP/named HOME=$TOP
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount --bind "$PUBLIC/passwd" /etc/passwd && mount --bind "$PUBLIC/group" /etc/group &&
		mount -t tmpfs -o mode=755 none /var/lib && touch "$0" && exec sleep 3600' "$TOP/mounted" 3>&- &
	users_holder=$!
	await test -e "$TOP/mounted"
}

leave_shared_folder() {
	[[ ! -e $TOP/mounted ]] || as root slipway down --cancel --dir /var/lib/slipway
	kill -KILL "$users_holder"
	wait "$users_holder" 2>/dev/null || true
}

# become USER: sets $BECOME to the words that run a command as them, with no supplementary groups.
become() {
	BECOME=(nsenter --target "$users_holder" --mount --wd="$PWD"
		setpriv --reuid "${UIDS[$1]}" --regid "${UIDS[$1]}" --clear-groups)
}

# as USER COMMAND...
as() {
	become "$1"
	"${BECOME[@]}" "${@:2}"
}

# shellcheck disable=SC2120
shared_up() {
	as root slipway up --shared --nodes 2 --cpus 4 --memory 16000 --set KillWait=1 "$@"
}

setup() {
	enter_shared_folder
	shared_up
}

teardown() {
	[[ ! ${server:-} ]] || kill "$server"
	touch go
	cluster_down
	leave_shared_folder
}

# refused USER REASON COMMAND...
refused() {
	fails_with "$2" as "$1" "${@:3}"
}

# start_job USER [OPTION...]: a batch job with one step, which both last until the file "go" exists.
start_job() {
	id=$(as "$1" sbatch --parsable -o out "${@:2}" \
		--wrap 'srun sh -c "echo ready; until [ -e go ]; do sleep 0.05; done; echo over"')
	await grep -qs ready out
}
