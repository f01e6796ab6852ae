#!/usr/bin/env bats
# MPI programs form one world, with no flag and no variable.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load cluster
load mpi

@test "Open MPI forms one world across four nodes" {
	equal "$(srun -N4 --ntasks-per-node=2 "$OPENMPI")" 'size=8 leaders=0,0,2,2,4,4,6,6 apps=0,0,0,0,0,0,0,0'
}

@test "MPICH forms one world across four nodes" {
	equal "$(srun -N4 --ntasks-per-node=2 "$MPICH")" 'size=8 leaders=0,0,2,2,4,4,6,6 apps=0,0,0,0,0,0,0,0'
}

@test "both know which ranks share a node, in any layout" {
	for program in "$OPENMPI" "$MPICH"; do
		equal "$(srun -N1 -n2 "$program")" 'size=2 leaders=0,0 apps=0,0'
		equal "$(srun -N2 -n3 "$program")" 'size=3 leaders=0,0,2 apps=0,0,0'
		equal "$(srun -N2 -n3 -m cyclic "$program")" 'size=3 leaders=0,1,0 apps=0,0,0'
	done
}

@test "nodes on one host keep their shared memory apart" {
	for program in "$OPENMPI" "$MPICH"; do
		equal "$(srun -N2 --ntasks-per-node=2 "$program" window)" "$(lines "$TWO_BY_TWO" window=1,0,3,2)"
	done
}

@test "an explicit protocol is enough, and is the only one on offer" {
	equal "$(srun --mpi=pmix -N2 --ntasks-per-node=2 "$OPENMPI")" "$TWO_BY_TWO"
	equal "$(srun --mpi=pmi2 -N2 --ntasks-per-node=2 "$MPICH")" "$TWO_BY_TWO"
	offer='echo "${PMIX_RANK-no} ${PMI_SIZE-no}"'
	equal "$(srun sh -c "$offer")" '0 1'
	equal "$(srun --mpi=pmix sh -c "$offer")" '0 no'
	equal "$(srun --mpi=pmi2 sh -c "$offer")" 'no 1'
	equal "$(srun --mpi=none sh -c "$offer")" 'no no'
}

@test "a step started from a task has a world of its own" {
	export PMIX_MCA_ptl_base_verbose=0
	equal "$(salloc -Q -N2 --ntasks-per-node=2 srun -N1 -n1 --ntasks-per-node=1 srun --overlap -N2 -n4 --ntasks-per-node=2 "$OPENMPI")" "$TWO_BY_TWO"
	equal "$(salloc -Q srun srun --overlap --mpi=none env | grep ^PMI)" PMIX_MCA_ptl_base_verbose=0
}

@test "a task may run Open MPI twice" {
	equal "$(srun -N2 --ntasks-per-node=2 sh -c '"$0" && "$0"' "$OPENMPI")" "$(lines "$TWO_BY_TWO" "$TWO_BY_TWO")"
}

@test "Open MPI can fetch addresses on demand" {
	export OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0
	equal "$(srun -N4 -n4 "$OPENMPI")" 'size=4 leaders=0,1,2,3 apps=0,0,0,0'
}

@test "MPICH finds a name that another node published" {
	equal "$(srun -N2 --ntasks-per-node=2 "$MPICH" names)" "$(lines "$TWO_BY_TWO" ocean=pier-7)"
}

@test "libpmi2 gets values, attributes and names" {
	run -0 sorted srun -N2 --ntasks-per-node=2 "$CLIENT_PMI2"
	equal "$output" "$(lines \
		'0/4 next=from;=1 mapping=(vector,(0,2,2)) odd=1 ocean=pier-7' \
		'1/4 next=from;=2 mapping=(vector,(0,2,2)) odd=1 ocean=pier-7' \
		'2/4 next=from;=3 mapping=(vector,(0,2,2)) odd=3 ocean=pier-7' \
		'3/4 next=from;=0 mapping=(vector,(0,2,2)) odd=3 ocean=pier-7')"
}

