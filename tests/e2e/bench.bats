#!/usr/bin/env bats
# The benchmarks give no figure for what has failed.
# shellcheck disable=SC2016

load helper

# in_benchmark SCRIPT
in_benchmark() {
	TMPDIR=$PWD bash -c 'source "$2"; eval "$3"' bench "$SLIPWAY_BUILD" \
		"$BATS_TEST_DIRNAME/../../bench/common.bash" "$1" 3>&-
}

@test "a command that fails has no time" {
	says_only 1 '' in_benchmark 'took=$(once_ms false); echo "$took"'
}

@test "jobs have a rate only if all of them complete" {
	run -1 in_benchmark 'slipway_up
		for status in 0 3; do
			rate=$(jobs_per_s 2 sbatch -Q -J load -o /dev/null -a 1-2 --wrap "exit $status")
			echo "$status: ${rate:+a rate}"
		done'
	equal "${lines[0]}" '0: a rate'
	equal "${lines[1]}" 'bench: the jobs are not all COMPLETED, but: COMPLETED FAILED'
}

@test "the simulated nodes register and run jobs" {
	run -0 in_benchmark 'slipway_up
		printf "%s\n" "NodeName=sim[1-3] CPUs=4" "PartitionName=sim Nodes=sim[1-3]" >>"$SLIPWAY_DIR/slipway.conf"
		"$build/bench/load" "$SLIPWAY_DIR" nodes 3 10'
	contains "$output" jobs_per_s
}
