#!/usr/bin/env bats
# A job that never started has not failed.
# shellcheck disable=SC2016
load helper
load launch

NOTE='echo "$SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT" >>ran'

teardown() {
	make_room
	touch go
	cluster_down
	remove_small_disk
}

# up_on_small_disk run|nodes [OPTION...]: with its sockets there, or its nodes' records.
up_on_small_disk() {
	small_disk
	mkdir -m 700 "$SLIPWAY_DIR" "$SMALL/$1"
	ln -s "$SMALL/$1" "$SLIPWAY_DIR/$1"
	cluster_up --nodes 1 "${@:2}"
}

# The queue waits while the disk is full, and then runs in its order.
outlasts_full_disk() {
	submit -H --no-requeue -a 1-20 -c 4 -o /dev/null --wrap "$NOTE"
	submit -H -c 4 -o /dev/null --wrap 'echo later >>ran'
	submitted=$(squeue -h -j 1 -o %V)
	fill "$1"
	scontrol release 1,2
	await out_of_service_for 'No space left on device'
	await prints PENDING eval 'squeue -h -o %T | uniq'
	equal "$(sinfo -h -o %T)" drained
	make_room
	slipway wait -q 1 2
	equal "$(xargs <ran)" "$(seq -s ' ' 20) later"
	equal "$(sacct -nXP -j 1 -o State,Restarts,Submit | uniq)" "COMPLETED|0|$submitted"
	equal "$(sacct -nXPD -j 1_1 -o State | uniq | xargs)" 'REQUEUED COMPLETED'
	equal "$(sinfo -h -R)" ''
}

@test "jobs keep their places while the sockets' disk is out of files" {
	up_on_small_disk run
	outlasts_full_disk files
}

@test "jobs keep their places while the records' disk is out of room" {
	up_on_small_disk nodes
	outlasts_full_disk bytes
}

@test "a job whose output's disk is full waits for room" {
	small_disk
	cluster_up --nodes 1
	fill files
	submit --no-requeue -o "$SMALL/out" --wrap 'echo result'
	await out_of_service_for "$SMALL/out: No space left on device"
	make_room
	slipway wait -q 1
	equal "$(<"$SMALL/out")" result
}

@test "a node that cannot launch stays out of service through a restart of the controller" {
	up_on_small_disk nodes
	fill files
	submit -o /dev/null --wrap "$NOTE"
	await out_of_service_for 'No space'
	await_state 1 PENDING
	restart_daemon controller
	out_of_service_for 'No space'
	contains "$(slipway why 1)" 'could not be launched'
	says 1 'returns by itself' scontrol update NodeName=n1 State=RESUME
	make_room
	slipway wait -q 1
	equal "$(<ran)" ''
}

@test "srun and salloc say that their job waits again, and then run" {
	up_on_small_disk run
	for command in srun salloc; do
		fill files
		: >err
		echo input | "$command" cat >out 2>err &
		await grep -q 'queued and waiting' err
		contains "$(<err)" 'could not be launched (on n1: '
		await prints PENDING squeue -h -o %T
		make_room
		wait $!
		equal "$(<out)" input
	done
	equal "$(sacct -nXP -o State | xargs)" 'COMPLETED COMPLETED'
}

@test "srun --immediate does not wait for a node that cannot launch" {
	up_on_small_disk run
	fill files
	says 1 'No space left on device' srun --immediate true
	await_state 1 CANCELLED
}

@test "a job that goes back to the queue is withdrawn when its srun dies" {
	up_on_small_disk run
	fill files
	srun touch ran 2>err &
	await grep -q 'queued and waiting' err
	kill -KILL $!
	await_state 1 CANCELLED
}

@test "a step of a running job says that it waits, and starts once with its input" {
	up_on_small_disk run --nodes 2
	salloc -Q --no-shell -N2
	fill files
	echo input | srun --jobid=1 cat >out 2>err &
	await grep -q 'StepId=1.0 waits until n1 can launch it: .*No space' err
	make_room
	wait $!
	equal "$(xargs <out)" 'input input'
}

@test "a step of several nodes waits while its first node cannot start a task" {
	small_disk
	cluster_up --nodes 2
	salloc -Q --no-shell -N2
	fill files
	srun --jobid=1 -N2 -o "$SMALL/out%t" sh -c 'echo $SLURM_PROCID >>ran' 2>err &
	await grep -q 'waits until n1 can launch it' err
	[[ ! -e ran ]]
	make_room
	wait $!
	equal "$(sort ran | xargs)" '0 1'
}

