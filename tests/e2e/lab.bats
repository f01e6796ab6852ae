# A cluster of several hosts, on separate network stacks.
# shellcheck disable=SC2016
load helper
load mpi
load lab

setup() {
	enter_test_folder
	make_hosts head a b desk
}

teardown() {
	remove_hosts
}

# lab_up ADDRESS [OPTION...]: the nodes head, a and b.
lab_up() {
	on head slipway up --listen "$1" --node-names head --cpus 2 --set KillWait=1 "${@:2}"
	join a --cpus 2
	join b --cpus 2
}

@test "MPI jobs run across three hosts, and nothing of them is on the wire in the clear" {
	lab_up 10.77.0.1
	says_only 0 'size=6 leaders=0,0,2,2,4,4 apps=0,0,0,0,0,0' on a srun -N3 --ntasks-per-node=2 "$OPENMPI"
	on head sbatch -Q -W -N3 -o out --wrap "srun $MPICH"
	equal "$(<out)" 'size=3 leaders=0,1,2 apps=0,0,0'

	eavesdrop b >seen 3>&- &
	await test -s seen
	run -0 sorted on b srun -N3 sh -c 'echo "top-secret $(hostname) $SLURM_LAUNCH_NODE_IPADDR"'
	equal "$output" "$(lines 'top-secret '{a,b,head}' 10.77.0.3')"
	on b bash -c 'echo the-end >/dev/udp/10.77.0.1/9'
	wait $!
	(($(stat -c %s seen) > 2000))
	run -1 grep -c top-secret seen
}

@test "a login node runs every kind of command, over IPv6" {
	lab_up '[::]:7000' --set TreeWidth=1 --set 'AccountingDatabase=host=/nowhere password=hunter2'
	on head ip address del 10.77.0.1/24 dev eth0
	join desk --login
	equal "$(on desk sinfo -h -N -o %N | sort | xargs)" 'a b head'
	equal "$(on desk scontrol ping)" 'Slurmctld(primary) at head is UP'
	run -1 grep -r hunter2 "$BATS_TEST_TMPDIR"/{a,desk}/
	says 1 'take a backup on its host, head' on desk slipway backup "$BATS_TEST_TMPDIR/head/state.db"

	for node in a b; do
		on "$node" slipway down
		join "$node"
	done
	head -c 3000000 /dev/urandom >data
	equal "$(on desk srun -N3 md5sum <data | uniq -c | xargs)" "3 $(md5sum <data | xargs)"
	on desk srun -w b cat data | cmp - data
	equal "$(on desk srun -w a printenv SLURM_LAUNCH_NODE_IPADDR)" fd77::4

	on desk salloc -Q -N1 -w b sbcast data copy
	cmp data copy

	on desk srun -w a,b sh -c 'echo ready; until [ -e go ]; do sleep 0.05; done; hostname' >out 3>&- &
	await prints 2 grep -c ready out
	on desk sattach "$(on desk squeue -h -o %i).0" >attached </dev/null 3>&- &
	await prints 2 grep -c ready attached
	touch go
	wait $!
	equal "$(sort attached | xargs)" 'a b ready ready'
}

@test "a wrong or revoked key is refused and logged, and a revoked node loses its jobs" {
	lab_up 10.77.0.1:7000
	id=$(on head sbatch --parsable --no-requeue -w a --wrap 'echo $$ >pid; exec sleep 600')
	await test -s pid
	agent=$(agent_of a)
	on head slipway revoke a
	await prints NODE_FAIL state_of "$id"
	await is_gone "$(<pid)"
	await is_gone "$agent"

	says 1 "does not accept the key of 'a'" on a slipway join <a.token
	grep -q "refused a link from 10.77.0.2: the key of 'a' has been revoked" "$BATS_TEST_TMPDIR/head/log/controller.log"
	mv a.token old.token
	on head slipway invite a >a.token
	run -1 on desk slipway join <old.token
	[[ ! -e $BATS_TEST_TMPDIR/desk ]]
	grep -q "refused a link from 10.77.0.4: it has the wrong key for 'a'" "$BATS_TEST_TMPDIR/head/log/controller.log"

	on a slipway join <a.token
	equal "$(on b srun -w a hostname)" a
	equal "$(stat -c %a "$BATS_TEST_TMPDIR"/{a/token,head/state.db} | xargs)" '600 600'
}

