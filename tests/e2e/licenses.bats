#!/usr/bin/env bats
# Licences: counts for the whole cluster.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	cluster_up --set Licenses=matlab:3,ansys --set PartitionName=one\ Nodes=n1 --set PartitionName=any\ Nodes=ALL\ Default=YES
}

@test "jobs take licences and wait for them, also across a restart" {
	sbatch -Q -L matlab:2,ansys --wrap 'echo "$SLURM_JOB_LICENSES" >log; sleep 100'
	sbatch -Q -L matlab:2 --wrap true
	await prints matlab:2,ansys cat log
	restart_daemon controller
	equal "$(squeue -S i -ho '%W %r' | xargs)" 'matlab:2,ansys None matlab:2 Licenses'
	equal "$(squeue -L ansys -ho %i)" 1
	equal "$(scontrol -o show licenses matlab)" 'LicenseName=matlab Total=3 Used=2 Free=1 Reserved=0 Remote=no'
	equal "$(scontrol --json show licenses | jq -c '[.licenses[].Free]')" '[0,1]'
	[[ $(slipway why 2) == *'It needs 2 of license/matlab; the cluster has 3, with 1 free.'* ]]
	scontrol update JobId=2 Licenses=matlab
	await prints 1 squeue -ho %i
}

@test "a job that is first in line in one partition has its licences in another" {
	sbatch -Q -p one --exclusive --wrap 'sleep 100'
	equal "$(srun -Q -p one,any -L ansys printenv SLURMD_NODENAME)" n2
}

@test "what the cluster lacks is refused" {
	for list in matlab:4 matlab:2,matlab:2 abaqus matlab:x 'ansys|matlab'; do
		run -1 sbatch -L "$list" --wrap true
		[[ $output == *'Invalid license specification'* ]]
	done
	run -1 sbatch -n1 : -L ansys --wrap true
	run -1 scontrol show licenses abaqus
}