@test "a step on this host outlasts minutes of launches that fail" {
	small_disk
	cluster_up --nodes 1
	salloc -Q --no-shell
	fill files
	MONOTONIC_STEP=$PWD/clock LD_PRELOAD=$SLIPWAY_BUILD/tests/standins/clock.so \
		srun --jobid=1 -o "$SMALL/out%t" echo result 2>err &
	await grep -q 'waits until n1 can launch it' err
	ln -s 300 clock
	failures() { grep -c 'out of service' "$SLIPWAY_DIR/log/node-n1.log"; }
	before=$(failures)
	has_failed_twice_more() { (($(failures) > before + 1)); }
	await has_failed_twice_more
	make_room
	wait $!
	equal "$(<"$SMALL/out0")" result
}

@test "a prolog that fails on a full disk holds no job and drains no node" {
	small_disk
	write_script prolog "touch \"$SMALL/made\""
	mkdir -m 700 "$SLIPWAY_DIR" "$SMALL/run"
	ln -s "$SMALL/run" "$SLIPWAY_DIR/run"
	cluster_up --nodes 1 --set "Prolog=$PWD/prolog"
	fill files
	submit --no-requeue -o /dev/null --wrap true
	await out_of_service_for 'No space'
	make_room
	slipway wait -q 1
}

@test "an epilog that fails on a full disk runs again when there is room" {
	small_disk
	write_script epilog "touch \"$SMALL/made\""
	mkdir -m 700 "$SLIPWAY_DIR" "$SMALL/run"
	ln -s "$SMALL/run" "$SLIPWAY_DIR/run"
	cluster_up --nodes 1 --set "Epilog=$PWD/epilog"
	salloc -Q --no-shell
	fill files
	scancel 1
	await out_of_service_for 'No space'
	make_room
	await_end 1
	[[ -e $SMALL/made ]]
	await prints '' sinfo -h -R
}

@test "jobs beyond an agent's descriptors wait for those that run" {
	cluster_up --nodes 1 --cpus 60
	prlimit --pid "$(daemon_pid n1)" --nofile=64
	submit -a 1-60 -o /dev/null --wrap "$NOTE; until [ -e go ]; do sleep 0.2; done"
	await out_of_service_for 'Too many open files'
	touch go
	slipway wait -q 1
	equal "$(sort -n ran)" "$(seq 60)"
}

@test "an agent that has no descriptor to read a result with reads it later" {
	cluster_up --nodes 1
	submit -o /dev/null --wrap 'touch begun; until [ -e go ]; do sleep 0.02; done'
	await test -e begun
	agent=$(daemon_pid n1)
	prlimit --pid "$agent" --nofile=3:
	touch go
	await out_of_service_for 'Too many open files'
	prlimit --pid "$agent" --nofile=256:
	slipway wait -q 1
}

@test "steps whose own dials use up the agent's descriptors still start" {
	cluster_up --nodes 1 --cpus 40
	salloc -Q --no-shell -n40
	agent=$(daemon_pid n1)
	prlimit --pid "$agent" --nofile=$(($(find "/proc/$agent/fd" -mindepth 1 | wc -l) + 3))
	seq 20 | xargs -P 20 -I{} srun --jobid=1 -n1 --exact echo {} >out
	equal "$(sort -n out)" "$(seq 20)"
}

@test "jobs that a spawner takes with it run once" {
	cluster_up --nodes 1
	spawner=$(spawner_of n1)
	kill -STOP "$spawner"
	submit --no-requeue -a 1-4 -o /dev/null --wrap "$NOTE"
	await prints 4 eval 'find "$SLIPWAY_DIR/nodes/n1/steps" -type f | wc -l'
	kill -KILL "$spawner"
	slipway wait -q 1
	equal "$(sort ran | xargs)" '1 2 3 4'
}

@test "a spawner that hangs is replaced, and its jobs and steps run once" {
	cluster_up --nodes 1 --set SlurmdTimeout=2
	spawner=$(spawner_of n1)
	kill -STOP "$spawner"
	submit --no-requeue -a 1-2 -o /dev/null --wrap "$NOTE"
	equal "$(echo input | srun cat)" input
	slipway wait -q 1
	is_gone "$spawner"
	equal "$(sort ran | xargs)" '1 2'
	contains "$(<"$SLIPWAY_DIR/log/controller.log")" 'its spawner did not answer'
}