@test "a backup in an empty folder is the same cluster, and its hosts come back by themselves" {
	lab_up 10.77.0.1
	on head scontrol create PartitionName=far Nodes=a,b
	on head scontrol update PartitionName=main State=DOWN
	on head sacctmgr -i add account physics
	on head sbatch -H -p far -N2 -A physics -o out --wrap 'srun hostname'
	describe() { on head sh -c 'sinfo -N -l | tail -n+2; scontrol show config | tail -n+2; sshare; squeue'; }
	before=$(describe)
	on head slipway backup copy.db
	on head slipway down
	rm -r "$BATS_TEST_TMPDIR/head"
	install -Dm 644 copy.db "$BATS_TEST_TMPDIR/head/state.db"
	chmod 700 "$BATS_TEST_TMPDIR/head"
	on head slipway up
	await prints "$before" describe
	equal "$(stat -c %a "$BATS_TEST_TMPDIR"/head/state.db{,-wal} | xargs)" '600 600'
	on head scontrol release 1
	await prints COMPLETED state_of 1
	equal "$(sort out | xargs)" 'a b'

	# A stopped cluster takes an invitation too, and a deleted node's key is withdrawn.
	on head scontrol delete NodeName=b
	on head slipway down
	on head slipway invite desk --cpus 1 >token
	equal "$(on head slipway status --json | jq '[.daemons[].pid | values] | length')" 0
	on head slipway up
	on desk slipway join <token
	run -1 on b slipway join <b.token
	equal "$(on head sinfo -h -p main -o %N)" a,desk,head
}

@test "no invitation or reconfigure gives a lost node more time" {
	lab_up 10.77.0.1 --set SlurmdTimeout=2
	on head sbatch --no-requeue -w a --wrap 'touch began; until [ -e go ]; do sleep 0.02; done'
	await test -e began
	kill -KILL "$(agent_of a)"
	has_failed() {
		on head slipway invite "n$((++count))" >/dev/null && on head scontrol reconfigure && prints NODE_FAIL state_of 1
	}
	await has_failed
	equal "$(grep -c 'b has connected' "$BATS_TEST_TMPDIR/head/log/controller.log")" 1
}

