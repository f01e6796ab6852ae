#!/usr/bin/env bats
# Prolog, Epilog, PrologSlurmctld and EpilogSlurmctld.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	settings=()
}

# hook KEY COMMANDS: a hook that runs in the test's folder.
hook() {
	printf '#!/bin/sh\ncd %q\n%s\n' "$PWD" "$2" >"$1"
	chmod +x "$1"
	settings+=(--set "$1=$PWD/$1")
}

@test "hooks run in order around the job, on each of its nodes" {
	for key in PrologSlurmctld Prolog Epilog EpilogSlurmctld; do
		hook "$key" 'echo $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID $SLURMD_NODENAME $SLURM_JOB_EXIT_CODE2 >>log'
	done
	cluster_up "${settings[@]}"
	run -3 sbatch -W -N2 --wrap 'echo script >>log; exit 3'
	equal "$(sed -n 1p log)" 'prolog_slurmctld 1'
	equal "$(sed -n 2,3p log | sort | xargs)" 'prolog_slurmd 1 n1 prolog_slurmd 1 n2'
	equal "$(sed -n 4p log)" script
	equal "$(sed -n '5,$p' log | sort | xargs)" \
		'epilog_slurmctld 1 3:0 epilog_slurmd 1 n1 3:0 epilog_slurmd 1 n2 3:0'
}

@test "a hook gets Slurm's variables, and none of the user's or the daemon's" {
	hook Prolog 'env >env'
	DAEMON_SECRET=1 cluster_up "${settings[@]}"
	USER_SECRET=1 srun -J 'a name; $(touch ran)' true
	run -1 grep SECRET env
	for line in SLURM_JOB_UID=$UID "SLURM_JOB_USER=$(id -un)" SLURM_JOB_PARTITION=main \
		SLURM_JOB_NODELIST=n1 "SLURM_JOB_WORK_DIR=$PWD" 'SLURM_JOB_NAME=a name; $(touch ran)'; do
		grep -qxF "$line" env
	done
	[[ ! -e ran ]]
}

@test "a slow prolog holds up its own job and nothing else" {
	hook Prolog '[ $SLURM_JOB_ID != 1 ] || until [ -e go ]; do sleep 0.02; done'
	hook PrologSlurmctld '[ $SLURM_JOB_ID != 2 ] || until [ -e go ]; do sleep 0.02; done'
	cluster_up "${settings[@]}"
	submit -w n1 --wrap 'touch ran'
	submit -w n1 --wrap 'touch ran'
	srun -w n1 true
	equal "$(squeue -h -o '%T %r' | xargs)" 'RUNNING Prolog RUNNING Prolog'
	[[ ! -e ran ]]
	touch go
	await prints '' squeue -h
	[[ -e ran ]]
}

@test "--wait-all-nodes=0 starts on the first node, and a step still waits for each prolog" {
	hook Prolog '[ $SLURMD_NODENAME = n1 ] || { until [ -e go ]; do sleep 0.02; done; touch prepared; }'
	cluster_up "${settings[@]}"
	salloc -Q -N2 --wait-all-nodes=0 sh -c 'touch go; srun -N1 -w n2 test -e prepared'
}

@test "a prolog that fails drains its node, and requeues and holds a batch job" {
	hook Prolog '[ $SLURMD_NODENAME != n2 ]'
	cluster_up "${settings[@]}"
	id=$(submit -N2 --wrap 'touch ran')
	await prints 'PENDING JobHeldAdmin' squeue -h -j "$id" -o '%T %r'
	equal "$(sinfo -h -R -o '%N %E')" 'n2 Prolog error'
	[[ ! -e ran ]]
	scontrol release "$id"
	await_state "$id" COMPLETED
}

@test "a prolog that runs too long is killed with its children, and srun is told why" {
	hook Prolog 'sleep 600 & echo $! >child; wait'
	cluster_up "${settings[@]}" --set PrologEpilogTimeout=1
	says 1 'the prolog on n1 ran past its limit of 1 seconds' srun touch ran
	await is_gone "$(<child)"
	await_state 1 FAILED
	[[ ! -e ran ]]
}

