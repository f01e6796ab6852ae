#!/usr/bin/env bats
# Containment by cgroups. These tests make groups under the root, so `boot` runs them in a guest.
# shellcheck disable=SC2016
load ../e2e/helper

setup() {
	[[ ${IN_GUEST:-} ]]
	enter_test_folder
	BASE=/sys/fs/cgroup/test$BATS_TEST_NUMBER
	mkdir "$BASE"
	# hold MB: keeps so much memory until the file "go" exists.
	cat >hold <<-'END'
		#!/bin/bash
		set -o pipefail
		dd if=/dev/zero bs="$1"M count=1 status=none |
			{ read -rd '' && touch "holds$1" && until [ -e go ]; do sleep 0.1; done; cat >/dev/null; }
	END
	chmod +x hold
}

# Whatever a test has done, the group is then as it was found, or it could not be removed.
teardown() {
	[[ ${IN_GUEST:-} ]] || return 0
	cluster_down
	equal "$(<"$BASE/cgroup.subtree_control")" ''
	await rmdir "$BASE"
}

# scoped GROUP COMMAND...: runs it there, as `systemd-run --scope` would.
scoped() {
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@" 3>&-
}

up() {
	scoped "$BASE" slipway up --set KillWait=2 --set RestartAgents=NO "$@" >/dev/null
}

group_of() {
	echo "/sys/fs/cgroup$(cut -d: -f3 "/proc/$1/cgroup")"
}

outcomes() {
	sacct -nP -j "$1" -o JobID,State,ExitCode | paste -sd' '
}

no_job_groups() {
	[[ ! $(find /sys/fs/cgroup -name 'job_*') ]]
}

@test "a task is in its step's group, with its shepherd outside, and cannot leave its CPUs" {
	up
	contains "$(slipway status)" ": cgroup (CPUs by cpuset, memory by the kernel; in $BASE)"
	submit --mem=50 --wrap 'echo $$ $PPID >pids; exec sleep 600'
	await test -s pids
	read -r task shepherd <pids
	group=$(group_of "$task")
	[[ $group == "$BASE"/slipway-*/job_1.0/step_batch ]]
	equal "$(group_of "$shepherd")" "$BASE/slipway-daemons"
	equal "$(cat "$group"/../memory.{max,swap.max} "$group/cpuset.cpus.effective" | xargs)" '52428800 0 0'
	equal "$(srun sh -c 'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/$$/cgroup)/cpuset.cpus.effective"')" 1
	scancel 1
	await no_job_groups
}

@test "a script that exceeds its memory ends as OUT_OF_MEMORY, even if it ignores that" {
	up
	id=$(submit --mem=30 -o out --wrap './hold 60; echo went on')
	await_end "$id"
	equal "$(outcomes "$id")" '1|OUT_OF_MEMORY|0:125 1.batch|OUT_OF_MEMORY|0:125'
	contains "$(<out)" 'went on'
	contains "$(<out)" 'oom-kill event(s) in StepId=1.batch. Some of your processes may have been killed by the cgroup out-of-memory handler.'
	rss=$(sacct -nP -j 1.batch -o MaxRSS --noconvert | tail -n 1)
	((${rss%K} > 20000 && ${rss%K} < 40000))
}

@test "a step has a limit of its own, and srun names the task that met it" {
	up --nodes 2 --cpus 1
	run -1 salloc -N2 --mem=200 srun --mem=20 sh -c '[ $SLURM_PROCID = 0 ] || ./hold 60'
	contains "$output" 'srun: error: n2: task 1: Out Of Memory'
	contains "$(outcomes 1)" '1.0|OUT_OF_MEMORY|0:125'
	touch go
	srun -N2 --mem=100 ./hold 60
}

