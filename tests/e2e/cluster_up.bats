#!/usr/bin/env bats
# slipway up, env and status.
# shellcheck disable=SC2016
load helper

nodes() {
	sinfo -h -N -o '%N %c %m' | paste -sd,
}

pids() {
	slipway status --json | jq -c '[.daemons[].pid]'
}

# refused MESSAGE OPTION...
refused() {
	fails_with "$1" slipway up "${@:2}"
	[[ ! -e $SLIPWAY_DIR ]]
}

@test "with no options there is one node, named after the host, and up is silent" {
	says_only 0 '' slipway up
	equal "$(sinfo -h -o '%P %N %T')" "main* $(uname -n | cut -d. -f1) idle"
}

@test "resources without --nodes make one virtual node" {
	slipway up --cpus 3 --memory 2G --gpus 1
	equal "$(sinfo -h -N -o '%N %c %m %G')" 'n1 3 2048 gpu:1'
}

@test "nodes may have other names, up to the longest" {
	long=$(printf 'n%.0s' {1..64})
	slipway up --node-names "127.0.0.[2-3],controller,$long" --cpus 1
	equal "$(srun -N4 printenv SLURMD_NODENAME | sort | paste -sd,)" "127.0.0.2,127.0.0.3,controller,$long"
}

@test "bad input is named, and leaves no folder behind" {
	printf 'KillWait=1\nSchedulerType=x\n' >bad.conf
	refused 'bad.conf:2: SchedulerType' --config bad.conf
	refused 'cannot open none.conf' --config none.conf
	refused 'KillWait=soon' --set KillWait=soon
	refused 'there is no node n3' --nodes 2 --set 'PartitionName=p Nodes=n3'
	refused "--nodes '0'" --nodes 0
	refused "--memory 'lots'" --memory lots
	refused 'cannot be a name' --node-names ../n1
	refused 'named twice' --node-names a,a
	refused 'the 3 names' --nodes 3 --node-names a,b
	refused 'give an address or a name' --listen '[::1'
	refused "unrecognized option '--json'" --json
	refused '--cpus needs a value' --cpus
	refused "unexpected argument 'now'" now
}

@test "the folders are private, and sockets work however long the cluster's path is" {
	SLIPWAY_DIR=$PWD/$(printf 'long%.0s' {1..50})
	mkdir -m 755 "$SLIPWAY_DIR"
	slipway up --cpus 1
	equal "$(stat -Lc %a "$SLIPWAY_DIR" "$SLIPWAY_DIR/run" | paste -sd,)" 700,700
	[[ $(readlink "$SLIPWAY_DIR/run") == /tmp/slipway-?????? ]]
	srun true
}

@test "a folder that has other uses is left alone" {
	mkdir -m 755 project
	touch project/notes
	says 1 'choose a new or empty folder' slipway up --dir project
	equal "$(stat -c %a project) $(ls project)" '755 notes'
	mkdir -m 700 etc
	echo KillWait=1 >etc/slipway.conf
	run -1 slipway up --dir etc
	equal "$(<etc/slipway.conf)" KillWait=1
}

@test "options are remembered, and so is the text of the config file" {
	echo 'Include more.conf' >site.conf
	echo MinJobAge=7 >more.conf
	slipway up --nodes 2 --cpus 3 --memory 100 --config site.conf --set KillWait=5
	slipway down
	rm site.conf more.conf
	slipway up
	equal "$(nodes) $(setting MinJobAge) $(setting KillWait)" 'n1 3 100,n2 3 100 7 sec 5 sec'
}

@test "on a stopped cluster an option replaces the one of its name, and a bad one nothing" {
	slipway up --node-names a,b --cpus 3 --memory 100 --set KillWait=5 --set MinJobAge=7
	slipway down
	run ! slipway up --cpus 8 --set 'PartitionName=p Nodes=c'
	slipway up --nodes 1 --memory 200 --set killwait=6
	equal "$(nodes) $(setting MinJobAge) $(setting KillWait)" 'n1 3 200 7 sec 6 sec'
}

@test "on a running cluster the same options do nothing, and others are an error" {
	slipway up --nodes 2 --memory 1G --set KillWait=5
	before=$(pids)
	slipway up --memory 1024 --set KillWait=5
	echo MinJobAge=7 >site.conf
	for option in '--nodes 3' '--cpus 1' '--set KillWait=6' '--config site.conf'; do
		read -ra words <<<"$option"
		run -1 slipway up "${words[@]}"
		contains "$output" "error: ${words[0]}" 'slipway down'
	done
	equal "$(pids)" "$before"
}

