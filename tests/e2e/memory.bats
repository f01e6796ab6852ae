#!/usr/bin/env bats
# Memory limits without cgroups. tests/guest has the same under them.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	cluster_up --nodes 2 --set Containment=sampling
	# hold MB: keeps so much memory until the file "go" exists.
	write_script hold <<-'END'
		{ head -c "$1"M /dev/zero; touch "holds$1"; until [ -e go ]; do sleep 0.05; done; } |
			tail | wc -c
	END
}

outcomes() {
	sacct -nP -j "$1" -o JobID,State,ExitCode | paste -sd' '
}

@test "status says which containment is in force, and why" {
	contains "$(slipway status)" 'Containment on n[1-2]: sampling (' 'no cgroups, because Containment=sampling'
	equal "$(slipway status --json | jq -c '[.containment[] | .node, .method]')" \
		'["n1","sampling","n2","sampling"]'
}

@test "a script that exceeds its memory ends as OUT_OF_MEMORY, and says so" {
	id=$(submit --mem=20 -o out --wrap './hold 60')
	await_end "$id"
	equal "$(outcomes "$id")" '1|OUT_OF_MEMORY|0:125 1.batch|OUT_OF_MEMORY|0:125'
	contains "$(<out)" 'slurmstepd: error: StepId=1.batch exceeded memory limit ('
	contains "$(<out)" 'Detected 1 oom-kill event(s) in StepId=1.batch.'
	contains "$(scontrol show job "$id")" 'the job has 20M of memory on n1'
	(($(sacct -nP -j 1.batch -o MaxRSS --units=M | tail -n 1 | cut -d. -f1) >= 20))
}

@test "srun names the task that ran out of memory, and the step ends on every node" {
	run -1 srun -N2 --mem-per-cpu=20 sh -c '[ $SLURM_PROCID = 1 ] && ./hold 60; sleep 600'
	contains "$output" 'srun: error: n2: task 1: Out Of Memory'
	await_end 1
	equal "$(outcomes 1)" '1|OUT_OF_MEMORY|0:125 1.0|OUT_OF_MEMORY|0:125'
}

@test "a step's own limit ends the step alone, also after its agent has restarted" {
	id=$(submit -w n1 --mem=500 -o out --wrap \
		'srun --mem=20 sh -c "touch runs; until [ -e grow ]; do sleep 0.05; done; ./hold 60" || true')
	await test -e runs
	restart_daemon n1
	touch grow
	await_end "$id"
	equal "$(outcomes "$id")" '1|COMPLETED|0:0 1.batch|COMPLETED|0:0 1.0|OUT_OF_MEMORY|0:125'
	contains "$(<out)" 'the step has 20M of memory on n1'
}

@test "a job's steps share its limit, and the largest is the one to go" {
	id=$(submit -n2 --mem=100 -o out --wrap '
		srun --exact -n1 ./hold 35 &
		until [ -e holds35 ]; do sleep 0.05; done
		srun --exact -n1 ./hold 80; failed=$?; touch go; wait; exit $failed')
	await_end "$id"
	equal "$(outcomes "$id")" \
		'1|OUT_OF_MEMORY|0:125 1.batch|FAILED|1:0 1.0|COMPLETED|0:0 1.1|OUT_OF_MEMORY|0:125'
}

# The second job proves that the node has checked since the first took its memory.
@test "pages that processes share count once" {
	id=$(submit -w n1 --mem=150 --wrap 'exec bash -c '\''x=$(head -c 15M /dev/zero | tr "\0" x)
		for i in $(seq 20); do { until [ -e go ]; do sleep 0.2; done; } & done; touch forked; wait'\')
	await test -e forked
	run -1 srun -w n1 --mem=10 ./hold 30
	touch go
	await_state "$id" COMPLETED
}

@test "ConstrainRAMSpace=no leaves memory unlimited" {
	slipway down
	slipway up --set ConstrainRAMSpace=no
	contains "$(slipway status)" 'memory is not limited'
	srun --mem=10 sh -c './hold 30 & until [ -e holds30 ]; do sleep 0.05; done; sleep 1; touch go; wait'
}

@test "a node has no more memory than its cgroup allows" {
	unshare --map-root-user --mount true || skip 'no user namespaces'
	# A made-up limit above the daemons' own group, in a mount namespace of the test's.
	equal "$(unshare --map-root-user --mount sh -ec 'mount -t tmpfs none /sys/fs/cgroup
		echo $((300 << 20)) >/sys/fs/cgroup/memory.max; slipway with -- sinfo -h -o %m')" 300
}
