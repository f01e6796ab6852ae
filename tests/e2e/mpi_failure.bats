#!/usr/bin/env bats
# A rank that fails ends its step, with a message, and nothing is left behind.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load cluster
load mpi

@test "MPI_Abort's code is the exit status under every protocol" {
	for program in "$OPENMPI" "$MPICH"; do
		run -7 srun -N2 --ntasks-per-node=2 "$program" abort 3 7
		contains "$output" "$TWO_BY_TWO" 'rank 3 on n2 aborted with code 7'
	done
	says 7 'rank 1 on n1 aborted with code 7: one of 4 gives up' srun -N2 --ntasks-per-node=2 "$CLIENT_PMI2" abort
}

@test "a rank that dies after MPI_Init ends the step" {
	for program in "$OPENMPI" "$MPICH"; do
		run -137 srun -N2 --ntasks-per-node=2 "$program" kill 2 9
		contains "$output" "$TWO_BY_TWO" 'rank 2 on n2 was killed by signal 9 (Killed) without finalizing MPI'
		run -1 srun -N1 -n2 "$program" exit 1 0
		contains "$output" size=2 'rank 1 on n1 exited with status 0 without finalizing MPI'
	done
}

@test "a rank that is gone before the others begin ends the step" {
	cat >task <<-'END'
		[ "$SLURM_PROCID" = 1 ] && echo $$ >pid && exit 3
		until [ -s pid ] && ! kill -0 "$(cat pid)" 2>/dev/null; do sleep 0.02; done
		exec "$1"
	END
	for program in "$OPENMPI" "$MPICH"; do
		rm -f pid
		says 3 'rank 1 on n2 exited with status 3 without finalizing MPI' srun -N2 -n2 sh task "$program"
	done
}

@test "a rank that exits while the others wait for it ends the step" {
	cat >task <<-'END'
		[ "$SLURM_PROCID" = 0 ] && exec "$1" late >waiting
		until [ -s waiting ]; do sleep 0.02; done
		exit 3
	END
	run -3 srun -N2 -n2 sh task "$CLIENT_PMIX"
	equal "$(cat waiting)" 0/2
	contains "$output" 'rank 1 on n2 exited with status 3 without finalizing MPI'
}

@test "a rank that runs one program fewer than the others ends the step" {
	for nodes in 1 2; do
		run -1 timeout 20 srun -N$nodes -n2 sh -c '"$0"; [ "$SLURM_PROCID" = 1 ] || "$0"' "$OPENMPI"
		contains "$output" size=2 "rank 1 on n$nodes exited with status 0 after 1 MPI program(s), and other ranks"
	done
}

@test "without MPI, tasks outlive one that fails" {
	cat >task <<-'END'
		[ "$SLURM_PROCID" = 1 ] && exit 3
		until grep -q 'task 1' err; do sleep 0.02; done
		echo "survivor of $PMI_SIZE"
	END
	says_only 3 'survivor of 2' sh -c 'srun -N2 -n2 sh task 2>err'
	run -1 grep MPI err
}

@test "a fence that times out names the missing node" {
	SLURM_PMIX_TIMEOUT=1 run -1 srun -N4 -n4 "$CLIENT_PMIX" late
	contains "$output" 0/4 'MPI wire-up timed out waiting for tasks on n4 '
	SLURM_PMIX_TIMEOUT=soon run ! srun true
	contains "$output" 'SLURM_PMIX_TIMEOUT must be a number of seconds'
}

@test "a rank that keeps its own node waiting times out, and is named" {
	for program in "$OPENMPI" "$MPICH"; do
		SLURM_PMIX_TIMEOUT=1 run -1 timeout 20 srun -N1 -n2 sh -c \
			'echo "one of $PMI_SIZE"; [ "$SLURM_PROCID" = 0 ] || exec sleep 600; exec "$0"' "$program"
		contains "$output" 'one of 2' 'MPI wire-up timed out waiting for rank 1 on n1 '
	done
}

@test "a direct modex that times out fails, and the step goes on" {
	SLURM_PMIX_TIMEOUT=1 run -0 sorted srun -N2 -n2 "$CLIENT_PMIX" vain
	equal "$output" "$(lines '0/2 failed' 1/2)"
}

