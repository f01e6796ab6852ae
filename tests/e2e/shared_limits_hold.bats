#!/usr/bin/env bats
# On a shared cluster, no name of an account or a QOS gets a user out of an administrator's limits.
# shellcheck disable=SC2016
load shared

ACCOUNT='Invalid account' QOS='Invalid qos'

admin() {
	as root sacctmgr -iQ "$@"
}

# charged USER [OPTION...]: the account and QOS that a job gets.
charged() {
	local id
	id=$(as "$1" sbatch --parsable -H "${@:2}" --wrap true) && as "$1" squeue -h -j "$id" -o '%a %q'
}

@test "a cluster takes any name, until a user has an association" {
	equal "$(charged alice -A madeup -q odd)" 'madeup odd'
	admin add account physics
	admin add user alice Account=physics MaxJobs=1
	equal "$(charged alice)" 'physics normal'
	equal "$(charged alice -A PHYSICS -q Normal)" 'PHYSICS Normal'
	for name in madeup new alice root; do
		refused alice "$ACCOUNT" sbatch -A $name --wrap true
	done
	refused alice "$ACCOUNT" srun -A madeup true
	refused alice "$ACCOUNT" salloc -A madeup true
	refused alice "$ACCOUNT" sbatch -n1 : -A madeup --wrap true
	refused alice "$ACCOUNT" scontrol update JobId=2 Account=madeup
	refused alice "$QOS" sbatch -q odd --wrap true
	refused alice "$QOS" srun -q normal,new true
	refused alice "$QOS" scontrol update JobId=2 QOS=new
	equal "$(charged bob)" 'bob normal'
	refused bob "$ACCOUNT" sbatch -A physics --wrap true
	as root scontrol update JobId=2 QOS=odd
	kill_daemon controller
	as root slipway up
	refused alice "$ACCOUNT" sbatch -A madeup --wrap true
	equal "$(as root sacctmgr -nP show assoc account=new)" ''
}

@test "a limit on everybody holds for users with no association" {
	admin modify qos normal set MaxJobsPerUser=1
	admin add qos big MaxJobsPerUser=100
	refused bob "$QOS" sbatch -q madeup --wrap true
	refused bob "$QOS" sbatch -q big --wrap true
	refused bob "$ACCOUNT" sbatch -A madeup --wrap true
	equal "$(charged bob)" 'bob normal'
	admin modify user bob set QOS+=big
	equal "$(charged bob -q big)" 'bob big'
}

@test "a limit on an account that jobs made keeps its users in it" {
	charged alice -A lab
	charged alice -A other
	admin modify account lab set GrpJobs=1
	equal "$(charged alice)" 'lab normal'
	refused alice "$ACCOUNT" sbatch -A other --wrap true
	refused bob "$ACCOUNT" sbatch -A lab --wrap true
}

@test "an administrator's QOS is open to all, unless it lifts a limit or is somebody's" {
	admin add qos short MaxWall=30
	admin add qos many MaxJobsPerUser=50
	admin add qos high Priority=9
	admin add account physics MaxJobs=1
	admin add user alice,keeper Account=physics
	admin modify user keeper set QOS+=high
	equal "$(charged alice -q short)" 'physics short'
	equal "$(charged bob -q many)" 'bob many'
	equal "$(charged keeper -q high)" 'physics high'
	refused alice "$QOS" sbatch -q many --wrap true
	refused alice "$QOS" sbatch -q high --wrap true
	refused keeper "$QOS" sbatch -q short --wrap true
}

@test "a user cannot requeue a job from before the limits in its made-up account" {
	as alice sbatch -W -A madeup --wrap true
	start_job alice -A madeup
	admin modify account root set MaxJobs=1
	refused alice "$ACCOUNT" scontrol requeue 1
	refused alice "$ACCOUNT" scontrol requeue 2
	as root scontrol requeuehold 1
}

@test "a partition that denies an account cannot be entered under another name" {
	as root slipway down
	shared_up --set 'PartitionName=main Nodes=ALL Default=YES DenyAccounts=bob'
	refused bob "$ACCOUNT" sbatch -A madeup --wrap true
	equal "$(charged alice)" 'alice normal'
}

@test "a partition that is only for some accounts or QOS cannot be entered by naming them" {
	for list in AllowAccounts AllowQos; do
		as root slipway down --cancel
		shared_up --set 'PartitionName=main Nodes=ALL Default=YES' --set "PartitionName=vip Nodes=ALL $list=vips"
		refused bob "$ACCOUNT" sbatch -p vip -A vips --wrap true
		refused bob "$QOS" sbatch -p vip -q vips --wrap true
	done
}

@test "a setting for all of a user's associations does not open those that their jobs made up" {
	charged alice -A madeup
	charged bob -A madeup
	charged bob -A lab
	admin add account physics GrpJobs=1
	admin add user alice Account=physics
	admin modify account lab set GrpJobs=1
	admin add qos high
	admin modify user alice,bob set QOS+=high
	refused alice "$ACCOUNT" sbatch -A madeup --wrap true
	refused bob "$ACCOUNT" sbatch -A madeup --wrap true
	equal "$(charged alice -q high) $(charged bob -q high)" 'physics high lab high'
}

@test "a refusal does not offer the QOS that it refuses" {
	admin add qos slow MaxJobsPerUser=1
	admin add account physics
	admin add user alice Account=physics DefaultQOS=slow
	refused alice 'only: slow' sbatch -q normal --wrap true
}
