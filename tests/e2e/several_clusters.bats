#!/usr/bin/env bats
# -M: cluster "a" has nodes a1 and a2, and is the usual one; cluster "b" has b1 and b2.
# shellcheck disable=SC2016
load helper

GATED='touch "started.$SLURM_CLUSTER_NAME"; until [ -e go ]; do sleep 0.02; done'

setup() {
	enter_test_folder
	other=$BATS_TEST_TMPDIR/other
	slipway up --node-names 'a[1-2]' --cpus 2 --set ClusterName=a
	slipway up --dir "$other" --node-names 'b[1-2]' --cpus 4 --set ClusterName=b
}

teardown() {
	cluster_down
	slipway down --dir "$other" --cancel
}

# fill CLUSTER MINUTES
fill() {
	sbatch -M "$1" -N2 --exclusive -t "$2" --wrap "$GATED"
	await test -e "started.$1"
}

@test "a job goes to the cluster that can start it first, and records where it came from" {
	equal "$(sbatch -M a,b -H --wrap true)" 'Submitted batch job 1 on cluster a'
	equal "$(submit -M a,b -c4 -H --wrap true)" '1;b'
	equal "$(squeue -M b -h -O Cluster:,Origin:)" ba
	fill a 20
	fill b 10
	equal "$(submit -M all --wrap true)" '3;b'
}

@test "srun and salloc then run there, and so do the steps inside" {
	fill a 10
	equal "$(srun -M a,b printenv SLURM_CLUSTER_NAME SLURMD_NODENAME | xargs)" 'b b1'
	equal "$(salloc -Q -M all -N2 srun printenv SLURMD_NODENAME | sort | xargs)" 'b1 b2'
}

@test "all components go to one cluster, also with --test-only" {
	run -0 srun -M a,b --test-only -n1 true : -c4 true
	[[ $output == *'on nodes b1 '*'on nodes b2 '* ]]
	equal "$(srun -M a,b -n1 printenv SLURMD_NODENAME : -c4 printenv SLURMD_NODENAME | sort | xargs)" 'b1 b2'
}

@test "--jobid finds its job on the listed clusters, and refuses to guess" {
	fill b 10
	equal "$(srun -M all --jobid=1 -N1 printenv SLURMD_NODENAME)" b1
	fill a 10
	says 1 'both a and b' srun -M all --jobid=1 true
	equal "$(srun -M b --jobid=1 -N1 printenv SLURMD_NODENAME)" b1
	SLURM_JOB_ID=1 run -1 srun -M b true
	contains "$output" 'this job is on a'
}

@test "squeue, sinfo, sacct, scontrol and scancel take -M" {
	submit -H -J first --wrap true
	submit -M b -H -J second --wrap true
	equal "$(squeue -M all -o %j | xargs)" 'CLUSTER: a NAME first CLUSTER: b NAME second'
	equal "$(sinfo -M b -h -o %N | xargs)" 'CLUSTER: b b[1-2]'
	contains "$(scontrol -M b show job 1)" JobName=second
	scancel -M b 1
	equal "$(sacct -M all -PX -j 1 -o Cluster,State | xargs)" \
		"Cluster|State a|PENDING b|CANCELLED by $UID"
	equal "$(SLURM_CLUSTERS=b sacct -nPX -j 1 -o JobName)" second
}

@test "an unknown cluster is named, and nothing is submitted" {
	for command in 'sbatch --wrap true' 'srun true' 'salloc true' squeue sacct 'scancel 1'; do
		read -ra words <<<"$command"
		says 1 "No cluster 'nowhere'" "${words[0]}" -M a,nowhere "${words[@]:1}"
	done
	equal "$(sacct -n)" ''
}

@test "an unreachable cluster is named, and the others still serve" {
	SLIPWAY_DIR=$other kill_daemon controller
	run -0 sbatch -M b,a --wrap true
	contains "$output" "cluster 'b' cannot be reached" 'on cluster a'
	says 1 "cluster 'b' cannot be reached" squeue -M all
	slipway down --dir "$other"
	says 1 "cluster 'b' cannot be reached" srun -M b true
	equal "$(squeue -M all | grep CLUSTER)" 'CLUSTER: a'
}

@test "a cluster whose controller hangs is named, and the others still serve" {
	hung=$(SLIPWAY_DIR=$other daemon_pid controller)
	kill -STOP "$hung"
	squeue -M b,a >listing 2>&1 &
	run sbatch -M b,a --wrap true
	wait $! || listed=$?
	kill -CONT "$hung"
	contains "$output" "cluster 'b' cannot be reached: its controller gave no answer"
	contains "$output" 'Submitted batch job 1 on cluster a'
	equal "$listed $(grep -c -e "cluster 'b' cannot be reached" -e JOBID listing)" '1 2'
}

@test "where no cluster can run a job, each says why" {
	says 1 "Can't run on any of the specified clusters" sbatch -M a,b -c5 --wrap true
	[[ $output == *'hint: a: '*'up to 2 CPUs'*'hint: b: '*'up to 4 CPUs'* ]]
	equal "$(sacct -M all -n)" ''
}

@test "a cluster whose nodes are drained gets a job only if no other can run it" {
	scontrol -M b update NodeName='b[1-2]' State=DRAIN Reason=test
	equal "$(submit -M b,a -H --wrap true)" '1;a'
	equal "$(submit -M a,b -c4 --wrap true)" '1;b'
}
