#!/usr/bin/env bats
# Steps: their layout, how they share a job, and how their tasks start and end.
# shellcheck disable=SC2016
load cluster

GATED='touch "started$SLURM_STEP_ID"; until [ -e go ]; do sleep 0.02; done'

# Prints the node of each rank in order.
placement() {
	"$@" sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME' | sort -n | cut -d' ' -f2 | xargs
}

hold_job() {
	salloc -Q --no-shell "$@"
}

@test "the arbitrary distribution follows the node list or a host file, task by task" {
	equal "$(placement srun -m arbitrary -w n3,n1,n3,n2)" 'n3 n1 n3 n2'
	printf 'n2\r\nn1\r\nn2' >hosts
	equal "$(SLURM_HOSTFILE=hosts placement srun -m arbitrary -n3)" 'n2 n1 n2'
	equal "$(placement salloc -Q -N4 -n16 srun -m arbitrary -w n4,n4,n1)" 'n4 n4 n1'
}

@test "--exclude and --overcommit work on a job and on a step" {
	equal "$(placement srun -N2 -x 'n[1-2]')" 'n3 n4'
	equal "$(placement salloc -Q -N3 srun -x n2)" 'n1 n3'
	equal "$(placement salloc -Q -N2 srun -O -n5)" 'n1 n1 n1 n2 n2'
}

@test "the command line wins over the job's variables" {
	hold_job -N2 --ntasks-per-node=4
	export SLURM_JOB_ID=1 SLURM_NNODES=2 SLURM_NTASKS=8 SLURM_NTASKS_PER_NODE=4
	equal "$(placement srun --ntasks-per-node=1)" 'n1 n2'
	equal "$(placement srun -N2 -n2)" 'n1 n2'
	equal "$(placement srun -N1)" 'n1 n1 n1 n1'
	equal "$(placement srun -n1 -w n2)" n2
}

@test "a step inherits -c from its job" {
	sbatch -W -n1 -c3 -o out --wrap 'srun --exact printenv SLURM_CPUS_ON_NODE'
	equal "$(cat out)" 3
}

@test "a step that has to wait starts when CPUs come free" {
	hold_job -n2
	for _ in 1 2; do srun --jobid=1 -n1 --exclusive sh -c "$GATED" & done
	await test -e started0 -a -e started1
	srun --jobid=1 -n1 --exact echo third >out 2>err &
	await grep -q 'temporarily disabled' err
	equal "$(cat out)" ''
	touch go
	wait $!
	equal "$(cat out)" third
	contains "$(cat err)" 'Step created for job 1'
}

@test "a step that waits ends with its job" {
	hold_job -n1
	srun --jobid=1 sh -c "$GATED" 2>/dev/null &
	await test -e started0
	srun --jobid=1 touch ran 2>err &
	await grep -q 'temporarily disabled' err
	scancel 1
	ends_with 1 $!
	[[ ! -e ran ]]
}

@test "an srun inside a step shares that step's CPUs" {
	equal "$(srun srun --immediate echo nested)" nested
}

@test "steps that ask for GPUs get different ones" {
	cluster_down
	cluster_up --gpus 2
	hold_job -n2 --gres=gpu:2
	for step in 0 1; do
		srun --jobid=1 -n1 --exact --gres=gpu:1 sh -c "echo \$CUDA_VISIBLE_DEVICES >>gpus; $GATED" &
		await test -e "started$step"
	done
	touch go
	equal "$(xargs <gpus)" '0 1'
}

@test "--resv-ports gives steps on one node different ports, and they wait for free ones" {
	says 1 MpiParams srun --resv-ports true
	cluster_down
	cluster_up --set MpiParams=ports=12000-12004
	srun -w n1 -n2 --resv-ports sh -c "echo \$SLURM_STEP_RESV_PORTS >first; $GATED" &
	await test -e started0
	equal "$(cat first) $(srun -w n1 --resv-ports=2 printenv SLURM_STEP_RESV_PORTS)" \
		'12000-12002 12003-12004'
	SLURM_EXIT_IMMEDIATE=77 run -77 srun -w n1 --immediate --resv-ports=3 true
	contains "$output" 'Requested ports are in use'
	srun -w n1 --resv-ports=3 printenv SLURM_STEP_RESV_PORTS >out 2>err &
	await grep -q 'ports are in use' err
	touch go
	wait $!
	equal "$(cat out)" 12000-12002
}

@test "--kill-on-bad-exit ends the other nodes' tasks, and returns the failed one's code" {
	run -5 srun -K -N3 sh -c '[ $SLURM_PROCID = 2 ] && exit 5; exec sleep 600'
	equal "$(sacct -nPX -j 1 -o State,ExitCode)" 'FAILED|5:0'
}

@test "--wait ends the tasks that outlast the first" {
	says 137 'First task exited 1s ago' srun --wait=1 -N2 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 600'
}

