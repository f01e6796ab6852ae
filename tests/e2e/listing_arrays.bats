#!/usr/bin/env bats
# Arrays, dependencies and suspension, as the listing commands show and take them.
load cluster

# Tasks 1 and 2 run, and 3 to 9 wait behind the throttle.
submit_throttled() {
	id=$(submit -a 1-9%2 -o /dev/null --wrap 'srun sleep 600')
	await prints "${id}_1.0 ${id}_2.0" eval "squeue -h -s -j $id -o %i | grep -v batch | xargs"
}

@test "squeue and scontrol fold the tasks that wait, and pick among them" {
	submit_throttled
	equal "$(squeue -h -S i -o '%i %F %K %t' | xargs)" "1_1 1 1 R 1_2 1 2 R 1_[3-9%2] 1 3-9%2 PD"
	equal "$(squeue -h -r -t PD -o %i | xargs)" "1_3 1_4 1_5 1_6 1_7 1_8 1_9"
	equal "$(squeue -h -j '1_1,1_[5,7],1_55' -o %i | xargs)" "1_[5,7] 1_1"
	equal "$(squeue -h -j 1_5 -o '%i %A %r')" "1_5 1 JobArrayTaskLimit"
	equal "$(squeue -h -j "$(squeue -h -j 1_2 -o %A)" -o %i)" 1_2
	says_only 0 "" squeue -h -j 1_55
	says 1 "Invalid job id specified" squeue -j 99_1

	contains "$(scontrol show job 1_5)" "JobId=1 ArrayJobId=1 ArrayTaskId=5 ArrayTaskThrottle=2 JobName=wrap"
	equal "$(scontrol -o show job 1 | grep -c ArrayJobId=1)" 3
	contains "$(scontrol show step 1_2.0)" "StepId=1_2.0 "
	says_only 1 "Job 1_55 not found" scontrol show job 1_55
}

@test "scancel takes tasks by index, by range and by filter" {
	submit_throttled
	scancel 1_5 '1_[7-8]' 1_55
	equal "$(squeue -h -t PD -o %i)" "1_[3-4,6,9%2]"
	scancel -t PD '1_[1-4]'
	equal "$(squeue -h -r -S i -o %i | xargs)" "1_1 1_2 1_6 1_9"
	scancel -t PD -n wrap
	equal "$(squeue -h -S i -o '%i %t' | xargs)" "1_1 R 1_2 R"
}

@test "sacct lists an array's tasks together and in order, with their own ids" {
	sbatch -W -a 1-3%1 -o /dev/null --wrap true
	submit -H -a 4-5 --wrap true
	equal "$(sacct -nXP -j 1,4 -o JobID,JobIDRaw | xargs)" "1_1|2 1_2|3 1_3|1 4_[4-5]|4"
	equal "$(sacct -nP -j 1_3 -o JobID,JobIDRaw | xargs)" "1_3|1 1_3.batch|1.batch"
	equal "$(sacct -nP -j 4 --array -o JobID,State | xargs)" "4_4|PENDING 4_5|PENDING"
	equal "$(sacct -nXP -j 1_2.batch -o JobID)" 1_2
	equal "$(sacct -nP -j 4_5 -o JobID)" 4_5
}

@test "a job shows what it waits for, its deadline, and who is told" {
	submit -H -a 1-2 --wrap true
	submit -d afterok:1 -t 10 --time-min 3 --nice=5 --deadline 2099-01-02T03:04 \
		--mail-type END,FAIL --mail-user ada --wrap true
	equal "$(squeue -h -j 2 -o '%E %y')" "afterok:1_*(unfulfilled) 5"
	run -0 scontrol show job 2
	contains "$output" "TimeLimit=00:10:00 TimeMin=00:03:00" "Deadline=2099-01-02T03:04:00"
	contains "$output" "MailUser=ada MailType=END,FAIL"
}

@test "a suspended job is listed, with its steps" {
	submit --wrap 'touch started; sleep 600'
	await test -e started
	scontrol suspend 1
	equal "$(squeue -h -o '%t %T')" "S SUSPENDED"
	equal "$(sacct -nP -s S -o JobID,State | xargs)" "1|SUSPENDED 1.batch|SUSPENDED"
	[[ $(scontrol show job 1) =~ SuspendTime=2[0-9]{3}- ]]
	scancel -t SUSPENDED --me
	await_state 1 CANCELLED
}

@test "squeue --start shows the scheduler's plan" {
	submit -N4 --exclusive -t 60 --wrap 'sleep 600'
	await_state 1 RUNNING
	submit -N4 -t 10 --wrap true
	export SLURM_TIME_FORMAT=%s
	read -r start nodes < <(squeue -h --start -o '%S %Y')
	equal "$nodes" "n[1-4]"
	((start >= $(squeue -h -j 1 -o %e) && start < $(squeue -h -j 1 -o %e) + 120))
	contains "$(scontrol show job 2)" "SchedNodeList=n[1-4]"
}

# listed_around COMMAND LISTING...: its first two columns, sorted, where COMMAND runs after its first line.
listed_around() {
	"${@:2}" | { IFS= read -r first && "$1" >&2 && echo "$first" && cat; } | cut -d'|' -f1,2 | sort | xargs
}

@test "a listing shows the moment at which it began, however slowly it is read" {
	comment=$(printf 'x%.0s' {1..60000})
	submit -H -a 1-120 -o /dev/null --comment "$comment" --wrap true
	for task in {1..119..2}; do scontrol update "JobId=1_[$task-$((task + 1))]" TimeLimit=20; done
	ended=$(submit -W -o /dev/null --wrap true)
	runs=$(submit -o /dev/null --wrap 'touch started; until [ -e go ]; do sleep 0.02; done; srun true')
	waits=$(submit -H -a 1-20 -o /dev/null --wrap true)
	await test -e started
	change_all() {
		touch go
		scontrol release 1 "$waits" && scontrol requeue "$ended" && submit -o /dev/null --wrap true
		slipway wait -q
	}
	equal "$(listed_around change_all sacct -nP --array -j "$(seq -s, 999)" -o jobid,state,comment)" \
		"$({ seq -f '1_%g|PENDING' 120 && printf '%s\n' "$ended"{,.batch}'|COMPLETED' "$runs"{,.batch}'|RUNNING' &&
			seq -f "${waits}_%g|PENDING" 20; } | sort | xargs)"
}

@test "squeue has each task of a running array once, and no more of them running than fit" {
	submit -a 1-300%3 -o /dev/null --wrap true
	while squeue -h -r -t all -o '%K %t' >every && squeue -h -r -o '%K %t' >live && [[ -s live ]]; do
		equal "$(cut -d' ' -f1 every | sort -n | xargs)" "$(seq 300 | xargs)"
		equal "$(cut -d' ' -f1 live | sort | uniq -d)" ''
		(($(grep -cw R every || :) <= 3))
	done
}
