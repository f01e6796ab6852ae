#!/usr/bin/env bats
# Launches that fail for limits which root does not have, or for one user among several.
# shellcheck disable=SC2016,SC2154
load shared
load launch

setup() {
	enter_shared_folder
}

teardown() {
	as "${owner:-root}" slipway down --cancel
	leave_shared_folder
}

@test "jobs and steps wait while their node has no process left" {
	owner=keeper
	install -d -m 700 -o "${UIDS[keeper]}" "$SLIPWAY_DIR"
	as keeper slipway up --nodes 1 --cpus 4
	as keeper salloc -Q --no-shell
	spawner=$(pgrep -u "${UIDS[keeper]}" -f "^$PUBLIC/.*slipwayd spawner")
	limit=$(ulimit -Hu)
	as keeper prlimit --pid "$spawner" --nproc=1:
	as keeper sbatch -Q --no-requeue -a 1-5 -o /dev/null --wrap 'echo $SLURM_ARRAY_TASK_ID >>ran'
	as keeper srun --jobid=1 echo step >out 2>err &
	await grep -q 'waits until n1 can launch it' err
	contains "$(as keeper sinfo -h -R -o %E)" 'cannot fork a shepherd: Resource temporarily unavailable'
	as keeper prlimit --pid "$spawner" --nproc="$limit:"
	wait $!
	as keeper slipway wait -q 2
	equal "$(sort ran out | xargs)" '1 2 3 4 5 step'
}

@test "one user's full disk delays their jobs, and takes no node out of service" {
	mkdir full
	nsenter --target "$users_holder" --mount mount -t tmpfs -o nr_inodes=1,mode=1777 none "$PWD/full"
	shared_up --nodes 1 --cpus 1
	as alice sbatch -Q --no-requeue -a 1-50 -o "$PWD/full/%a" --wrap 'echo x >>ran'
	as bob sbatch -Q -W -o /dev/null --wrap true
	contains "$(as alice slipway why 1_1)" 'No space left on device'
	(($(as alice sacct -nXPD -j 1 -o State | grep -c REQUEUED) < 25))
	nsenter --target "$users_holder" --mount mount -o remount,nr_inodes=100 "$PWD/full"
	as alice slipway wait -q 1
	equal "$(wc -l <ran)" 50
	run -1 grep 'cannot launch' "$SLIPWAY_DIR/log/controller.log"
}

@test "a hook that finds no process left holds no job and drains no node for good" {
	owner=keeper
	install -d -m 700 -o "${UIDS[keeper]}" "$SLIPWAY_DIR"
	# The first time, it leaves its daemon no process, and fails as a shell does that cannot fork.
	write_script hook <<-'EOF'
		[ -e "$0.$SLURM_SCRIPT_CONTEXT" ] && exit 0
		prlimit --pid "$PPID" --nproc=1:
		echo "$PPID" >"$0.$SLURM_SCRIPT_CONTEXT"
		exit 2
	EOF
	as keeper slipway up --nodes 1 --set "PrologSlurmctld=$PWD/hook" --set "Prolog=$PWD/hook" --set "Epilog=$PWD/hook"
	as keeper sbatch -Q --no-requeue -o /dev/null --wrap 'echo "once$SLURM_RESTART_COUNT" >>ran'
	for context in prolog_slurmctld prolog_slurmd epilog_slurmd; do
		await test -s "hook.$context"
		if [[ $context == prolog_slurmctld ]]; then
			await grep -q 'cannot run .*hook' "$SLIPWAY_DIR/log/controller.log"
		else
			await eval 'as keeper sinfo -h -R -o %E | grep -q "^Cannot launch: cannot run"'
		fi
		as keeper prlimit --pid "$(<"hook.$context")" --nproc="$(ulimit -Hu):"
	done
	as keeper slipway wait -q 1
	equal "$(<ran)" once
	await prints '' as keeper sinfo -h -R
}