@test "a node that is cut off is given up, and ends its old attempt before it takes new work" {
	lab_up 10.77.0.1 --set SlurmdTimeout=3 --set KillWait=60
	on head scontrol update nodename=head state=drain reason=test
	id=$(on head sbatch --parsable -o out --open-mode=append --wrap 'trap "touch told" TERM; hostname; echo $$ >"pid.$(hostname)"
		until [ -e go ]; do sleep 0.05; done')
	await test -s pid.a
	on head srun -w a,b sh -c 'echo ready; exec sleep 600' >step 2>&1 3>&- &
	await prints 2 grep -c ready step

	cut_off a
	await prints 'down*' node_state a
	status=0
	wait $! || status=$?
	((status != 0))
	await prints NODE_FAIL state_of $((id + 1))
	await test -s pid.b
	kill -0 "$(<pid.a)"

	reconnect a
	await test -e told
	next=$(on head sbatch --parsable -w a -o next --wrap "kill -0 $(<pid.a) || echo alone")
	equal "$(node_state a) $(state_of "$next")" 'completing PENDING'
	touch go
	await prints COMPLETED state_of "$next"
	contains "$(<next)" alone
	await prints COMPLETED state_of "$id"
}

@test "work on other hosts outlives the controller and the agent that relays for it" {
	lab_up 10.77.0.1
	on a salloc -Q -w a,b sh -c 'srun sh -c "echo ready; until [ -e go ]; do sleep 0.05; done"; srun hostname' >out 3>&- &
	await prints 2 grep -c ready out
	kill -KILL "$(agent_of a)"
	await prints 'down*' node_state a
	on a slipway up
	SLIPWAY_DIR=$BATS_TEST_TMPDIR/head kill_daemon controller
	says 1 'cannot reach the controller at 10.77.0.1:7817: connection refused' on b env SLIPWAY_RETRY_SECONDS=0 squeue
	on head slipway up
	touch go
	wait $!
	equal "$(sort out | xargs)" 'a b ready ready'
	equal "$(state_of 1)" COMPLETED

	# But a command that dies is noticed at once.
	on b sh -c 'echo $$ >pid; exec salloc -Q sh -c "touch held; until [ -e over ]; do sleep 0.05; done"' 3>&- &
	await test -e held
	kill -KILL "$(<pid)"
	await prints CANCELLED state_of 2
	touch over
}

@test "mpirun, spawned ranks and a nested cluster cross hosts too" {
	lab_up 0.0.0.0
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	equal "$(on a salloc -Q -w a,b --ntasks-per-node=2 mpirun.openmpi "$OPENMPI")" "$TWO_BY_TWO"
	run -0 on b salloc -Q -N3 --exclusive srun -w a -N1 -n2 "$SLIPWAY_BUILD/tests/mpi/spawn.openmpi" 3
	contains "$output" 'parent size=2 remote=3 heard=3 merged=5'
	run -0 on a salloc -Q -N3 --exclusive slipway nest -- sh -c "srun -N3 hostname | sort | xargs; srun -N3 $OPENMPI"
	equal "$output" "$(lines 'a b head' 'size=3 leaders=0,1,2 apps=0,0,0')"
}

@test "X clients on other hosts reach srun's display" {
	lab_up 10.77.0.1 --set TreeWidth=1
	join desk --login
	export XAUTHORITY=$PWD/user.auth
	run -0 on desk sh -c '
		Xvfb -displayfd 4 -screen 0 640x480x24 -nolisten tcp -nolisten unix -extension GLX 4>number 2>server.log &
		trap "kill $!" EXIT
		until [ -s number ]; do sleep 0.02; done
		DISPLAY=:$(cat number) srun --x11 -w a,b xdpyinfo | grep -c "dimensions: *640x480"'
	equal "$output" 2
}

@test "-M reaches a cluster on another host" {
	lab_up 10.77.0.1 --set ClusterName=lab
	export XDG_STATE_HOME=$BATS_TEST_TMPDIR/desk-state
	join desk --cpus 0
	run -0 on desk env -u SLIPWAY_DIR sbatch -M lab -W -w b -o out --wrap hostname
	equal "$output $(<out)" 'Submitted batch job 1 on cluster lab b'
	contains "$(on desk env -u SLIPWAY_DIR sacct -M all -n -X -o cluster,state)" COMPLETED
}

@test "ch_p4 finds srun on another host" {
	lab_up 10.77.0.1
	run -0 on head srun -w a,b --mpi=mpich1_p4 bash -c '
		if ((SLURM_NODEID == 0)); then
			printf "\x39\x30\0\0" >"/dev/udp/$SLURM_LAUNCH_NODE_IPADDR/$SLURM_MPICH_PORT1"
		else
			exec 5<>"/dev/tcp/$SLURM_LAUNCH_NODE_IPADDR/$SLURM_MPICH_PORT2"
			printf "GET\0" >&5
			od -An -td4 <&5
		fi'
	equal "$((output))" 12345
}

@test "no port is open until the cluster is told to listen" {
	on head slipway up --nodes 2
	equal "$(on head ss -Hltun)" ''
	says 1 'slipway up --listen ADDRESS' on head slipway invite a
	on head slipway down

	on head slipway up --set ForceTLS=YES
	equal "$(on head ss -Hltun | awk '{ sub(/:.*/, "", $5); print $5 }' | xargs)" '127.0.0.1 127.0.0.1'
	# Two ends each, from srun to n1 and from there to n2.
	equal "$(on head srun -N2 sh -c 'touch "on.$SLURM_NODEID"; until [ -e on.1 ]; do sleep 0.02; done
		if [ "$SLURM_NODEID" = 0 ]; then ss -Htn state established | wc -l; touch seen; fi
		until [ -e seen ]; do sleep 0.02; done')" 4
}

@test "callers that stall or talk nonsense hold up nobody" {
	lab_up 10.77.0.1:7000 --set AgentPort=7001
	on desk bash -c '
		for ((i = 0; i < 100; i++)); do
			exec {fd}<>/dev/tcp/10.77.0.1/7000
			printf "\x16\x03\x01" >&$fd
			# The preamble of a dial to the step that is yet to come.
			exec {fd}<>/dev/tcp/10.77.0.2/7001
			printf "SD\0\1\0\0\0\1\0\0\0\0\0\0\0\0" >&$fd
		done
		printf "GET / HTTP/1.0\r\n\r\n" >&$fd
		printf "GET / HTTP/1.0\r\n\r\n" >/dev/tcp/10.77.0.1/7000
		touch stalling
		until [ -e go ]; do sleep 0.05; done' 3>&- &
	await test -e stalling
	equal "$(on b srun -w a hostname)" a
	touch go
	wait $!
	grep -q "refused a link from 10.77.0.4: it does not speak" "$BATS_TEST_TMPDIR/head/log/controller.log"
}

@test "mistakes in joining are named" {
	says 2 'a port up to 65535' on head slipway up --listen 'head:99999'
	says 1 'this host has no such address' on head slipway up --listen 10.77.0.9
	echo 'NodeName=head,a CPUs=1' >lab.conf
	on head slipway up --listen 10.77.0.1 --config lab.conf
	equal "$(node_state head) $(node_state a)" 'idle down*'

	on head slipway invite a >token
	equal "$(on head slipway invite a)" "$(<token)"
	says 2 'standard input' on a slipway join "$(<token)"
	says 1 'the token is damaged' on a slipway join < <(head -c 70 token)
	says 1 'holds a cluster of its own' on head slipway join <token
	run -1 on head slipway invite --login a
	run -1 on head slipway revoke nobody
	library=$(ldconfig -p | awk '$1 == "libssl.so.3" { print $NF; exit }')
	run -1 on a unshare --mount sh -c 'mount --bind /dev/null "$1"; exec slipway join' sh "$library" <token
	contains "$output" 'install libssl3'

	fold -w 30 token | on a slipway join
	says 1 'has joined a cluster' on a slipway up --nodes 2
	agent=$(agent_of a)
	on b slipway join <token
	await is_gone "$agent"
	grep -q 'another agent has joined as a, from 10.77.0.3' "$BATS_TEST_TMPDIR/a/log/node-a.log"

	on head sbatch -Q -w a --wrap 'touch running; exec sleep 600'
	await test -e running
	says 1 '1 job is running on this node' on b slipway down
	on b slipway down --cancel
	await prints CANCELLED state_of 1
}