@test "a config file may declare the nodes and partitions" {
	printf '\xEF\xBB\xBFnodename=a[1-2]\tcpus=2 RealMemory=10\r\nPartitionName=p Nodes=ALL' >site.conf
	slipway up --config site.conf
	equal "$(nodes) $(sinfo -h -o %P)" 'a1 2 10,a2 2 10 p*'
}

@test "kill -9 and up at once restarts that daemon alone, and the nodes are ready" {
	slipway up --nodes 2 --cpus 1
	other=$(daemon_pid n2)
	for name in controller n1 controller n1 controller n1; do
		pid=$(daemon_pid "$name")
		kill -KILL "$pid" && slipway up
		equal "$(sinfo -h -o '%D %T')" '2 idle'
		[[ $(daemon_pid "$name") != "$pid" ]]
	done
	equal "$(daemon_pid n2)" "$other"
}

@test "a run folder that was cleaned away is made again" {
	slipway up --cpus 1
	rm -r "$(readlink "$SLIPWAY_DIR/run")"
	slipway up
	srun true
}

@test "a daemon that cannot start gives its reason, and the others are stopped" {
	slipway up --nodes 2
	slipway down
	rm "$SLIPWAY_DIR"/state.db*
	mkdir "$SLIPWAY_DIR/state.db"
	run -1 slipway up
	contains "$output" 'the controller did not start: ' state.db
	equal "$(pids)" '[null,null,null]'
	[[ ! -L $SLIPWAY_DIR/run ]]
}

@test "daemons keep nothing of the command that started them" {
	(trap '' HUP USR2 && SLURM_JOB_ID=7 PMIX_RANK=1 PMI_FD=7 slipway up --cpus 1 7>inherited)
	for pid in $(daemon_pid controller) $(daemon_pid n1); do
		equal "$(($(ps -o sid= "$pid"))) $(readlink "/proc/$pid/cwd")" "$pid /"
		equal "$(find "/proc/$pid/fd" -lname "$PWD/inherited")" ''
		run -1 grep -zE '^(SLURM_|PMI)' "/proc/$pid/environ"
		equal "$((0x$(sed -n 's/^SigIgn:\t//p' "/proc/$pid/status") >> ($(kill -l USR2) - 1) & 1))" 0
	done
}

@test "submissions at the same moment start one cluster of the user's own" {
	own=$XDG_STATE_HOME/slipway/$(uname -n)
	SLIPWAY_DIR=$own
	# A pipe ends only when no daemon holds it open.
	run -0 env -u SLIPWAY_DIR bash -c 'for _ in 1 2 3 4; do slipway sbatch --parsable -H --wrap true & done 2>&1 | sort'
	equal "${lines[*]}" '1 2 3 4'
	equal "$(pgrep -cf "slipwayd (controller|agent) --dir $own")" 2
}

@test "only a submission starts a cluster, and only the user's own" {
	run -1 env -u SLIPWAY_DIR slipway squeue
	says 1 'slipway up' slipway sbatch --wrap true
	[[ ! -e $XDG_STATE_HOME && ! -e $SLIPWAY_DIR ]]
}

@test "env survives eval whatever the folder is called, and twice is the same as once" {
	odd="$PWD/a b'\"\$(touch hit)"$'\n;'
	script='eval "$("$1" env --dir "$2")"; once=$PATH; eval "$(slipway env)"
		[ "$PATH" = "$once" ] && command -v sbatch && printenv SLIPWAY_DIR'
	run -0 env PATH=/usr/bin:/bin sh -c "$script" sh "$SLIPWAY_BUILD/bin/slipway" "$odd"
	equal "$output" "$SLIPWAY_BUILD/libexec/slipway/bin/sbatch"$'\n'"$odd"
	[[ ! -e hit ]]
}

@test "status lists each daemon, running or not" {
	says 1 'there is no cluster' slipway status
	slipway up --nodes 1 --set RestartAgents=NO
	kill_daemon n1
	pid=$(pgrep -f "slipwayd controller --dir $SLIPWAY_DIR")
	equal "$(slipway status --json)" \
		'{"daemons": [{"role": "controller", "node": null, "pid": '"$pid"', "running": true}, {"role": "agent", "node": "n1", "pid": null, "running": false}]}'
	equal "$(slipway status | tr -s ' ' | paste -sd,)" "ROLE NODE PID STATE,controller - $pid running,agent n1 - stopped"
}

@test "each command has help" {
	for command in up env status down with; do
		run -0 slipway "$command" --help
		contains "$output" "Usage: slipway $command" '--dir DIR'
	done
}
