#!/usr/bin/env bats
load cluster

@test "sacct lists a job, its script and its steps" {
	id=$(submit -J outer -N2 --wrap 'srun true; srun -N1 -n1 -w n2 sh -c "exit 4"; exit 2')
	await_end "$id"
	equal "$(sacct -P -o JobID,JobName,State,ExitCode,DerivedExitCode,NTasks,NodeList)" \
		"JobID|JobName|State|ExitCode|DerivedExitCode|NTasks|NodeList
$id|outer|FAILED|2:0|4:0||n[1-2]
$id.batch|batch|FAILED|2:0||1|n1
$id.0|true|COMPLETED|0:0||2|n[1-2]
$id.1|sh|FAILED|4:0||1|n2"
	equal "$(sacct -nP -j "$id.1" -j "$id.batch" -o JobID | xargs)" "$id.batch $id.1"
	equal "$(sacct -Xb)" "JobID             State ExitCode 
------------ ---------- -------- 
$(printf '%-12s' "$id")     FAILED      2:0 "
}

@test "sacct knows a job as soon as sbatch has returned" {
	id=$(submit -H --mem=512 --wrap true)
	equal "$(sacct -np --delimiter=, --units=G --job "$id" -o State -o ReqMem)" PENDING,0.50G,
	equal "$(SACCT_FORMAT=State,Start sacct -nP -j "$id")" 'PENDING|Unknown'
}

@test "sacct picks jobs by name, user, node, state and time" {
	good=$(submit -J good -w n1 --wrap true)
	bad=$(submit -J bad -w n2 --wrap false)
	await_end "$good,$bad"
	ids() { sacct -nXP -o JobID -S now-1hour "$@" | xargs; }
	equal "$(ids -a)" "$good $bad"
	equal "$(ids --name good)" "$good"
	equal "$(ids -N n2)" "$bad"
	equal "$(ids -u "$((UID + 1))")" ''
	equal "$(ids -E now -s F)" "$bad"
	equal "$(ids -E now-10minutes)" ''
	equal "$(ids -S now+1minute -E now+1hour)" ''
}

@test "sacct shows earlier attempts only with -D" {
	id=$(submit --wrap 'touch started; sleep 600')
	await test -e started
	scontrol requeuehold "$id"
	await_state "$id" PENDING
	equal "$(sacct -nXP -j "$id" -o State)" PENDING
	equal "$(sacct -nXPD -j "$id" -o State,Restarts | xargs)" 'REQUEUED|0 PENDING|1'
}

@test "sacct takes every field that --helpformat lists" {
	id=$(submit --wrap true)
	await_end "$id"
	fields=$(sacct --helpformat | xargs | tr ' ' ,)
	run -0 sacct -P --delimiter=, -j "$id" --format="$fields"
	equal "${lines[0]}" "$fields"
	equal "${#lines[@]}" 3
	contains "$(sacct -lP -j "$id")" "$id.batch|$id.batch|batch|"
}

@test "sacct says in words why a job could not start" {
	touch file
	id=$(submit -o file/out --wrap true)
	await_end "$id"
	contains "$(sacct -nXP -j "$id" -o SystemComment)" "$PWD/file"
	contains "$(scontrol show job "$id" | grep SystemComment=)" "$PWD/file"
}

@test "sacct names bad input and prints no listing" {
	while read -r option message; do
		run -1 --separate-stderr sacct "$option"
		equal "$output" ''
		contains "${stderr:?}" "$message"
	done <<-'END'
		-oAllocgres Invalid field requested: "Allocgres"
		-jx Invalid job id: x
		-sx Invalid job state specified: x
		-Sx Invalid time specification: x
		-Snow+1hour is after end time
		--units=X Invalid unit type 'X'
		12 Unknown arguments: 12
	END
}

@test "sacct picks jobs by size, time limit and reason" {
	submit -H -N2 -n4 -t 10 --wrap true
	submit --begin now+1hour -t 20 --wrap true
	picked() { sacct -nXP -j 1,2 -o JobID "$@" | xargs; }
	equal "$(picked -i 2)" 1
	equal "$(picked -I 1-3)" 2
	equal "$(picked -k 10)" 1
	equal "$(picked -k 10 -K 20)" "1 2"
	equal "$(picked -K 15)" 1
	equal "$(picked -R begintime)" 2
	equal "$(picked -C fast)" ""
	equal "$(sacct -nXP -j 1 -o SubmitLine)" "sbatch --parsable -H -N2 -n4 -t 10 --wrap true"
	run -1 sacct -i 3-2
}
