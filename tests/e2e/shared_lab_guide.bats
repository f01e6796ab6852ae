#!/usr/bin/env bats
# The commands in the guide to a lab cluster. Each host has a network stack and a /var/lib of its own.
# shellcheck disable=SC2016,SC2154
load shared
load lab
load transcript

HOSTS=(head node1 node2)

# The stand-in for ssh works for root alone, and keeps the working folder.
setup() {
	enter_shared_folder
	unset SLIPWAY_DIR
	UIDS[slipway]=61010
	echo "slipway:x:61010:61010::/:/bin/sh" >>"$PUBLIC/passwd"
	make_hosts "${HOSTS[@]}"
	mkdir "$TOP/hosts" "$TOP/bin"
	local host
	for host in "${HOSTS[@]}"; do
		nsenter --target "$users_holder" --mount nsenter --target "${holders[$host]}" --net --uts \
			unshare --mount sh -c 'mount -t tmpfs -o mode=755 none /var/lib && exec sleep 3600' 3>&- &
		await is_asleep $!
		echo $! >"$TOP/hosts/$host"
	done
	cat >"$TOP/bin/ssh" <<-END
		#!/bin/bash
		exec nsenter --target "\$(<'$TOP/hosts/'"\$1")" --mount --net --uts --wd="\$PWD" "\${@:2}"
	END
	chmod +x "$TOP/bin/ssh"
	PATH=$TOP/bin:$PATH
}

# run_at USER HOST COMMAND
run_at() {
	ssh "$2" setpriv --reuid "${UIDS[$1]}" --regid "${UIDS[$1]}" --clear-groups bash -o pipefail -c "$3"
}

teardown() {
	run_at root node1 'slipway down --cancel' || true
	run_at root node2 'slipway down --cancel' || true
	run_at slipway head 'slipway down --cancel' || true
	local -a keepers
	mapfile -t keepers < <(cat "$TOP"/hosts/*)
	kill -KILL "${keepers[@]}"
	wait "${keepers[@]}" 2>/dev/null || true
	remove_hosts
	leave_shared_folder
}

@test "the lab guide" {
	play "$DOCS_ROOT/docs/guides/lab.md"
	[[ -s backups/lab.db ]]
}
