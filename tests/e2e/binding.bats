#!/usr/bin/env bats
# --cpu-bind, --mem-bind and --hint: the masks on made-up nodes, and their effect on this host.
# shellcheck disable=SC2016
load helper

declared_up() {
	echo 'NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000' >nodes.conf
	slipway up --config nodes.conf >/dev/null
}

# The kernel's usual numbering: CPUs 0 to 3 are the cores' first threads, and 4 to 7 their second.
synthetic_up() {
	HWLOC_SYNTHETIC='pack:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)' slipway up >/dev/null
}

masks() {
	srun "$@" printenv SLURM_CPU_BIND_LIST | uniq
}

# The lines of `verbose`, in order and without their pids.
report() {
	srun "$@" true 2>&1 | sed -E 's/ \[[0-9]+\]:/:/' | sort
}

affinity() {
	"$@" awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
}

@test "a declared node's masks follow its sockets, cores and threads, and pin nothing" {
	declared_up
	equal "$(masks --exclusive -n2 --cpu-bind=threads)" 0x01,0x02
	equal "$(masks --exclusive -n2 --cpu-bind=cores)" 0x03,0x0C
	equal "$(masks --exclusive -n3 --cpu-bind=sockets)" 0x0F,0x0F,0xF0
	equal "$(masks --exclusive -n2 --cpu-bind=ldoms)" 0x0F,0xF0
	equal "$(affinity srun --cpu-bind=threads)" "$(affinity env)"
}

@test "the second part of -m says how tasks go to sockets, also from the job" {
	declared_up
	equal "$(masks --exclusive -n4 -m block:cyclic --cpu-bind=cores)" 0x03,0x30,0x0C,0xC0
	equal "$(masks --exclusive -n3 -m '*:cyclic' --cpu-bind=sockets)" 0x0F,0xF0,0x0F
	equal "$(masks --exclusive -n3 -m block:block --cpu-bind=sockets)" 0x0F,0x0F,0xF0
	equal "$(salloc -Q --exclusive -n2 -m block:cyclic \
		srun --cpu-bind=cores printenv SLURM_CPU_BIND_LIST | uniq)" 0x03,0x30
}

@test "a step that takes part of its job's CPUs spreads over the sockets, unless told to fill them" {
	declared_up
	show=(printenv SLURM_CPU_BIND_LIST)
	equal "$(salloc -Q --exclusive srun -n2 -c2 --cpu-bind=sockets "${show[@]}" | uniq)" 0x03,0x30
	equal "$(salloc -Q --exclusive -m block:block srun -n2 -c2 --cpu-bind=cores "${show[@]}" | uniq)" \
		0x03,0x0C
	equal "$(salloc -Q -n6 srun -n3 -c2 --cpu-bind=cores "${show[@]}" | uniq)" 0x03,0x0C,0x30
	# The second task fits on neither socket alone.
	equal "$(salloc -Q -n6 srun -n2 -c3 --cpu-bind=threads "${show[@]}" | uniq)" 0x07,0x38
}

@test "the step of srun's own exclusive job may be bound to any of the node's CPUs" {
	declared_up
	equal "$(masks --exclusive -n2 -c2 --cpu-bind=sockets)" 0x0F,0xF0
	equal "$(masks --exclusive -n2 -c1 --cpu-bind=map_cpu:2,7)" 2,7
}

@test "more threads than a core has are refused, for a job and for a step" {
	declared_up
	says 1 'no node of main has more than 2' srun --threads-per-core=3 true
	says 1 'Cannot request more threads per core than the job allocation' salloc -Q srun --threads-per-core=3 true
}

@test "a discovered node's masks are in the kernel's numbers" {
	synthetic_up
	equal "$(masks --exclusive -n2 --cpu-bind=cores)" 0x11,0x22
	equal "$(masks --exclusive -n2 --cpu-bind=ldoms)" 0x33,0xCC
	equal "$(affinity srun --cpu-bind=map_cpu:4 -c2)" "$(affinity env)"
}

@test "with no --cpu-bind, tasks are bound where their count matches the step's hardware" {
	declared_up
	equal "$(masks --exclusive -n2)" 0x0F,0xF0
	equal "$(masks --exclusive -n4)" 0x03,0x0C,0x30,0xC0
	equal "$(masks -n3)" 0x01,0x02,0x04
	equal "$(masks --exclusive -n3)" 0xFF,0xFF,0xFF
}

@test "hints choose threads and sockets, also for the steps of a job" {
	declared_up
	equal "$(masks -n2 --hint=multithread)" 0x01,0x02
	equal "$(masks -n2 --hint=nomultithread)" 0x01,0x04
	equal "$(masks -n2 -c2 --threads-per-core=1)" 0x05,0x50
	equal "$(masks -n2 --exclusive --hint=compute_bound)" 0x01,0x04
	equal "$(masks -n2 --exclusive --hint=memory_bound)" 0x01,0x10
	sbatch --wait -n2 --hint=nomultithread --mem-bind=local -o out \
		--wrap 'srun printenv SLURM_CPU_BIND SLURM_MEM_BIND'
	equal "$(sort -u out)" $'quiet,local\nquiet,mask_cpu:0x01,0x04'
}

