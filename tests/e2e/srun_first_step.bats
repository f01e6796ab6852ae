#!/usr/bin/env bats
# The step of an srun that has a job of its own, which may be granted in that job's commit.

load cluster

@test "srun's step is not granted while one of its nodes has yet to answer" {
	agent=$(daemon_pid n2)
	kill -STOP "$agent"
	srun -w 'n[1-2]' echo hello >out 3>&- &
	await_state 1 RUNNING
	steps=$(squeue -hs)
	kill -CONT "$agent"
	wait $!
	equal "$steps" ''
	equal "$(xargs <out)" 'hello hello'
}

@test "srun --no-kill outlives a node that is lost after the controller's restart" {
	slipway down
	rm -r "$SLIPWAY_DIR"
	cluster_up --nodes 2 --set SlurmdTimeout=1
	# shellcheck disable=SC2016
	srun -N2 --no-kill sh -c 'touch $SLURMD_NODENAME; exec sleep 600' 2>err 3>&- &
	await test -e n1 -a -e n2
	agent=$(daemon_pid n2)
	kill -STOP "$agent"
	kill_daemon controller
	slipwayd controller --dir "$SLIPWAY_DIR" >>"$SLIPWAY_DIR/log/controller.log" 2>&1 3>&- &
	await grep -q 'Node failure on n2' err
	state=$(job_state 1)
	kill -CONT "$agent"
	equal "$state" RUNNING
}

@test "a prolog that is added while srun runs is not run for its job" {
	srun sh -c 'touch started; until [ -e go ]; do sleep 0.02; done' 3>&- &
	await test -e started
	echo PrologSlurmctld=/bin/false >>"$SLIPWAY_DIR/slipway.conf"
	scontrol reconfigure
	run -1 srun true
	touch go
	wait $!
}
