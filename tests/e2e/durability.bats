#!/usr/bin/env bats
# No acknowledged job is lost, and work outlives the daemons.
# shellcheck disable=SC2016
load cluster

# A script that runs until the file `go` exists.
GATED='touch "started.$SLURM_JOB_ID"; until [ -e go ]; do sleep 0.02; done'

record() {
	sacct -nPX -j "$1" -o State,ExitCode
}

@test "an acknowledged job survives kill -9 of the controller, and its id is not reused" {
	held=$(submit -H -o out --wrap 'echo ran')
	ended=$(submit -W --wrap true)
	restart_daemon controller
	equal "$(job_state "$held")" PENDING
	equal "$(submit -H --wrap true)" $((ended + 1))
	scontrol release "$held"
	await_end "$held"
	equal "$(cat out)" ran
}

@test "a job that ends while the controller is dead gets its exit code afterwards" {
	id=$(submit --wrap "echo \$\$ >pid; $GATED; exit 42")
	await test -e "started.$id"
	kill_daemon controller
	touch go
	await is_gone "$(<pid)"
	slipway up
	await prints 'FAILED|42:0' record "$id"
}

@test "a job goes on through kill -9 of the controller and its agent, and runs once" {
	id=$(submit -w n1 --wrap "echo once >>runs; $GATED; exit 7")
	await test -e "started.$id"
	kill_daemon controller
	restart_daemon n1
	equal "$(job_state "$id")" RUNNING
	touch go
	await prints 'FAILED|7:0' record "$id"
	equal "$(cat runs)" once
}

@test "a job that ends while no daemon runs gets its exit code afterwards" {
	id=$(submit -w n1 --wrap "echo \$PPID >shepherd; $GATED; exit 9")
	await test -e "started.$id"
	kill_daemon controller
	kill_daemon n1
	touch go
	await is_gone "$(<shepherd)"
	slipway up
	await prints 'FAILED|9:0' record "$id"
}

@test "a running script's next srun waits out an outage" {
	id=$(submit -N2 -o out -e err --wrap "$GATED; srun echo after")
	await test -e "started.$id"
	kill_daemon controller
	touch go
	await grep -q retrying err
	slipway up
	await prints 'COMPLETED|0:0' record "$id"
	equal "$(xargs <out)" 'after after'
	equal "$(grep -c retrying err)" 1
}

@test "no client is sent to a node that has not come back since the restart" {
	submit -w n1 --wrap "srun sh -c '$GATED'"
	await test -e started.1
	kill_daemon n1
	kill_daemon controller
	"$SLIPWAY_BUILD/bin/slipwayd" controller --dir "$SLIPWAY_DIR" >>"$SLIPWAY_DIR/log/controller.log" 2>&1 3>&- &
	fails_with 'node n1 is not back yet' sattach 1.0
	slipway up
	touch go
	await_state 1 COMPLETED
}

@test "srun needs no controller once its tasks run" {
	srun -N2 sh -c "$GATED; echo done; exit 5" >out 2>err &
	await test -e started.1
	kill_daemon controller
	touch go
	ends_with 5 $!
	equal "$(xargs <out)" 'done done'
	slipway up
	await prints 'FAILED|5:0' record 1
}

@test "waiting clients reattach after a restart, and make no second job" {
	blocker=$(submit -N4 --exclusive --wrap "$GATED")
	sbatch -W --wrap 'exit 3' >waiter &
	waiter=$!
	await test -s waiter
	srun echo ran >out 2>err &
	runner=$!
	await grep -q queued err
	restart_daemon controller
	touch go
	wait "$runner"
	ends_with 3 "$waiter"
	equal "$(cat out)" ran
	await_end "$blocker"
	equal "$(sacct -nPX -o JobID | xargs)" '1 2 3'
}

@test "a client that does not come back after a restart leaves nothing allocated" {
	cluster_down
	cluster_up --set ClientGrace=1
	salloc sh -c "$GATED" 2>err &
	await test -e started.1
	kill_daemon controller
	kill -KILL $!
	touch go
	slipway up
	await_state 1 CANCELLED
}

