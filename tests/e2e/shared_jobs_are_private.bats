#!/usr/bin/env bats
# One user can neither steer another's job nor read what is in it.
# shellcheck disable=SC2016,SC2154
load shared

@test "another user's commands are refused with the cause, and the job goes on" {
	start_job alice
	for command in 'scancel -v' 'scancel -v -s USR1' 'scontrol '{hold,release,requeue,'write batch_script'}; do
		read -ra words <<<"$command"
		run as bob "${words[@]}" "$id"
		contains "$output" 'Access/permission denied'
	done
	refused bob 'belongs to another user' scontrol update JobId="$id" Comment=mine
	refused bob 'belongs to another user' scontrol notify "$id" hello
	refused bob 'belongs to another user' sattach "$id.0"
	refused bob 'belongs to another user' srun --jobid "$id" --overlap true
	refused bob 'belongs to another user' sbcast -j "$id" out copy
	run as bob sstat -j "$id.0"
	contains "$output" 'belongs to another user'
	equal "$(as alice sstat -nP -j "$id.0" -o NTasks)" 1
	refused root 'belongs to another user' sattach "$id.0"
	touch go
	await_state "$id" COMPLETED
	equal "$(xargs <out)" 'ready over'

	refused bob 'belongs to another user' scontrol requeue "$id"
	as alice scontrol requeuehold "$id"
}

@test "listings show another's job, and nothing of its script, arguments or environment" {
	as alice env TOKEN=hunter2 sbatch -Q -H -J visible -o log --wrap 'echo hunter2'
	printf '#!/bin/sh\necho hunter2\n' >job.sh
	as alice sbatch -Q -H --export=TOKEN=hunter2 job.sh hunter2
	listings() {
		as "$1" sh -c 'scontrol show job; squeue --json; squeue -o %all; sacct -a --json; sacct -aP -o ALL'
	}
	contains "$(listings alice)" hunter2
	contains "$(listings root)" hunter2
	run -0 listings bob
	for part in JobName=visible "StdOut=$PWD/log" "Command=$PWD/job.sh"; do
		contains "$output" "$part"
	done
	[[ $output != *hunter2* ]]
}

@test "a user can open none of the cluster's files but its name, and none of another's step" {
	slipway down
	shared_up --listen 127.0.0.1 --set 'AccountingDatabase=host=/nowhere password=hunter2'
	as root slipway invite spare >/dev/null
	start_job alice
	find "$SLIPWAY_DIR" "$SLIPWAY_DIR/run/" ! -type l >"$TOP/paths"
	run -0 as bob sh -c 'while read -r path; do [ ! -r "$path" ] && [ ! -w "$path" ] || echo "${path##*/}"; done' <"$TOP/paths"
	equal "$(sort -u <<<"$output" | xargs)" 'agent controller name topology.xml'
	run -0 as bob scontrol show config
	[[ $output != *hunter2* ]]
}

@test "a user can lower a time limit or a priority, and raise neither" {
	id=$(as alice sbatch --parsable -b now+1day -t 10 --wrap true)
	for change in TimeLimit={11,+1,UNLIMITED} Priority=4294967000 Nice=-1 AdminComment=fine; do
		refused alice 'only an administrator' scontrol update JobId="$id" "$change"
	done
	as root scontrol update JobId="$id" TimeLimit=20 Priority=100
	as alice scontrol update JobId="$id" TimeLimit=15 Priority=50
	as alice scontrol release "$id"
	equal "$(squeue -h -o '%l %Q')" '15:00 50'
	refused alice 'only an administrator' sbatch --nice=-5 --wrap true
	refused alice 'only an administrator' sbatch --priority=5 --wrap true
	refused alice 'only an administrator' sdiag --reset
	refused alice 'only an administrator' scontrol suspend "$id"
	refused alice 'only an administrator' scontrol update NodeName=n1 State=DRAIN Reason=mine
	refused alice 'only an administrator' scontrol reconfigure
}

@test "an administrator's hold is not the user's to lift" {
	id=$(as alice sbatch --parsable -b now+1day --wrap true)
	as alice scontrol hold "$id"
	equal "$(squeue -h -o %r)" JobHeldUser
	scontrol hold "$id"
	for command in release uhold hold; do
		refused alice 'held by an administrator' scontrol "$command" "$id"
	done
	refused alice 'held by an administrator' scontrol update JobId="$id" Priority=0
	equal "$(squeue -h -o %r)" JobHeldAdmin
	scontrol uhold "$id"
	as alice scontrol release "$id"
	equal "$(squeue -h -o %r)" BeginTime
}

@test "nor is one on a running job, which counts however the job is requeued" {
	start_job alice -w n1
	first=$id
	rm out
	start_job alice -w n2
	scontrol hold "$first,$id"
	restart_daemon controller
	refused alice 'held by an administrator' scontrol release "$id"
	as alice scontrol requeue "$first"
	scontrol update NodeName=n2 State=DOWN Reason=broken
	await prints $'JobHeldAdmin\nJobHeldAdmin' squeue -h -o %r
	refused alice 'held by an administrator' scontrol release "$first"
}

@test "accounts, QOS and limits go by the user, and are an administrator's to change" {
	slipway down
	shared_up --set AccountingStorageEnforce=associations,limits,qos
	sacctmgr -i add account lab,guests
	sacctmgr -i add qos urgent
	sacctmgr -i add user alice account=lab MaxSubmitJobs=1
	sacctmgr -i add user bob account=guests
	refused bob 'only an administrator' sacctmgr -i add user bob account=lab
	refused bob "bob is not in the account 'lab'" sbatch -A lab --wrap true
	as alice sbatch -Q -H --wrap true
	refused alice 'violates accounting/QOS policy' sbatch -H --wrap true
	id=$(as bob sbatch --parsable -H --wrap true)
	refused bob "bob is not in the account 'lab'" scontrol update JobId="$id" Account=lab
	refused bob "may not use the QOS 'urgent'" scontrol update JobId="$id" QOS=urgent
	equal "$(as bob squeue -h -S i -o '%u %a %q' | xargs)" 'alice lab normal bob guests normal'
}

# dial USER: asks n1's agent for step 0 of job $id, with no word to the controller.
dial() {
	as "$1" perl -MIO::Socket::UNIX -e '$agent = IO::Socket::UNIX->new(shift) or die $!;
		print $agent pack("a2nNNN", "SD", 1, shift, 0, 0); print <$agent>' "$SLIPWAY_DIR/run/node-n1/agent" "$id"
}

@test "an agent passes a dial only from the step's user, also after a restart" {
	start_job alice -w n1
	equal "$(dial bob)" ''
	kill_daemon n1
	as root slipway up
	equal "$(dial bob)$(dial root)" ''
	equal "$(grep -o 'refused a dial from uid [0-9]*' "$SLIPWAY_DIR/log/node-n1.log" | cut -d' ' -f6 | xargs)" '61002 61002 0'
	as alice sattach "$id.0" >seen 3>&- &
	await grep -q ready seen
	touch go
	wait $!
}
