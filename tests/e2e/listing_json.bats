#!/usr/bin/env bats
# --json, and users' text in every kind of output.
load cluster

@test "squeue and scontrol give jobs with Slurm's keys and types" {
	equal "$(squeue --json | jq -c '[.jobs, .errors, .meta.Slurm.release]')" '[[],[],"22.05.8"]'
	submit -J one -t 90s -n2 --mem 1G --wrap 'touch started; sleep 600'
	submit -H -a 2-4%2 --wrap true
	await test -e started
	equal "$(squeue --json -j 1 | jq -c '.jobs[] | [.job_id, .name, .job_state, .time_limit, .cpus,
		.memory_per_node, .memory_per_cpu, .batch_flag, .nodes, .array_task_id, .start_time > 0]')" \
		'[1,"one","RUNNING",2,2,1024,null,true,"n1",null,true]'
	equal "$(squeue --json -t PD | jq -c '.jobs[] | [.array_job_id, .array_task_string, .time_limit,
		.start_time]')" '[2,"2-4%2",null,0]'
	equal "$(squeue --json -r -j 2 | jq -c '[.jobs[].array_task_id]')" '[2,3,4]'
	equal "$(squeue --json -j 1 -o '%t %m' | jq -c .jobs[].columns)" '{"StateCompact":"R","MinMemory":"1G"}'
	equal "$(squeue --json -s | jq -r .steps[].id)" 1.batch
	equal "$(scontrol show job 1 --json | jq -c '.jobs[].job_resources.allocated_nodes[] | [.nodename, .cpus_used]')" '["n1",2]'
	run -1 --separate-stderr squeue --json -j 99
	equal "$output" ""
}

@test "sacct gives jobs with their steps inside" {
	run -3 sbatch -W --mem 512 --wrap 'srun sh -c "kill -KILL \$\$"; exit 3'
	sacct --json >all.json
	equal "$(jq -c '.jobs[] | [.job_id, .state.current, .exit_code, .time.end >= .time.start]' all.json)" \
		'[1,"FAILED",{"status":"ERROR","return_code":3},true]'
	equal "$(jq -c '[.jobs[].steps[] | [.step.id, .exit_code.signal.signal_id]]' all.json)" '[["batch",null],[0,9]]'
	equal "$(jq '.jobs[].tres.allocated[] | select(.type == "mem").count' all.json)" 512
	equal "$(sacct --json -X | jq -c .jobs[].steps)" '[]'
	equal "$(sacct --json -j 1.0 | jq -c '[.jobs[].steps[].step.id]')" '[0]'
	equal "$(sacct --json -j 99 | jq -c .jobs)" '[]'
}

@test "sinfo and scontrol give nodes, partitions and settings" {
	scontrol update NodeName=n2 State=DRAIN Reason='a "fan"'
	equal "$(sinfo --json | jq -c '[.nodes[].name]')" '["n1","n2","n3","n4"]'
	equal "$(sinfo --json -t drain | jq -c '.nodes[] | [.name, .state, .state_flags, .reason, .cpus, .partitions]')" \
		'["n2","idle",["DRAIN"],"a \"fan\"",4,["main"]]'
	equal "$(scontrol --json show node n3 | jq .nodes[].real_memory)" 16000
	equal "$(scontrol --json show partition | jq -c '.partitions[] | [.name, .flags, .total_cpus, .max_time_limit]')" \
		'["main",["default"],16,null]'
	equal "$(scontrol --json show config | jq -r .config.MinJobAge)" "300 sec"
	equal "$(scontrol --json ping | jq -r .pings[].ping)" UP
	says 1 "no --json" scontrol --json hold 1
}

@test "a name and a comment stay text in listings and in JSON" {
	local text=$'=1+1 "a" \'b\'; DROP TABLE jobs;\n\e[31m\xff\xc3\xa9'
	local shown='=1+1 "a" '\''b'\''; DROP TABLE jobs;\n\x1b[31m\xff'$'\xc3\xa9'
	sbatch -W -o /dev/null -J "$text" --comment "$text" --wrap true
	equal "$(squeue -h -t all -o '%j|%k')" "$shown|$shown"
	equal "$(sacct -nXP --name "$text" -o JobName,Comment)" "$shown|$shown"
	contains "$(scontrol show job 1)" "JobName=$shown"
	local decoded=${text/$'\xff'/\\xff}
	equal "$(squeue --json -t all | jq -r .jobs[].name)" "$decoded"
	equal "$(sacct --json | jq -r .jobs[].comment.job)" "$decoded"
	run -1 grep -P '[^ -~]' <(sacct --json && scontrol --json show job 1)
}
