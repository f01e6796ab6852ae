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
	run -1 srun touch ran
	contains "$output" 'the prolog on n1 ran past its limit of 1 seconds'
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
	run -1 srun touch ran
	contains "$output" 'PrologSlurmctld exited with status 1'
	equal "$(xargs <tries) $(sinfo -h -o %T)" '1 1 2 idle'
	[[ ! -e ran ]]
}

@test "a prolog is not run again when the controller restarts" {
	hook Prolog 'echo ran >>log; until [ -e go ]; do sleep 0.02; done'
	cluster_up "${settings[@]}"
	id=$(submit --wrap true)
	await test -s log
	kill_daemon controller
	slipway up
	touch go
	await_state "$id" COMPLETED
	equal "$(cat log)" ran
}
