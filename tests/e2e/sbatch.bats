#!/usr/bin/env bats
# What sbatch's options do to a job. sbatch_input.bats has scripts, good and bad.
# shellcheck disable=SC2016 # the single-quoted variables are the job's
load cluster

# output_of [OPTION...]: runs a job to its end, and prints what it wrote.
output_of() {
	sbatch -Q --wait -o out "$@" && cat out
}

@test "a submission prints one line, and its job writes slurm-ID.out" {
	says_only 0 'Submitted batch job 1' sbatch --wait --wrap 'echo out; echo err >&2'
	equal "$(<slurm-1.out)" $'out\nerr'
	equal "$(sbatch --parsable -H --wrap true 2>&1)" 2
	equal "$(sbatch -Q -H --wrap true 2>&1)" ''
}

@test "--wait exits as the script did, and with 1 after a signal" {
	run -7 sbatch --wait --wrap 'exit 7'
	run -1 sbatch --wait --wrap 'kill -KILL $$'
	run -1 sbatch --wait -t 1s --wrap 'sleep 600'
	equal "$(job_state 3)" TIMEOUT
}

@test "--wait outlasts a requeue" {
	run -5 sbatch --wait --open-mode=append -o out --wrap '
		echo "attempt ${SLURM_RESTART_COUNT:-0}"
		[ "$SLURM_RESTART_COUNT" ] && exit 5
		scontrol requeue "$SLURM_JOB_ID"
		sleep 600'
	equal "$(grep attempt out)" $'attempt 0\nattempt 1'
}

@test "--wait outlasts the controller, and makes no second job" {
	mkfifo gate
	sbatch --parsable --wait --wrap 'read -r code <gate; exit "$code"' >id 3>&- &
	local waiter=$! status=0
	await test -s id
	await_state 1 RUNNING
	kill_daemon controller
	echo 4 >gate
	slipway up >/dev/null
	wait "$waiter" || status=$?
	equal "$status" 4
	equal "$(<id)" 1
	equal "$(sacct -nXP -o jobid)" 1
}

@test "--hold and --begin keep a job waiting" {
	submit --hold --wrap true
	submit --begin=2035-01-02T03:04 --wrap true
	equal "$(squeue -h -S i -o '%T %r')" $'PENDING JobHeldUser\nPENDING BeginTime'
	equal "$(squeue -h -j 2 -o %S)" 2035-01-02T03:04:00
	scontrol release 1
	await_state 1 COMPLETED
}

@test "--test-only says where a job would start, and submits nothing" {
	run -0 --separate-stderr sbatch --test-only -w n2 -n2 --wrap true
	equal "$output" ''
	contains "${stderr:?}" 'using 2 processors on nodes n2 in partition main'
	run -1 sbatch --test-only -N1 -c5 --wrap true
	equal "$(squeue -h -t all)" ''
}

@test "the job gets the nodes and the shape that it asks for" {
	local show='echo $SLURM_JOB_NODELIST $SLURM_JOB_CPUS_PER_NODE $SLURM_NTASKS $SLURM_MEM_PER_NODE'
	equal "$(output_of -N2 -x n1 --ntasks-per-node=2 -c2 --mem=1.5G --wrap "$show")" 'n[2-3] 4(x2) 4 1536'
	printf 'n4\r\nn2' >hosts
	equal "$(output_of -F hosts --exclusive -n2 --wrap "$show")" 'n[2,4] 4(x2) 2'
}

@test "a job's distribution is that of its steps" {
	local layout='srun -l printenv SLURMD_NODENAME | sort | cut -d" " -f2 | xargs'
	equal "$(output_of -w 'n[1-2]' --ntasks-per-node=2 -m cyclic --wrap "$layout")" 'n1 n2 n1 n2'
	equal "$(output_of -w n3,n1,n3 -m arbitrary --wrap "$layout")" 'n3 n1 n3'
}

@test "streams go to their files, whose folders are made" {
	echo input >in
	HOME=$PWD/home sbatch -Q --wait -J name -i in -o 'logs/%x-%j' --error='~/err' --wrap 'cat; echo problem >&2'
	equal "$(<logs/name-1)" input
	equal "$(<home/err)" problem
	equal "$(output_of -e out --wrap 'echo one; echo two >&2')" $'one\ntwo'
	equal "$(output_of --open-mode=append --wrap 'echo three')" $'one\ntwo\nthree'
}

@test "the script runs in --chdir, with the submitter's umask and limits" {
	mkdir there
	(umask 027 && ulimit -Sn 99 && sbatch -Q --wait -D there -o out --wrap 'pwd; umask; ulimit -Sn')
	equal "$(<there/out)" "$PWD/there"$'\n0027\n99'
	[[ $(ulimit -Sn 99 && output_of --propagate=CORE --wrap 'ulimit -Sn') -gt 99 ]]
}

@test "--export chooses variables, and without ALL starts from a login" {
	export A=outer B=outer HOME=$PWD
	echo 'export B=profile' >.profile
	equal "$(output_of --export=ALL,A=given --wrap 'echo $A $B')" 'given outer'
	equal "$(output_of --export=NIL --wrap 'echo "[$A$B]"')" '[]'
	equal "$(output_of --export=A --wrap 'echo $A $B')" 'outer profile'
	equal "$(output_of --export=NONE --wrap 'echo "[$A]"; squeue -h -o %j')" $'[]\nwrap'
	equal "$(output_of --export-file=5 --wrap 'echo "$A[$B]"' 5< <(printf 'A=file\0'))" 'file[]'
}

@test "--signal=B: warns the script before its time limit" {
	says_only 0 warned output_of -t 20s --signal=B:USR1@18 --wrap 'trap "echo warned; exit 0" USR1; sleep 600 & wait'
}

@test "a job submitted from a step takes nothing of its parent's shape" {
	cat >child <<-'END'
		#!/bin/sh
		echo "[$SLURM_NTASKS$SLURM_MEM_PER_CPU$SLURM_STEP_ID$PMI_RANK$PMIX_RANK]"
		srun echo step
	END
	sbatch -Q --wait -n3 --mem-per-cpu=10 --wrap 'srun -n1 sbatch --wait -o out child'
	equal "$(<out)" $'[]\nstep'
}

@test "the components of a heterogeneous job come from the script and the command line" {
	cat >job <<-'END'
		#!/bin/sh
		#SBATCH -w n1 -c2
		#SBATCH hetjob
		#SBATCH -n3
		echo $SLURM_HET_SIZE $SLURM_CPUS_PER_TASK_HET_GROUP_0 $SLURM_CPUS_PER_TASK_HET_GROUP_1
		srun --het-group=1 printenv SLURMD_NODENAME
	END
	equal "$(output_of : -w n4 job)" $'2 2\nn4\nn4\nn4'
}

@test "what the cluster can never give is refused, and makes no job" {
	for option in -pnowhere -wn9 -N9 --mem=1T --gres=gpu:1 -Cnothing; do
		run -1 sbatch "$option" --wrap true
		contains "$output" 'sbatch: error: Batch job submission failed: ' 'sbatch: hint: '
	done
	equal "$(squeue -h -t all)" ''
}

@test "--extra is text that stays with the job, and no abbreviation" {
	id=$(submit -H --extra=2 --wrap true)
	contains "$(scontrol show job "$id")" $'Extra=2\n'
	equal "$(squeue -h -j "$id" -O Sockets | xargs)" '*'
	scontrol update JobId="$id" Extra='two words'
	equal "$(sacct -nXP -j "$id" -o Extra)" 'two words'
	equal "$(squeue --json -j "$id" | jq -r '.jobs[0].extra')" 'two words'
}
