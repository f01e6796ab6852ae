#!/usr/bin/env bats
# --mpi=mpich1_p4, with a stand-in for MPICH1. Its nodes need names that resolve.
# shellcheck disable=SC2016,SC2154

load helper
load mpi

CLIENT=$SLIPWAY_BUILD/tests/mpi/p4_client
A=127.0.0.2 B=127.0.0.3 C=127.0.0.4 D=127.0.0.5

setup() {
	enter_test_folder
	slipway up --node-names '127.0.0.[2-5]' --cpus 4 >/dev/null
}

teardown() {
	[[ -z ${stranger_pid-} ]] || kill "$stranger_pid"
	cluster_down
}

p4() {
	srun --mpi=mpich1_p4 "$@"
}

# Starts a step of two nodes that waits, and lets the test play the part of its first task.
borrow_rendezvous() {
	srun --mpi=mpich1_p4 -N2 sh -c '[ "$SLURM_NODEID" = 1 ] ||
		{ export -p | grep -E "SLURM_MPICH|IPADDR|NODENAME" >new && mv new variables; }; exec sleep infinity' 3>&- &
	await test -e variables
	# shellcheck disable=SC1091
	source variables
}

# answer [SILENT]
answer() {
	"$CLIENT" ask "$@" | tail -n 1
}

@test "ch_p4 forms one world, on one node or on many" {
	equal "$(p4 -N2 --ntasks-per-node=2 "$CLIENT")" "size=4 nodes=$A,$A,$B,$B"
	equal "$(p4 -N4 -n5 -m cyclic "$CLIENT")" "size=5 nodes=$A,$A,$B,$C,$D"
	equal "$(p4 -N1 -n3 "$CLIENT")" "size=3 nodes=$A,$A,$A"
	contains "$(srun --mpi=list)" mpich1_p4
}

@test "the step is allocated as asked, and its one task a node has all the CPUs and no other protocol" {
	run -0 sorted p4 -N2 --ntasks-per-node=2 -c2 sh -c \
		'echo "$SLURM_PROCID $SLURMD_NODENAME $SLURM_CPUS_ON_NODE $SLURM_MPICH_TASKS ${PMI_FD-no} ${PMIX_RANK-no}"'
	equal "$output" "$(lines "0 $A 4 2,2 no no" "1 $B 4 2,2 no no")"
	equal "$(sacct -n -P -j 1.0 -o NTasks,AllocCPUS)" '4|8'
}

@test "on a real node, that task may run on all of the step's CPUs" {
	(($(nproc) > 1)) || skip 'it takes two CPUs'
	equal "$(slipway with -- srun --mpi=mpich1_p4 -n"$(nproc)" nproc)" "$(nproc)"
}

@test "the lists name the step's nodes, not the job's" {
	equal "$(salloc -Q -N4 --ntasks-per-node=2 srun --mpi=mpich1_p4 -N2 -n4 -w "$C,$D" "$CLIENT")" \
		"size=4 nodes=$C,$C,$D,$D"
}

@test "an early request is held until the first node announces its port" {
	borrow_rendezvous
	"$CLIENT" ask >early 3>&- &
	await prints asked cat early
	"$CLIENT" announce 4000
	await prints "$(lines asked 4000)" cat early
}

@test "silent and wrong callers hold up nobody, and srun keeps only so many" {
	borrow_rendezvous
	exec {silent}<>"/dev/tcp/127.0.0.1/$SLURM_MPICH_PORT2" {wrong}<>"/dev/tcp/127.0.0.1/$SLURM_MPICH_PORT2"
	printf 'PUT\0' >&"$wrong"
	"$CLIENT" announce 4000
	equal "$(answer)" 4000
	equal "$(wc -c <&"$wrong")" 0
	equal "$(answer 300)" 4000
	# This ends only because srun has hung up on its oldest caller.
	equal "$(wc -c <&"$silent")" 0
}

@test "only the first node's first well-formed datagram counts" {
	borrow_rendezvous
	"$CLIENT" announce 4001 "$B"
	"$CLIENT" announce 0
	"$CLIENT" announce 70000
	printf '\1\1' >"/dev/udp/127.0.0.1/$SLURM_MPICH_PORT1"
	printf '\1\1\0\0\0' >"/dev/udp/127.0.0.1/$SLURM_MPICH_PORT1"
	"$CLIENT" announce 4000 "$A"
	"$CLIENT" announce 4002
	equal "$(answer)" 4000
	equal "$(answer)" 4000
}

@test "another user's datagram does not count, nor one that names another user's listener" {
	((EUID == 0)) || skip 'only root can act as another user'
	borrow_rendezvous
	setpriv --reuid 54321 --regid 54321 --clear-groups bash -c \
		'exec 6>"/dev/udp/127.0.0.1/$SLURM_MPICH_PORT1"; printf "\1\1\0\0" >&6; exec /dev/fd/5 listen' \
		5<"$CLIENT" >port 3>&- &
	stranger_pid=$!
	await test -s port
	"$CLIENT" announce "$(cat port)"
	"$CLIENT" announce 4000
	equal "$(answer)" 4000
}

@test "the rendezvous is open on loopback alone" {
	borrow_rendezvous
	grep -q "$(printf ' 0100007F:%04X ' "$SLURM_MPICH_PORT1")" /proc/net/udp
	grep -q "$(printf ' 0100007F:%04X ' "$SLURM_MPICH_PORT2")" /proc/net/tcp
}

@test "nobody waits for a first task that ended without announcing" {
	says 2 'no answer from' p4 -N2 sh -c '[ "$SLURM_NODEID" = 0 ] || exec "$0"' "$CLIENT"
}

@test "a task that fails ends the step" {
	says 3 "$B: task 1: Exited with exit code 3" p4 -N2 sh -c '[ "$SLURM_NODEID" = 1 ] && exit 3; exec "$0"' "$CLIENT"
}

@test "options that ch_p4 cannot honour are refused by name" {
	echo '* true' >programs
	says 255 '--multi-prog cannot be used with --mpi=mpich1_p4' p4 --multi-prog programs
	says 255 '--cpu-bind cannot' p4 --cpu-bind=cores true
	says 255 '--preserve-env cannot' p4 --preserve-env true
	says 255 'A heterogeneous step cannot' p4 -n1 true : -n1 true
}
