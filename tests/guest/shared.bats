#!/usr/bin/env bats
# A shared cluster's cgroups, which are root's while their jobs are a user's.
# shellcheck disable=SC2016
load ../e2e/helper

as_user() {
	setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}

setup() {
	[[ ${IN_GUEST:-} ]]
	export SLIPWAY_DIR=/tmp/shared
	BASE=/sys/fs/cgroup/shared
	mkdir "$BASE"
	mkdir -m 1777 /tmp/work
	cd /tmp/work || return
	sh -c 'echo $$ >"$0/cgroup.procs" && exec slipway up --shared --set KillWait=2' "$BASE" 3>&-
}

teardown() {
	[[ ${IN_GUEST:-} ]] || return 0
	cluster_down
	await rmdir "$BASE"
	rm -r "$SLIPWAY_DIR" /tmp/work
}

@test "a user's job is in its group, can neither leave it nor lift its limit, and is held to it" {
	cat >job <<-'END'
		#!/bin/bash
		group=/sys/fs/cgroup$(cut -d: -f3 /proc/$$/cgroup)
		echo max >"$group/../memory.max" || echo kept
		echo $$ >/sys/fs/cgroup/shared/slipway-daemons/cgroup.procs || echo stayed
		cat "$group/../memory.max"
		echo "$group" >group
		until [ -e go ]; do sleep 0.1; done
		dd if=/dev/zero of=/dev/null bs=80M count=1
	END
	id=$(as_user sbatch --parsable --mem=40 -o out -e err job)
	await test -s group
	[[ $(<group) == "$BASE"/slipway-*/job_1.0/step_batch ]]
	equal "$(xargs <out)" 'kept stayed 41943040'
	scontrol suspend "$id"
	await grep -q 'frozen 1' "$(<group)/cgroup.events"
	scontrol resume "$id"
	touch go
	await_state "$id" OUT_OF_MEMORY
}