@test "srun's job leaves a node whose spawner hangs, and runs once with all its input" {
	cluster_up --nodes 2 --set SlurmdTimeout=2
	printf '#!/bin/sh\necho "${0##*/}" >>ran\n' | tee prolog >epilog
	chmod +x prolog epilog
	kill -STOP "$(spawner_of n1)"
	seq 100000 | srun --prolog=./prolog --epilog=./epilog sh -c 'echo "task$SLURM_RESTART_COUNT" >>ran; cat' >out 2>err
	seq 100000 | cmp - out
	equal "$(xargs <ran)" 'prolog task epilog'
	contains "$(<err)" 'job 1 could not be launched (on n1: its spawner did not answer'
	run -1 grep -E 'error|waits until' err
	equal "$(sacct -nXPD -o State | xargs)" 'REQUEUED COMPLETED'
}

@test "srun's job of several nodes does not time out while a spawner hangs, and keeps its files" {
	cluster_up --nodes 2
	mkfifo in
	echo input >in &
	kill -STOP "$(spawner_of n1)"
	srun -N2 --no-kill -t 2s -i in -o out%t -e errors sh -c 'cat; echo "$SLURM_PROCID" >&2' 2>err
	equal "$(cat out0 out1 | xargs)" 'input input'
	equal "$(sort errors | xargs)" '0 1'
	run -1 grep error err
	equal "$(sacct -nXPD -o State | xargs)" 'REQUEUED COMPLETED'
}

@test "srun's job goes back to the queue again and again, also after a restart of the controller" {
	small_disk
	cluster_up --nodes 2
	fill files
	echo input | srun -N2 -o "$SMALL/out%t" cat 2>err &
	has_tried() { (($(sacct -nXPD -o State | grep -c REQUEUED) >= $1)); }
	await has_tried 2
	restart_daemon controller
	await has_tried $(($(sacct -nXPD -o State | wc -l) + 1))
	make_room
	wait $!
	equal "$(cat "$SMALL"/out[01] | xargs)" 'input input'
	equal "$(grep -c 'could not be launched' err)" 1
	equal "$(sacct -nXPD -o State | uniq | xargs)" 'REQUEUED COMPLETED'
}

@test "srun hears that its job went back to the queue while it was cut off from the controller" {
	cluster_up --nodes 1
	spawner=$(spawner_of n1)
	kill -STOP "$spawner"
	echo input >in
	srun -t 3s cat <in >out &
	await test -e "$SLIPWAY_DIR/nodes/n1/steps/1.0.0"
	kill -STOP $!
	restart_daemon controller
	await eval 'sacct -nXPD -o State | grep -q REQUEUED'
	kill -CONT $!
	wait $!
	equal "$(<out)" input
}

@test "srun's job is not put back once a task has started on its first node" {
	cluster_up --nodes 2
	kill -STOP "$(spawner_of n2)"
	run ! srun -N2 -t 2s sh -c 'echo "$SLURM_PROCID" >>ran'
	await_end 1
	equal "$(<ran)" 0
	equal "$(sacct -nXPD -o State)" TIMEOUT
}

@test "srun gives up a job whose step cannot be launched under --immediate, or on a signal" {
	small_disk
	cluster_up --nodes 1
	fill files
	run -1 srun --immediate -o "$SMALL/out%t" true
	contains "$output" 'could not be launched in the time that --immediate allows' 'No space left on device'
	await_state 1 CANCELLED
	run -1 srun --immediate=1 -o "$SMALL/out%t" true
	await_state 2 CANCELLED
	srun -o "$SMALL/out%t" true 2>err &
	await grep -q 'could not be launched' err
	kill -TERM $!
	await_state 3 CANCELLED
}

@test "Ctrl-C does not call a task running whose node has not answered" {
	cluster_up --nodes 1 --set SlurmdTimeout=60
	spawner=$(spawner_of n1)
	kill -STOP "$spawner"
	env --default-signal=INT srun true 2>err &
	await grep -q 'waits for an answer' err
	kill -INT $!
	await grep -q 'n1 has not answered yet' err
	kill -CONT "$spawner"
	wait $!
	run -1 grep running err
}

