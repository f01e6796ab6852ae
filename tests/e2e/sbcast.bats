#!/usr/bin/env bats
# sbcast puts a whole file on every node of a job, or none.
load cluster

teardown() {
	local pid
	for pid in $(jobs -p); do kill -KILL "$pid" 2>/dev/null || true; done
	[[ ! ${stopped:-} ]] || kill -CONT "$stopped"
	cluster_down
}

# hold_nodes SALLOC_OPTION...: job 1, and this shell inside it.
hold_nodes() {
	salloc -Q --no-shell "$@"
	export SLURM_JOB_ID=1
}

# The nodes share a file system, so it is the job's record that tells which of them had a copy.
copied_on() {
	sacct -nP -j "$1" -o JobName,State,NodeList | sed -n 's/^sbcast|COMPLETED|//p' | xargs
}

# is_receiving NODE: its task has a file open in this folder.
is_receiving() {
	local pids
	pids=$(daemon_pid "$1")
	for _ in spawner shepherd task; do pids=$(pgrep -d, -P "$pids") || return; done
	find "/proc/$pids/fd" -lname "$PWD/*" | grep -q .
}

listing() {
	find . -mindepth 1 -printf '%P\n' | sort | xargs
}

@test "a batch script runs a program that it has sent to nodes that share a file system" {
	printf '#!/bin/sh\necho sent\n' >program
	chmod 750 program
	sbatch -Q -W -N4 -o log --wrap 'sbcast program copy && srun ./copy'
	equal "$(xargs <log)" 'sent sent sent sent'
	equal "$(stat -c %a copy)" 750
	equal "$(copied_on 1)" 'n[1-4]'
	equal "$(listing)" 'copy log program'
}

@test "a large binary file and an empty one arrive whole, in bounded memory, down a chain" {
	hold_nodes -N3
	head -c 1000003 /dev/urandom >large
	truncate -s 60M large
	head -c 1000003 /dev/urandom >>large
	# The address sanitizer needs more than any limit.
	(
		[[ ${ASAN_OPTIONS:-} ]] || ulimit -d 30000
		sbcast -F1 large large.copy
	)
	cmp large large.copy
	: >empty
	sbcast empty empty.copy
	cmp empty empty.copy
}

@test "a file that was there is an error, even an equal one, until -f replaces it" {
	hold_nodes -N4
	echo new | tee source >same
	echo old >other
	for name in same other; do
		run -17 sbcast source "$name"
		[[ $output == 'sbcast: error: REQUEST_FILE_BCAST(n'?'): File exists'* ]]
	done
	equal "$(<other)" old
	ln other before
	sbcast -f source other
	equal "$(<other) $(<before)" 'new old'
	SBCAST_FORCE=1 sbcast source source
	equal "$(<source)" new
	equal "$(listing)" 'before other same source'
}

@test "-p keeps the times" {
	hold_nodes -N4
	echo data >source
	touch -m -d '2001-02-03 04:05:06.789' source
	touch -a -d '2002-03-04' source
	times=$(stat -c '%x %y' source)
	sbcast -p source kept
	sbcast source fresh
	equal "$(stat -c '%x %y' kept)" "$times"
	[[ fresh -nt source ]]
}

@test "-j names a job whose CPUs are all busy, one of its steps, or a component" {
	echo data >source
	submit -N3 --exclusive --wrap 'srun -N2 -r1 sh -c "touch up; exec sleep 600"'
	await test -e up
	says_only 0 "sbcast: sending 5 bytes to $PWD/whole on n[1-3]" sbcast -v -j 1 source whole
	sbcast -j 1.0 source part
	equal "$(copied_on 1)" 'n[1-3] n[2-3]'
	scancel 1
	salloc -Q --no-shell -w n1 : -w n4
	run -0 sbcast -v -j 2 source both
	equal "$(awk '{ print $NF }' <<<"$output" | xargs)" 'n1 n4'
	run -0 sbcast -v -j 2+1 source second
	equal "${output##* }" n4
	equal "$(cat whole part both second | xargs)" 'data data data data'
}

@test "a component that was cancelled is left out, unless it is the one named" {
	echo data >source
	salloc -Q --no-shell -w n1 : -w n2 : -w n3
	scancel 1+1
	run -0 sbcast -v -j 1 source rest
	equal "$(awk '{ print $NF }' <<<"$output" | xargs) $(<rest)" 'n1 n3 data'
	says 255 'job 2 has ended' sbcast -j 1+1 source none
}

@test "-j with a step of several parts means the nodes of all" {
	echo data >source
	# shellcheck disable=SC2016
	task='touch "up$SLURM_PROCID"; exec sleep 600'
	submit -N3 --exclusive --wrap "srun -n1 -w n3 sh -c '$task' : -n2 -w n2,n3 sh -c '$task'"
	await test -e up0 -a -e up1
	run -0 sbcast -v -j 1.0 source copy
	equal "${output##* }" 'n[2-3]'
}

@test "a copy that is cut short leaves nothing" {
	hold_nodes -N2
	truncate -s 10M source
	for signal in TERM KILL; do
		# A node that is stopped holds the copy up, once the other has its file open.
		stopped=$(daemon_pid n2)
		kill -STOP "$stopped"
		sbcast source copy 3>&- &
		await is_receiving n1
		kill "-$signal" $!
		kill -CONT "$stopped"
		stopped=
		wait $! || equal "$(kill -l $?)" "$signal"
		await prints '' squeue -hs
		equal "$(listing)" source
	done
}

@test "what cannot be copied is refused with the reason" {
	echo data >source
	says 1 'Need a job id' sbcast source copy
	says 255 'sbcast: error: Slurm job 9 lookup error: Invalid job id specified' sbcast -j 9 source copy
	hold_nodes -N2
	says 255 'Job is pending execution' sbcast -j "$(submit -H --wrap true)" source copy
	says 255 'No such file or directory' sbcast missing copy
	says 255 'not a regular file' sbcast . copy
	run -2 sbcast source missing/copy
	mkdir folder
	run -21 sbcast -f source folder
	mkfifo pipe
	run -17 sbcast -f source pipe
	[[ -p pipe ]]
	says 1 'changed its size' sbcast /proc/version copy
	says 1 '--send-libs is not supported' sbcast --send-libs source copy
	[[ ! -e copy ]]
	sbcast -C -s 1m -t 5 --send-libs=no source copy
	cmp source copy
}