@test "the kernel counts memory that no sample sees, and all of the time" {
	up --set JobAcctGatherFrequency=0
	cat >script <<-'END'
		#!/bin/bash
		spaces() { printf -v text '%*s' 20000000 ''; touch "holds$1"; until [ -e go ]; do sleep 0.1; done; }
		spaces 1 & spaces 2 & spaces 3 & spaces 4 &
		until [ "$(echo holds?)" = 'holds1 holds2 holds3 holds4' ]; do sleep 0.1; done
		touch go
		wait
		sed -n 's/^usage_usec //p' "/sys/fs/cgroup$(cut -d: -f3 /proc/$$/cgroup)/cpu.stat" >counted
	END
	sbatch -W script
	IFS='|:' read -r rss minutes seconds < <(sacct -nP -j 1.batch -o MaxRSS,TotalCPU --noconvert | tail -n 1)
	((10#$minutes * 60000 + $(printf '%.0f' "${seconds}e3") + 1 >= $(<counted) / 1000))
	((${rss%K} > 75000))
}

@test "a suspended job is frozen, stays so without its agent, and can be cancelled" {
	up
	id=$(submit --wrap 'echo $$ >pid; exec sleep 600')
	await test -s pid
	events=$(group_of "$(<pid)")/cgroup.events
	scontrol suspend "$id"
	await grep -qx 'frozen 1' "$events"
	kill_daemon "$(sinfo -ho %N)"
	grep -qx 'frozen 1' "$events"
	scontrol resume "$id"
	scoped "$BASE/slipway-daemons" slipway up
	await grep -qx 'frozen 0' "$events"
	scontrol suspend "$id"
	await grep -qx 'frozen 1' "$events"
	scancel "$id"
	await_end "$id"
	contains "$(outcomes "$id")" '1.batch|CANCELLED|0:15'
}

@test "an agent that starts in another group looks after the old one's jobs" {
	up --nodes 1
	id=$(submit --mem=30 --wrap 'touch runs; until [ -e grow ]; do sleep 0.1; done; ./hold 60')
	await test -e runs
	restart_daemon n1
	contains "$(slipway status)" 'sampling ('
	touch grow
	await_state "$id" OUT_OF_MEMORY
	await prints '' find "$BASE" -name 'slipway-n1-*'
}

@test "a stray that has killed its shepherd and its spawner dies with the group" {
	up
	id=$(submit --wrap '(setsid env -i sh -c "echo \$\$ >stray; exec sleep 600" &)
		until [ -s stray ]; do sleep 0.1; done
		kill -KILL "$(cut -d" " -f4 /proc/$PPID/stat)" $PPID; sleep 600')
	await_state "$id" FAILED
	await is_gone "$(<stray)"
	await no_job_groups
}

@test "down removes the groups of agents that were killed" {
	up --nodes 2
	kill_daemon n1
	kill_daemon n2
	slipway down
	equal "$(find "$BASE" -mindepth 1 -type d)" ''
}

@test "a group that holds a stranger is left as it is" {
	scoped "$BASE" sh -c 'echo $$ >stranger; exec sleep 600' &
	await test -s stranger
	run -1 up --set Containment=cgroup
	contains "$output" "Containment=cgroup, but the cgroup $BASE is shared with process $(<stranger)"
	up --set Containment=auto
	contains "$(slipway status)" "no cgroups, because the cgroup $BASE is shared with process"
	run -1 srun --mem=10 ./hold 40
	equal "$(find "$BASE" -mindepth 1 -type d)" ''
	slipway down
	equal "$(group_of "$(<stranger)")" "$BASE"
	kill "$(<stranger)"
}

@test "a user needs delegation, and can do without the cpuset controller" {
	as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups env -C /tmp -u SLIPWAY_DIR -u TMPDIR
		-u XDG_STATE_HOME -u XDG_CONFIG_HOME slipway with --)
	contains "$(scoped "$BASE" "${as_user[@]}" slipway status)" "$BASE is not delegated to this user"
	mkdir "$BASE/user"
	echo +memory >"$BASE/cgroup.subtree_control"
	chown 1000 "$BASE"/user/{,cgroup.procs,cgroup.subtree_control}
	run -1 scoped "$BASE/user" "${as_user[@]}" sh -c \
		'slipway status; srun --mem=10 dd if=/dev/zero of=/dev/null bs=40M count=1'
	contains "$output" 'CPUs by affinity, memory by the kernel' 'task 0: Out Of Memory'
	rmdir "$BASE/user"
	echo -memory >"$BASE/cgroup.subtree_control"
}