@test "an epilog keeps its node until it is done, and drains it if it fails" {
	hook Epilog 'until [ -e go ]; do sleep 0.02; done; exit 1'
	cluster_up "${settings[@]}"
	id=$(submit --wrap true)
	await_state "$id" COMPLETING
	equal "$(sinfo -h -n n1 -o %t)" comp
	touch go
	await_state "$id" COMPLETED
	equal "$(sinfo -h -R -o '%N %E')" 'n1 Epilog error'
}

@test "PrologSlurmctld's failure requeues a batch job, holds it the second time, and ends an srun" {
	hook PrologSlurmctld 'echo $SLURM_JOB_ID >>tries; exit 1'
	cluster_up "${settings[@]}"
	id=$(submit --wrap 'touch ran')
	await prints 'PENDING JobHeldAdmin' squeue -h -j "$id" -o '%T %r'
	says 1 'PrologSlurmctld exited with status 1' srun touch ran
	equal "$(xargs <tries) $(sinfo -h -o %T)" '1 1 2 idle'
	[[ ! -e ran ]]
}

@test "a prolog is not run again when the controller restarts" {
	hook Prolog 'echo ran >>log; until [ -e go ]; do sleep 0.02; done'
	cluster_up "${settings[@]}"
	id=$(submit --wrap true)
	await test -s log
	restart_daemon controller
	touch go
	await_state "$id" COMPLETED
	equal "$(cat log)" ran
}

@test "a job's time, and its warning signal, count from the end of its prologs" {
	hook Prolog 'until [ -e go ]; do sleep 0.02; done'
	cluster_up "${settings[@]}"
	short=$(submit -t 1s --wrap 'exec sleep 600')
	warned=$(submit -t 20s --signal=B:USR1@60 --wrap 'trap "exit 0" USR1; while :; do sleep 0.05; done')
	await eval '[[ $(squeue -h -j "$short" -o %M) > 0:02 ]]'
	equal "$(job_state "$short")" RUNNING
	touch go
	await_state "$short" TIMEOUT
	await_state "$warned" COMPLETED
}

@test "a hook dies with its daemon, and the next daemon runs it again" {
	hook Prolog '[ -s pid ] || { echo $$ >pid; exec sleep 600; }'
	cluster_up "${settings[@]}"
	id=$(submit -w n1 --wrap true)
	await test -s pid
	kill_daemon n1
	await is_gone "$(<pid)"
	slipway up
	await_state "$id" COMPLETED
}

@test "EpilogSlurmctld waits for the PrologSlurmctld of a job that is cancelled" {
	hook PrologSlurmctld 'touch started; until [ -e go ]; do sleep 0.02; done; echo prolog >>log'
	hook EpilogSlurmctld 'echo epilog >>log'
	cluster_up "${settings[@]}"
	id=$(submit --wrap 'touch ran')
	await test -e started
	scancel "$id"
	equal "$(job_state "$id")" COMPLETING
	touch go
	await_state "$id" CANCELLED
	equal "$(xargs <log)" 'prolog epilog'
	[[ ! -e ran ]]
}

@test "an epilog that fails while the controller is dead still drains its node" {
	hook Epilog 'echo $$ >>pid; until [ -e go ]; do sleep 0.02; done; exit 1'
	cluster_up "${settings[@]}"
	id=$(submit --wrap true)
	await test -s pid
	kill_daemon controller
	await grep -q 'lost the controller' "$SLIPWAY_DIR/log/node-n1.log"
	touch go
	await grep -q 'epilog of job' "$SLIPWAY_DIR/log/node-n1.log"
	slipway up
	await_state "$id" COMPLETED
	equal "$(sinfo -h -R -o '%N %E') $(wc -l <pid)" 'n1 Epilog error 1'
}