@test "PMIx tells each rank where it is" {
	run -0 sorted srun -w n2,n4 -n3 "$CLIENT_PMIX" layout
	equal "$output" "$(lines '0/3 host=n2 local=0 peers=0,1' '1/3 host=n2 local=1 peers=0,1' \
		'2/3 host=n4 local=0 peers=2')"
}

@test "PMIx refuses at once what is unsupported or unknown" {
	refused='lookup=refused spawn=refused namespace=refused rank=refused fence=refused'
	run -0 --separate-stderr sorted srun -N2 -n2 "$CLIENT_PMIX" refusals
	equal "$output" "$(lines "0/2 $refused" "1/2 $refused")"
}

@test "a step that never speaks PMIx starts no server" {
	start_step "$MPICH" hold
	await prints "$TWO_BY_TWO" cat out
	run -1 server_of 0
	run -1 server_of 2
	kill -TERM "$step_pid"
	wait "$step_pid" || true
}

@test "Open MPI's mpirun starts its daemons through srun" {
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	sbatch --wait -N3 --ntasks-per-node=2 -o out --wrap "mpirun.openmpi '$OPENMPI'"
	equal "$(cat out)" 'size=6 leaders=0,0,2,2,4,4 apps=0,0,0,0,0,0'
	contains "$(sacct -n -P -o JobName)" orted
	equal "$(salloc -Q -N2 --ntasks-per-node=2 mpirun.openmpi "$OPENMPI")" "$TWO_BY_TWO"
}

@test "MPICH's mpiexec starts its daemons through srun" {
	sbatch --wait -N2 --ntasks-per-node=2 -o out --wrap "mpiexec.mpich '$MPICH'"
	equal "$(cat out)" "$TWO_BY_TWO"
	contains "$(sacct -n -P -o JobName)" hydra_pmi_proxy
}

@test "a launcher also works as the one task of a step" {
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	equal "$(srun -n1 -c2 mpirun.openmpi --oversubscribe -n 2 "$OPENMPI")" 'size=2 leaders=0,0 apps=0,0'
}

@test "a launcher's daemons count their nodes from 0, in the older form and as external ones" {
	daemon='echo "$SLURM_NODEID/$SLURM_NTASKS $SLURMD_NODENAME $SLURM_CPUS_ON_NODE ${PMI_SIZE-none}"'
	run -0 sorted salloc -Q -N3 --ntasks-per-node=2 srun --nodes=2 --ntasks=2 --nodelist=n2,n3 sh -c "$daemon"
	equal "$output" "$(lines '0/2 n2 2 2' '1/2 n3 2 2')"
	run -0 sorted salloc -Q -N2 --ntasks-per-node=2 -c2 srun --external-launcher -N2 -n2 sh -c "$daemon"
	equal "$output" "$(lines '0/2 n1 4 none' '1/2 n2 4 none')"
}

@test "--mpi=list names the protocols that can be chosen" {
	run -0 srun --mpi=list
	equal "$(tail -n +2 <<<"$output" | xargs)" 'pmix pmi2 mpich1_p4 none'
}

@test "a --multi-prog step is one world, with an application number for each line" {
	for program in "$OPENMPI" "$MPICH"; do
		lines "0,3 $program" "* $program" >programs
		equal "$(srun -N2 --ntasks-per-node=2 --multi-prog programs)" 'size=4 leaders=0,0,2,2 apps=0,1,1,0'
	done
}

@test "a heterogeneous step is one world, with an application number for each component" {
	for program in "$OPENMPI" "$MPICH"; do
		equal "$(srun -w n1 -n1 "$program" : -w n2 -n2 "$program")" 'size=3 leaders=0,1,1 apps=0,1,1'
	done
}

# Each component has a shepherd of its own there, and so counts as a node of its own.
@test "components that share a node are one world too" {
	for program in "$OPENMPI" "$MPICH"; do
		equal "$(srun -w n1 -n1 "$program" : -w n1 -n2 "$program")" 'size=3 leaders=0,1,1 apps=0,1,1'
	done
}
