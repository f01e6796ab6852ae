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
	write_script prolog "touch $PWD/prolog.\$SLURMD_NODENAME"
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
	says 1 site.conf:4 scontrol reconfigure
	echo 'NodeName=n1 CPUs=2' >site.conf
	says 1 'node n2 has jobs' scontrol reconfigure
	cmp before "$SLIPWAY_DIR/slipway.conf"
	scancel 1
	await_end 1
	agent=$(daemon_pid n2)
	scontrol reconfigure
	equal "$(sinfo -h -o %N)" n1
	await is_gone "$agent"
}

@test "a partition's state and limits hold through a crash, until the config is read again" {
	scontrol update PartitionName=main State=DOWN MaxTime=10
	restart_daemon controller
	submit --wrap true
	equal "$(squeue -h -o '%r %l')" 'PartitionDown 10:00'
	scontrol update PartitionName=main State=DRAIN
	await_end 1
	run -1 sbatch --wrap true
	scontrol reconfigure
	sbatch -W -t 20 --wrap true
	scontrol update PartitionName=main State=DOWN MaxTime=10
	for flag in 'KeepPartInfo down 10:00' 'KeepPartState down infinite'; do
		echo "ReconfigFlags=${flag%% *}" >>site.conf
		scontrol reconfigure
		equal "$(sinfo -h -o '%a %l')" "${flag#* }"
	done
}

@test "a created node and partition run jobs, last until deleted, and disturb no other agent" {
	scontrol create NodeName='d[1-2]' CPUs=3 Features=new State=FUTURE
	scontrol create Nodes='n2,d[1-2]' part=extra maxt=30
	scontrol update NodeName=d1 State=RESUME Features=newer
	echo KillWait=1 >>site.conf
	scontrol reconfigure
	scontrol delete NodeName=d2,d2
	equal "$(grep -c 'node n. is' "$SLIPWAY_DIR/log/controller.log")" 2
	slipway down
	# As after a crash between this file and the commit.
	echo NodeName=ghost >"$SLIPWAY_DIR/slipway.conf.nodes"
	slipway up
	equal "$(sinfo -h -N -p extra -o '%N %c %l %t' | xargs)" 'd1 3 30:00 idle n2 2 30:00 idle'
	submit -p extra -C newer -c3 --wrap 'echo $SLURMD_NODENAME >ran; sleep 60'
	await grep -qsx d1 ran
	while IFS='|' read -r words expected; do
		# shellcheck disable=SC2086
		says 1 "$expected" scontrol $words
	done <<-END
		create NodeName=d[0-1]|Error creating node(s): Node already exists in the node table
		create NodeName=e CPUs=many|CPUs=many
		create NodeName=e MaxTime=1|MaxTime has no effect on this line
		create PartitionName=extra|Error creating the partition: Invalid partition name specified
		create PartitionName=p Nodes=d2|Invalid node name specified
		create ReservationName=r|Invalid creation entity
		delete NodeName=n1|delete_node NodeName=n1: Invalid node state specified
		delete NodeName=d1|Requested nodes are busy
		delete PartitionName=extra|delete_partition PartitionName=extra: Partition is in use
	END
	scancel 1
	await_end 1
	echo 'PartitionName=own Nodes=d1' >>site.conf
	scontrol reconfigure
	scontrol delete PartitionName=own
	says 1 'partition own: there is no node d1' scontrol delete NodeName=d1
	sed -i '$d' site.conf
	scontrol reconfigure
	agent=$(daemon_pid d1)
	scontrol delete node d1
	scontrol delete PartitionName=extra
	await is_gone "$agent"
	equal "$(sinfo -h -o '%R %N')" 'main n[1-2]'
	scontrol delete PartitionName=main
	run -1 sbatch --wrap true
	scontrol reconfigure
	srun -N2 true
}

