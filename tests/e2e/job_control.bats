#!/usr/bin/env bats
# Changing, suspending and requeueing jobs; deadlines, mail, and how long history is kept.
# shellcheck disable=SC2016

load helper

@test "what a pending job asks for can be changed, and it runs that way after a restart" {
	cluster_up --set 'PartitionName=main Nodes=ALL Default=YES' --set 'PartitionName=small Nodes=n[3-4]'
	submit -H -J old --wrap 'echo $SLURM_JOB_NAME $SLURM_JOB_PARTITION $SLURM_JOB_NODELIST $SLURM_NTASKS $SLURM_MEM_PER_NODE $SLURM_JOB_ACCOUNT $PWD'
	mkdir elsewhere
	scontrol update JobName=old Partition=small NumNodes=2 NumTasks=6 MinMemoryNode=2G Account=lab
	scontrol update job 1 Name=new WorkDir="$PWD/elsewhere" StdOut=log TimeLimit=5
	restart_daemon controller
	equal "$(field 1 TimeLimit)" 00:05:00
	scontrol release 1
	await_end 1
	equal "$(<elsewhere/log)" "new small n[3-4] 6 2048 lab $PWD/elsewhere"
}

@test "a change that is refused changes nothing" {
	cluster_up
	submit -H --wrap true
	says 1 '9 nodes' scontrol update JobId=1 Name=new NumNodes=9
	run -1 scontrol update JobId=1 Name=new Partition=nowhere
	run -1 scontrol update JobId=1 Name=new MailUser=-oQ
	equal "$(squeue -h -o '%j %D %P')" 'wrap 1 main'
	submit --wrap 'sleep 60'
	await_state 2 RUNNING
	says 1 'no longer pending' scontrol update JobId=2 NumTasks=2
}

@test "a suspended job stands still, lends its CPUs, and goes on after a restart" {
	cluster_up --nodes 1
	submit -n4 --wrap 'echo $$ >pid; until [ -e go ]; do sleep 0.02; done'
	await test -s pid
	scontrol suspend 1
	equal "$(job_state 1)" SUSPENDED
	srun -n4 true
	kill_daemon controller
	restart_daemon n1
	touch go
	srun -n4 true
	equal "$(job_state 1)" SUSPENDED
	scontrol suspend 1
	scontrol resume 1
	await_state 1 COMPLETED
}

@test "a suspended job can be cancelled" {
	cluster_up
	submit --wrap 'touch ran; sleep 60'
	await test -e ran
	scontrol suspend 1
	scancel 1
	await_state 1 CANCELLED
	equal "$(sinfo -h -o %C)" 0/16/0/16
}

@test "a job that has just ended can be requeued, and so can the failed task of an array" {
	cluster_up
	run -1 sbatch -W --wrap 'test -e mended'
	run -1 sbatch -W -a 1-2 --wrap 'echo >>ran$SLURM_ARRAY_TASK_ID; test -e mended -o $SLURM_ARRAY_TASK_ID = 2'
	touch mended
	scontrol requeue 1 2_1
	sbatch -W -d afterok:1:2 --kill-on-invalid-dep=yes --wrap 'touch after'
	[[ -e after ]]
	equal "$(sacct -nXPD -j 1 -o State | xargs)" 'FAILED COMPLETED'
	equal "$(cat ran1 ran2 | wc -l)" 3
	slipway down
	slipway up
	says 1 'no longer kept' scontrol requeue 1
}

@test "a job that can no longer keep its deadline is given up" {
	cluster_up
	submit -H -t 1 --deadline now+1hour --wrap true
	scontrol update JobId=1 TimeLimit=120
	await_state 1 DEADLINE
	run -1 sbatch -W -t 10 --deadline now+5minutes --wrap 'touch ran'
	run ! srun -t 10 --deadline now+5minutes touch ran
	equal "$(sacct -nXP -j 2,3 -o State | xargs)" 'DEADLINE DEADLINE'
	[[ ! -e ran ]]
}

@test "mail goes through MailProg, and a job's name stays text" {
	printf '#!/bin/sh\nprintf "%%s|%%s|%%s|%%s\\n" "$@" "$SLURM_JOB_STATE" >>%s/sent\n' "$PWD" >mailer
	chmod +x mailer
	cluster_up --set "MailProg=$PWD/mailer" --set MailDomain=example.org
	run -3 sbatch -W -J $'a $(b)\nBcc: c' --mail-type=BEGIN --mail-type=fail --mail-user=ada --wrap 'exit 3'
	run -1 sbatch -W -J many -a 0-1 --mail-type=END --mail-user=a@b.example --wrap 'exit $SLURM_ARRAY_TASK_ID'
	await prints 3 grep -sc . sent
	equal "$(sed -E 's/time [0-9:]+/time T/; s/\* \([0-9]+\)/*/; s/(example).*/\1/' sent | sort)" \
		'-s|Slurm Array Summary Job_id=2_* Name=many Ended, Mixed, ExitCode [0-1]|a@b.example
-s|Slurm Job_id=1 Name=a $(b) Bcc: c Began, Queued time T|ada@example
-s|Slurm Job_id=1 Name=a $(b) Bcc: c Failed, Run time T, FAILED, ExitCode 3|ada@example'
	contains "$(<sent)" 'ada@example.org|FAILED'
}

@test "old history is purged, and no job id comes back" {
	cluster_up --set PurgeJobAfter=1second
	submit -H --wrap true
	sbatch -W -a 1-3 --wrap true
	sbatch -W --wrap true
	await prints '1 5' eval 'sacct -nXP -j 1,2,5 -o JobID | xargs'
	says 1 "not in this cluster's history" sbatch -d afterok:2 --wrap true
	slipway down
	slipway up
	equal "$(submit --wrap true)" 6
}

@test "a long listing goes on while the history that it has yet to read is purged" {
	cluster_up
	sbatch -W -a 1-300 -o /dev/null --comment "$(printf %020000d 0)" --wrap true
	sbatch -W -o /dev/null --wrap true
	mkfifo listing
	sacct -nXP -o JobID,Comment >listing 3>&- &
	local client=$! reader
	exec {reader}<listing
	read -r -u "$reader"
	echo PurgeJobAfter=1second >>"$SLIPWAY_DIR/slipway.conf"
	scontrol reconfigure
	await prints '' sacct -nX -j 1
	cut -d'|' -f1 <&"$reader" >rest
	wait "$client"
	equal "$(tail -n 1 rest)" 301
	(($(wc -l <rest) < 300))
}

@test "a job that has ended is requeued with the time limit that it asked for" {
	cluster_up --nodes 1
	submit -t 10 --wrap 'sleep 600'
	submit -t 10 --exclusive --wrap true
	sbatch -W -t 120 --time-min=5 --wrap true
	contains "$(sacct -nXP -j 3 -o Timelimit)" 00:09:
	scontrol requeuehold 3
	equal "$(squeue -h -j 3 -o %l)" 2:00:00
}

@test "a hold on a running job outlasts a restart, and counts when it is requeued" {
	cluster_up
	submit --wrap 'sleep 600'
	await_state 1 RUNNING
	scontrol hold 1
	restart_daemon controller
	(($(squeue -h -o %Q) > 0))
	scontrol requeue 1
	await_state 1 PENDING
	equal "$(squeue -h -o '%r %Q')" 'JobHeldAdmin 0'
}
