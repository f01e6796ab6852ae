#!/usr/bin/env bats
# Reboots, full disks, clocks that step, backups, and input or clients that are out of bounds.
# shellcheck disable=SC2016

load helper

GATED='echo $$ >started.$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}; until [ -e go ]; do sleep 0.02; done'

@test "every job is accounted for once, whichever process is killed and whenever" {
	run -0 "$BATS_TEST_DIRNAME/../soak" 150 15
}

@test "after a reboot, a batch job runs again or fails, and the queue is whole" {
	cluster_up --nodes 1
	submit --wrap "$GATED"
	submit --no-requeue --wrap "$GATED"
	submit -H --wrap true
	await test -s started.1.0 -a -s started.2.0
	# Every process dies, and what a reboot changes is the node's epoch.
	kill_daemon controller
	kill_daemon n1
	for script in "$(<started.1.0)" "$(<started.2.0)"; do
		kill -KILL "$(ps -o ppid= -p "$script" | xargs)"
		await is_gone "$script"
	done
	rm "$SLIPWAY_DIR/nodes/n1/epoch"
	slipway up
	await test -s started.1.1
	touch go
	await_end 1,2
	equal "$(sacct -nXPD -j 1,2,3 -o State | xargs)" 'NODE_FAIL COMPLETED NODE_FAIL PENDING'
}

@test "a cancel of so many jobs that its commit is streamed outlasts the controller" {
	cluster_up --nodes 1
	seq 520 | xargs -P 4 -I{} sbatch -Q -H -o /dev/null --wrap true
	scancel --me
	restart_daemon controller
	equal "$(sacct -nXP -j "$(seq -s, 520)" -o State | grep -c '^CANCELLED')" 520
	equal "$(squeue -h)" ''
}

# Runs the script on standard input against a cluster whose folder holds 4 MiB.
on_small_disk() {
	cat >inside <<-'END'
		set -eux
		mount -t tmpfs -o size=4m,mode=700 tmpfs "$SLIPWAY_DIR"
		slipway up --cpus 2
		trap 'rm -f "$SLIPWAY_DIR/ballast"; slipway down --cancel' EXIT
	END
	cat >>inside
	mkdir "$SLIPWAY_DIR"
	unshare --map-root-user --mount bash inside 3>&-
	rmdir "$SLIPWAY_DIR"
}

@test "on a full disk submissions are refused with the cause, and nothing acknowledged is lost" {
	on_small_disk <<-'END'
		sbatch --parsable -o /dev/null --wrap 'touch ran; until [ -e go ]; do sleep 0.02; done' >acknowledged
		until [ -e ran ]; do sleep 0.02; done
		cat /dev/zero >"$SLIPWAY_DIR/ballast" || true
		while sbatch --parsable -H -o /dev/null --wrap true >>acknowledged 2>refusal; do :; done
		scontrol create PartitionName=lost Nodes=ALL || true
		touch go
		slipway backup copy.db
		rm "$SLIPWAY_DIR/ballast"
		sbatch --parsable -W -d afterany:1 -o /dev/null --wrap true >>acknowledged
		sacct -nXP -j "$(paste -sd, acknowledged)" -o JobID >known
		sacct -nXP -j 1 -o State >first
		sinfo -h -o %R >partitions
	END
	contains "$(<refusal)" 'disk is full'
	equal "$(<partitions)" main
	equal "$(<known)" "$(<acknowledged)"
	equal "$(<first)" COMPLETED
}

@test "a listing that comes just after a failed commit does not wait for the next heartbeat" {
	on_small_disk <<-'END'
		sbatch --parsable -H -o /dev/null --wrap true >acknowledged
		cat /dev/zero >"$SLIPWAY_DIR/ballast" || true
		while sbatch --parsable -H -o /dev/null --wrap true >>acknowledged; do :; done
		rm "$SLIPWAY_DIR/ballast"
		timeout 8 squeue -h -o %i -S i >listed
	END
	equal "$(<listed)" "$(<acknowledged)"
}

step_clock() {
	ln -sfn -- "$1" clock.new
	mv -T clock.new clock
}

with_settable_clock() {
	CLOCK_STEP=$PWD/clock LD_PRELOAD=$SLIPWAY_BUILD/tests/standins/clock.so "$@"
}

