#!/usr/bin/env bats
# Changing nodes, partitions and the config of a running cluster.
# shellcheck disable=SC2016

load helper

setup() {
	enter_test_folder
	printf 'NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\nKillWait=2\n' >site.conf
	slipway up --config site.conf >/dev/null
}

@test "reconfigure reads the file again, while jobs and their clients go on" {
	srun -w n1 sh -c 'touch ran; until [ -e go ]; do sleep 0.02; done; echo done' >out 3>&- &
	await test -e ran
	submit -H --wrap true
	printf '#!/bin/sh\ntouch %s/prolog.$SLURMD_NODENAME\n' "$PWD" >prolog
	chmod +x prolog
	printf 'NodeName=n3 CPUs=8\nPartitionName=big Nodes=n3\nProlog=%s/prolog\n' "$PWD" >>site.conf
	scontrol reconfigure
	equal "$(srun -p big -c8 printenv SLURMD_NODENAME)" n3
	srun -w n2 true
	[[ -e prolog.n2 && -e prolog.n3 ]]
	touch go
	wait $!
	equal "$(<out)" 'done'
	equal "$(job_state 2)" PENDING
}

@test "a config that is wrong, or that takes a node from its job, changes nothing" {
	submit -w n2 --wrap 'sleep 60'
	await_state 1 RUNNING
	cp "$SLIPWAY_DIR/slipway.conf" before
	echo 'KillWait=soon' >>site.conf
	run -1 scontrol reconfigure
	contains "$output" site.conf:4
	echo 'NodeName=n1 CPUs=2' >site.conf
	run -1 scontrol reconfigure
	contains "$output" 'node n2 has jobs'
	cmp before "$SLIPWAY_DIR/slipway.conf"
	scancel 1
	await_end 1
	local agent
	agent=$(daemon_pid n2)
	scontrol reconfigure
	equal "$(sinfo -h -o %N)" n1
	await is_gone "$agent"
}

@test "a partition's state and limits hold until the config is read again" {
	scontrol update PartitionName=main State=DOWN MaxTime=10
	submit --wrap true
	equal "$(squeue -h -o '%r %l')" 'PartitionDown 10:00'
	scontrol update PartitionName=main State=DRAIN
	await_end 1
	run -1 sbatch --wrap true
	scontrol reconfigure
	sbatch -W -t 20 --wrap true
}

@test "a node that is set DOWN loses its jobs, and features can be given to it" {
	submit -w n1 --no-requeue --wrap 'echo $$ >pid; sleep 60'
	await test -s pid
	scontrol update NodeName=n1 State=DOWN Reason=smoke
	await_state 1 NODE_FAIL
	await is_gone "$(<pid)"
	equal "$(sinfo -h -n n1 -o '%T %E')" 'down smoke'
	scontrol update NodeName=n1 State=RESUME Features=fast
	equal "$(srun -C fast printenv SLURMD_NODENAME)" n1
}

kill_wait() {
	scontrol show config | sed -n 's/^KillWait *= //p'
}

@test "down and up read the files again, and a bad edit starts nothing" {
	echo KillWait=7 >>site.conf
	slipway down
	slipway up
	equal "$(kill_wait)" '7 sec'
	slipway down
	echo KillWait=soon >>site.conf
	run -1 slipway up
	contains "$output" site.conf:5
}

@test "up on a running cluster says that it does not apply an edit" {
	equal "$(slipway up 2>&1)" ''
	echo KillWait=7 >>site.conf
	run -0 slipway up
	contains "$output" "'scontrol reconfigure' applies the edit"
}

@test "reconfigure reads each of several files" {
	sed -i /KillWait/d site.conf
	echo KillWait=3 >more.conf
	slipway down
	slipway up --config site.conf --config more.conf
	echo KillWait=7 >more.conf
	scontrol reconfigure
	equal "$(kill_wait)" '7 sec'
}

@test "an edit that would have no effect is refused" {
	echo MinJobAge=9 >>"$SLIPWAY_DIR/slipway.conf"
	echo KillWait=7 >>site.conf
	run -1 scontrol reconfigure
	contains "$output" 'this edit would be lost'
	echo MinJobAge=9 >>site.conf
	scontrol reconfigure
	equal "$(kill_wait)" '7 sec'
	slipway down
	slipway up --set KillWait=1
	echo KillWait=8 >>site.conf
	run -1 scontrol reconfigure
	contains "$output" '--set overrides KillWait'
}

@test "a default that would reach none of the options' nodes is refused" {
	slipway down
	echo KillWait=2 >site.conf
	slipway up --config site.conf --nodes 2 --cpus 2
	echo 'NodeName=DEFAULT CPUs=8' >>site.conf
	run -1 scontrol reconfigure
	contains "$output" 'site.conf:2: NodeName=DEFAULT is for the nodes that later lines declare'
	sed -i 's/DEFAULT/n[1-2]/' site.conf
	scontrol reconfigure
	await prints 8 sinfo -h -o %c
}

@test "a job that excludes a node follows a change of its partition's nodes" {
	submit -H -x n2 --wrap true
	echo 'NodeName=n3 CPUs=2' >>site.conf
	scontrol reconfigure
	scontrol update PartitionName=main Nodes=n2,n3
	scontrol release 1
	await_state 1 COMPLETED
	equal "$(sacct -nXP -j 1 -o nodelist)" n3
}

@test "a job that excludes a node runs after that node has left the config" {
	submit -H -x n2 --wrap true
	sed -i 's/n\[1-2\]/n1/' site.conf
	scontrol reconfigure
	run -1 sbatch -x n2 --wrap true
	contains "$output" "there is no node 'n2'"
	scontrol release 1
	await_state 1 COMPLETED
}
