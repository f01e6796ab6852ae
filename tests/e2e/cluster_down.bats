#!/usr/bin/env bats
# slipway down.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	slipway up --nodes 2 --cpus 1 --set KillWait=1 --set RestartAgents=NO
}

# Submits a job that runs until the file "finish" exists. Sets $job and $task.
start_job() {
	job=$(submit "$@" --wrap 'echo $$ >task; until [ -e finish ]; do sleep 0.02; done')
	await test -s task
	task=$(<task)
}

running() {
	slipway status --json | jq -r '[.daemons[] | select(.running) | .node // .role] | join(" ")'
}

recorded_state() {
	sacct -nXP -j "$1" -o State | cut -d' ' -f1
}

kill_daemons() {
	for name in controller n1 n2; do
		kill_daemon "$name"
	done
}

@test "down leaves no daemon, spawner or run folder, and is fine twice" {
	run_folder=$(readlink "$SLIPWAY_DIR/run")
	mapfile -t processes < <(daemon_pid controller && daemon_pid n1 && pgrep -P "$(daemon_pid n1)")
	((${#processes[@]} > 2))
	says_only 0 '' slipway down
	for pid in "${processes[@]}"; do
		((pid > 0))
		is_gone "$pid"
	done
	[[ ! -e $run_folder && ! -L $SLIPWAY_DIR/run ]]
	slipway down
	slipway down --dir none
	[[ ! -e none ]]
}

@test "the queue and the history outlast down" {
	ended=$(submit --wait --wrap true)
	held=$(submit --hold --wrap true)
	slipway down
	run -1 squeue
	slipway up
	equal "$(recorded_state "$ended") $(job_state "$held")" 'COMPLETED PENDING'
}

@test "down refuses while a job runs, and the cluster goes on" {
	start_job
	says 1 --cancel slipway down
	equal "$(running)" 'controller n1 n2'
	srun true
	equal "$(job_state "$job")" RUNNING
}

@test "--cancel ends the running jobs, and starts no waiting one" {
	start_job -N2
	waiting=$(submit --wrap 'touch started')
	slipway down --cancel
	is_gone "$task"
	[[ ! -e started ]]
	slipway up
	equal "$(recorded_state "$job")" CANCELLED
	await_state "$waiting" COMPLETED
}

@test "with every daemon dead, down still knows of a running job, and can cancel it" {
	start_job -w n1
	kill_daemons
	run -1 slipway down
	equal "$(running)" ''
	run -1 is_gone "$task"
	run -1 slipway up --nodes 1
	slipway down --cancel
	is_gone "$task"
	equal "$(running)" ''
}

@test "a job that ended while the daemons were dead does not hold down up" {
	start_job -N2
	waiting=$(submit --wrap 'touch started')
	shepherd=$(($(ps -o ppid= "$task")))
	kill_daemons
	touch finish
	await is_gone "$shepherd"
	slipway down
	[[ ! -e started ]]
	slipway up
	equal "$(recorded_state "$job")" COMPLETED
	await_state "$waiting" COMPLETED
}

@test "an idle cluster stops without its dead agent, whose jobs stay queued" {
	kill_daemon n1
	await prints 1 sinfo -h -t idle -o %D
	submit -w n1 --wrap 'touch started'
	slipway down
	[[ ! -e started ]]
}

@test "agents are stopped though their controller is dead, and one is suspended" {
	kill_daemon controller
	kill -STOP "$(daemon_pid n1)"
	slipway down
	equal "$(running)" ''
}

@test "up replaces the paused controller of an interrupted down" {
	kill_daemon controller
	slipwayd controller --dir "$SLIPWAY_DIR" --paused &>paused.log 3>&- &
	await prints 'controller n1 n2' running
	slipway up
	srun true
}
