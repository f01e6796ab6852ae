#!/usr/bin/env bats
# Moving jobs within the queue and within time, with the words that Slurm uses for it.
load cluster

@test "top puts jobs before their user's others, in the order of its list" {
	scontrol update NodeName=ALL State=DRAIN Reason=later
	for _ in 1 2 3 4; do
		submit -N4 --exclusive -o order --open-mode=append --wrap 'printenv SLURM_JOB_ID'
	done
	submit -H --wrap true
	scontrol top 4,3
	says_only 1 'Job is in held state, pending scheduler release for job 5' scontrol top 5
	says_only 1 'Invalid job id specified for job 6' scontrol top 6
	scontrol update node ALL State=RESUME
	await_end 1,2,3,4
	equal "$(xargs <order)" '4 3 1 2'
}

@test "a running job takes an end, and what it has already" {
	submit -N2 -t 10 --wrap 'sleep 600'
	await_state 1 RUNNING
	equal "$(scontrol wait_job 1 2>&1)" 'scontrol: Nodes are ready for job 1'
	scontrol update job 1 Partition="$(field 1 Partition)" NumNodes=2 QOS=normal
	equal "$(field 1 TimeLimit)" 00:10:00
	run -1 scontrol update JobId=1 NumNodes=3
	end=$(date -d '+1 hour' +%FT%T)
	scontrol update JobId=1 EndTime="$end"
	equal "$(field 1 EndTime)" "$end"
	run -1 scontrol update JobId=1 EndTime=2001-01-01

	scontrol requeuehold 1
	await_state 1 PENDING
	equal "$(squeue -h -j 1 -o %r)" 'job requeued in held state'
	equal "$(field 1 Reason)" job_requeued_in_held_state
	contains "$(slipway why 1)" 'It is held'
	run -1 scontrol update JobId=1 EndTime="$end"
	run -1 scontrol wait_job 1
	scontrol uhold 1
	equal "$(field 1 Reason)" JobHeldUser
}

@test "--begin shows through a hold, and must come before --deadline" {
	submit -H -b 2099-01-02T03:04 -a 1,2, --wrap true
	equal "$(squeue -h -o '%i %S')" '1_[1-2] 2099-01-02T03:04:00'
	equal "$(sacct -nXP -j 1 -o Timelimit)" Partition_Limit
	says 1 'Incompatible begin and deadline time specification' sbatch -b 2099-01-02 --deadline 2099-01-01 --wrap true
	says 1 'Requested time limit is invalid' sbatch --deadline 2001-01-01 --wrap true
	submit -t 10 --deadline now+5minutes --wrap true
	await_state 2 DEADLINE
	equal "$(sacct -nXP -j 2 -o ExitCode)" 1:0
}

@test "sacct --whole-hetjob widens or narrows the ids" {
	submit -H --wrap true : -n1
	equal "$(sacct -nXP -o JobID -j 2)" 1+1
	equal "$(sacct -nXP -o JobID -j 2 --whole-hetjob | xargs)" '1+0 1+1'
	equal "$(sacct -nXP -o JobID -j 1 --whole-hetjob=no)" 1+0
}

@test "a job of several partitions may use any of them again after a requeue" {
	slipway down
	printf 'NodeName=n[1-2] CPUs=1\nPartitionName=a Nodes=n1 Default=YES\nPartitionName=b Nodes=n2\n' >two.conf
	export SLIPWAY_DIR=$BATS_TEST_TMPDIR/two
	slipway up --config two.conf
	scontrol update PartitionName=a State=DOWN
	submit -p a,b --wrap true
	await_state 1 COMPLETED
	scontrol update PartitionName=a State=UP
	scontrol update PartitionName=b State=DOWN
	scontrol requeue 1
	await prints 'COMPLETED a' squeue -h -t all -j 1 -o '%T %P'
}
