#!/usr/bin/env bats
# What a service manager needs: `slipway up --foreground`, and logs that stay within bounds.
# `make test-systemd` tries the units themselves.
load helper

# serve [OPTION...]: returns when the cluster takes work.
serve() {
	: >log
	slipway up --foreground "$@" 2>>log 3>&- &
	service=$!
	await grep -q 'agent of n1 started' log
	await prints n1 sinfo -h -t idle,mix,alloc -o %N
}

daemon_states() {
	slipway status --json | jq -c '[.daemons[].running]'
}

submit_waiter() {
	id=$(submit --wrap 'touch began; until [ -e go ]; do sleep 0.05; done; srun true')
	await test -e began
}

@test "a job goes on while the service is stopped and started" {
	serve --cpus 2
	submit_waiter
	kill -TERM "$service"
	ends_with 0 "$service"
	equal "$(daemon_states)" '[false,false]'
	serve
	touch go
	await_state "$id" COMPLETED
	[[ ! -s $SLIPWAY_DIR/log/controller.log ]]
	slipway down
	ends_with 0 "$service"
}

@test "the service takes over from daemons that run, but not with bad options" {
	slipway up --cpus 2
	submit_waiter
	before=$(daemon_pid controller)
	run -1 slipway up --foreground --set KillWait=soon
	says 1 'would change the running cluster' slipway up --foreground --cpus 3
	equal "$(daemon_pid controller)" "$before"
	serve
	is_gone "$before"
	touch go
	await_state "$id" COMPLETED
	kill -INT "$service"
	ends_with 0 "$service"
}

@test "the death of a daemon fails the service, which names it" {
	serve --cpus 2
	kill_daemon n1
	ends_with 1 "$service"
	contains "$(<log)" 'the agent of n1 has ended'
	equal "$(daemon_states)" '[false,false]'
}

@test "--joined starts no cluster of its own" {
	says 1 'has not joined a cluster' slipway up --joined
	[[ ! -e $SLIPWAY_DIR ]]
}

@test "a full log is moved aside, and the daemons write on" {
	mkdir sys
	slipway up --cpus 2 --set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary=/nonexistent
	# The meter starts later and shares the node's log. This is the last that it says.
	await grep -q 'meter: no counter can be read' "$SLIPWAY_DIR/log/node-n1.log"
	for log in "$SLIPWAY_DIR"/log/{controller,node-n1}.log; do
		echo oldest >"$log.1"
		truncate --size 8M "$log"
	done
	slipway down
	for log in "$SLIPWAY_DIR"/log/{controller,node-n1}.log; do
		contains "$(head -n 2 "$log.1" | tr -d '\0')" started
		equal "$(stat -c %s "$log.1")" $((8 << 20))
		contains "$(<"$log")" stopped
		(($(stat -c %s "$log") < 4096))
	done
}
