#!/usr/bin/env bats
# How srun and salloc get an allocation, wait for one, and give it back.
# shellcheck disable=SC2016
load cluster

GATED='touch started; until [ -e go ]; do sleep 0.02; done'

# Fills the cluster until the file `go` exists.
block() {
	submit -N4 --exclusive "$@" --wrap "$GATED" >/dev/null
	await test -e started
}

restart_with() {
	cluster_down
	cluster_up "$@"
}

@test "-v shows the stages" {
	run -0 salloc -v true
	contains "$output" 'salloc: Granted job allocation 1
salloc: Waiting for resource configuration
salloc: Nodes n1 are ready for job
salloc: Relinquishing job allocation 1'
}

@test "the step gets the nodes that a range was granted" {
	submit -w n1 --exclusive --wrap "$GATED"
	await test -e started
	equal "$(srun -N2-4 --mem=100 printenv SLURM_NNODES SLURM_MEM_PER_NODE | sort -u | xargs)" '100 3'
}

@test "a message from the controller is shown while the request waits" {
	scontrol update NodeName=n1 State=DRAIN Reason=fan
	srun -w n1 true 2>err &
	await grep -q queued err
	contains "$(cat err)" 'Required node not available'
	scontrol notify 1 'not long now'
	await grep -q 'srun: not long now' err
	scontrol update NodeName=n1 State=RESUME
	wait $!
}

@test "--immediate fails on busy nodes with SLURM_EXIT_IMMEDIATE, at once or after its time" {
	block
	export SLURM_EXIT_IMMEDIATE=77 SLURM_EXIT_ERROR=66
	run -77 srun --immediate true
	says 77 'Requested nodes are busy' salloc --immediate=1 true
	run -66 srun -p nowhere true
	equal "$(squeue -h -o %i)" 1
}

@test "--immediate=SECONDS runs when nodes come free in time" {
	block
	srun --immediate=600 echo ran >out 2>err &
	await grep -q queued err
	touch go
	wait $!
	equal "$(cat out)" ran
}

@test "--test-only gives the start and the nodes, also for components, and makes no job" {
	block -t 10
	end=$(squeue -h -j 1 -o %e)
	run -0 srun --test-only -n2 true : -w n3 -n3 true
	equal "$output" "srun: Job 2 to start at $end using 2 processors on nodes n1 in partition main
srun: Job 3 to start at $end using 3 processors on nodes n3 in partition main"
	equal "$(squeue -h -t all -o %i)" 1
}

@test "a step whose parts need more ports than there are does not wait for itself" {
	restart_with --set MpiParams=ports=12000-12004
	run -1 salloc -Q -N1 -n2 srun -n1 --resv-ports=3 true : -n1 --resv-ports=3 true
	contains "$output" 'parts together need more than the ports 12000-12004'
}

@test "srun says so when --nodes leaves out some of the nodes that it names" {
	run -0 --separate-stderr srun -N1 -w n2,n3 printenv SLURMD_NODENAME
	equal "$output" n2
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" 'more nodes than permitted by max-node count (2 > 1)'
}

@test "a client of a full controller says so once, and gets in when there is room" {
	restart_with --set MaxJobCount=1
	block
	srun echo ran >out 2>err &
	await grep -q 'controller is full' err
	touch go
	wait $!
	equal "$(cat out) $(grep -c full err)" 'ran 1'
	equal "$(sacct -nPX -o JobID | xargs)" '1 2'
}

@test "a signal withdraws a waiting request and shows in its record, but SIGCONT does not" {
	block
	srun true 2>err &
	await grep -q queued err
	kill -CONT $!
	scontrol notify 2 still-here
	await grep -q still-here err
	kill -USR1 $!
	ends_with 1 $!
	equal "$(sacct -nPX -j 2 -o State,ExitCode)" "CANCELLED by $UID|0:10"
}

@test "a signal that races with the grant leaves nothing allocated" {
	block
	srun touch ran 2>err &
	await grep -q queued err
	kill -STOP $!
	touch go
	await_state 2 RUNNING
	kill -TERM $!
	kill -CONT $!
	ends_with 1 $!
	equal "$(sacct -nPX -j 2 -o State,ExitCode)" "CANCELLED by $UID|0:15"
	[[ ! -e ran ]]
}

