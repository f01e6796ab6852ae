#!/usr/bin/env bats
load cluster

left() {
	squeue -h -t PD,R -S i -o %i | xargs
}

@test "scancel ends waiting and running jobs, and the record says who did" {
	held=$(submit -H --wrap true)
	running=$(submit --wrap 'touch started; exec sleep 600')
	kept=$(submit -H --wrap true)
	await test -e started
	says_only 0 '' scancel "$held,$running"
	await_end "$held,$running"
	equal "$(left)" "$kept"
	equal "$(sacct -nP -j "$running" -o State,ExitCode)" "CANCELLED by $UID|0:0
CANCELLED|0:15"
}

@test "scancel is silent about jobs that are gone, unless it is to signal them" {
	id=$(submit --wrap true)
	await_state "$id" COMPLETED
	says_only 0 '' scancel "$id" 999
	equal "$(job_state "$id")" COMPLETED
	contains "$(scancel -v "$id" 2>&1)" 'already completing or completed'
	run -1 scancel -s USR1 999
	equal "${lines[0]}" 'scancel: error: Kill job error on job id 999: Invalid job id specified'
	says_only 1 '' scancel -Q -s USR1 999
}

@test "scancel's filters and ids all have to match" {
	a=$(submit -J a -w n2 --wrap 'sleep 600')
	b=$(submit -J a -H --wrap true)
	c=$(submit -J c -H --wrap true)
	await_state "$a" RUNNING
	scancel -n a "$c"
	scancel -u "$((UID + 1))"
	scancel -u ''
	equal "$(left)" "$a $b $c"
	scancel -n a -t PENDING
	equal "$(left)" "$a $c"
	scancel -w n2
	equal "$(left)" "$c"
	scancel --me
	equal "$(left)" ''
}

@test "scancel ends one step and leaves its job" {
	id=$(submit --wrap 'srun sh -c "touch started; exec sleep 600"; touch after; sleep 600')
	await test -e started
	says 1 "Kill job error on job step id $id.9" scancel "$id.9"
	scancel "$id.0"
	await test -e after
	equal "$(job_state "$id")" RUNNING
}

@test "scancel signals the steps, the script, or both" {
	cat >listen <<-'END'
		#!/bin/bash
		name=${1:-script}
		for signal in URG USR1 USR2; do trap "echo $name:$signal >>log" $signal; done
		if [[ $1 ]]; then touch started; else srun ./listen task & fi
		while :; do sleep 0.05; done
	END
	chmod +x listen
	id=$(submit listen)
	await test -e started
	heard() { sort log | xargs; }
	scancel "$id" --signal USR1
	await prints task:USR1 heard
	scancel -b -s SIGUSR2 "$id"
	await prints 'script:USR2 task:USR1' heard
	scancel -f -s URG --me
	await grep -q script:URG log
	await grep -q task:URG log
}

@test "scancel cancels nothing if any of its input is bad" {
	id=$(submit -H --wrap true)
	while read -r option message; do
		says 1 "$message" scancel "$id" "$option"
	done <<-'END'
		banana scancel: error: Invalid job id banana
		-sFOO Unknown job signal: FOO
		-tx Invalid job state specified: x
		-Mother No cluster 'other'
	END
	says 1 'No job identification provided' scancel
	run -1 scancel --me ''
	equal "$(left)" "$id"
}

@test "scancel -i cancels only what it is told to" {
	for name in a b c; do submit -H -J $name --wrap true; done
	run -0 scancel -i --me <<<$'n\nwhat\ny'
	contains "$output" "Cancel job_id=2 name=b partition=main [y/n]? "
	equal "$(squeue -h -S i -o %j | xargs)" "a c"
}

@test "a filter misses no task that starts meanwhile, and -v names what it has found" {
	for filter in -Alab -nburst -pmain -qNORMAL --wckey=k --me; do
		id=$(submit -A Lab -J burst --wckey k -a 1-100000 -o /dev/null --wrap "touch ran\$SLURM_ARRAY_JOB_ID")
		await test -e "ran$id"
		says 0 "scancel: Terminating job ${id}_[" scancel -v "$filter"
		equal "$(left)" ''
	done
}