@test "--time ends a step, or srun's own job" {
	run -0 salloc -Q sh -c 'srun -t 1s sleep 600; echo "then $?"'
	contains "$output" 'STEP 1.0 ON n1 CANCELLED AT' 'then 143'
	equal "$(sacct -nP -j 1 -o State | xargs)" 'COMPLETED TIMEOUT'
	run -143 srun -t 1s sleep 600
	await_state 2 TIMEOUT
}

@test "--signal warns the tasks, or with B: the script, before the limit" {
	catch='trap "echo warned; exit 0" USR1; touch ready$SLURM_JOB_ID; while :; do sleep 0.05; done'
	submit --signal=B:USR1@60 -o script --wrap "$catch"
	srun --signal=USR1@60 sh -c "$catch" >task &
	await test -e ready1 -a -e ready2
	for id in 1 2; do scontrol update JobId="$id" TimeLimit=20s; done
	wait $!
	await_state 1 COMPLETED
	equal "$(cat script task | grep -c warned)" 2
}

@test "SIGTERM to srun ends its tasks and cancels its job" {
	srun sh -c "$GATED" 2>err &
	await test -e started0
	kill -TERM $!
	ends_with 143 $!
	equal "$(job_state 1)" CANCELLED
}

@test "cancelling one step leaves its job running" {
	id=$(submit -o out --wrap "srun sh -c '$GATED'; echo after \$?")
	await test -e started0
	scancel "$id.0"
	await_state "$id" COMPLETED
	equal "$(tail -n 1 out)" 'after 143'
}

@test "--export, --chdir and --propagate reach the tasks" {
	mkdir sub
	export KEPT=1 DROPPED=2
	equal "$(srun --export=KEPT,NEW=3 -D sub sh -c 'echo $KEPT-$DROPPED-$NEW ${PWD##*/}')" '1--3 sub'
	ulimit -Sn 333
	umask 027
	equal "$(srun sh -c 'ulimit -Sn; umask' | xargs)" '333 0027'
	equal "$(srun --propagate=NOFILE sh -c 'ulimit -Sn')" 333
	[[ $(srun --propagate=CORE sh -c 'ulimit -Sn') != 333 ]]
}

@test "a task prolog sets variables and prints, and a task epilog runs after each task" {
	printf '#!/bin/sh\necho "export ADDED=task$SLURM_PROCID"; echo unset GONE; echo print hello\n' >prolog
	printf '#!/bin/sh\necho "after $SLURM_PROCID" >>log\n' >epilog
	chmod +x prolog epilog
	GONE=1 run -0 srun -n2 --task-prolog=./prolog --task-epilog=./epilog sh -c 'echo "$ADDED$GONE"'
	equal "$(sort <<<"$output" | xargs)" 'hello hello task0 task1'
	equal "$(sort log | xargs)" 'after 0 after 1'
	run -1 srun --task-prolog=/bin/false touch ran
	[[ ! -e ran ]]
}

@test "a --multi-prog file must cover the ranks that were granted" {
	echo '0 touch ran' >programs
	says 1 'task 1' srun -N2 --multi-prog programs
	await prints '' squeue -h
	[[ ! -e ran ]]
}

@test "--signal warns the tasks of a step in another job too" {
	catch='trap "echo warned; exit 0" USR1; while :; do sleep 0.05; done'
	equal "$(salloc -Q srun -t 30s --signal=USR1@60 sh -c "$catch" 2>/dev/null)" warned
}

@test "a step of several parts runs in an ordinary job, if they fit side by side" {
	hold_job -N2
	show='echo $0 $SLURM_PROCID/$SLURM_NTASKS $SLURMD_NODENAME'
	equal "$(srun --jobid=1 -n1 sh -c "$show" a : -n1 sh -c "$show" b | sort | xargs)" \
		'a 0/2 n1 b 1/2 n2'
	equal "$(sacct -nP -j 1 -o JobID,State | xargs)" '1|RUNNING 1.0|COMPLETED 1.1|COMPLETED'
	says 1 'do not fit side by side' srun --jobid=1 -n2 true : -n1 true
	says 1 'job 1 has no component 1' srun --jobid=1 --het-group=1 true
}

@test "-c with no task count fills the nodes" {
	equal "$(placement srun -N2 --exclusive -c2)" 'n1 n1 n2 n2'
	equal "$(placement salloc -Q -N2 --exclusive srun -c2)" 'n1 n1 n2 n2'
	equal "$(placement srun -N2 -c2)" 'n1 n2'
}

@test "srun takes the first nodes of a list that is longer than it needs" {
	equal "$(placement srun -w n3,n2 -N1)" n3
	equal "$(placement salloc -Q -N3 srun -w 'n[2-3]' -n1)" n2
}
