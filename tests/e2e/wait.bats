#!/usr/bin/env bats
# slipway wait, off a terminal. wait_terminal.bats has the bar.
# shellcheck disable=SC2016,SC2154
load cluster

GATED='until [ -e go ]; do sleep 0.02; done'

# start_wait ARGUMENT...: and waits for its first line, in "out".
start_wait() {
	slipway wait "$@" >out 2>err 3>&- &
	waiter=$!
	await test -s out
}

@test "it returns when jobs, arrays and tasks have ended, and counts each once" {
	sbatch -Q --wrap "$GATED"
	sbatch -Q -a 1-30 --wrap "$GATED"
	other=$(submit -H --wrap true)
	start_wait 1,2 '2_[3-5]' 1
	equal "$(<out)" '0/31 done, 0 failed, 16 running, 15 pending'
	touch go
	ends_with 0 "$waiter"
	equal "$(tail -n 1 out)$(<err)" '31/31 done, 0 failed'
	equal "$(squeue -h -o %i)" "$other"
}

@test "jobs that have ended count, and those that failed are named with the cause" {
	sbatch -Q -J $'bad\e[2J' --wrap 'exit 3'
	sbatch -Q -H -J never --wrap true
	scancel 2
	sbatch -Q -J pair --wrap true : -n1
	sbatch -Q -J sweep -a 0-9 --wrap '[ $SLURM_ARRAY_TASK_ID != 4 ]'
	await prints '' squeue -h
	run -1 slipway wait 1 2 3 5
	equal "$output" '11/14 done, 3 failed
3 jobs failed:
  1 (bad\x1b[2J) FAILED: exit code 3
  2 (never) CANCELLED
  5_4 (sweep) FAILED: exit code 1'
	says_only 0 '10/10 done, 0 failed' slipway wait '5_[0-3,5-20]' 3+1
	run -1 slipway wait -q "$(sacct -n -X -j 5_4 -o JobIDRaw | xargs)"
	equal "$output" $'1 job failed:\n  5_4 (sweep) FAILED: exit code 1'
}

@test "of many failures the first are told, and all are listed" {
	sbatch -Q -a 1-14 --wrap false
	run -1 slipway wait -q 1
	equal "${#lines[@]}" 12
	equal "${lines[-1]}" '  all of them: 1_[1-14]'
}

@test "with no job it waits for the user's, and for those that come meanwhile" {
	sbatch -Q -W --wrap false || true
	says_only 0 'no jobs to wait for' slipway wait
	sbatch -Q --wrap "$GATED; sbatch -a 1-3 --wrap 'sbatch --wrap true'"
	start_wait
	touch go
	ends_with 0 "$waiter"
	equal "$(tail -n 1 out)" '7/7 done, 0 failed'
}

@test "a job does not wait for itself, nor for what depends on it" {
	sbatch -Q -W -o inner --wrap 'sbatch -Q --wrap true; slipway wait -q; echo $?
		slipway wait $SLURM_JOB_ID; echo $?
		sbatch -Q -d afterany:$SLURM_JOB_ID --wrap true; slipway wait -q >/dev/null; echo $?'
	equal "$(<inner)" $'0\nslipway wait: error: job 1 would wait for itself\n3\n2'
}

@test "an unknown job, or a word that is none, is an error" {
	sbatch -Q -H -a 1-3 --wrap true
	sbatch -Q -H --wrap true
	while IFS='|' read -r word message; do
		says 3 "$message" slipway wait 2 "$word"
	done <<-'END'
		99|there is no job 99
		1_7|array 1 has no task 7
		2_1|job 2 is not an array
		2+1|job 2 has no component 1
		2.0|2.0 is a step
		two|'two' is not a job id
		|'' is not a job id
		--fast|unrecognized option
	END
	says 3 "'slipway up' starts one" slipway wait --dir "$PWD/none"
	[[ ! -e none ]]
}

@test "it says when what is left can never start, but not while anything may free it" {
	sbatch -Q -J first --wrap "$GATED; false"
	sbatch -Q -J second -d afterok:1 --wrap true
	sbatch -Q -J third -d afterany:2 --wrap true
	sbatch -Q -J held -H -a 1-1000000 --wrap true
	start_wait 3 2 '4_[1-999999]'
	equal "$(<out)" '0/1000001 done, 0 failed, 0 running, 1000001 pending'
	touch go
	ends_with 2 "$waiter"
	equal "$(tail -n +2 out)" '1000001 jobs can never start, unless released or changed:
  2 (second) PENDING (DependencyNeverSatisfied): afterok:1(failed)
  3 (third) PENDING (Dependency): afterany:2(unfulfilled)
  4_[1-999999] (held) PENDING (JobHeldUser)'
}

@test "--patient waits for a release" {
	sbatch -Q -H --wrap true
	start_wait --patient 1
	await grep -q 'cannot start until it is released' err
	scontrol release 1
	ends_with 0 "$waiter"
}

@test "a job or task that is requeued counts by its last attempt" {
	sbatch -Q --wrap "$GATED"
	sbatch -Q --wrap 'test -e mended'
	sbatch -Q -a 1-3 --wrap 'test -e mended -o $SLURM_ARRAY_TASK_ID != 2'
	await prints 1 squeue -h -o %i
	start_wait 1 2 3
	equal "$(<out)" '2/5 done, 2 failed, 1 running'
	touch mended
	scontrol requeue 1,2,3_2
	touch go
	ends_with 0 "$waiter"
	equal "$(tail -n 1 out)" '5/5 done, 0 failed'
}

@test "it goes on after the controller's death, and misses no job of that time" {
	sbatch -Q -a 1-2 --wrap "$GATED"
	start_wait
	kill -STOP "$waiter"
	kill_daemon controller
	touch go
	slipway up
	sbatch -Q -W -J unseen --wrap false || true
	await prints '' squeue -h
	kill -CONT "$waiter"
	ends_with 1 "$waiter"
	equal "$(tail -n 3 out)" $'2/3 done, 1 failed\n1 job failed:\n  3 (unseen) FAILED: exit code 1'
}

@test "it gives up on a controller that stays down, and a signal leaves the jobs alone" {
	sbatch -Q --wrap "$GATED"
	start_wait 1
	kill -TERM "$waiter"
	ends_with 143 "$waiter"
	equal "$(job_state 1)" RUNNING
	rm out
	SLIPWAY_RETRY_SECONDS=0 start_wait 1
	kill_daemon controller
	ends_with 3 "$waiter"
	contains "$(<err)" 'lost the controller'
	slipway up
}
