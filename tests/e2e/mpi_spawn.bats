#!/usr/bin/env bats
# MPI_Comm_spawn starts a step on the job's free CPUs, which lives and dies with its parents.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load helper
load mpi

SPAWN=$SLIPWAY_BUILD/tests/mpi/spawn.openmpi
ONE_AND_ONE=$(lines 'child size=1 remote=1 heard=1 merged=2 n1/0' 'parent size=1 remote=1 heard=1 merged=2')

# Job 1 has n1 to n4, with two CPUs on each.
setup() {
	enter_test_folder
	cluster_up --cpus 2
	salloc -Q --no-shell -N4 -n8
}

steps() {
	sacct -n -P -o JobID,State,NodeList | grep '^1\.'
}

@test "parents on two nodes spawn children on two others, talk to them and merge" {
	run -0 sorted srun --jobid 1 -N2 -n4 "$SPAWN" 3
	equal "$output" "$(lines 'child size=3 remote=4 heard=4 merged=7 n3/0 n3/0 n4/0' \
		'parent size=4 remote=3 heard=3 merged=7')"
	equal "$(steps)" "$(lines '1.0|COMPLETED|n[1-2]' '1.1|COMPLETED|n[3-4]')"
}

@test "children take the CPUs that their parents hold but do not need, and finish in srun's own job" {
	scancel 1
	run -0 sorted srun -N2 -n2 --exclusive "$SPAWN" 1 pair
	equal "$output" "$(lines 'child size=2 remote=2 heard=2 merged=4 n1/0 n2/1' \
		'parent size=2 remote=2 heard=2 merged=4')"
	equal "$(sacct -n -P -j 2 -o JobID,State)" "$(lines 2\|COMPLETED 2.0\|COMPLETED 2.1\|COMPLETED)"
}

@test "the same CPU serves one spawn after another" {
	scancel 1
	run -0 sorted srun -N1 -n1 --exclusive "$SPAWN" 1 again 2
	equal "$(uniq <<<"$output")" "$ONE_AND_ONE"
	equal "${#lines[@]}" 4
}

@test "MPI_UNIVERSE_SIZE counts the ranks and the CPUs on which they could spawn" {
	equal "$(srun --jobid 1 -N2 -n4 "$OPENMPI" universe)" "$(lines "$TWO_BY_TWO" universe=8)"
	equal "$(srun --jobid 1 -N1 -n1 -c2 "$OPENMPI" universe)" "$(lines 'size=1 leaders=0 apps=0' universe=7)"
}

@test "children spawn in their turn" {
	says 0 'child size=1 remote=1 heard=1 merged=2 n2/0' srun --jobid 1 -N1 -n1 "$SPAWN" 1 nest
	equal "$(steps)" "$(lines '1.0|COMPLETED|n1' '1.1|COMPLETED|n1' '1.2|COMPLETED|n2')"
}

@test "the info key host picks the nodes, and one that cannot be honoured is refused by name" {
	says 0 'child size=1 remote=1 heard=1 merged=2 n3/0' srun --jobid 1 -N1 -n1 "$SPAWN" 1 info host=n3
	run -0 srun --jobid 1 -N1 -n1 "$SPAWN" 1 info map_by=node
	contains "$output" 'the info key map_by is not supported' 'parent size=1 refused'
}

@test "with too few free CPUs a lone rank gets an error, and a step of several ends" {
	run -0 srun --jobid 1 -N1 -n1 "$SPAWN" 8
	contains "$output" 'rank 0 of StepId=1.0 cannot spawn: 8 task(s) are asked for, and job 1 has 7 free CPU(s)'
	contains "$output" 'parent size=1 refused'
	run -1 srun --jobid 1 -N2 -n2 -c2 "$SPAWN" 5
	contains "$output" 'rank 1 of StepId=1.1 cannot spawn: 5 task(s) are asked for, and job 1 has 4 free CPU(s)'
}

@test "a child's abort ends the parents with its code" {
	run -7 srun --jobid 1 -N1 -n1 "$SPAWN" 2 abort 7
	contains "$output" 'child size=2 remote=1' 'rank 1 on n2 aborted with code 7'
	contains "$output" 'StepId=1.1, spawned by rank 0 of StepId=1.0, failed with status 7'
	equal "$(squeue -h -s)" ''
}

