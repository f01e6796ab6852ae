#!/usr/bin/env bats
# --dependency=singleton holds until the job starts, whatever happens before.
load helper

setup() {
	enter_test_folder
	cluster_up --nodes 1
}

lone_job() {
	sleeper -J lone "$@"
}

# waits_for JOB OTHER: it is held back, and starts when the other has gone.
waits_for() {
	await_state "$2" RUNNING
	await prints 'PENDING Dependency singleton(unfulfilled)' squeue -h -j "$1" -o '%T %r %E'
	scancel "$2"
	await_state "$1" RUNNING
}

@test "a singleton that is released waits for a job that started meanwhile" {
	lone_job -H -d singleton
	lone_job
	await_state 2 RUNNING
	scontrol release 1
	waits_for 1 2
}

@test "a singleton that was free to start waits again, also after a restart" {
	lone_job -d singleton --begin=now+1hour
	equal "$(squeue -h -o %r)" BeginTime
	restart_daemon controller
	lone_job
	await_state 2 RUNNING
	scontrol update JobId=1 StartTime=now
	waits_for 1 2
}

@test "a singleton does not start in the same pass as another job of its name" {
	lone_job -J full -c4
	lone_job -d singleton --nice=100
	lone_job
	lone_job -J other --nice=200 -c3
	scancel 1
	await_state 4 RUNNING
	waits_for 2 3
}

@test "a singleton waits for a job that takes its name, or whose name it takes" {
	lone_job -J other
	lone_job -d singleton -c4
	scontrol update JobId=1 Name=lone
	await prints Dependency squeue -h -j 2 -o %r
	scontrol update JobId=2 Name=third
	await prints Resources squeue -h -j 2 -o %r
	scontrol update JobId=2 Name=lone NumCPUs=1
	waits_for 2 1
}

@test "a singleton that is requeued waits, whether it ran or had ended" {
	lone_job -d singleton
	await_state 1 RUNNING
	lone_job
	await_state 2 RUNNING
	scontrol requeue 1
	waits_for 1 2
	lone_job
	scancel 1
	await_end 1
	scontrol requeue 1
	waits_for 1 3
}

@test "an update makes a job a singleton, and ends that" {
	lone_job -H
	lone_job
	scontrol update JobId=1 Dependency=singleton
	scontrol release 1
	await_state 2 RUNNING
	equal "$(squeue -h -j 1 -o %r)" Dependency
	scontrol update JobId=1 Dependency=
	await_state 1 RUNNING
}

@test "the tasks of a singleton array wait for others, and not for each other" {
	lone_job
	lone_job -a 1-3 -d singleton
	lone_job -d singleton
	await_state 1 RUNNING
	equal "$(squeue -h -t R -o %i)" 1
	scancel 1
	await prints $'2_1\n2_2\n2_3' squeue -h -t R -S i -o %i
	equal "$(squeue -h -j 3 -o %r)" Dependency
	scancel 2
	await_state 3 RUNNING
}
