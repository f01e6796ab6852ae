#!/usr/bin/env bats
# Root is an administrator of a shared cluster whose controller is another user's.
load shared

setup() {
	enter_shared_folder
	install -d -o "${UIDS[keeper]}" "$SLIPWAY_DIR"
	printf 'NodeName=a Remote=YES CPUs=1\nListen=127.0.0.1:0\n' >lab.conf
	as keeper slipway up --shared --config lab.conf
}

teardown() {
	[[ ! -e $TOP/a ]] || as root slipway down --cancel --dir "$TOP/a"
	as keeper slipway down --cancel
	leave_shared_folder
}

kill_wait() {
	as bob scontrol show config | sed -n 's/^KillWait *= //p'
}

@test "root's reconfigure applies an edit, or refuses it, and leaves the files their owner's" {
	echo KillWait=7 >>lab.conf
	refused alice 'only an administrator' scontrol reconfigure
	as root scontrol reconfigure
	equal "$(kill_wait)" '7 sec'
	echo KillWait=soon >>lab.conf
	refused root lab.conf:4 scontrol reconfigure
	equal "$(find "$SLIPWAY_DIR" -uid 0)" ''
}

@test "root reads no file for the owner that the owner could not" {
	install -m 600 /dev/null secret
	echo "Include $PWD/secret" >>lab.conf
	refused root 'Permission denied' scontrol reconfigure
}

@test "root stops and starts the cluster, which stays its owner's" {
	refused alice 'another user' slipway down
	as root slipway down
	equal "$(daemon_pid controller)" null
	echo KillWait=7 >>lab.conf
	as root slipway up
	equal "$(kill_wait)" '7 sec'
	equal "$(stat -c %u "/proc/$(daemon_pid controller)")" "${UIDS[keeper]}"
	equal "$(find "$SLIPWAY_DIR" -uid 0)" ''
}

@test "from a joined host, an edit that it cannot take in is refused with the cure" {
	as keeper slipway invite a | as root slipway join --dir "$TOP/a"
	as root env SLIPWAY_DIR="$TOP/a" scontrol reconfigure
	echo KillWait=7 >>lab.conf
	refused root "run 'SLIPWAY_DIR=$SLIPWAY_DIR scontrol reconfigure'" \
		env SLIPWAY_DIR="$TOP/a" scontrol reconfigure
}
