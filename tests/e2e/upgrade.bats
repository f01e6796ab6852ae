#!/usr/bin/env bats
# What a release stored and sent. tests/fixtures/format-N is a cluster's folder, as record-store
# leaves one. tests/fixtures/wire-1 is what record-wire, which has the commands, recorded from
# commit 0d37bf8.

load helper

WIRE=$BATS_TEST_DIRNAME/../fixtures/wire-1
# Field numbers of message.proto.
DONE=2 FAILURE=3 SUBMITTED=40 JOB_PAGE=46 OUTCOMES=47 CLUSTER_INFO=49

setup_file() {
	cc -D_GNU_SOURCE -o "$BATS_FILE_TMPDIR/replay" "$BATS_TEST_DIRNAME/../fixtures/replay.c"
}

recorded_cluster_up() {
	cluster_up --nodes 1 --cpus 2 --memory 1000
}

# replay dial|answer STEP...
replay() {
	"$BATS_FILE_TMPDIR/replay" "$1" "$(realpath "$SLIPWAY_DIR/run/controller")" "${@:2}"
}

# answers_as_then COMMAND KIND: the answer to its request is the very one that it got then.
answers_as_then() {
	replay dial "$WIRE/$1-up-1" "$2=answer"
	cmp answer "$WIRE/$1-down-1"
}

