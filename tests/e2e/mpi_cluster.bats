#!/usr/bin/env bats
# MPI on clusters of other shapes, and for other users.
# shellcheck disable=SC2016,SC2154

load helper
load mpi

teardown() {
	[[ -z ${prefix-} ]] || rm -rf "$prefix"
	cluster_down
}

# Sets prefix to a copy of the programs that any user can run.
copy_programs() {
	prefix=$(mktemp -d /tmp/slipway-test.XXXXXX)
	mkdir "$prefix/bin"
	cp "$SLIPWAY_BUILD"/bin/slipway{,d} "$OPENMPI" "$MPICH" "$prefix/bin"
	cp -r "$SLIPWAY_BUILD/libexec" "$prefix"
	chmod -R a+rX "$prefix"
}

@test "fences cross a tree that is one long chain" {
	cluster_up --nodes 5 --set TreeWidth=1
	for program in "$OPENMPI" "$MPICH"; do
		equal "$(srun -N5 "$program")" 'size=5 leaders=0,1,2,3,4 apps=0,0,0,0,0'
	done
	run -3 srun -N5 "$OPENMPI" exit 4 3
	contains "$output" size=5 'rank 4 on n5 exited with status 3'
}

@test "fences of subsets and direct modex cross a deep tree" {
	cluster_up --nodes 7 --set TreeWidth=2
	run -0 sorted srun -N7 -n8 "$CLIENT_PMIX" halves
	equal "$output" "$(for rank in {0..7}; do echo "$rank/8 mark of $(((rank + 2) % 8)) intact"; done)"
	run -0 sorted srun -N7 -n8 "$CLIENT_PMIX" modex
	equal "$output" "$(for rank in {0..7}; do echo "$rank/8 mark of $(((rank + 1) % 8)) intact"; done)"
}

@test "a real node keeps Open MPI's segments in memory, and removes them after a crash" {
	slipway up >/dev/null
	run -137 srun -n2 --overcommit sh -c \
		'"$0" && readlink "$OMPI_MCA_btl_vader_backing_directory" >folder && exec "$0" kill 1 9' "$OPENMPI"
	contains "$output" size=2
	contains "$(cat folder)" /dev/shm/
	await test ! -e "$(cat folder)"
}

@test "a cancelled step does not wait out KillWait for its PMIx server" {
	cluster_up --set KillWait=600
	start_step "$OPENMPI" hold
	await prints "$TWO_BY_TWO" cat out
	scancel 1
	await is_gone "$step_pid"
}

@test "without the PMIx server, the message says what to install and MPICH still runs" {
	copy_programs
	rm "$prefix/libexec/slipway/pmix-server"
	with=("$prefix/bin/slipway" with --nodes 2 --cpus 2 -- srun -N2 --ntasks-per-node=2)
	run -1 "${with[@]}" "$OPENMPI"
	contains "$output" 'cannot start the PMIx server' libpmix2
	equal "$("${with[@]}" "$MPICH")" "$TWO_BY_TWO"
	fails_with 'built without PMIx' "${with[@]}" --mpi=pmix true
	run -0 --separate-stderr "$prefix/bin/slipway" srun --mpi=list
	[[ $output == *pmi2* && $output != *pmix* ]]
	contains "$stderr" 'built without PMIx'
	run "$prefix/bin/slipway" doctor libraries
	contains "$output" 'no PMIx server'
}

@test "MPI runs for a user with no passwd entry, no home and a long temporary folder" {
	copy_programs
	long=$prefix/$(printf 'long%.0s' {1..50})
	mkdir -m 777 "$long"
	cd "$long"
	as_user=()
	((EUID != 0)) || as_user=(setpriv --reuid 54321 --regid 54321 --clear-groups)
	for program in openmpi mpich; do
		equal "$("${as_user[@]}" env -u HOME -u USER -u LOGNAME -u SLIPWAY_DIR TMPDIR="$long" \
			"$prefix/bin/slipway" with --nodes 2 --cpus 2 -- srun -N2 --ntasks-per-node=2 "$prefix/bin/world.$program")" \
			"$TWO_BY_TWO"
	done
}

