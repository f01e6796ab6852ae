#!/usr/bin/env bats
# Priority, backfill, the plan, and slipway why.
load helper

@test "a short job is backfilled, and squeue --start and why show the plan" {
	cluster_up --nodes 1
	first=$(sleeper -n3 -t 10)
	head=$(sleeper -n4 -t 10)
	long=$(sleeper -t 20)
	flexible=$(sleeper -t 20 --time-min 1)
	await_state "$flexible" RUNNING
	equal "$(squeue -h -t PD -o '%i %r')" "$head Resources"$'\n'"$long Priority"
	contains "$(squeue -h -j "$flexible" -o %l)" 9:
	export SLURM_TIME_FORMAT=%s
	end=$(squeue -h -j "$first" -o %e)
	equal "$(squeue --start -h -o '%i %S %Y')" "$head $end n1"$'\n'"$long $((end + 600)) n1"
	run -0 slipway why "$head"
	contains "$output" "It needs 4 CPU(s) on 1 node(s); n1 has 0 CPU(s) free." "$first (at most"
	scancel "$flexible"
	await_end "$flexible"
	run -0 slipway why "$long"
	contains "$output" "Job $head has a higher priority" "With a time limit under"
	equal "$(sdiag --json | jq .statistics.bf_last_backfilled_jobs)" 1
	contains "$(sdiag)" "Jobs submitted: 4"
}

@test "sprio shows the weighted factors, and the queue follows them" {
	cluster_up --nodes 1 --set PriorityWeightQOS=1000 --set PriorityWeightJobSize=80
	sacctmgr -i add qos high Priority=10
	first=$(sleeper -n4)
	plain=$(sleeper -n4 --nice=5)
	urgent=$(sleeper -n2 -q high)
	equal "$(sprio -h -o '%i %Y %Q %J %N')" "$plain 75 0 80 5"$'\n'"$urgent 1060 1000 60 0"
	equal "$(sprio --json -j "$urgent" | jq '.priorities[0].normalized.job_size')" 0.75
	equal "$(sprio -w -h -o '%i %Q')" "Weights 1000"
	run -1 sprio -j "$first"
	scontrol update JobId="$plain" Nice=-2000
	equal "$(squeue -h -j "$plain" -o %Q)" 2080
	scancel "$first"
	await_state "$plain" RUNNING
	run -255 sbatch --nice=much --wrap true
	says 1 "Invalid time-min specification" sbatch -t 1 --time-min 2 --wrap true
}

@test "a list of partitions lasts until the job starts, also across a restart" {
	cluster_up --nodes 2 --set 'PartitionName=a Nodes=n1' --set 'PartitionName=b Nodes=n2'
	sleeper -p a -n4
	in_b=$(sleeper -p b -n4)
	either=$(sleeper -p a,b)
	restart_daemon controller
	equal "$(squeue -h -j "$either" -o %P)" a,b
	scancel "$in_b"
	await prints "RUNNING b n2" squeue -h -j "$either" -o '%T %P %N'
}

@test "why explains each way of waiting" {
	cluster_up --nodes 2
	held=$(sleeper -H)
	contains "$(slipway why "$held")" "scontrol release $held"
	after=$(sleeper -d "afterok:$held")
	contains "$(slipway why "$after")" "Job $held has to succeed."
	scancel "$held"
	contains "$(slipway why "$after")" "Job $held had to succeed, and did not."
	contains "$(slipway why "$(sleeper --begin=now+1hour)")" "It may not begin before"
	array=$(sleeper -a 1-9%1)
	run -0 slipway why "$array"
	contains "$output" "limit of 1 running task(s)" "Job ${array}_1 (wrap) is RUNNING."
	contains "$(slipway why "$(sleeper -w n1 -c4)")" "${array}_1 (no time limit)"
	scontrol update nodename=n2 state=drain reason=fan
	contains "$(slipway why "$(sleeper -w n2)")" "down or drained: n2."
	scontrol update partitionname=main state=down
	equal "$(slipway why --json "$(sleeper)" | jq -r '.jobs[0].reason')" PartitionDown
	says 1 "there is no job 999" slipway why 999
}

@test "why explains each way of ending" {
	cluster_up --nodes 1
	late=$(sleeper -t 1s)
	lost=$(submit -J $'two\nlines' --wrap 'srun no-such-program || exit 127')
	killed=$(submit --wrap 'kill -SEGV $$')
	cancelled=$(sleeper -H)
	scancel "$cancelled"
	await prints '' squeue -h
	contains "$(slipway why "$late")" "It reached its time limit of 0:01"
	run -0 slipway why "$lost"
	contains "$output" 'two\nlines' "exit code 127 (a command was not found)" "Its step 0 (no-such-program)"
	contains "$(slipway why "$killed")" "signal 11"
	contains "$(slipway why "$cancelled")" "cancelled by $(id -un) before it started"
	stranded=$(sleeper --no-requeue)
	await_state "$stranded" RUNNING
	scontrol update nodename=n1 state=down reason=fire
	await_end "$stranded"
	contains "$(slipway why "$stranded")" "node n1 failed"
}