open_store_of_format() {
	install -d -m 700 "$SLIPWAY_DIR"
	install -m 600 "$BATS_TEST_DIRNAME/../fixtures/format-$1"/* "$SLIPWAY_DIR"
	slipway up
}

@test "a store of format 1 opens whole" {
	open_store_of_format 1
	equal "$(sacct -anP -S 2026-01-01 -j 1,2 -o JobID,JobName,State,ExitCode,ConsumedEnergyRaw | xargs)" \
		'1|done|COMPLETED|0:0| 1.batch|batch|COMPLETED|0:0| 1.0|true|COMPLETED|0:0| 2|failed|FAILED|3:0| 2.batch|batch|FAILED|3:0|'
	equal "$(squeue -h -S i -o '%i %C %r' | xargs)" '3 1 JobHeldUser 4+0 1 JobHeldUser 4+1 2 JobHeldUser'
	equal "$(sacct -anP -j 1 -o JobID,MaxRSS,AveCPU | xargs)" '1|| 1.batch|3996K|00:00:00 1.0|2504K|00:00:00'
	equal "$(squeue -h -n held -o %i)" 3
	contains "$(scontrol write batch_script 3 -)" 'exit 7'
	equal "$(sinfo -h -n n2 -o '%T %E')" 'drained fan'
	equal "$(submit -W -a 1-2 -d afterok:1,afternotok:2 -o /dev/null --wrap true)" 6
}

# has_all_of_format_2 MICROJOULES
has_all_of_format_2() {
	equal "$(sacct -anXP -j 1,2,3_1,3_2 -o JobID,Account,QOS,State,ExitCode,ConsumedEnergyRaw | xargs)" \
		'1|physics|quick|COMPLETED|0:0|26 2|root|normal|FAILED|3:0|0 3_1|root|normal|COMPLETED|0:0|0 3_2|root|normal|FAILED|1:0|0'
	equal "$(squeue -h -S i -o '%i %r %E' | xargs)" '3_[3-6%2] JobHeldUser (null) 4 Dependency afterany:3_*(unfulfilled)'
	contains "$(sacctmgr -nP show qos format=Name,MaxWall)" 'quick|00:10:00'
	contains "$(sacctmgr -nP show assoc format=Account,User,Share)" 'physics||5'
	equal "$(slipway energy --json -S 2026-01-01 --by node | jq -c '.totals.jobs_uj')" "$1"
	equal "$(sinfo -h -n n2 -o '%T %E')" 'drained fan'
	contains "$(scontrol write batch_script 4 -)" 'exit 7'
	scancel 3
	await_end 4
}

@test "a store of format 2 opens whole" {
	open_store_of_format 2
	has_all_of_format_2 26480185
}

@test "a store of format 3 opens whole, with no other file" {
	open_store_of_format 3
	has_all_of_format_2 26544305
	equal "$(sinfo -h -o '%R %l %N' | xargs)" 'main 1:00:00 far,n[1-2] extra infinite far'
	slipway revoke far
}

@test "commands of wire version 1 are understood and answered" {
	recorded_cluster_up
	answers_as_then sbatch $SUBMITTED
	equal "$(squeue -h -o '%i %j %c %m %l %r %Z')" '1 old 2 300M 1:30:00 JobHeldUser /'
	replay dial "$WIRE/update-up-1" $FAILURE=answer
	grep -qa 'does not know field . of UpdateJob' answer
	scontrol update JobId=1 TimeLimit=UNLIMITED Comment=changed
	equal "$(squeue -h -o '%l %k')" 'UNLIMITED changed'
	replay dial "$WIRE/squeue-up-1" $JOB_PAGE=answer
	grep -qa 'old.*changed' answer
	replay dial "$WIRE/sinfo-up-1" $CLUSTER_INFO=answer
	grep -qa main answer

	# The status comes from the script, by way of the environment.
	answers_as_then release $OUTCOMES
	await_end 1
	equal "$(sacct -nXP -j 1 -o State,ExitCode)" 'FAILED|7:0'

	answers_as_then drain $DONE
	equal "$(sinfo -h -o '%T %E')" 'drained fan'
	submit -H --wrap true
	answers_as_then scancel $OUTCOMES
	equal "$(job_state 2)" CANCELLED
}

@test "an agent of 0d37bf8 is refused" {
	recorded_cluster_up
	replay dial "$WIRE/agent-up-1" $FAILURE=answer
	equal "$(sinfo -h -o %t)" idle
}

@test "a spool file of wire version 1 gives its step's result" {
	recorded_cluster_up
	# shellcheck disable=SC2016 # for the job's shell
	submit -o /dev/null --wrap 'echo $PPID >shepherd~; mv shepherd~ shepherd; until [ -e stop ]; do sleep 0.02; done'
	await test -e shepherd
	kill_daemon n1
	touch stop
	await is_gone "$(cat shepherd)"
	cat "$WIRE/spool" >"$SLIPWAY_DIR/nodes/n1/steps/1.0.4294967291"
	slipway up
	await_end 1
	equal "$(sacct -nP -j 1.batch -o State,ExitCode)" 'FAILED|7:0'
}

@test "a request with a field that the controller lacks is refused, and nothing is done" {
	recorded_cluster_up
	submit -H --wrap true
	# cancel_jobs { targets { job: 1, 999: 1 } }
	printf 'SW\0\1\0\0\0\x09\x7a\7\x0a\5\x08\1\xb8\x3e\1' >request
	replay dial request $FAILURE=answer
	grep -qa "does not know field 999 of Target; replace it with 'slipway up'" answer
	equal "$(job_state 1)" PENDING
}

# A copy stands in for the install that is replaced. tests/upgrade has the real 20dd152.
install_copy() {
	mkdir -p prefix
	cp -a --remove-destination "$SLIPWAY_BUILD"/{bin,libexec} prefix
}

all_pids() {
	slipway status --json | jq '.daemons[].pid, .meters[]?.pid'
}

has_meter() {
	slipway status --json | jq -e .meters >/dev/null
}

@test "up replaces daemons whose program has been replaced, while jobs go on" {
	install_copy
	PATH=$PWD/prefix/bin:$PATH
	cluster_up --nodes 2 --set EnergyCpuWatts=10
	submit -o /dev/null --wrap 'touch batch; until [ -e go ]; do sleep 0.02; done; srun true && exit 7'
	srun -N2 sh -c 'touch step; until [ -e go ]; do sleep 0.02; done; echo over' >out 3>&- &
	await test -e batch -a -e step
	await has_meter
	before=$(all_pids)
	slipway up
	equal "$(all_pids)" "$before"

	install_copy
	equal "$(slipway status --json | jq .outdated)" true
	slipway up
	equal "$(slipway status --json | jq .outdated)" null
	for pid in $before; do
		await is_gone "$pid"
	done
	await has_meter
	touch go
	wait $!
	equal "$(xargs <out)" 'over over'
	await_end 1,2
	equal "$(sacct -nXP -o State,ExitCode | xargs)" 'FAILED|7:0 COMPLETED|0:0'
}

@test "up leaves a service's outdated daemons to the service, and says so" {
	install_copy
	prefix/bin/slipway up --foreground --cpus 1 2>log 3>&- &
	await grep -q 'node n1 is up' log
	before=$(daemon_pid controller)
	says 1 'systemctl restart' slipway up
	equal "$(daemon_pid controller)" "$before"
	kill -TERM $!
	wait $!
}
