#!/usr/bin/env bats
load cluster

# pairs 'KEY|KEY' COMMAND...: those of its KEY=VALUE words.
pairs() {
	"${@:2}" | grep -oE "(^| )($1)=[^ ]*" | xargs
}

@test "scontrol shows a job's shape, files and CPUs" {
	id=$(submit -J shown -w n2 -n2 -c2 --mem=1G -t 30 -o 'out-%j' --wrap 'sleep 600')
	await_state "$id" RUNNING
	equal "$(pairs 'JobState|TimeLimit|BatchHost|TRES|MinMemoryNode|StdErr' scontrol show job "$id")" \
		"JobState=RUNNING TimeLimit=00:30:00 BatchHost=n2 TRES=cpu=4,mem=1G,node=1,billing=4 MinMemoryNode=1G StdErr=$PWD/out-$id"
	contains "$(scontrol show jobid -dd "$id")" 'Nodes=n2 CPU_IDs=0-3 Mem=1024'
	await prints "StepId=$id.batch NodeList=n2" pairs 'StepId|NodeList' scontrol show step "$id"
	equal "$(pairs 'CPUAlloc|State' scontrol show node n2)" 'CPUAlloc=4 State=ALLOCATED'
}

@test "a job's name cannot forge a line of scontrol's" {
	id=$(submit -H -J $'x\n   JobState=COMPLETED\e[2J' --wrap true)
	run -0 scontrol show job="$id"
	equal "${lines[0]}" "JobId=$id JobName=x\\n   JobState=COMPLETED\\x1b[2J"
	equal "$(scontrol show job -o | wc -l)" 1
}

@test "scontrol shows nodes, partitions and settings" {
	equal "$(scontrol -a show -o nodes n3,n1 | cut -d' ' -f1 | xargs)" 'NodeName=n3 NodeName=n1'
	equal "$(pairs 'Default|MaxTime|Nodes|TotalCPUs|TRES' scontrol show part -o)" \
		'Default=YES MaxTime=UNLIMITED Nodes=n[1-4] TotalCPUs=16 TRES=cpu=16,mem=62.50G,node=4,billing=16'
	contains "$(scontrol show config)" 'MinJobAge               = 300 sec'
	equal "$(scontrol show job)" 'No jobs in the system'
}

@test "scontrol expands and folds host lists without a cluster" {
	alone() { SLIPWAY_DIR=$PWD/none scontrol show "$@"; }
	equal "$(alone hostname 'a[08-10]-ib,b' | xargs)" 'a08-ib a09-ib a10-ib b'
	equal "$(SLURM_JOB_NODELIST='x[1-2]' alone hostnames | xargs)" 'x1 x2'
	equal "$(alone hostlist a10,a1,a2)" 'a[10,1-2]'
	alone hostnames 'n[1-100000]' | tac >names
	equal "$(alone hostlistsorted "$PWD/names")" 'n[1-100000]'
	says 1 "a '[' has no ']'" alone hostnames 'n[1-3'
}

@test "scontrol holds and releases jobs, by id or by name" {
	a=$(submit -J a --begin=now+1hour --wrap true)
	b=$(submit -J b --begin=now+1hour --wrap true)
	reasons() { squeue -h -S i -o %r | xargs; }
	scontrol hold "$a"
	scontrol uhold JobName=b
	equal "$(reasons)" 'JobHeldAdmin JobHeldUser'
	scontrol release "$a,$b"
	equal "$(reasons)" 'BeginTime BeginTime'
}

@test "a job can requeue itself" {
	# shellcheck disable=SC2016
	id=$(submit --wrap '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue "$SLURM_JOB_ID"; sleep 600; }')
	await_state "$id" COMPLETED
	equal "$(pairs Restarts scontrol show job "$id")" Restarts=1
}

@test "scontrol updates a job" {
	id=$(submit -t 10 --begin=now+1hour --wrap true)
	scontrol update Name=renamed job="$id" Comment='a note' TimeLimit=+5
	equal "$(squeue -h -o '%j|%k|%l')" 'renamed|a note|15:00'
	scontrol update JobId="$id" TimeLimit-=1
	scontrol update JobId="$id" TimeLimit=+0
	equal "$(squeue -h -o %l)" 14:00
	scontrol update JobId="$id" StartTime=now
	await_state "$id" COMPLETED
}

@test "scontrol drains and resumes nodes" {
	scontrol update NodeName='n[3-4]' State=drain Reason='bad fan'
	equal "$(sinfo -hR -o '%N %t %E')" 'n[3-4] drain bad fan'
	contains "$(scontrol show node n4)" "Reason=bad fan [$(id -un)@"
	scontrol update NodeName='n[3-4]' State=RESUME
	equal "$(sinfo -h -o '%N %t')" 'n[1-4] idle'
}

@test "scontrol notify reaches a job's output" {
	id=$(submit -o out --wrap 'touch started; sleep 600')
	await test -e started
	scontrol notify "$id" back in five
	await grep -q 'back in five' out
}

@test "scontrol writes a job's script back" {
	printf '#!/bin/sh\necho hello\n' >job
	id=$(submit -H job)
	equal "$(scontrol write batch_script "$id")" "batch script for job $id written to slurm-$id.sh"
	cmp job "slurm-$id.sh"
	run -1 scontrol write batch_script "$id" no/such/folder
}

@test "scontrol ping tells whether the controller is up" {
	contains "$(scontrol ping)" ' is UP'
	kill_daemon controller
	says 1 ' is DOWN' scontrol ping
	slipway up
}

@test "scontrol names bad input and changes nothing" {
	id=$(submit -H -J kept --wrap true)
	while IFS='|' read -r words message; do
		# shellcheck disable=SC2086
		says 1 "$message" scontrol $words
	done <<-END
		frobnicate|invalid keyword: frobnicate
		show colours|invalid entity:colours for keyword:show
		hold|too few arguments for keyword:hold
		hold 999|Invalid job id specified for job 999
		release $id x|Invalid job id specified for job x
		show job 999|slurm_load_jobs error: Invalid job id specified
		show node n9|Node n9 not found
		show partition other|Partition other not found
		show step $id.9|Job step $id.9 not found
		write batch_script 999|job script retrieval failed
		update JobId=$id|No changes specified
		update JobId=$id Name=lost Colour=red|not supported: Colour=red
		update JobId=$id Name=lost TimeLimit=soon|Invalid TimeLimit value
		update JobId=$id Name=lost StartTime=soon|Invalid time specification
		update NodeName=n1 State=DRAIN|You must specify a reason
		update NodeName=n1 State=ASLEEP|Invalid input: State=ASLEEP
		update NodeName=n1,n9 State=DRAIN Reason=x|Invalid node name specified
	END
	equal "$(squeue -h -o '%j %r')" 'kept JobHeldUser'
	equal "$(sinfo -h -o %t)" idle
}
