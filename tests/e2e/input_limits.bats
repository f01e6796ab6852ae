#!/usr/bin/env bats
# One user's input cannot break another's command, or use up a daemon's memory.
# shellcheck disable=SC2016,SC2154
load helper

setup() {
	enter_test_folder
	cluster_up --nodes 1 --listen 127.0.0.1
}

teardown() {
	[[ ! ${holder:-} ]] || kill "$holder"
	[[ ! -d $BATS_TEST_TMPDIR/desk ]] || slipway down --dir "$BATS_TEST_TMPDIR/desk"
	cluster_down
}

# letters COUNT
letters() {
	head -c "$1" /dev/zero | tr '\0' x
}

# too_long WHAT LIMIT COMMAND...: with one letter too many after its last word, or in place of @.
too_long() {
	local words=("${@:3}")
	run ! "${words[@]/@/$(letters $(($2 + 1)))}"
	contains "$output" "the $1 is too long: it has $(($2 + 1)) bytes, and the limit is $2"
}

peak_mb() {
	awk '/^VmHWM/ { printf "%d", $2 / 1024 }' "/proc/$1/status"
}

# hold SOCKET COUNT PERL: so many connections, on each of which $bytes are sent and nothing is read.
hold() {
	perl -MIO::Socket::UNIX -e '$SIG{PIPE} = "IGNORE";
		sub frame { "SW" . pack("nN", 1, length $_[0]) . $_[0] } '"$3"';
		for (1 .. $ARGV[1]) { push @all, $link = IO::Socket::UNIX->new(Peer => $ARGV[0]); print $link $bytes;
			select undef, undef, undef, $pause // 0 }
		open READY, ">ready"; sleep 600' "$1" "$2" 3>&- &
	holder=$!
	await test -e ready
}

# A sanitizer keeps what has been freed.
stays_small() {
	grep -q asan "/proc/$1/maps" || grep -qa __asan_init "/proc/$1/exe" || (($(peak_mb "$1") < 500))
}

@test "each text of a job, a step and a change has a limit, which the error names" {
	too_long name 1024 sbatch -J @ --wrap true
	too_long account 255 sbatch -A @ --wrap true
	too_long qos 255 salloc -q @ true
	too_long wckey 1024 srun --wckey=@ true
	too_long comment 65536 sbatch --comment=@ --wrap true
	too_long output 65536 sbatch -o @ --wrap true
	equal "$(submit -J "$(letters 1024)" --comment="$(letters 65536)" --wrap 'sleep 600')" 1
	await_state 1 RUNNING
	too_long name 1024 srun --jobid=1 -J @ true
	too_long name 1024 scontrol update JobId=1 JobName=@
	too_long 'admin comment' 65536 scontrol update JobId=1 AdminComment=@
	too_long text 4096 scontrol notify 1 @
	too_long reason 65536 scontrol update NodeName=n1 State=DRAIN Reason=@
}

@test "a file pattern cannot multiply a job's name" {
	submit -J "$(letters 1024)" -o "$(letters 30000 | sed 's/x/%x/g')" --wrap true
	await_state 1 FAILED
	(($(scontrol show job 1 | wc -c) < 1000000))
	(($(cat "$SLIPWAY_DIR"/log/* | wc -c) < 1000000))
}

@test "the huge records that an earlier release took can be listed and cancelled" {
	sbatch -Q -W --wrap true
	for _ in {1..70}; do sbatch -Q -H --wrap true; done
	slipway down
	"$SLIPWAY_BUILD/tests/probe/inflate" "$SLIPWAY_DIR/state.db"
	slipway up
	equal "$(squeue -h -o %i)" "$(seq 2 71)"
	equal "$(squeue -h -o %k | wc -l)" 70
	equal "$(sacct -nP -j 1,2 -o JobID)" "$(printf '%s\n' 1 1.batch 1.{0..6999} 2)"
	(($(sshare -nP -o User | wc -l) > 70))
	scancel -u "$(id -un)"
	equal "$(squeue -h)" ''
}

@test "a request about very many jobs gets an answer" {
	run -1 scontrol hold "$(seq -s, 20000)"
	((${#lines[@]} >= 20000))
}

@test "requests that are never finished take a bounded part of the controller, and of a relay" {
	slipway invite desk --login | slipway join --dir "$BATS_TEST_TMPDIR/desk"
	{ echo '#!/bin/sh' && letters 8000000; } >large.sh
	for dir in "$SLIPWAY_DIR" "$BATS_TEST_TMPDIR/desk"; do
		hold "$dir/run/controller" 30 '$bytes = substr frame("x" x 60e6), 0, -1'
		SLIPWAY_DIR=$dir squeue
		stays_small "$(slipway status --json --dir "$dir" | jq '.daemons[0].pid')"
		[[ $dir != "$SLIPWAY_DIR" ]] || sbatch -H large.sh
		kill "$holder" && holder=
		rm ready
	done
}

@test "so do answers that are never read" {
	{ echo '#!/bin/sh' && letters 8000000; } >large.sh
	submit -H large.sh
	hold "$SLIPWAY_DIR/run/controller" 100 '$bytes = frame("\xaa\x01\x02\x08\x01") x 100'
	equal "$(scontrol write batch_script 1 - | wc -c)" 8000010
	stays_small "$(daemon_pid controller)"
}

@test "an agent registers while its own user has too much in flight, and room comes back" {
	{ echo '#!/bin/sh' && letters 16000000; } >large.sh
	submit -H large.sh
	hold "$SLIPWAY_DIR/run/controller" 15 '$bytes = frame("\xaa\x01\x02\x08\x01"); $pause = 0.05'
	restart_daemon n1
	run -1 grep 'in flight' "$SLIPWAY_DIR/log/node-n1.log"
	srun true
}

@test "a request that is far larger decoded than packed is refused" {
	hold "$SLIPWAY_DIR/run/controller" 1 '$bytes = frame("\x72\x80\x80\x80\x1c" . "\x4a\x00" x (7 << 22))'
	await grep -q 'closed a link' "$SLIPWAY_DIR/log/controller.log"
	stays_small "$(daemon_pid controller)"
}

@test "requests that no command would send leave the controller working" {
	slipway down
	cluster_up --nodes 2 --cpus 8 --gpus 2
	controller=$(daemon_pid controller)
	run -0 "$SLIPWAY_BUILD/tests/probe/ask_extremes" "$SLIPWAY_DIR" 1 5000
	run -0 grep -Ec '^(submit|create_step|update_job) [1-9][0-9]' <<<"$output"
	equal "$output" 3
	equal "$(daemon_pid controller)" "$controller"
	sacct --allusers --format=ALL >/dev/null
	scontrol show job >/dev/null
}