@test "a child that never joins ends the parents" {
	says 1 'rank 0 on n1 exited with status 0 without finalizing MPI' srun --jobid 1 -N1 -n1 "$SPAWN" 1 program true
	says 2 './absent: No such file or directory' srun --jobid 1 -N1 -n1 "$SPAWN" 1 program ./absent
}

@test "a parent's death ends the children" {
	run -137 srun --jobid 1 -N1 -n1 "$SPAWN" 1 orphan
	contains "$output" 'rank 0 on n1 was killed by signal 9' 'parent size=1 remote=1'
	contains "$(steps)" '1.1|CANCELLED'
}

@test "a killed srun leaves nothing of the children" {
	srun --jobid 1 -N1 -n1 "$SPAWN" 1 hold >out 2>err 3>&- &
	step_pid=$!
	await prints "$ONE_AND_ONE" sort out
	second_srun=$(pgrep -P "$step_pid")
	kill -KILL "$step_pid"
	await is_gone "$second_srun"
	await prints '' squeue -h -s
}

# outlive STATUS: returns when only the child is left, which is to exit so. Sets step_pid.
outlive() {
	rm -f go out
	srun --jobid 1 -N1 -n1 sh -c 'echo $$ >parent; exec "$@"' sh "$SPAWN" 1 linger "$1" >out 2>err 3>&- &
	step_pid=$!
	await prints "$ONE_AND_ONE" sort out
	await is_gone "$(<parent)"
}

@test "children that outlive their parents are waited for, and their status counts" {
	for expected in 0 3; do
		outlive "$expected"
		touch go
		ends_with "$expected" "$step_pid"
	done
	contains "$(steps)" '1.1|COMPLETED'
}

@test "children that outlive their parents end with srun or the first step, which is no success" {
	outlive 0
	kill -TERM "$step_pid"
	ends_with 143 "$step_pid"
	outlive 0
	scancel 1.2
	ends_with 143 "$step_pid"
	equal "$(squeue -h -s)" ''
}

@test "a time limit that ends the children after their parents is named" {
	fails_with 'DUE TO TIME LIMIT' timeout 30 srun --jobid 1 -N1 -n1 --time=2s "$SPAWN" 1 linger 0
}

@test "children do not outlive parents that fail after finalizing" {
	says 3 'child size=1 remote=1' timeout 20 srun --jobid 1 -N1 -n1 "$SPAWN" 1 desert 3
	contains "$(steps)" '1.1|CANCELLED'
}

@test "a refused spawn over a merged communicator ends both steps" {
	run -1 timeout 20 srun --jobid 1 -N1 -n1 "$SPAWN" 1 grow 7
	contains "$output" 'child size=1 remote=1 heard=1 merged=2'
	contains "$output" 'rank 0 of StepId=1.0 cannot spawn: 7 task(s) are asked for, and job 1 has 6 free'
	equal "$(squeue -h -s)" ''
}

@test "Open MPI finds a name that another node published" {
	equal "$(srun --jobid 1 -N2 -n4 "$OPENMPI" names)" "$(lines "$TWO_BY_TWO" ocean=pier-7)"
}

@test "PMIx fences and direct modex reach across namespaces" {
	for how in collect ask; do
		run -0 sorted srun --jobid 1 -N2 -n2 "$CLIENT_PMIX" family "$how"
		equal "$output" "$(lines '0/2 mark of 2 intact' '0/3 mark of 1 intact' '1/2 mark of 2 intact' \
			'1/3 mark of 1 intact' '2/3 mark of 1 intact')"
	done
}

@test "a connect that times out ends both steps" {
	SLURM_PMIX_TIMEOUT=1 run -1 srun --jobid 1 -N1 -n2 "$CLIENT_PMIX" family late
	contains "$output" 'MPI wire-up timed out on n1, in a connect'
	equal "$(squeue -h -s)" ''
}

@test "MPICH's spawn is refused at once, to every rank" {
	equal "$(srun --jobid 1 -N2 -n2 "${SPAWN%.*}.mpich" 1)" "$(lines 'parent size=2 refused' 'parent size=2 refused')"
}
