#!/usr/bin/env bats
# sacctmgr, sshare, and the limits that they set.
load helper

me=$(id -un)

setup() {
	enter_test_folder
	cluster_up --nodes 1
}

@test "accounts come with the jobs that name them, and tools find them" {
	equal "$(sacctmgr -n -s list user "$me" format=account%20)" "$(printf '%20s ' "$me")"
	sbatch --wait -A lab -q odd --wrap true
	contains "$(sacctmgr -nP show users withassoc format=account,qos where user="$me" cluster=slipway)" \
		"lab|normal"
	equal "$(sacctmgr -nP show user withassoc where cluster=elsewhere)" ""
	equal "$(sacctmgr -nP show qos format=name)" $'normal\nodd'
	equal "$(sshare -U -A lab --format Account%256 --noheader | tr -d ' ')" lab
	contains "$(sshare -n -P -o account,fairshare)" "  lab|0.500000"
	sacctmgr -i add account lab Description='the lab'
	equal "$(sacctmgr --json show account lab | jq -r '.accounts[0].description')" "the lab"
	run -1 sacctmgr -i add account lab
}

@test "sacctmgr adds, changes and deletes, and it all survives a crash" {
	sacctmgr -i add cluster slipway
	sacctmgr -i add account Science FairShare=3 MaxJobs=7
	sacctmgr -i add account physics Parent=science GrpTRES=cpu=4,mem=2G
	sacctmgr -i add qos high Priority=10 MaxWall=10 MaxTRESPU=gres/gpu=1
	sacctmgr -i add user ann,bob Account=physics
	sacctmgr -i modify user ann set QOS+=high MaxSubmit=8
	echo y | sacctmgr delete user bob
	run -1 sacctmgr delete user ann </dev/null
	restart_daemon controller
	equal "$(sacctmgr -nP show assoc account=science,physics format=account,user,share,grptres,maxjobs,maxsubmit,qos)" \
		"science||3||7||normal
physics||1|cpu=4,mem=2G|7||normal
physics|ann|1||7|8|high,normal"
	equal "$(sacctmgr -nP show user ann,bob)" "ann|physics|None"
	equal "$(sacctmgr -nP show qos high format=priority,maxwall,maxtrespu)" "10|00:10:00|gres/gpu=1"
	sacctmgr -i delete qos high
	equal "$(sacctmgr -nP show assoc user=ann format=qos)" normal
	sacctmgr -i delete account science
	equal "$(sacctmgr -nP show assoc account=science,physics)" ""
}

@test "sacctmgr refuses what makes no sense, and changes nothing" {
	sacctmgr -i add account a
	sacctmgr -i add account b Parent=a
	before=$(sacctmgr -P show assoc)
	for words in 'modify account a set Parent=b' 'modify account a set MaxJobs=many' \
		'modify account a set GrpTRES=disk=1' 'modify account a set Colour=red' \
		'modify account set MaxJobs=1' 'add user x Account=nope' 'add user x' 'add account x|y' \
		'add account c Parent=nope' 'delete account root' 'delete qos normal' 'delete user' \
		'modify account a set QOS=nope' 'show nothing' 'show user format=nope' 'frobnicate'; do
		# shellcheck disable=SC2086
		says 1 "sacctmgr: error: " sacctmgr -i $words
	done
	equal "$(sacctmgr -P show assoc)" "$before"
}

@test "limits hold jobs back with Slurm's reasons, and usage outlasts a restart" {
	sacctmgr -i add account lab
	sacctmgr -i add user "$me" Account=lab DefaultAccount=lab MaxJobs=1 MaxSubmitJobs=2
	first=$(sleeper -n4)
	second=$(sleeper)
	run -1 sbatch --wrap true
	contains "$output" "Job violates accounting/QOS policy" AssocMaxSubmitJobLimit
	run -1 sacctmgr -i delete account lab
	usage() { sshare --json -U -A lab | jq '.shares[0].usage'; }
	has_usage() { (($(usage) >= 2)); }
	await has_usage
	restart_daemon controller
	has_usage
	equal "$(squeue -h -j "$second" -o '%a %r')" "lab AssocMaxJobsLimit"
	contains "$(slipway why "$second")" "user $me in account lab is limited to 1 running job(s)"
	scancel "$first"
	await_state "$second" RUNNING
	scancel "$second"
	await_end "$second"
	sacctmgr -i modify account lab set RawUsage=0
	equal "$(usage)" 0
}

@test "filters find an account and a QOS in any letter case" {
	sleeper -H -A GEO42 -q Long
	sleeper -H -A geo42 -q LONG
	sleeper -H -A other
	equal "$(squeue -h -S i -A Geo42 -o %i | xargs)" '1 2'
	equal "$(squeue -h -S i -q long -o %i | xargs)" '1 2'
	equal "$(sacct -nXP -j 1,2,3 -A gEO42 -q long -o JobID | xargs)" '1 2'
	scancel -A Geo42 -q long
	equal "$(squeue -h -o %i)" 3
}

@test "a list of QOS gives the one of the highest priority, and names nothing" {
	sacctmgr -i add qos slow Priority=1
	sacctmgr -i add qos quick Priority=9
	equal "$(srun --qos=slow,quick printenv SLURM_JOB_QOS)" quick
	equal "$(sacct -nXP -j 1 -o QOS,QOSREQ)" 'quick|slow,quick'
	sleeper -H
	scontrol update JobId=2 QOS=normal,slow
	equal "$(squeue -h -j 2 -o %q)" slow
	equal "$(sacctmgr -nP show qos format=name | xargs)" 'normal quick slow'
}

@test "neither an update nor a requeue passes a limit on submissions" {
	sacctmgr -i add qos tiny MaxSubmitJobsPerUser=1
	sbatch -W -q tiny --wrap true
	sleeper -H -q tiny
	sleeper -H
	says 1 QOSMaxSubmitJobPerUserLimit scontrol update JobId=3 QOS=tiny
	says 1 QOSMaxSubmitJobPerUserLimit scontrol requeue 1
	scontrol update JobId=2 Account=other
	equal "$(squeue -h -q tiny -o '%i %a')" '2 other'
}

@test "a default QOS is still a default after a restart" {
	sacctmgr -i add qos quick
	sacctmgr -i add account lab DefaultQOS=quick
	sleeper -H
	restart_daemon controller
	scontrol update JobId=1 Account=lab
	equal "$(squeue -h -o '%a %q')" 'lab quick'
}
