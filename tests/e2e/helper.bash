# What every end-to-end test loads. A test runs in an empty folder of its own, and the teardown stops
# the cluster that it has started. SLIPWAY_BUILD names the build folder to test.
bats_require_minimum_version 1.5.0

SLIPWAY_BUILD=${SLIPWAY_BUILD:-$BATS_TEST_DIRNAME/../../build}
SLIPWAY_BUILD=$(realpath "$SLIPWAY_BUILD")
export LC_ALL=C TZ=UTC
export PATH=$SLIPWAY_BUILD/libexec/slipway/bin:$SLIPWAY_BUILD/bin:$PATH
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}" \
	"${!SACCT_@}" "${!SCANCEL_@}" SLIPWAY_DIR CUDA_VISIBLE_DEVICES

enter_test_folder() {
	export SLIPWAY_DIR=$BATS_TEST_TMPDIR/cluster XDG_STATE_HOME=$BATS_TEST_TMPDIR/state \
		XDG_CONFIG_HOME=$BATS_TEST_TMPDIR/config
	mkdir "$BATS_TEST_TMPDIR/work"
	cd -P "$BATS_TEST_TMPDIR/work" || return
}

# cluster_up [OPTION...]: nodes n1 to n4 with 4 CPUs and 16000 MB each, unless options say otherwise.
# An agent that a test kills stays dead until it runs `slipway up`.
# shellcheck disable=SC2120
cluster_up() {
	slipway up --nodes 4 --cpus 4 --memory 16000 --set KillWait=2 --set RestartAgents=NO "$@" >/dev/null
}

cluster_down() {
	[[ -d $SLIPWAY_DIR ]] || return 0
	[[ ${BATS_TEST_COMPLETED:-} ]] || tail -n 20 "$SLIPWAY_DIR"/log/* || true
	slipway down --cancel
}

setup() {
	enter_test_folder
}

teardown() {
	cluster_down
}

# await COMMAND...: waits until it succeeds. The limit is only there to end a hung test.
await() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.02
	done
}

# equal ACTUAL EXPECTED
equal() {
	[[ $1 == "$2" ]] || { printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2 && false; }
}

# contains TEXT PART...
contains() {
	local part
	for part in "${@:2}"; do
		[[ $1 == *"$part"* ]] || { printf 'expected to find: %s\nin: %s\n' "$part" "$1" >&2 && return 1; }
	done
}

# says STATUS PART COMMAND...: it exits with that status, and its output or its errors have that part.
# shellcheck disable=SC2154 # set by run
says() {
	run "-$1" "${@:3}" && contains "$output" "$2"
}

# says_only STATUS TEXT COMMAND...: the same, and it prints nothing else.
says_only() {
	run "-$1" "${@:3}" && equal "$output" "$2"
}

# fails_with PART COMMAND...: as `says`, with any status but 0.
fails_with() {
	run ! "${@:2}" && contains "$output" "$1"
}

# ends_with STATUS PID, of a command in the background.
ends_with() {
	local ended=0
	wait "$2" || ended=$?
	equal "$ended" "$1"
}

# write_script FILE [TEXT]: a program for sh, by default from standard input.
write_script() {
	printf '#!/bin/sh\n%s\n' "${2-$(cat)}" >"$1"
	chmod +x "$1"
}

# prints EXPECTED COMMAND...: for use with await.
prints() {
	[[ $("${@:2}") == "$1" ]]
}

submit() {
	sbatch --parsable "$@"
}

sleeper() {
	submit -o /dev/null "$@" --wrap 'sleep 600'
}

# field JOB NAME, in `scontrol show job`.
field() {
	scontrol show job "$1" | grep -oE "(^| )$2=[^ ]*" | cut -d= -f2-
}

# setting KEY, in `scontrol show config`.
setting() {
	scontrol show config | sed -n "s/^$1 *= //p"
}

job_state() {
	squeue -h -t all -j "$1" -o %T
}

# await_state JOB STATE
await_state() {
	await prints "$2" job_state "$1"
}

await_end() {
	await prints '' squeue -h -j "$1"
}

# daemon_pid controller|NODE
daemon_pid() {
	slipway status --json | jq -r --arg name "$1" '.daemons[] | select((.node // .role) == $name) | .pid'
}

# A zombie counts as gone: not every container has an init that reaps. But its sockets and locks last
# until its other threads have ended too.
is_gone() {
	local stat fields
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} == Z ]] && ((fields[17] <= 1))
}

# kill_daemon controller|NODE
kill_daemon() {
	local pid
	pid=$(daemon_pid "$1")
	kill -KILL "$pid"
	await is_gone "$pid"
}

# restart_daemon controller|NODE, after a crash.
restart_daemon() {
	kill_daemon "$1"
	slipway up
}