@test "a malformed PMI line ends that step and no other" {
	run -0 salloc -Q -N2 --ntasks-per-node=2 bash -c '
		srun -N1 -n1 bash -c "echo nonsense >&\$PMI_FD; sleep infinity"
		echo "status $?"
		srun "$0"' "$MPICH"
	contains "$output" 'rank 0 on n1 sent a malformed PMI request' 'status 1' "$TWO_BY_TWO"
}

@test "the death of a PMIx server ends the step" {
	start_step "$OPENMPI" hold
	await prints "$TWO_BY_TWO" cat out
	kill -KILL "$(server_of 2)"
	ends_with 1 "$step_pid"
	contains "$(cat err)" 'the PMIx server on n2 was killed by signal 9'
}

@test "a signal for the tasks spares the PMIx server" {
	srun -N2 --ntasks-per-node=2 sh -c 'trap "" USR1; "$0" && touch "ran.$SLURM_PROCID" &&
		until [ -e go ]; do sleep 0.02; done && "$0"' "$OPENMPI" >out 3>&- &
	step_pid=$!
	await test -e ran.0 -a -e ran.1 -a -e ran.2 -a -e ran.3
	scancel --signal=USR1 1.0
	touch go
	wait "$step_pid"
	equal "$(cat out)" "$(lines "$TWO_BY_TWO" "$TWO_BY_TWO")"
}

@test "a cancelled step leaves no server, folder or shared memory" {
	start_step "$OPENMPI" hold
	await prints "$TWO_BY_TWO" cat out
	servers=("$(server_of 0)" "$(server_of 2)")
	segments=("$(scratch_of 0)"/*_segment.* "$(scratch_of 2)"/*_segment.*)
	equal "${#segments[@]}" 4
	scancel 1
	wait "$step_pid" || true
	for path in "${segments[@]}" "$(scratch_of 0)" "$(scratch_of 2)"; do
		await test ! -e "$path"
	done
	for server in "${servers[@]}"; do
		await is_gone "$server"
	done
	run -1 grep PMIx err
}

@test "a killed shepherd leaves none either" {
	start_step "$OPENMPI" hold
	await prints "$TWO_BY_TWO" cat out
	server=$(server_of 2)
	read -r shepherd scratch <task.2
	[[ -d $scratch ]]
	kill -KILL "$shepherd"
	wait "$step_pid" || true
	await is_gone "$server"
	await test ! -e "$scratch"
}

# If the stranger got as far as libpmix, that rank could not connect afterwards.
@test "another user cannot join, or spoil a rank's place, even with its variables" {
	((EUID == 0)) || skip 'only root can act as another user'
	cat >task <<-'END'
		setpriv --reuid 54321 --regid 54321 --clear-groups /dev/fd/5 5<"$1" 2>"err.$SLURM_PROCID"
		exec "$1"
	END
	says_only 0 "$(lines 0/2 1/2)" sorted srun -N2 -n2 sh task "$CLIENT_PMIX"
	contains "$(cat err.1)" 'PMIx_Init(&self, NULL, 0) gave'
}

@test "another user's silent connections to the server's ports hold up nobody" {
	((EUID == 0)) || skip 'only root can act as another user'
	start_step sh -c '"$0" && until [ -e go ]; do sleep 0.02; done && "$0"' "$OPENMPI"
	await prints "$TWO_BY_TWO" cat out
	ports=$(ss -Hltnp | awk -v own="pid=$(server_of 0)," 'index($0, own) { sub(/.*:/, "", $4); print $4 }')
	equal "$(wc -w <<<"$ports")" 2
	for port in $ports; do
		# It returns when the server hangs up.
		timeout 20 setpriv --reuid 54321 --regid 54321 --clear-groups bash -c 'cat <"/dev/tcp/127.0.0.1/$0"' "$port"
	done
	touch go
	wait "$step_pid"
	equal "$(cat out)" "$(lines "$TWO_BY_TWO" "$TWO_BY_TWO")"
}
