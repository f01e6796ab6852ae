#!/usr/bin/env bats
# slipway mpi-check. How fast anything is, no test asks.
# shellcheck disable=SC2016,SC2154

load cluster
load mpi

# The sizes of the rows whose two sets of figures are positive and in order.
sound_rows() {
	awk 'function sound(at) { return 0 < $at && $at <= $(at + 1) && $(at + 1) <= $(at + 2) && $(at + 2) <= $(at + 3) }
		/^[ 0-9]+$/ && NF == 9 && sound(2) && sound(6) { print $1 }' <<<"$output"
}

@test "in an allocation, it prints a row for each size, from a step of one task a node" {
	run -0 salloc -Q -N3 --ntasks-per-node=2 -c2 slipway mpi-check --sizes 0,100,4k,1M --rounds 5
	contains "$output" 'on 3 nodes (n[1-3]), in microseconds, over 5 rounds'
	equal "$(sound_rows)" "$(lines 0 100 4096 1048576)"
	equal "$(sacct -n -P -j 1.0 -o JobName,NNodes,NTasks,State)" 'mpi-check|3|3|COMPLETED'
}

@test "-N takes part of an allocation, or makes one" {
	says 0 'on 2 nodes' salloc -Q -N4 slipway mpi-check -N2 -s 8 -r 1
	equal "$(sound_rows)" 8
	says 0 'on 4 nodes' slipway mpi-check -N4 -r 3
	equal "$(sound_rows)" "$(lines 0 64 1024 16384 262144)"
}

@test "its messages cross a tree that is one long chain" {
	run -0 slipway with --nodes 5 --set TreeWidth=1 -- slipway mpi-check -N5 -s 1K -r 4
	equal "$(sound_rows)" 1024
}

@test "it says what is wrong outside an allocation, or with too few or too many nodes" {
	run -1 slipway mpi-check
	contains "$output" 'not inside an allocation' 'give -N'
	says 1 'at least 2 nodes' salloc -Q -N1 slipway mpi-check
	says 1 'slipway mpi-check: error:' slipway mpi-check -N9
	equal "$(sound_rows)" ''
}

@test "bad options are refused before anything is allocated" {
	while IFS='|' read -r option message; do
		says 1 "$message" slipway mpi-check -N4 "$option"
	done <<-END
		--sizes=1,lots|Invalid size: lots
		--sizes=4KK|Invalid size: 4KK
		--sizes=17M|Invalid size: 17M
		--sizes=16M|too many for a fence of 4 nodes
		--sizes=,|--sizes is empty
		--sizes=$(seq -s, 33)|Too many sizes
		--rounds=0|Invalid number of rounds: 0
		--nodes=-1|Invalid number: -1
		--fast|unrecognized option
		--task|not a task of its step
		now|Unexpected argument: now
	END
	equal "$(sacct -n)" ''
	says 0 --sizes=LIST slipway mpi-check --help
}

@test "a probe that is out of bounds ends its step with a message" {
	while IFS='|' read -r requests message; do
		run -1 srun -N2 --input=none bash -c '[ "$PMI_RANK" = 1 ] ||
			printf "cmd=init pmi_version=1 pmi_subversion=1\n$0\n" >&"$PMI_FD"; sleep infinity' "$requests"
		contains "$output" "$message"
	done <<-'END'
		cmd=slipway_echo node=2 bytes=1|"node" is not another node of the step
		cmd=slipway_echo node=1 bytes=99999999|"bytes" is not a number up to
		cmd=slipway_fence bytes=1\ncmd=slipway_fence bytes=1|has a probe open already
	END
}