@test "a client gives up on a dead controller after a bounded time" {
	kill_daemon controller
	for command in 'sbatch --wrap true' 'srun true' 'salloc true'; do
		# shellcheck disable=SC2086
		SLIPWAY_RETRY_SECONDS=0 run -1 $command
		contains "$output" 'Unable to contact slurm controller'
	done
}

@test "every job runs exactly once while the controller and agents are being killed" {
	for lane in a b; do
		for i in {1..40}; do submit -o /dev/null --wrap "echo $lane$i >>runs"; done >"ids.$lane" &
		lanes+=($!)
	done
	for round in 1 2 3 4; do
		await eval '(($(cat ids.* | wc -l) >= round * 15))'
		kill_daemon controller
		restart_daemon "n$((round % 2 + 1))"
	done
	wait "${lanes[@]}"
	await prints '' squeue -h
	equal "$(sort -n ids.* | xargs)" "$(seq 80 | xargs)"
	equal "$(wc -l <runs) $(sort -u runs | wc -l)" '80 80'
	equal "$(sacct -nPX -o State | sort | uniq -c | xargs)" '80 COMPLETED'
}

@test "a time limit is enforced while the controller is dead" {
	id=$(submit -o out --wrap 'echo $$ >pid; exec sleep 600')
	await test -s pid
	scontrol update JobId="$id" TimeLimit=2s
	kill_daemon controller
	await is_gone "$(<pid)"
	slipway up
	await_state "$id" TIMEOUT
	contains "$(cat out)" 'DUE TO TIME LIMIT'
}

@test "holds, drains and a job's CPUs are as they were after a restart" {
	running=$(submit -w n1 -n3 --mem=100 --wrap "$GATED")
	later=$(submit --begin=now+1hour --wrap true)
	scontrol update NodeName=n4 State=DRAIN Reason=fan
	before=$(scontrol show job && sinfo -N -O NodeHost,CPUsState,AllocMem,StateLong,Reason)
	restart_daemon controller
	after=$(scontrol show job && sinfo -N -O NodeHost,CPUsState,AllocMem,StateLong,Reason)
	equal "$(grep -v RunTime <<<"$after")" "$(grep -v RunTime <<<"$before")"
	equal "$(squeue -h -j "$running,$later" -o %r -S i | xargs)" 'None BeginTime'
}

@test "a store from a later release, or a damaged one, is refused and left alone" {
	submit -H --wrap true
	slipway down
	cp "$SLIPWAY_DIR/state.db" good
	# The format's number is the four bytes at offset 60.
	printf '\0\0\0\143' | dd of="$SLIPWAY_DIR/state.db" bs=1 seek=60 conv=notrunc status=none
	fails_with 'format 99, from a later release' slipway up
	: >"$SLIPWAY_DIR/state.db"
	fails_with damaged slipway up
	[[ ! -s $SLIPWAY_DIR/state.db ]]
	rm "$SLIPWAY_DIR/state.db"
	fails_with 'is missing' slipway up
	cp good "$SLIPWAY_DIR/state.db"
	slipway up
	equal "$(job_state 1)" PENDING
}

@test "when the store cannot grow, a submission is refused with the cause and nothing is lost" {
	kept=$(submit -H --wrap true)
	prlimit --pid "$(daemon_pid controller)" --fsize=1:unlimited
	says 1 'the store' sbatch --wrap 'touch ran'
	equal "$(squeue -h -o %i)" "$kept"
	prlimit --pid "$(daemon_pid controller)" --fsize=unlimited
	sbatch -W --wrap true
	[[ ! -e ran ]]
}

@test "a job's script and environment are purged from the store when it has ended" {
	SECRET=hunter2-in-the-environment sbatch -W --wrap ': hunter2-in-the-script'
	slipway down
	run -1 grep -r hunter2-in-the-environment "$SLIPWAY_DIR"
}

@test "daemons whose folder has been deleted do not stay behind" {
	daemons=("$(daemon_pid controller)" "$(daemon_pid n1)" "$(daemon_pid n4)")
	sockets=$(readlink "$SLIPWAY_DIR/run")
	mv "$SLIPWAY_DIR" gone
	rm -rf gone "$sockets"
	for pid in "${daemons[@]}"; do await is_gone "$pid"; done
}
