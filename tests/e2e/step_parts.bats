#!/usr/bin/env bats
# A step of several parts is one step, in an ordinary job as in a heterogeneous one.
# shellcheck disable=SC2016
load helper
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
