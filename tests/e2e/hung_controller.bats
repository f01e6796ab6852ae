#!/usr/bin/env bats
# A command that faces a controller which hangs says so, and gives up in its time.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	SYNC_GATE=$PWD/gate LD_PRELOAD=$SLIPWAY_BUILD/tests/standins/sync.so \
		cluster_up --nodes 1 --listen 127.0.0.1
	controller=$(daemon_pid controller)
	declare -gA commands=()
}

teardown() {
	rm -f gate
	touch go
	kill -CONT "$controller"
	[[ ! -d $BATS_TEST_TMPDIR/desk ]] || slipway down --dir "$BATS_TEST_TMPDIR/desk"
	cluster_down
}

# start NAME COMMAND...: in the background, with its messages in the file NAME.
start() {
	SLIPWAY_RETRY_SECONDS=${RETRY:-3} timeout -s KILL 50 "${@:2}" >"$1" 2>&1 3>&- &
	commands[$1]=$!
}

# all_fail_with PATTERN
all_fail_with() {
	local name status
	for name in "${!commands[@]}"; do
		wait "${commands[$name]}" && status=0 || status=$?
		echo "$name: $status: $(<"$name")"
		((status > 0 && status < 124))
		grep -q "$1" "$name"
	done
}

start_every_kind() {
	{ echo '#!/bin/sh' && head -c 8000000 /dev/zero | tr '\0' '#'; } >large.sh
	start squeue squeue
	start ping scontrol ping
	start scancel scancel 1
	start sbatch sbatch --wrap true
	start large sbatch large.sh
	start srun srun true
	start wait slipway wait
	start energy slipway energy
}

@test "every kind of command gives up on a stopped controller, and what it asked is not done later" {
	submit -H --wrap true
	kill -STOP "$controller"
	start_every_kind
	start backup slipway backup copy
	start why slipway why 1
	start up slipway up
	contains "$(slipway status 2>&1)" 'gave no answer'
	all_fail_with 'gave no answer in 3 s'
	grep -q 'does not respond; waiting for up to 3 seconds' squeue
	kill -CONT "$controller"
	equal "$(squeue -h -t all -o '%i %T')" '1 PENDING'
}

@test "so it does when the controller's backlog is full" {
	kill -STOP "$controller"
	perl -MSocket -e 'while (1) {
		socket my $caller, AF_UNIX, SOCK_STREAM | Socket::SOCK_NONBLOCK, 0 or die $!;
		connect $caller, pack_sockaddr_un $ARGV[0] or exit !$!{EAGAIN};
	}' "$SLIPWAY_DIR/run/controller"
	RETRY=1 start_every_kind
	all_fail_with 'takes no more calls'
}

@test "and through the relay of a joined host" {
	slipway invite desk --login | slipway join --dir "$BATS_TEST_TMPDIR/desk"
	submit -H --wrap true
	SLIPWAY_DIR=$BATS_TEST_TMPDIR/desk start waiting sbatch -W -H --wrap true
	await grep -q Submitted waiting
	kill -STOP "$controller"
	SLIPWAY_DIR=$BATS_TEST_TMPDIR/desk start_every_kind
	all_fail_with 'gave no answer in 3 s'
	kill -CONT "$controller"
	equal "$(SLIPWAY_DIR=$BATS_TEST_TMPDIR/desk squeue -h -o %i | xargs)" '1 2'
}

@test "a command waits for its job as long as the controller lives, and a running one longer" {
	srun sh -c 'touch runs; until [ -e go ]; do sleep 0.05; done' 3>&- &
	running=$!
	await test -e runs
	start sbatch sbatch -W -H --wrap true
	start srun srun --exclusive true
	start salloc salloc --exclusive true
	start wait slipway wait 1
	await prints 4 eval 'squeue -h | wc -l'
	sleep 4 # more than they would wait for a controller that hangs
	kill -0 "${commands[@]}"
	run -1 grep respond sbatch srun salloc wait
	kill -STOP "$controller"
	all_fail_with 'gave no answer in 3 s'
	kill -CONT "$controller"
	touch go
	wait "$running"
}

@test "a slow disk is waited for, and one that hangs is not" {
	touch gate
	RETRY=2 start sbatch sbatch -H --wrap true
	await test -e gate.reached
	SECONDS=0
	all_fail_with 'gave no answer in 2 s'
	((SECONDS >= 4))
	contains "$(<sbatch)" 'may still be carried out'
	grep -q 'the store has not answered' "$SLIPWAY_DIR/log/controller.log"
}
