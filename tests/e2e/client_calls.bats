#!/usr/bin/env bats
# The calls that real workflow tools make, each under the name of a tool that makes it, and what
# that tool reads from the answer. `make test-clients` runs some of the tools themselves.
# shellcheck disable=SC2016
load helper

me=$(id -un)

setup() {
	enter_test_folder
	cluster_up --gpus 2 --set 'NodeName=n[1-4] Features=fast' --set MailProg=/bin/true
}

@test "sbatch takes every client's options, and prints one line" {
	printf '#!/bin/sh\ntrue\n' >job.anything
	local line count=0
	while read -r line; do
		eval "run -0 sbatch -H $line job.anything"
		[[ $output =~ ^Submitted\ batch\ job\ [0-9]+$ ]] || equal "$line: $output" "one line"
		count=$((count + 1))
	done <<-'LINES'
		--job-name=a --output=%j_0_log.out --error=%A_%a.err --signal=USR2@90 --wckey=submitit --open-mode=append
		-t 10 -p main -A physics --qos normal -C fast --comment 'a b' --mem 512M -c 2 -N 1 -n 1
		-t 00:10:00 --mem=2g --exclusive --tasks-per-node=2 --no-requeue --signal B:USR2@30
		-t 0:10:0 --mem=1048576K --export=NONE -D / --requeue --nice=10 --get-user-env
		-t 1-2:3:4 --mem=0 --export=ALL,A,B --nodelist n1 --exclude n2 -i /dev/null --begin now+60 --priority 5
		--mem-per-cpu 100 --array=0-3%2 --mail-user=a@b --mail-type=BEGIN --mail-type=END -d afterany:1
		--gres=gpu:1 --cpus-per-gpu=2 --mem-per-gpu=1G
		--gpus=2 --ntasks-per-gpu=1
		--gpus-per-node=2 --ntasks-per-core=1 --ntasks-per-socket=2
		--gpus-per-task=1 -n 2 --hint=nomultithread
		--tmp=10G --switches=1 --prefer=fast --reservation= --licenses=
	LINES
	equal "$(squeue -h | wc -l)" "$count"
	[[ $(sbatch --parsable -H /dev/stdin <job.anything) =~ ^[0-9]+$ ]]
}

@test "errors have the words and the statuses that clients match on" {
	says 1 "Batch job submission failed" sbatch -p none --wrap true
	says 1 "submission failed: Requested reservation is invalid" sbatch --reservation=r --wrap true
	run -255 sbatch --no-such-option --wrap true
	says 1 "slurm_load_jobs error: Invalid job id specified" squeue -j 99
	run -0 squeue --noheader --jobs=99,99
	run -0 scancel -Q --clusters=all 99
	run -1 scancel 99 --signal USR2
	says 1 "Invalid job id specified" scontrol hold 99
	run -3 srun sh -c 'exit 3'
	for command in srun sbatch scontrol sinfo; do
		[[ $($command --version) =~ ^slurm\ 22\.05\.8 ]]
	done
}

@test "srun takes the forms of submitit, Parsl, Snakemake, ReFrame and mpirun" {
	cat >job.sh <<-'SCRIPT'
		#!/bin/sh -e
		srun --unbuffered --output "$PWD/%j/%j_%t_log.out" --error "$PWD/%j/%j_%t_log.err" printenv SLURM_PROCID
		srun --ntasks 2 -l printenv SLURM_PROCID | sort
		echo 'echo piped' | srun -n1 --cpu-bind=q --cpus-per-task=1 sh
		srun --nodes=1 --ntasks=1 -w n2 printenv SLURMD_NODENAME
		srun --ntasks-per-node=1 --kill-on-bad-exit --mpi=none --nodes=2 --nodelist=n1,n2 --ntasks=2 \
			--cpu_bind=none --external-launcher --no-kill printenv SLURM_NODEID | sort
		srun --nodelist n1,n2 -N 2 -n 2 --input none printenv SLURM_NODEID | sort
		scontrol show hostnames
	SCRIPT
	sbatch -W -N2 --ntasks-per-node=2 job.sh
	equal "$(xargs <slurm-1.out)" "0: 0 1: 1 piped n2 0 1 0 1 n1 n2"
	equal "$(cat 1/1_3_log.out)" 3
	says 0 "partition main" srun --test-only true
}