@test "a clock that steps forward ends no job, gives up no node, and adds nothing to a run" {
	with_settable_clock cluster_up --nodes 2
	submit -w n1 -t 10 --wrap "$GATED"
	submit -w n2 -t 10 --no-requeue --wrap "$GATED"
	await test -s started.1.0 -a -s started.2.0
	kill_daemon n2
	step_clock 86400
	scontrol update JobId=1 TimeLimit+=1
	with_settable_clock slipway up
	touch go
	await_end 1,2
	equal "$(sacct -nXP -j 1,2 -o State | xargs)" 'COMPLETED COMPLETED'
	(($(sacct -nXP -j 1 -o ElapsedRaw) < 600))
}

@test "a clock that steps back lets no job overrun" {
	with_settable_clock cluster_up --nodes 1
	submit --wrap "$GATED"
	await test -s started.1.0
	scontrol update JobId=1 TimeLimit=3s
	kill_daemon controller
	step_clock -86400
	await is_gone "$(<started.1.0)"
}

@test "a node whose clock differs from the controller's keeps limits and run times" {
	cluster_up --nodes 1
	kill_daemon n1
	step_clock 86400
	with_settable_clock slipway up
	sbatch -W -t 10 --wrap 'srun -t 5 true'
	step_clock -86400
	sbatch -W --wrap 'sleep 1.1'
	(($(sacct -nXP -j 2 -o ElapsedRaw) >= 1))
	run ! sbatch -W -t 1s --wrap 'sleep 600'
	equal "$(job_state 3)" TIMEOUT
}

@test "a backup that was taken under load restores the queue and the history" {
	cluster_up --nodes 1
	sbatch -W --wrap true
	submit --wrap "$GATED"
	submit -H --wrap 'echo from the backup >restored'
	await test -s started.2.0
	submit -a 1-200 -o /dev/null --wrap true
	slipway backup copy.db
	equal "$(stat -c %a copy.db*)" 600
	scancel 3
	slipway down --cancel
	rm -f "$SLIPWAY_DIR"/state.db*
	cp copy.db "$SLIPWAY_DIR/state.db"
	slipway up
	await test -s started.2.1
	touch go
	scontrol release 3
	await prints '' squeue -h
	equal "$(<restored)" 'from the backup'
	equal "$(sacct -nXP -j 1,2,3,4 -o State | uniq -c | xargs)" '203 COMPLETED'
}

@test "a backup does not overwrite the store or a folder, and says what it cannot write" {
	cluster_up --nodes 1
	says 1 "outside the cluster's folder" slipway backup "$SLIPWAY_DIR/state.db"
	says 1 'not a plain file' slipway backup .
	says 1 'No such file or directory' slipway backup missing/copy.db
}

# refused_lightly TEXT COMMAND...: it fails, says TEXT, and has used less than 100 MB.
refused_lightly() {
	fails_with "$1" /usr/bin/time -o used -f %M "${@:2}"
	(($(tail -n 1 used) < 100000))
}

@test "input past a limit is refused before it is expanded or read" {
	cluster_up --nodes 1
	echo '#!/bin/sh' >huge
	truncate -s 1G huge
	refused_lightly 16 sbatch huge
	refused_lightly 16 sbatch /dev/zero
	refused_lightly 1000000 sbatch -w 'n[1-9999999999]' --wrap true
	refused_lightly 1000000 scontrol show hostnames 'a[1-9999]b[1-9999]c[1-9999]'
	refused_lightly 4000000 sbatch -a 0-9999999999 --wrap true
	refused_lightly 16 slipway check-config huge
	refused_lightly huge srun --multi-prog huge
	refused_lightly huge salloc -F huge true
}

@test "clients that stall or flood hold up nobody" {
	cluster_up --nodes 1
	# Half a header, half a large frame, and requests whose answers are never read.
	perl -MIO::Socket::UNIX -e '
		$SIG{PIPE} = "IGNORE";
		sub dial { IO::Socket::UNIX->new(Peer => $ARGV[0]) or die $! }
		@stalled = map { dial } 1 .. 200;
		syswrite $stalled[$_], $_ % 2 ? "SW\0" : "SW\0\1\3\0\0\0abc" for 0 .. $#stalled;
		$flood = dial;
		$sent++ while $sent < 10000 and syswrite $flood, "SW\0\1\0\0\0\3\xb2\1\0" x 1000;
		open READY, ">", "flooded" and close READY;
		select undef, undef, undef, 0.02 until -e "go";
	' "$(realpath "$SLIPWAY_DIR/run")/controller" 3>&- &
	srun true
	await test -e flooded
	sbatch -W --wrap true
	touch go
	wait $!
	contains "$(<"$SLIPWAY_DIR/log/controller.log")" 'does not read its answers'
}
