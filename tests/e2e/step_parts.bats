#!/usr/bin/env bats
# A step of several parts is one step, in an ordinary job as in a heterogeneous one.
# shellcheck disable=SC2016
load cluster
load mpi

@test "the parts are one MPI world in an ordinary job, on two nodes or on one" {
	salloc -Q --no-shell -N2 --exclusive
	for program in "$OPENMPI" "$MPICH"; do
		for node in n2 n1; do
			run -0 timeout 60 srun --jobid=1 -w n1 -n1 "$program" : -w "$node" -N1 -n2 "$program"
			equal "$output" 'size=3 leaders=0,1,1 apps=0,1,1'
		done
	done
}

@test "a file name has the same step number in every part" {
	salloc -Q -N2 srun -o %J-%t -n1 echo a : -o %J-%t -n1 echo b
	equal "$(grep . ./* | xargs)" './1.0-0:a ./1.0-1:b'
}

# start_parts: step 1.0. Each part notes USR1, and at the file "go" exits with its argument.
start_parts() {
	echo 'trap "touch signalled$1" USR1; touch up$1; echo up
		until [ -e go ]; do sleep 0.02; done; exit $1' >task
	salloc -Q --no-shell -N3
	srun --jobid=1 -n1 sh task 3 : -n1 sh task 5 >/dev/null 2>&1 3>&- &
	await test -e up3 -a -e up5
}

@test "sattach ends with the worst status of all parts" {
	start_parts
	sattach 1.0 </dev/null >seen 3>&- &
	await test -s seen
	touch go
	ends_with 5 $!
}

@test "scancel signals and cancels all parts" {
	start_parts
	scancel -s USR1 1.0
	await test -e signalled3 -a -e signalled5
	scancel 1.0
	await prints '' squeue -h -s
	equal "$(sacct -nP -j 1 -o State | grep -c CANCELLED)" 2
}

@test "a node that parts share is one node of the job, which is not called heterogeneous" {
	show='echo $SLURM_JOB_NODELIST $SLURM_NODELIST $SLURM_JOB_NUM_NODES $SLURM_HET_SIZE'
	salloc -Q --no-shell -N2 --exclusive
	run -0 srun --jobid=1 -n1 -w n2 sh -c "$show" : -n2 -w n1,n2 sh -c "$show"
	equal "$(uniq <<<"$output")" 'n[1-2] n[1-2] 2'
}

@test "--het-group takes components in any order, and ranks follow the components" {
	show='echo $SLURM_PROCID $0 $SLURMD_NODENAME'
	salloc -Q --no-shell -w n1 : -w n2 : -w n3
	run -0 sorted srun --jobid=1 --het-group=1 sh -c "$show" a : --het-group=0 sh -c "$show" b
	equal "$output" "$(lines '0 b n1' '1 a n2')"
	says_only 0 "$(lines '0 b n2' '1 a n3')" sorted srun --jobid=1 --het-group=2 sh -c "$show" a : sh -c "$show" b
}

@test "a file name with the job's id is a file for each component" {
	echo stale | tee out-1 out-2 err-0 err-1 err-2
	echo a >in-1
	echo b >in-2
	srun -i in-%j -o out-%j -e err-%t cat : -N2 sh -c 'echo "$(cat)"'
	equal "$(grep . out-* err-* | xargs)" 'out-1:a out-2:b out-2:b'
}