@test "a client that is killed leaves nothing queued or allocated" {
	salloc -N4 --exclusive sh -c "$GATED" 2>/dev/null &
	holder=$!
	await test -e started
	srun true 2>err &
	await grep -q queued err
	kill -KILL $!
	await_state 2 CANCELLED
	kill -KILL "$holder"
	await_state 1 CANCELLED
	touch go
}

@test "salloc hears of a notice, of the coming limit and of the revocation" {
	salloc -v sh -c "$GATED" 2>err &
	await test -e started
	scontrol notify 1 hello
	scontrol update JobId=1 TimeLimit=1s
	await grep -q 'exceeded its time limit' err
	contains "$(cat err)" 'salloc: hello'
	equal "$(grep -c 'time limit to be reached' err)" 1
	await_state 1 TIMEOUT
	touch go
	wait $!
}

@test "salloc --kill-command ends its command when the job is cancelled" {
	salloc --kill-command=KILL sh -c "$GATED" 2>err &
	await test -e started
	scancel 1
	ends_with 137 $!
	contains "$(cat err)" 'Job allocation 1 has been revoked'
}

@test "salloc with no command runs a shell, and records how that ended" {
	SHELL=/bin/sh run -4 salloc -Q -N2 <<<'srun printenv SLURMD_NODENAME </dev/null | sort; exit 4'
	equal "$(xargs <<<"$output")" 'n1 n2'
	equal "$(sacct -nPX -j 1 -o State,ExitCode)" 'FAILED|4:0'
}

@test "a notice to a batch job lands in its log" {
	submit -o out --wrap "$GATED"
	await test -e started
	scontrol notify 1 $'hello\e[2J'
	await grep -qF 'hello\x1b[2J' out
}

@test "--relative is valid only inside a job" {
	run ! srun --relative=1 true
	equal "$(squeue -h -t all)" ''
	equal "$(salloc -Q -N3 srun -r1 printenv SLURMD_NODENAME | sort | xargs)" 'n2 n3'
}

@test "components start together, under ids of the form ID+N" {
	submit -w n2 --exclusive --wrap "$GATED"
	await test -e started
	salloc -Q -w n1 : -w n2 -n2 sh -c 'echo $SLURM_HET_SIZE $SLURM_JOB_NODELIST_HET_GROUP_1
		squeue -h -o "%i %T" -j $SLURM_JOB_ID -S i' >out &
	await prints '2+0 PENDING
2+1 PENDING' squeue -h -t PD -o '%i %T' -S i
	touch go
	wait $!
	equal "$(xargs <out)" '2 n2 2+0 RUNNING 2+1 RUNNING'
	equal "$(sacct -nPX -j 2 -o JobID,State | xargs)" '2+0|COMPLETED 2+1|COMPLETED'
}

@test "one component can be cancelled, and a heterogeneous job survives a restart" {
	id=$(submit -n1 : -n2 --wrap "$GATED")
	await test -e started
	scancel "$id+1"
	await prints "$id+0" squeue -h -o %i
	restart_daemon controller
	touch go
	await_end "$id"
	equal "$(sacct -nPX -j "$id" -o State | xargs)" "COMPLETED CANCELLED by $UID"
}

@test "a full or hung controller holds up neither --immediate nor a signal" {
	restart_with --set MaxJobCount=1
	block
	SLURM_EXIT_IMMEDIATE=77 run -77 srun --immediate true
	SLURM_EXIT_IMMEDIATE=77 run -77 salloc --immediate=1 true
	srun true 2>err &
	await grep -q 'controller is full' err
	kill -TERM $!
	await is_gone $!
	kill -STOP "$(daemon_pid controller)"
	run -1 srun --immediate=1 true
	kill -CONT "$(daemon_pid controller)"
}

@test "sbatch --wait returns what the script of a cancelled job did" {
	run -7 sbatch -W --wrap 'trap "exit 7" TERM; scancel $SLURM_JOB_ID; while :; do sleep 0.05; done'
	run -1 sbatch -W --wrap 'scancel $SLURM_JOB_ID; exec sleep 600'
	contains "$(scontrol show job 2)" ExitCode=0:15
	equal "$(sacct -nPX -j 2 -o ExitCode)" 0:0
}

@test "the ranks of a heterogeneous step agree on their job and its nodes" {
	show='echo $SLURM_JOB_ID $SLURM_NODELIST $SLURM_JOB_NUM_NODES $SLURM_STEP_ID'
	equal "$(srun -n1 sh -c "$show" : -n2 sh -c "$show" | uniq -c | xargs)" '3 1 n[1-2] 2 0'
}
