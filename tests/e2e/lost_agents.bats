#!/usr/bin/env bats
# A job does not run twice, and is not killed, because a daemon died or lost its sockets.
# shellcheck disable=SC2016
load helper

# Waits for `go`, and then notes that it has run to its end.
GATED='echo $$ >pid$SLURM_RESTART_COUNT; until [ -e go ]; do sleep 0.02; done; echo ended >>ends'

teardown() {
	touch go
	cluster_down
}

has_other_agent() {
	local pid
	pid=$(daemon_pid "$1")
	[[ $pid != null && $pid != "$2" && $(sinfo -h -n "$1" -o %T) != *down* ]]
}

# The shepherd has written its result, and has gone.
end_script() {
	local shepherd
	shepherd=$(ps -o ppid= -p "$(<pid)" | xargs)
	touch go
	await is_gone "$shepherd"
}

remove_sockets() {
	until rm -rf "$(readlink "$SLIPWAY_DIR/run")"; do :; done
}

@test "an agent that dies is started again, each time, and its job goes on" {
	slipway up --nodes 1
	submit --no-requeue --wrap "$GATED"
	await test -s pid
	for _ in 1 2 3; do
		agent=$(daemon_pid n1)
		kill -KILL "$agent"
		await has_other_agent n1 "$agent"
	done
	touch go
	slipway wait -q 1
	equal "$(sacct -nXPD -o State)" COMPLETED
}

@test "an agent that hangs is replaced before its job is given up" {
	slipway up --nodes 2 --set SlurmdTimeout=3
	submit --wrap "$GATED"
	await test -s pid
	agent=$(daemon_pid n1)
	kill -STOP "$agent"
	touch go
	slipway wait -q 1
	is_gone "$agent"
	equal "$(<ends)" ended
	equal "$(sacct -nXPD -o State)" COMPLETED
}

@test "an agent that cannot start is tried with growing pauses, until it can" {
	slipway up --nodes 1
	mv "$SLIPWAY_DIR/slipway.conf" conf
	kill -KILL "$(pgrep -f "slipwayd agent --dir $SLIPWAY_DIR ")"
	await prints 3 grep -c -m 3 'started the agent of n1 again' "$SLIPWAY_DIR/log/controller.log"
	mv conf "$SLIPWAY_DIR/slipway.conf"
	srun true
	(($(grep -c 'started the agent' "$SLIPWAY_DIR/log/controller.log") < 20))
}

@test "no agent is started again after down" {
	slipway up --nodes 2
	kill_daemon n1
	slipway down
	run -1 pgrep -f "slipwayd agent --dir $SLIPWAY_DIR "
}

@test "a result that is read after its job was requeued counts, and the job does not run again" {
	cluster_up --nodes 1 --set SlurmdTimeout=1
	submit -a 7 --wrap "$GATED; exit 3"
	submit -d afternotok:1 -o /dev/null --wrap true
	await test -s pid
	kill_daemon n1
	await_state 1_7 PENDING
	end_script
	restart_daemon controller
	slipway wait -q 2
	equal "$(<ends)" ended
	equal "$(sacct -nPD -j 1 -o JobID,State,ExitCode,NodeList | xargs)" '1_7|FAILED|3:0|n1 1_7.batch|FAILED|3:0|n1'
	equal "$(squeue -h)" ''
}

@test "sbatch --wait and afterok hear of a result that is read late" {
	cluster_up --nodes 1 --set SlurmdTimeout=1
	sbatch -Q -W --wrap "$GATED" &
	await test -s pid
	submit -d afterok:1 -o /dev/null --wrap true
	kill_daemon n1
	await_state 1 PENDING
	end_script
	slipway up
	wait $!
	slipway wait -q 1 2
	equal "$(<ends)" ended
	equal "$(sacct -nXPD -j 1 -o State,Restarts)" 'COMPLETED|0'
}

