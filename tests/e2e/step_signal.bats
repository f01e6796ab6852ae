#!/usr/bin/env bats
# --signal on a step follows its job's time limit.
# shellcheck disable=SC2016
load cluster

# The warning is due as soon as the limit is a few seconds, and with an hour not in this test.
start_step() {
	salloc -Q --no-shell "$@"
	srun --jobid=1 --signal=USR1@60 sh -c \
		'trap "echo warned; exit 0" USR1; touch up; while :; do sleep 0.02; done' >out 3>&- &
	await test -e up
}

@test "a step is warned of a limit that was shortened" {
	start_step -t 60
	scontrol update JobId=1 TimeLimit=20s
	wait $!
	equal "$(<out)" warned
}

@test "a step is warned of a limit that was set while its srun had lost the controller" {
	start_step
	pid=$!
	kill -STOP "$pid"
	restart_daemon controller
	scontrol update JobId=1 TimeLimit=20s
	kill -CONT "$pid"
	wait "$pid"
	equal "$(<out)" warned
}