@test "srun and sbcast say which node they wait for" {
	cluster_up --nodes 2 --cpus 8
	salloc -Q --no-shell -N2 -n8 --ntasks-per-node=4
	echo data >file
	agent=$(daemon_pid n2)
	kill -STOP "$agent"
	commands=()
	srun -Q --jobid=1 --overlap -N1 -n1 -w n2 true 2>quiet &
	commands+=($!)
	srun --jobid=1 --overlap -N1 -n1 -w n2 true 2>first &
	commands+=($!)
	srun --jobid=1 --overlap -N2 true 2>second &
	commands+=($!)
	srun -w n2 true 2>own &
	commands+=($!)
	sbcast -f -j 1 file "$PWD/copy" 2>copying &
	commands+=($!)
	for said in first second own copying; do
		await grep -q 'waits for an answer from n2$' "$said"
	done
	kill -CONT "$agent"
	for pid in "${commands[@]}"; do
		wait "$pid"
	done
	equal "$(cat quiet first second own copying | wc -l)" 4
}

@test "a task that finds no process for its prolog, or no memory for its program, tries again" {
	LD_PRELOAD=$SLIPWAY_BUILD/tests/standins/exhaustion.so cluster_up --nodes 1
	write_script prolog 'echo prolog >>ran; touch no-memory'
	touch no-process
	NO_PROCESS_WHILE=no-process NO_MEMORY_WHILE=no-memory \
		srun --task-prolog=./prolog sh -c 'echo task >>ran' 2>err &
	await grep -q 'prolog yet, retrying: Resource temporarily unavailable' err
	rm no-process
	await grep -q 'sh yet, retrying: Cannot allocate memory' err
	rm no-memory
	wait $!
	equal "$(xargs <ran)" 'prolog task'
}

@test "a shepherd that hangs before its step is replaced" {
	cluster_up --nodes 1 --set SlurmdTimeout=2
	srun true
	await pgrep -P "$(spawner_of n1)" -x slipwayd
	waiting=$(pgrep -P "$(spawner_of n1)" -x slipwayd)
	kill -STOP "$waiting"
	sbatch -W -o /dev/null --wrap 'echo once >>ran'
	await is_gone "$waiting"
	equal "$(<ran)" once
}

@test "a job whose shepherd dies before its script has started runs once" {
	cluster_up --nodes 1
	mkfifo out
	submit --no-requeue -o out --wrap 'echo once >>ran'
	await pgrep -P "$(spawner_of n1)" -x slipway-step
	await test -s "$SLIPWAY_DIR/nodes/n1/steps/1.0.4294967291"
	kill -KILL "$(pgrep -P "$(spawner_of n1)" -x slipway-step)"
	await prints 1 eval 'sacct -nXPD -o State | grep -c REQUEUED'
	cat out
	slipway wait -q 1
	equal "$(<ran)" once
}

@test "a job that a hung spawner holds can be cancelled, and does not time out" {
	cluster_up --nodes 1 --set KillWait=0
	kill -STOP "$(spawner_of n1)"
	submit -o /dev/null --wrap 'touch cancelled'
	submit -t 1s -o /dev/null --wrap true
	scancel 1
	await_state 1 CANCELLED
	slipway wait -q 2
	[[ ! -e cancelled ]]
}

@test "a failed launch sends no mail" {
	write_script mailer "echo \"\$2\" >>\"$PWD/mail\""
	up_on_small_disk run --set "MailProg=$PWD/mailer"
	fill files
	submit --mail-type=ALL -o /dev/null --wrap true
	await out_of_service_for 'No space'
	make_room
	await grep -q Ended mail
	await grep -q Began mail
	equal "$(wc -l <mail)" 2
}

@test "a job whose output cannot be opened fails with the cause, and the node stays in service" {
	cluster_up --nodes 1
	touch file
	run ! sbatch -W -o file/out --wrap true
	equal "$(job_state 1)" FAILED
	contains "$(slipway why 1)" 'Not a directory'
	equal "$(sinfo -h -R)" ''
}

@test "a working folder that has gone is not made again for the log" {
	cluster_up --nodes 1
	mkdir -p data/run
	(cd data/run && submit -H --wrap true && submit -H -o "$PWD/logs/out" --wrap true)
	rm -r data
	scontrol release 1,2
	await_end 1,2
	equal "$(sacct -nXP -o State | xargs)" 'FAILED FAILED'
	contains "$(slipway why 1)" 'the working folder is gone'
	[[ ! -e data ]]
}