@test "squeue answers Nextflow, Parsl, Snakemake, batchtools, PSI/J, ReFrame and AiiDA" {
	sbatch -W -J Done -o /dev/null --wrap true
	submit -H -a 1-2 -J held --wrap true
	equal "$(squeue --noheader -o '%i %t' -t all -p main -u "$me" | xargs)" "1 CD 2_[1-2] PD"
	equal "$(squeue --noheader -o '%i %t' -t all --only-job-state | xargs)" "1 CD 2_[1-2] PD"
	equal "$(squeue --noheader --format='%i %t' --job 1,2)" "2_[1-2] PD"
	equal "$(squeue --format='%i|%T' --states=all --noheader --name Done)" "1|COMPLETED"
	equal "$(squeue --user="$me" --states=PD --noheader --format=%i -r | xargs)" "2_1 2_2"
	equal "$(squeue --user="$me" --states=R,S,CG --noheader --format=%i -r)" ""
	equal "$(squeue -O JobArrayID,StateCompact,Reason -t all --me | xargs)" \
		"JOBID ST REASON 1 CD None 2_[1-2] PD JobHeldUser"
	equal "$(squeue -h -j 2 -o '%A|%r')" "2|JobHeldUser"
	equal "$(squeue -h -j 2 -o '%%i|%%T|%%N|%%r')" "2_[1-2]|PENDING||JobHeldUser"
	equal "$(squeue --noheader -o '%i^^^%t^^^%r^^^%B^^^%D^^^%C^^^%R^^^%P^^^%l^^^%M^^^%S^^^%j' "-u$me")" \
		"2_[1-2]^^^PD^^^JobHeldUser^^^n/a^^^1^^^1^^^(JobHeldUser)^^^main^^^UNLIMITED^^^0:00^^^N/A^^^held"
	equal "$(squeue -a -r -h '-o %A,%T,%C' --states=PENDING)" $' 2,PENDING,1\n 2,PENDING,1'
}

@test "sacct answers submitit, Parsl, Snakemake, ReFrame and Open OnDemand" {
	sbatch -W -J uuid --mem 2G --comment rule -t 5 -o /dev/null --wrap 'srun true'
	submit -H -a 0-3%2 --wrap true
	equal "$(sacct -o JobID,State,NodeList --parsable2 -j 1 -j 2 | grep -v '\.')" \
		$'JobID|State|NodeList\n1|COMPLETED|n1\n2_[0-3%2]|PENDING|None assigned'
	equal "$(sacct -X --noheader --format=jobid,state%20 --job 1 | xargs)" "1 COMPLETED"
	equal "$(sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State \
		--starttime "$(date -d yesterday +%FT%H:00)" --endtime now --name uuid)" "1|COMPLETED"
	equal "$(sacct -j 1 -n -X -o nodelist%-256 | xargs)" n1
	equal "$(sacct -j 1.0 --format=Reason --noheader | xargs)" ""
	equal "$(sacct --name=uuid -PnX --format=JobID,JobName,Comment,NNodes,NCPUS,ReqMem)" "1|uuid|rule|1|1|2G"
	[[ $(SLURM_TIME_FORMAT=%s sacct -S 2020-01-01 -nXP -j 1 -o jobid,state,exitcode,end,nodelist) =~ ^1\|COMPLETED\|0:0\|[0-9]{10}\|n1$ ]]
	equal "$(sacct -P --delimiter $'\x1f' -n --units G --allocations -o JobId,ReqMem,Timelimit -j 1)" $'1\x1f2G\x1f00:05:00'
	scancel 2
	equal "$(sacct -n -j 2 -o State,Start | xargs)" "CANCELLED+ None"
	run -1 sacct -a -X --format=Allocgres
	# Snakemake gives this back to sbatch, after it has found it in sacctmgr's list.
	account=$(sacct -nu "$me" -o Account%20 | head -n 1 | xargs)
	contains "$(sacctmgr -n -s list user "$me" format=account%20)" "$account"
	sbatch -H -A "$account" --wrap true
}

