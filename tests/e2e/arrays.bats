#!/usr/bin/env bats
# Job arrays and dependencies.
# shellcheck disable=SC2016

load cluster

states() {
	sacct -nXP -j "$1" -o JobID,State | xargs
}

@test "a million tasks are one line, of which parts can be held, changed and cancelled" {
	submit -H -a 0-999999 --wrap true
	scancel '1_[10-19]' 1_999999
	scontrol update JobId=1_5 Comment=special
	equal "$(squeue -h -o '%i %k' | sort | xargs)" '1_5 special 1_[0-4,6-9,20-999998] (null)'
	scontrol release 1_7
	await prints '1_7|COMPLETED' sacct -nXP -j 1_7 -o JobID,State
	scancel 1
	equal "$(squeue -h)" ''
	run -1 sbatch -a 0-2000000 --wrap true
	contains "$output" 'Invalid job array specification' MaxArraySize
	sbatch -W -a 3999999 --wrap true
}

@test "an array, its throttle and its dependents outlive the controller" {
	submit -a 1-6%2 -o out.%a --wrap 'until [ -e go ]; do sleep 0.02; done; [ $SLURM_ARRAY_TASK_ID != 3 ]'
	second=$(submit -a 1-6 -d aftercorr:1 --kill-on-invalid-dep=yes -o /dev/null --wrap true)
	sbatch -W -d afternotok:1 -o /dev/null --wrap true 3>&- &
	await prints 3 eval 'squeue -h -t PD | wc -l'
	restart_daemon controller
	equal "$(squeue -h -j 1 -o '%i %t' | sort | xargs)" '1_1 R 1_2 R 1_[3-6%2] PD'
	touch go
	wait $!
	await_end "$second"
	equal "$(sacct -nXP -j "$second" -o State | cut -c1-4 | xargs)" 'COMP COMP CANC COMP COMP COMP'
}

@test "sbatch --wait follows a whole array through a restart" {
	sbatch -W -a 1-3%1 -o /dev/null --wrap 'until [ -e go ]; do sleep 0.02; done; exit $SLURM_ARRAY_TASK_ID' 3>&- &
	await_state 1_1 RUNNING
	restart_daemon controller
	touch go
	ends_with 3 $!
}

@test "steps of a task, also of the one that has the array's id, stay with that task" {
	sbatch -W -a 1-3 -n2 -o out.%A_%a --wrap 'srun sh -c "echo \$SLURM_ARRAY_TASK_ID"'
	equal "$(cat out.1_{1,2,3} | xargs)" '1 1 2 2 3 3'
	equal "$(sacct -nP -j 1_3 -o JobID,JobIDRaw | xargs)" '1_3|1 1_3.batch|1.batch 1_3.0|1.0'
}

@test "a task can requeue itself, and the script stays until the last has ended" {
	sbatch -W -a 1-2 --open-mode=append --wrap 'echo "run ${SLURM_RESTART_COUNT:-0}"
		[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; sleep 60; }'
	equal "$(grep -h ^run slurm-1_[12].out | xargs)" 'run 0 run 1 run 0 run 1'
	equal "$(states 1)" '1_1|COMPLETED 1_2|COMPLETED'
}

@test "a dependency on a job that has left the queue is looked up in the history" {
	sbatch -W --wrap true
	run -1 sbatch -W -a 1-2 --wrap '[ $SLURM_ARRAY_TASK_ID = 1 ]'
	slipway down
	slipway up
	sbatch -W -d afterok:1:2_1,afternotok:2:2_2,after:1 --wrap true
	srun -d afterany:2 true
	id=$(submit -d afterok:2 --wrap true)
	equal "$(squeue -h -j "$id" -o '%r %E')" 'DependencyNeverSatisfied afterok:2_*(failed)'
	scontrol update JobId="$id" Dependency=afterok:1
	await_end "$id"
	equal "$(states "$id")" "$id|COMPLETED"
}

@test "a dependency that is wrong is refused, with the cause" {
	run -1 sbatch -d afterok:77 --wrap true
	contains "$output" 'Batch job submission failed: Job dependency problem' 'there has never been a job 77'
	says 1 'lacks a job id' sbatch -d afterok: --wrap true
	submit -H --wrap true
	submit -d afterok:1 --wrap true
	says 1 'Circular job dependency' scontrol update JobId=1 Dependency=afterany:2
}

@test "a step does not take its job's dependency or array for its own" {
	submit --wrap true
	sbatch -W -d afterany:1 -a 1 -o out --wrap 'srun echo step $SLURM_JOB_DEPENDENCY; sbatch -W -o child --wrap "echo \${SLURM_ARRAY_TASK_ID:-none}"'
	contains "$(<out)" 'step afterany:1'
	equal "$(<child)" none
}

written_bytes() {
	awk '/^wchar/ { print $2 }' "/proc/$(daemon_pid controller)/io"
}

@test "a task costs the controller no copy of a long script, and runs its own" {
	for name in a b; do
		printf '#!/bin/sh\n#SBATCH --array=1-200\necho %s\n#%650000s\n' "$name" '' >"$name.sh"
		submit -H -o "$name.%a" "$name.sh"
	done
	before=$(written_bytes)
	scontrol release '1_[1-100]'
	slipway wait -q '1_[1-100]'
	# The script once for each of four nodes, and the store's pages.
	(($(written_bytes) - before < 40 * $(stat -c %s a.sh)))
	scontrol release '2_[1-10]'
	slipway wait -q '2_[1-10]'
	kill_daemon n1
	cluster_up
	scontrol release '2_[11-20]'
	slipway wait -q '2_[11-20]'
	equal "$(cat a.[0-9]* b.[0-9]* | uniq -c | xargs)" '100 a 20 b'
}
