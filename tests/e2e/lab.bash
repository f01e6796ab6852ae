# Hosts for tests: each is a process that holds a network stack and a host name of its own. A bridge
# in one more namespace joins them, and leads nowhere else. Host N is 10.77.0.N and fd77::N.
PATH=$PATH:/usr/sbin:/sbin
declare -gA holders=()

# Without root, all of them are in one user namespace, which has the right to make the rest.
if ((EUID == 0)); then
	OWN_USERS=() AS_THEIR_ROOT=()
else
	OWN_USERS=(--map-root-user) AS_THEIR_ROOT=(--user --preserve-credentials)
fi

is_asleep() {
	[[ $(<"/proc/$1/comm") == sleep ]]
}

# on HOST COMMAND...: there, and with that host's folder.
on() {
	SLIPWAY_DIR=$BATS_TEST_TMPDIR/$1 nsenter --target "${holders[$1]}" "${AS_THEIR_ROOT[@]}" --net --uts "${@:2}"
}

# make_hosts NAME...
make_hosts() {
	local name number=0
	unshare "${OWN_USERS[@]}" --net --uts sleep 3600 3>&- &
	holders[switch]=$!
	await is_asleep $!
	on switch ip link add name bridge up type bridge
	for name; do
		number=$((number + 1))
		nsenter --target "${holders[switch]}" "${AS_THEIR_ROOT[@]}" --net unshare --net --uts sleep 3600 3>&- &
		holders[$name]=$!
		await is_asleep $!
		on switch ip link add name "to-$name" up master bridge type veth peer name eth0 netns $!
		on "$name" hostname "$name"
		on "$name" ip -batch - <<-END
			link set lo up
			address add 10.77.0.$number/24 dev eth0
			address add fd77::$number/64 dev eth0 nodad
			link set eth0 up
		END
	done
}

# join HOST [OPTION...]: to the cluster on the host "head".
join() {
	on head slipway invite "$@" >"$1.token"
	on "$1" slipway join <"$1.token"
}

# cut_off HOST: its packets vanish, with no word to either side.
cut_off() {
	on "$1" nft -f - <<-END
		table inet partition {
			chain in { type filter hook input priority 0; iifname eth0 drop; }
			chain out { type filter hook output priority 0; oifname eth0 drop; }
		}
	END
}

reconnect() {
	on "$1" nft delete table inet partition
}

remove_hosts() {
	touch go over
	local name
	for name in "${!holders[@]}"; do
		[[ ${BATS_TEST_COMPLETED:-} ]] || tail -n 20 "$BATS_TEST_TMPDIR/$name"/log/* 2>/dev/null || true
		on "$name" nft flush ruleset
	done
	# The joined hosts go first: the controller would wait for the jobs of one that has died.
	for name in "${!holders[@]}"; do
		[[ ! -e $BATS_TEST_TMPDIR/$name/token ]] || on "$name" slipway down --cancel
	done
	for name in "${!holders[@]}"; do
		[[ ! -e $BATS_TEST_TMPDIR/$name/state.db ]] || on "$name" slipway down --cancel
	done
	kill -KILL "${holders[@]}"
	wait "${holders[@]}" 2>/dev/null || true
}

node_state() {
	on head sinfo -h -N -n "$1" -o %T
}

# agent_of HOST
agent_of() {
	on "$1" slipway status --json | jq -r '.daemons[] | select(.role == "agent") | .pid'
}

state_of() {
	on head squeue -h -t all -j "$1" -o %T
}

# eavesdrop HOST: prints its packets, until one holds "the-end". 17 is AF_PACKET, and 3 is both
# SOCK_RAW and ETH_P_ALL.
# shellcheck disable=SC2016
eavesdrop() {
	on "$1" perl -e 'socket(WIRE, 17, 3, unpack("S", pack("n", 3))) or die $!; $| = 1; print "listening\n";
		do { sysread(WIRE, $packet, 65536); print $packet } until $packet =~ /the-end/'
}
