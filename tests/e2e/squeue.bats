#!/usr/bin/env bats
load cluster

@test "squeue shows waiting jobs before running ones, in Slurm's columns" {
	running=$(submit -J runs -w n2 --wrap 'sleep 600')
	held=$(submit -J a-long-job-name -H -N2 --wrap true)
	await_state "$running" RUNNING
	run -0 squeue
	equal "${lines[0]}" '             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)'
	equal "${lines[1]}" "$(printf '%18s      main a-long-j %8.8s PD       0:00      2 (JobHeldUser)' "$held" "$(id -un)")"
	contains "${lines[2]}" '      1 n2'
}

@test "squeue's filters all have to match" {
	a=$(submit -J a -A physics -w n3 --wrap 'sleep 600')
	b=$(submit -J b -A physics -H --wrap true)
	c=$(submit -J b -H --wrap true)
	await_state "$a" RUNNING
	ids() { squeue -ho %i -S i "$@" | xargs; }
	equal "$(ids --me -p main)" "$a $b $c"
	equal "$(ids -n b -A physics)" "$b"
	equal "$(ids --states=R,S,CG)" "$a"
	equal "$(ids -w 'n[3-4]')" "$a"
	equal "$(ids --job "$a,$c" -S -i)" "$c $a"
	equal "$(ids -u "$((UID + 1))" -j "$a")" ''
	equal "$(ids -p other)" ''
}

@test "squeue shows a job that has ended only when asked for its state" {
	id=$(submit --wrap 'exit 3')
	await_state "$id" FAILED
	equal "$(squeue -h)" ''
	equal "$(squeue -h -j "$id")" ''
	equal "$(squeue -h -t F -O JobID:/,Reason:)" "$id/NonZeroExitCode"
}

@test "squeue fails for one unknown id, but not for a list of them" {
	run -1 squeue -j 999
	equal "${lines[0]}" 'slurm_load_jobs error: Invalid job id specified'
	says_only 0 '' squeue -h --jobs=999,999
}

@test "squeue -s lists the steps that run" {
	id=$(submit -N2 --wrap 'srun true; srun -J nap sleep 600')
	await prints "$id.1 nap n[1-2] 2" squeue -h -s"$id.1" -o '%i %j %N %A'
	equal "$(squeue -hs -j "$id" -o %i | xargs)" "$id.1 $id.batch"
}

@test "squeue shows components as leader+offset" {
	id=$(submit -H -n1 : -n2 --wrap true)
	equal "$(squeue -h -j "$id" -S i -o '%i:%C' | xargs)" "$id+0:1 $id+1:2"
	equal "$(squeue -h -j "$id+1" -o %A)" "$((id + 1))"
}

@test "squeue's command line wins over its variables" {
	id=$(submit -J name --begin=2035-01-02 --wrap true)
	export SQUEUE_FORMAT='%j %S' SLURM_TIME_FORMAT=%Y
	equal "$(squeue -h)" 'name 2035'
	equal "$(squeue -h -O JobID:)" "$id"
	equal "$(SQUEUE_STATES=R squeue -h)" ''
	equal "$(SQUEUE_STATES=R squeue -h -t PD)" 'name 2035'
	contains "$(squeue --start)" '2035      1 n1                   (BeginTime)'
}

@test "squeue takes the fields that Open OnDemand asks for" {
	submit -H --mem=2G --wrap true
	format=$(printf '%s:^,' Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime \
		Dependency Feature ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name \
		Threads Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command \
		Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName UserID \
		Reservation SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir \
		tres-alloc tres-per-node)
	run -0 squeue --all --states=all --noconvert -O "${format%,}"
	contains "${lines[1]}" '^N/A^UNLIMITED^UNLIMITED^2048M^0:00^^^(null)^0^'
}

@test "squeue names bad input and prints no listing" {
	while read -r option message; do
		run -1 --separate-stderr squeue "$option"
		equal "$output" ''
		contains "${stderr:?}" "$message"
	done <<-'END'
		--no-such-option squeue: unrecognized option '--no-such-option'
		-Mother No cluster 'other'
		-jx Invalid job id: x
		-tx Invalid job state specified: x
		-uno-such-user Invalid user: no-such-user
		-wn9 Invalid node name n9
		-OColour Invalid job format specification: Colour
		-S? Invalid sort specification: ?
		-i0 Invalid number: 0
		12 Unrecognized option: 12
	END
}

@test "the listing commands answer --help and --version, and fail without a cluster" {
	for command in squeue sinfo sacct scancel scontrol; do
		contains "$(SLIPWAY_DIR=$PWD/none "$command" --help)" "Usage: $command"
		contains "$(SLIPWAY_DIR=$PWD/none "$command" -V)" 'slurm 22.05.8 (slipway '
	done
	for command in squeue sinfo sacct 'scancel 1' 'scontrol show job'; do
		SLIPWAY_DIR=$PWD/none run -1 bash -c "$command"
		contains "$output" 'Unable to contact slurm controller'
	done
}

@test "scontrol reads commands from its input" {
	submit -H --wrap true
	run -1 scontrol <<<$'nonsense\n\nupdate JobId=1 Comment="a b"\r\nshow hostnames=n[1-2]\nquit\nrelease 1'
	contains "$output" $'n1\nn2'
	equal "$(squeue -h -o '%k %r')" "a b JobHeldUser"
}

@test "a brief listing, which comes from memory, shows what a whole one does" {
	submit -N2 -t 10 --wrap 'sleep 600'
	submit --wrap 'sleep 600'
	submit -a 1-30%2 --wrap 'sleep 600'
	submit -H -n1 : -n2 --wrap true
	submit -J 'another name' -d afterok:1 --wrap true
	await_state 2 RUNNING
	scontrol suspend 2
	scontrol requeuehold 1
	await_state 1 PENDING
	columns='%i|%A|%F|%K|%P|%j|%u|%U|%T|%t|%l|%D|%C|%N|%r|%R|%Q|%V'
	equal "$(squeue -o "$columns")" "$(squeue -o "$columns|%k" | sed 's/|[^|]*$//')"
	equal "$(squeue -h -j 2 -o '%M %L')" "$(squeue -h -t S -o '%M %L')"
}