@test "a pending job waits for its node or its partition to come back, also through a restart" {
	cp site.conf whole
	echo 'PartitionName=p Nodes=n1' | tee -a whole >>site.conf
	scontrol reconfigure
	submit -H -w n2 -o out --wrap 'echo $SLURMD_NODENAME'
	submit -H -p p --wrap true
	for restart in true 'kill_daemon controller'; do
		printf 'NodeName=n1,n3 CPUs=2\nPartitionName=main Nodes=ALL\n' >site.conf
		scontrol reconfigure
		$restart
		slipway up
		scontrol release 1,2
		equal "$(squeue -h -S i -o '%P %r' | xargs)" 'main BadConstraints p BadConstraints'
		for id in 1 2; do
			contains "$(slipway why "$id")" 'is no longer in the config'
		done
	done
	cp whole site.conf
	scontrol reconfigure
	await_end 1,2
	equal "$(sacct -nXP -o State | xargs) $(<out)" 'COMPLETED COMPLETED n2'
}

@test "a job stays in its partition when another becomes the default" {
	submit -H --wrap true
	scontrol create PartitionName=new Nodes=n1 Default=YES
	scontrol update JobId=1 TimeLimit=5
	equal "$(squeue -h -o %P)" main
	scontrol update JobId=1 Partition=
	equal "$(squeue -h -o %P)" new
}

@test "a change that waits for a dead controller does not keep it from being started" {
	kill_daemon controller
	scontrol create NodeName=d1 2>err 3>&- &
	await grep -q retrying err
	slipway up
	wait $!
	srun -w d1 true
}

@test "new settings reach the jobs that wait" {
	submit --wrap false
	submit -d afterok:1 --wrap true
	submit -b now+1day -N2 --wrap true
	await prints DependencyNeverSatisfied squeue -h -j 2 -o %r
	printf 'DependencyParameters=kill_invalid_depend\nPriorityWeightJobSize=1000\nFirstJobId=50\n' >>site.conf
	scontrol reconfigure
	await_state 2 CANCELLED
	equal "$(squeue -h -o %Q) $(submit --wrap true)" '750 50'
}

@test "a node that is set DOWN loses its jobs, and features can be given to it" {
	submit -w n1 --no-requeue --wrap 'echo $$ >pid; sleep 60'
	await test -s pid
	scontrol update NodeName=n1 State=DOWN Reason=smoke
	await_state 1 NODE_FAIL
	await is_gone "$(<pid)"
	equal "$(sinfo -h -n n1 -o '%T %E')" 'down smoke'
	scontrol update NodeName=n1 State=RESUME Features=fast
	restart_daemon controller
	equal "$(srun -C fast printenv SLURMD_NODENAME)" n1
}

@test "down and up read the files again, and a bad edit starts nothing" {
	echo KillWait=7 >>site.conf
	slipway down
	slipway up
	equal "$(setting KillWait)" '7 sec'
	slipway down
	echo KillWait=soon >>site.conf
	says 1 site.conf:5 slipway up
}

@test "up on a running cluster says that it does not apply an edit" {
	equal "$(slipway up 2>&1)" ''
	echo KillWait=7 >>site.conf
	says 0 "'scontrol reconfigure' applies the edit" slipway up
}

@test "reconfigure reads each of several files" {
	sed -i /KillWait/d site.conf
	echo KillWait=3 >more.conf
	slipway down
	slipway up --config site.conf --config more.conf
	echo KillWait=7 >more.conf
	scontrol reconfigure
	equal "$(setting KillWait)" '7 sec'
}

@test "an edit that would have no effect is refused" {
	echo MinJobAge=9 >>"$SLIPWAY_DIR/slipway.conf"
	echo KillWait=7 >>site.conf
	says 1 'this edit would be lost' scontrol reconfigure
	echo MinJobAge=9 >>site.conf
	scontrol reconfigure
	equal "$(setting KillWait)" '7 sec'
	slipway down
	slipway up --set KillWait=1
	echo KillWait=8 >>site.conf
	says 1 '--set overrides KillWait' scontrol reconfigure
}

@test "a default that would reach none of the options' nodes is refused" {
	slipway down
	echo KillWait=2 >site.conf
	slipway up --config site.conf --nodes 2 --cpus 2
	echo 'NodeName=DEFAULT CPUs=8' >>site.conf
	says 1 'site.conf:2: NodeName=DEFAULT is for the nodes that later lines declare' scontrol reconfigure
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
	says 1 "there is no node 'n2'" sbatch -x n2 --wrap true
	scontrol release 1
	await_state 1 COMPLETED
}
