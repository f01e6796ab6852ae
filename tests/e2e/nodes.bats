#!/usr/bin/env bats
# Nodes whose agents go and come back, and what that means for their jobs.
# shellcheck disable=SC2016
load helper

GATED='touch "started$SLURM_PROCID"; until [ -e go ]; do sleep 0.02; done'

node_state() {
	sinfo -h -n "$1" -o %T
}

@test "a node is down while its agent is gone, takes no job, and comes back with it" {
	cluster_up
	kill_daemon n1
	await prints 'down*' node_state n1
	equal "$(srun printenv SLURMD_NODENAME)" n2
	id=$(submit -w n1 --wrap true)
	await prints ReqNodeNotAvail squeue -h -j "$id" -o %r
	slipway up
	await_state "$id" COMPLETED
	equal "$(node_state n1)" idle
}

@test "a job that was cancelled while its agent was gone ends when that returns" {
	cluster_up
	id=$(submit -w n1 --wrap "echo \$\$ >pid; $GATED")
	await test -e started0
	kill_daemon n1
	scancel "$id"
	equal "$(job_state "$id")" COMPLETING
	slipway up
	await_state "$id" CANCELLED
	is_gone "$(<pid)"
}

@test "a step goes on without an agent, and the next one waits for it" {
	cluster_up
	id=$(submit -N2 -o out -e err --wrap "srun sh -c '$GATED'; srun echo next")
	await test -e started0 -a -e started1
	kill_daemon n2
	touch go
	await grep -q 'temporarily disabled' err
	slipway up
	await_state "$id" COMPLETED
	equal "$(xargs <out)" 'next next'
}

@test "a batch job on a node that stays away is requeued, and its old attempt is ended" {
	cluster_up --set SlurmdTimeout=1
	id=$(submit --wrap 'echo $SLURMD_NODENAME.$SLURM_RESTART_COUNT >>log
		[ "$SLURM_RESTART_COUNT" ] || { echo $$ >pid; exec sleep 600; }')
	await test -s pid
	kill_daemon n1
	await_state "$id" COMPLETED
	equal "$(xargs <log)" 'n1. n2.1'
	equal "$(sacct -nPXD -j "$id" -o State | xargs)" 'NODE_FAIL COMPLETED'
	slipway up
	await is_gone "$(<pid)"
}

@test "salloc hears that a node has failed, and loses its allocation" {
	cluster_up --set SlurmdTimeout=1
	salloc -N2 sh -c "$GATED" 2>err &
	await test -e started
	kill_daemon n2
	await grep -q revoked err
	contains "$(cat err)" 'Node failure on n2'
	await_state 1 NODE_FAIL
	touch go
	wait $!
}

@test "under --no-kill an allocation goes on without the node" {
	cluster_up --set SlurmdTimeout=1
	salloc --no-kill -N3 sh -c "$GATED; srun -N2 printenv SLURMD_NODENAME" >out 2>err &
	await test -e started
	kill_daemon n2
	await grep -q 'Node failure on n2' err
	touch go
	wait $!
	equal "$(sort out | xargs)" 'n1 n3'
}

@test "losing a shepherd ends the step, and srun names the node" {
	cluster_up --set TreeWidth=1
	run ! srun -N3 sh -c 'echo $$ >pid$SLURM_PROCID
		until [ -s pid0 ] && [ -s pid2 ]; do sleep 0.02; done
		[ $SLURM_PROCID != 1 ] || kill -KILL $PPID; exec sleep 600'
	contains "$output" 'Node failure on n2'
	await_state 1 FAILED
	is_gone "$(<pid0)"
	is_gone "$(<pid2)"
}

@test "under --no-kill the tasks below a lost shepherd go on, and their output arrives" {
	cluster_up --set TreeWidth=1
	for lost in 0 1; do
		rm -f go started*
		srun --no-kill -N4 sh -c "echo \$PPID >shepherd\$SLURM_PROCID; $GATED; echo \$SLURM_PROCID" \
			>out 2>err &
		await test -e started0 -a -e started1 -a -e started2 -a -e started3
		kill -KILL "$(<"shepherd$lost")"
		await grep -q "Node failure on n$((lost + 1))" err
		touch go
		ends_with 1 $!
		equal "$(sort out | xargs)" "$((1 - lost)) 2 3"
	done
}

@test "a node that never becomes ready is given up, and the job starts on others" {
	cluster_up --set PrologEpilogTimeout=1
	agent=$(daemon_pid n2)
	kill -STOP "$agent"
	run -0 srun -N2 true
	kill -CONT "$agent"
	contains "$output" 'did not become ready'
	equal "$(sacct -nXPD -o State,NodeList | xargs)" 'REQUEUED|n[1-2] COMPLETED|n[1,3]'
	await prints idle sinfo -h -o %T
}

@test "a step whose agent dies with the dial in its hands starts with the next agent" {
	cluster_up --set TreeWidth=1
	salloc -Q --no-shell -N3
	for node in n1 n2; do
		kill -STOP "$(daemon_pid "$node")"
		echo input | srun --jobid=1 cat >out &
		await prints 1 eval 'squeue -h -s | wc -l'
		restart_daemon "$node"
		wait $!
		equal "$(xargs <out)" 'input input input'
	done
}

@test "srun gives up a dial when its step is cancelled" {
	cluster_up
	salloc -Q --no-shell
	kill -STOP "$(daemon_pid n1)"
	srun -v --jobid=1 touch ran 2>err &
	pid=$!
	await grep -q launching err
	await grep -q '^State:.S' "/proc/$pid/status"
	kill -STOP "$pid"
	kill_daemon n1
	scancel 1
	slipway up
	await_end 1
	# It now hears of the end while it has no link, and its next dial is to an agent that holds it.
	kill -CONT "$pid"
	timeout 30 tail --pid="$pid" -s 0.02 -f /dev/null
	ends_with 1 "$pid"
	[[ ! -e ran ]]
}
