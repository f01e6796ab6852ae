# For tests of launches that fail.

# small_disk: sets $SMALL to a file system with room for 200 files and 4 MiB. It is mounted in a
# namespace of its own, and reached through /proc.
small_disk() {
	local as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	unshare "${as_root[@]}" --mount sh -c \
		'mount -t tmpfs -o size=4m,nr_inodes=200,mode=1777 tmpfs /mnt && touch /mnt/ready && exec sleep 3600' 3>&- &
	disk_holder=$!
	SMALL=/proc/$disk_holder/root/mnt
	await test -e "$SMALL/ready"
}

remove_small_disk() {
	[[ ${disk_holder:-} ]] || return 0
	kill -KILL "$disk_holder"
	wait "$disk_holder" 2>/dev/null || true
}

# fill files|bytes
fill() {
	if [[ $1 == files ]]; then
		touch "$SMALL"/ballast{1..200}
	else
		cat /dev/zero >"$SMALL/ballast"
	fi 2>/dev/null || true
}

make_room() {
	[[ ! ${SMALL:-} ]] || rm -f "$SMALL"/ballast*
}

spawner_of() {
	pgrep -P "$(daemon_pid "$1")" -f 'slipwayd spawner'
}

# out_of_service_for TEXT
out_of_service_for() {
	[[ $(sinfo -h -R -o %E) == "Cannot launch: "*"$1"* ]]
}