@test "a result that is read late replaces NODE_FAIL in the history" {
	cluster_up --nodes 1 --set SlurmdTimeout=1
	submit --no-requeue --wrap "$GATED"
	await test -s pid
	kill_daemon n1
	await_state 1 NODE_FAIL
	end_script
	slipway up
	await prints 'COMPLETED COMPLETED' eval 'sacct -nPD -j 1 -o State | xargs'
}

@test "a script that fails because it was given up is run again" {
	cluster_up --nodes 1 --set SlurmdTimeout=1
	submit --wrap "$GATED; srun true"
	await test -s pid
	kill_daemon n1
	await_state 1 PENDING
	end_script
	slipway up
	slipway wait -q 1
	equal "$(sacct -nXPD -j 1 -o State | xargs)" 'NODE_FAIL COMPLETED'
}

@test "a requeue that a user asked for is not undone by a late result" {
	cluster_up --nodes 1 --set SlurmdTimeout=1
	submit --wrap "$GATED"
	await test -s pid
	kill_daemon n1
	scontrol requeue 1
	await_state 1 PENDING
	end_script
	slipway up
	slipway wait -q 1
	equal "$(xargs <ends)" 'ended ended'
}

# The first attempt outlasts SIGTERM, and the second looks whether it is still there.
OVERLAPS='[ "$SLURM_RESTART_COUNT" ] || { trap "echo TERM >>signals" TERM; echo $$ >pid; while :; do sleep 0.02; done; }
	! kill -0 "$(cat pid)"'

@test "the attempt that a dead agent has left ends before the next starts on that host" {
	cluster_up --nodes 2 --set SlurmdTimeout=1 --set KillWait=1
	submit --wrap "$OVERLAPS"
	await test -s pid
	kill_daemon n1
	slipway wait -q 1
	equal "$(<signals)" TERM
	slipway up
	equal "$(sacct -nXPD -j 1 -o State,NodeList | xargs)" 'NODE_FAIL|n1 COMPLETED|n2'
}

@test "so does what is left of it when its shepherd and spawner have died too" {
	cluster_up --nodes 2 --set SlurmdTimeout=1
	submit --wrap 'flock -w 20 lock sh -c "[ \"$SLURM_RESTART_COUNT\" ] || { touch begun; until [ -e go ]; do sleep 0.02; done; }"; exit'
	await test -e begun
	agent=$(daemon_pid n1)
	spawner=$(pgrep -P "$agent" -f 'slipwayd spawner')
	shepherd=$(pgrep -P "$spawner" -x slipway-step)
	kill -STOP "$agent" "$spawner"
	kill -KILL "$agent" "$spawner" "$shepherd"
	slipway wait -q 1
	slipway up
}

@test "the attempt on a node that is set DOWN ends before the next starts on that host" {
	cluster_up --nodes 2 --set KillWait=1
	submit --wrap "$OVERLAPS"
	await test -s pid
	scontrol update NodeName=n1 State=DOWN Reason=test
	slipway wait -q 1
	equal "$(<signals)" TERM
}

@test "a cluster whose sockets are removed makes them again, and its jobs and steps go on" {
	cluster_up --nodes 2
	submit -N2 -o out --wrap "$GATED; srun echo step"
	await test -s pid
	remove_sockets
	touch go
	await grep -q step out
	slipway wait -q 1
	equal "$(xargs <out)" 'step step'
	equal "$(sacct -nXPD -o State)" COMPLETED
}

@test "a job that has lost its sockets and its daemons is picked up, and still takes orders" {
	cluster_up --nodes 1
	submit -o out --wrap "trap 'echo USR1 >signals' USR1; $GATED"
	await test -s pid
	kill_daemon controller
	kill_daemon n1
	remove_sockets
	slipway up
	scancel -b -s USR1 1
	await test -s signals
	scancel 1
	await_state 1 CANCELLED
	contains "$(<out)" 'CANCELLED AT'
	is_gone "$(<pid)"
}

@test "an agent that has lost its own folder makes it again at the next launch" {
	cluster_up --nodes 1
	rm -r "$SLIPWAY_DIR/run/node-n1"
	sbatch -W --no-requeue -o /dev/null --wrap 'srun true'
}