@test "scontrol and sinfo answer Snakemake, ReFrame, Open OnDemand and the Prometheus exporter" {
	submit -n2 --gres=gpu:1 --mem 100 --wrap 'sleep 600'
	await_state 1 RUNNING
	contains "$(scontrol show jobid -dd 1)" "JobState=RUNNING"
	[[ $(scontrol show config) =~ MaxArraySize\ +=\ [0-9]+.*MinJobAge\ +=\ 300\ sec ]]
	[[ $(scontrol show part -o) =~ ^PartitionName=main\ .*Default=YES.*MaxNodes=UNLIMITED\ MaxTime=UNLIMITED.*TotalCPUs=16\ TotalNodes=4.*TRES=cpu=16 ]]
	[[ $(scontrol -a show -o nodes n2) =~ ^NodeName=n2\ .*ActiveFeatures=fast\ .*State=IDLE\ .*Partitions=main\  ]]
	scontrol -a show -o reservations
	equal "$(scontrol show hostname 'n[1-2]' | xargs)" "n1 n2"
	equal "$(sinfo -o %P | xargs)" "PARTITION main*"
	equal "$(sinfo -aho %F/%C)" "1/3/0/4/2/14/0/16"
	[[ $(sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong -n n1 | xargs) =~ \ gpu:2\ gpu:(\(null\):)?1[^\ ]*\ mixed$ ]]
	equal "$(sinfo -h -o %D,%T | xargs)" "1,mixed 3,idle"
	equal "$(sinfo -h -o %R,%C)" "main,2/14/0/16"
	equal "$(sinfo -h -N -n n1 -O NodeList,AllocMem,Memory,CPUsState,StateLong | xargs)" "n1 100 16000 2/2/0/4 mixed"
	contains "$(sacctmgr -nP show users withassoc format=account,qos where user="$me" cluster=slipway)" "|normal"
	[[ $(sshare -U --format Account%256 --noheader | xargs) && $(sshare -n -P -o account,fairshare) == *\|* ]]
	contains "$(sdiag)" "Jobs submitted:"
}

@test "a job has the variables that clients read" {
	sbatch -W -N2 -a 3-7:4 -J name -o %a.env --export=NIL --wrap '/usr/bin/env; echo STEP; '"$(command -v srun)"' -n1 -N1 /usr/bin/env'
	for name in JOB_ID JOBID JOB_NODELIST NODELIST JOB_NUM_NODES NNODES TASKS_PER_NODE JOB_CPUS_PER_NODE \
		PROCID LOCALID NODEID CPUS_ON_NODE JOB_NAME CLUSTER_NAME SUBMIT_{DIR,HOST} GTIDS TASK_PID \
		JOB_{ACCOUNT,PARTITION,QOS,UID,GID,USER} ARRAY_JOB_ID ARRAY_TASK_{ID,MIN,MAX,STEP,COUNT}; do
		contains "$(sed /^STEP/q 3.env | cut -d= -f1 | xargs) " "SLURM_$name "
	done
	run -1 grep -E '^SLURM_(NTASKS|STEP_ID|CPUS_PER_TASK)=' <(sed /^STEP/q 3.env)
	for name in STEP_ID STEPID NPROCS STEP_{NODELIST,NUM_NODES,NUM_TASKS,TASKS_PER_NODE} LAUNCH_NODE_IPADDR DISTRIBUTION; do
		contains "$(sed 1,/^STEP/d 3.env | cut -d= -f1 | xargs) " "SLURM_$name "
	done
}

@test "a job that requeues itself, as submitit does, hears that it has" {
	# The controller stands still until scontrol has had the SIGTERM that could overtake its answer.
	submit --wrap 'sleep 600'
	await_state 1 RUNNING
	controller=$(daemon_pid controller)
	kill -STOP "$controller"
	SLURM_JOB_ID=1 scontrol requeue 1 3>&- &
	ignores_sigterm() { (("0x$(awk '/^SigIgn/ { print $2 }' "/proc/$1/status")" & 1 << 14)); }
	await ignores_sigterm $! || true
	kill -TERM $!
	kill -CONT "$controller"
	wait $!
}
