# What the MPI tests share. The programs are those of tests/mpi.
# shellcheck disable=SC2034
OPENMPI=$SLIPWAY_BUILD/tests/mpi/world.openmpi
MPICH=$SLIPWAY_BUILD/tests/mpi/world.mpich
CLIENT_PMI2=$SLIPWAY_BUILD/tests/mpi/pmi2_client
CLIENT_PMIX=$SLIPWAY_BUILD/tests/mpi/pmix_client
TWO_BY_TWO='size=4 leaders=0,0,2,2 apps=0,0,0,0'

unset "${!OMPI_@}" "${!PMI_@}" "${!PMIX_@}" "${!UCX_@}" "${!MPIR_@}" "${!HYDRA_@}"
# hwloc would otherwise try the host's X displays, from every MPI program.
export HWLOC_COMPONENTS=-gl

# sorted COMMAND...: its output in order, and its status.
sorted() {
	"$@" | sort
	return "${PIPESTATUS[0]}"
}

# lines LINE...
lines() {
	printf '%s\n' "$@"
}

# start_step SRUN_ARGUMENT...: runs four tasks on two nodes in the background, and sets step_pid.
# Each task notes its shepherd and its scratch folder in the file task.RANK.
# shellcheck disable=SC2016
start_step() {
	srun -N2 --ntasks-per-node=2 sh -c 'echo "$PPID $PMIX_SERVER_TMPDIR" >"task.$SLURM_PROCID"; exec "$@"' sh "$@" \
		>out 2>err 3>&- &
	step_pid=$!
}

# server_of RANK: the pid of the PMIx server beside a task of start_step.
server_of() {
	local shepherd
	read -r shepherd _ <"task.$1"
	pgrep -P "$shepherd" -x pmix-server
}

scratch_of() {
	cut -d' ' -f2- "task.$1"
}