@test "HPC Challenge passes its own checks" {
	cp /usr/share/doc/hpcc/examples/_hpccinf.txt hpccinf.txt
	slipway with --nodes 4 --cpus 4 -- srun -N2 -n4 hpcc
	grep -qx CommWorldProcs=4 hpccoutf.txt
	grep -qx Success=1 hpccoutf.txt
}

@test "a direct modex for a node that has finished fails without waiting" {
	cluster_up --set TreeWidth=1
	SLURM_PMIX_TIMEOUT=0 srun -N3 -n3 sh -c 'echo $PPID >"shepherd.$SLURM_PROCID"; exec "$0" gone' \
		"$CLIENT_PMIX" >out 3>&- &
	step_pid=$!
	await test -s shepherd.2
	await is_gone "$(cat shepherd.2)"
	touch gone
	await is_gone "$step_pid"
	equal "$(sort out)" "$(lines '0/3 failed' 1/3 2/3)"
}

@test "mpirun crosses virtual nodes on a host that has only loopback" {
	unshare --net true || skip 'a network namespace needs privilege'
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	run -0 unshare --net sh -c 'ip link set lo up && exec "$@"' sh slipway with --nodes 2 --cpus 2 -- sh -c '
		sbatch -Q --wait -N2 -n4 -o out --wrap "mpirun.openmpi $0" && cat out &&
		salloc -Q -N2 -n4 mpirun.openmpi "$0"' "$OPENMPI"
	equal "$output" "$(lines "$TWO_BY_TWO" "$TWO_BY_TWO")"
}

@test "under --no-kill a lost node ends ranks that are in MPI, wherever it was in the tree" {
	cluster_up --set TreeWidth=1
	for lost in 0 1 2; do
		timeout 20 srun --no-kill -N3 sh -c 'echo $PPID >"shepherd.$SLURM_PROCID"; exec "$0" hold' \
			"$OPENMPI" >"out.$lost" 2>err 3>&- &
		await grep -qs size=3 "out.$lost"
		kill -KILL "$(<"shepherd.$lost")"
		ends_with 1 $!
		contains "$(<err)" "cannot go on with MPI, because n$((lost + 1)) is lost"
	done
}

@test "under --no-kill a lost node ends ranks that begin MPI afterwards" {
	cluster_up
	cat >task <<-'END'
		[ "$SLURM_PROCID" = 0 ] && until [ -e started ]; do sleep 0.02; done && kill -KILL $PPID
		touch "started${SLURM_PROCID#1}"
		until grep -q 'Node failure' err; do sleep 0.02; done
		echo "one of $PMI_SIZE"
		exec "$1"
	END
	says 1 'one of 2' sh -c 'timeout 20 srun --no-kill -N2 sh task "$0" 2>err' "$MPICH"
	contains "$(<err)" 'rank 1 on n2 cannot go on with MPI, because n1 is lost'
}

@test "--kill-on-bad-exit gives no KillWait to ranks that have lost a peer" {
	cluster_up --set KillWait=600 --set TreeWidth=1
	run -3 timeout -s KILL 20 srun -K -N3 sh -c 'trap "" TERM; exec "$0" exit 2 3' "$MPICH"
	contains "$output" size=3 'rank 2 on n3 exited with status 3 without finalizing MPI'

	# The others begin only when SIGTERM has reached them.
	cat >task <<-'END'
		trap 'trap "" TERM; echo "one of $PMI_SIZE"; exec "$1"' TERM
		touch "ready.$SLURM_PROCID"
		until [ "$SLURM_PROCID" = 1 ] && [ -e ready.0 ] && [ -e ready.2 ]; do sleep 0.02; done
		exit 3
	END
	run -3 timeout -s KILL 20 srun -K -N3 sh task "$MPICH"
	contains "$output" 'one of 3' 'rank 1 on n2 exited with status 3 without finalizing MPI'
}

@test "under --no-kill a node that was given up, and returns to end its ranks, ends the others" {
	cluster_up --set SlurmdTimeout=1 --set TreeWidth=1
	timeout -s KILL 30 srun --no-kill -N3 "$OPENMPI" hold >out 2>err 3>&- &
	await grep -qs size=3 out
	kill_daemon n2
	await grep -q 'Node failure on n2' err
	slipway up
	wait $! || true
	contains "$(<err)" 'rank 1 on n2 was killed by signal 15'
}