@test "verbose prints Slurm's line for each task" {
	declared_up
	equal "$(report -N2 -n4 -c2 --cpu-bind=verbose,cores)" \
		"cpu-bind=MASK - n1, task  0  0: mask 0x3 set
cpu-bind=MASK - n1, task  1  1: mask 0xc set
cpu-bind=MASK - n1, task  2  2: mask 0x30 set
cpu-bind=MASK - n2, task  3  0: mask 0x3 set"
	equal "$(report -c2 --cpu-bind=v,none)" 'cpu-bind=NONE - n1, task  0  0: mask 0x3'
	equal "$(SLURM_CPU_BIND=verbose report -c8 --cpu-bind=map_ldom:1)" \
		'cpu-bind=LDMAP  - n1, task  0  0: mask 0xf0 set'
	equal "$(report -c8 --cpu-bind=map_cpu:5 --mem-bind=v,local)" \
		'mem-bind=LOC  - n1, task  0  0: mask 0x2 set'
}

@test "tasks find their binding in Slurm's variables, and a step inside them starts afresh" {
	declared_up
	equal "$(srun -c2 '--cpu-bind=map_cpu:1*2,0' --mem-bind=prefer,map_mem:1 env | grep _BIND | sort)" \
		"SLURM_CPU_BIND=quiet,map_cpu:1,1,0
SLURM_CPU_BIND_LIST=1,1,0
SLURM_CPU_BIND_TYPE=map_cpu:
SLURM_CPU_BIND_VERBOSE=quiet
SLURM_MEM_BIND=quiet,prefer,map_mem:1
SLURM_MEM_BIND_LIST=1
SLURM_MEM_BIND_PREFER=prefer
SLURM_MEM_BIND_TYPE=map_mem:
SLURM_MEM_BIND_VERBOSE=quiet"
	equal "$(srun -c2 --cpu-bind=map_cpu:1 --mem-bind=local srun env | grep _BIND=)" \
		SLURM_CPU_BIND=quiet,mask_cpu:0x03
}

@test "a bad value gets Slurm's line and a hint, and makes no job" {
	declared_up
	run -1 srun --cpu-bind=cpus true
	equal "${lines[0]}" 'srun: error: unrecognized --cpu-bind argument "cpus"'
	contains "${lines[1]}" 'srun: hint: give a type'
	run -255 sbatch --mem-bind=map_mem --wrap true
	equal "${lines[0]}" 'sbatch: error: missing list for "--mem-bind=map_mem:<list>"'
	equal "$(squeue -h -t all)" ''
	contains "$(srun --cpu-bind=help)" mask_ldom:LIST
}

@test "a list that leaves the step's CPUs or the node's memory starts no task" {
	declared_up
	run -1 srun -n2 --cpu-bind=map_cpu:0,5 touch ran
	contains "$output" 'CPU binding outside of job step allocation, allocated CPUs are: 0x03.'
	says 1 'asks for NUMA node 2, and the node has only 0-1' srun --mem-bind=map_mem:2 touch ran
	[[ ! -e ran ]]
}

@test "on the host, tasks are pinned, and scripts and launchers keep the job's CPUs" {
	slipway up >/dev/null
	all=$(affinity env) cpus=$(sinfo -h -o %c) last=${all##*[-,]}
	equal "$(affinity srun -n "$cpus" | sort -u | grep -cx '[0-9]*')" "$cpus"
	equal "$(affinity srun --exclusive -n1 --cpu-bind="map_cpu:$last")" "$last"
	equal "$(affinity srun -n "$cpus" --cpu-bind=none | uniq)" "$all"
	sbatch --wait -n "$cpus" --hint=multithread -o out --wrap \
		'for how in env "srun -n1 --external-launcher"; do $how grep Cpus_allowed_list /proc/self/status; done'
	equal "$(cut -f2 out)" "$all"$'\n'"$all"
	equal "$(affinity salloc -Q -n "$cpus" --hint=multithread mpirun.mpich -n 1)" "$all"
}

@test "on the host, tasks get the memory policy" {
	slipway up >/dev/null
	local node policy=(awk 'NR == 1 { print $2 }' /proc/self/numa_maps)
	node=$(awk '/^Mems_allowed_list/ { print $2 + 0 }' /proc/self/status)
	equal "$(srun --mem-bind="map_mem:$node" "${policy[@]}")" "bind:$node"
	equal "$(srun --mem-bind="prefer,map_mem:$node" "${policy[@]}")" "prefer:$node"
	equal "$(srun --mem-bind=none "${policy[@]}")" "$("${policy[@]}")"
}
