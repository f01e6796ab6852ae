#!/usr/bin/env bats
# Newer MPIs than Debian's, and a real application, with no --mpi and no MPI variable. The script
# `install` beside this file provides the MPIs.
# shellcheck disable=SC2016,SC2154

load ../e2e/cluster
load ../e2e/mpi

STACKS=$SLIPWAY_BUILD/stacks
# Without these, Open MPI's mpirun refuses root. A launch by srun does not need them.
AS_ROOT=(env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)

# The rest of a test for one MPI. Each takes its name.

forms_one_world() {
	equal "$(srun -N4 --ntasks-per-node=2 "$STACKS/$1/bin/world")" 'size=8 leaders=0,0,2,2,4,4,6,6 apps=0,0,0,0,0,0,0,0'
	equal "$(srun -N2 -n3 -m cyclic "$STACKS/$1/bin/world")" 'size=3 leaders=0,1,0 apps=0,0,0'
}

runs_mpi4py() {
	run -0 srun -N2 --ntasks-per-node=2 "$STACKS/$1/bin/python" -m mpi4py.bench helloworld
	equal "$(grep -o 'process . of .' <<<"$output" | sort)" "$(printf 'process %d of 4\n' 0 1 2 3)"
	says 0 '4 processes' srun -N2 --ntasks-per-node=2 "$STACKS/$1/bin/python" -m mpi4py.bench ringtest
}

returns_the_abort_code() {
	run -7 srun -N2 --ntasks-per-node=2 "$STACKS/$1/bin/world" abort 3 7
	contains "$output" "$TWO_BY_TWO" 'rank 3 on n2 aborted with code 7'
}

ends_with_a_dead_rank() {
	run -3 srun -N2 --ntasks-per-node=2 sh -c '[ "$SLURM_PROCID" = 2 ] && exit 3; exec "$0"' "$STACKS/$1/bin/world"
	contains "$output" 'rank 2 on n2 exited with status 3 without finalizing MPI'
	run -137 srun -N2 --ntasks-per-node=2 "$STACKS/$1/bin/world" kill 2 9
	contains "$output" "$TWO_BY_TWO" 'rank 2 on n2 was killed by signal 9'
}

# launches_on_the_right_nodes MPI DAEMON [WRAPPER...]
launches_on_the_right_nodes() {
	cat >job <<-'END'
		#!/bin/sh
		"$1/mpiexec" sh -c 'echo "$SLURMD_NODENAME" >"node.${OMPI_COMM_WORLD_RANK-$PMI_RANK}"; exec "$0"' "$1/world"
	END
	"${@:3}" slipway with --nodes 3 --cpus 2 -- sh -ec \
		'sbatch --wait -N3 --ntasks-per-node=2 -o out job "$0" || { cat out; false; }; sacct -n -P -o JobName >steps' \
		"$STACKS/$1/bin"
	equal "$(cat out)" 'size=6 leaders=0,0,2,2,4,4 apps=0,0,0,0,0,0'
	equal "$(cat node.{0..5})" "$(lines n1 n1 n2 n2 n3 n3)"
	contains "$(cat steps)" "$2"
}

@test "Open MPI 5 forms one world across nodes" {
	contains "$("$STACKS/openmpi/bin/ompi_info" --version)" 'Open MPI v5.'
	forms_one_world openmpi
}

@test "mpi4py runs on Open MPI 5" {
	runs_mpi4py openmpi
}

@test "Open MPI 5's MPI_Abort gives the exit status" {
	returns_the_abort_code openmpi
}

@test "a dead rank of Open MPI 5 ends the step, before MPI_Init or after" {
	ends_with_a_dead_rank openmpi
}

@test "Open MPI 5 spawns children across nodes" {
	run -0 sorted srun -N2 -n2 --exclusive "$STACKS/openmpi/bin/spawn" 4
	equal "$output" "$(lines 'child size=4 remote=2 heard=2 merged=6 n1/0 n1/0 n1/0 n2/0' \
		'parent size=2 remote=4 heard=4 merged=6')"
}

@test "Open MPI 5's mpiexec puts its ranks on the right nodes" {
	"$BATS_TEST_DIRNAME/in-own-network" true || skip 'this user cannot make a network namespace'
	launches_on_the_right_nodes openmpi prted "$BATS_TEST_DIRNAME/in-own-network" "${AS_ROOT[@]}"
}

@test "MPICH 5 forms one world across nodes" {
	"$STACKS/mpich/bin/mpichversion" --version | grep -E '\s5\.'
	forms_one_world mpich
}

@test "mpi4py runs on MPICH 5" {
	runs_mpi4py mpich
}

@test "MPICH 5's MPI_Abort gives the exit status" {
	returns_the_abort_code mpich
}

@test "a dead rank of MPICH 5 ends the step, before MPI_Init or after" {
	ends_with_a_dead_rank mpich
}

@test "MPICH 5's mpiexec puts its ranks on the right nodes" {
	launches_on_the_right_nodes mpich hydra_pmi_proxy
}

# thermodynamics LOG: the table of step, temperature, energies and pressure.
thermodynamics() {
	sed -n '/^ *Step /,/^Loop time/p' "$1" | sed '$d'
}

@test "LAMMPS melts the same on two nodes as under its own mpirun" {
	melt=(lmp -in /usr/share/lammps/examples/melt/in.melt -screen none)
	"${AS_ROOT[@]}" mpirun.openmpi --oversubscribe -n 4 "${melt[@]}" -log own
	srun -N2 --ntasks-per-node=2 "${melt[@]}" -log ours
	contains "$(cat own)" 'on 4 procs for 250 steps'
	contains "$(cat ours)" 'on 4 procs for 250 steps'
	equal "$(thermodynamics ours | wc -l)" 7
	equal "$(thermodynamics ours)" "$(thermodynamics own)"
}
