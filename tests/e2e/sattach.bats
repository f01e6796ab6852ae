#!/usr/bin/env bats
# sattach sees and feeds a running step, and can never harm it.
# shellcheck disable=SC2016,SC2154
load cluster

teardown() {
	local pid
	for pid in $(jobs -p); do kill -KILL "$pid" 2>/dev/null || true; done
	cluster_down
}

# start_step SRUN_ARGUMENT...: step 1.0, whose standard input stays open.
start_step() {
	mkfifo keyboard
	srun "$@" <>keyboard >srun.out 2>srun.err 3>&- &
	srun_pid=$!
}

has_lines() {
	(($(wc -l <"$2") == $1))
}

talker='echo early $SLURM_PROCID; read -r word; echo $word $SLURM_PROCID; echo oops $SLURM_PROCID >&2'

@test "sattach shows recent and new output of every node, feeds the tasks, and ends as they do" {
	start_step -N3 sh -c "$talker; exit \$SLURM_PROCID"
	await has_lines 3 srun.out
	run -2 --separate-stderr sattach -l 1.0 <<<late
	equal "$(sort <<<"$output" | xargs)" \
		'0: early 0 0: late 0 1: early 1 1: late 1 2: early 2 2: late 2'
	contains "$stderr" '1: oops 1' 'sattach: error: task 2 exited with exit code 2'
	wait "$srun_pid" || equal $? 2
	equal "$(sort srun.out | xargs)" 'early 0 early 1 early 2 late 0 late 1 late 2'
}

@test "filters pick one task for each stream, and srun's labels are not sattach's" {
	start_step -l -N3 sh -c "$talker"
	await has_lines 3 srun.out
	sattach --input-filter=2 --output-filter=2 --error-filter=1 1.0 <<<secret >out 2>err 3>&- &
	await grep -q secret out
	echo public >keyboard
	wait $!
	equal "$(xargs <out)" 'early 2 secret 2'
	equal "$(<err)" 'oops 1'
	equal "$(grep -v early srun.out | sort | xargs)" '0: public 0 1: public 1 2: secret 2'
}

@test "input far beyond a window arrives whole" {
	head -c 3000000 /dev/urandom >data
	start_step -N2 sh -c 'echo up; head -c 3000000 | cksum'
	await has_lines 2 srun.out
	run -0 sattach 1.0 <data
	equal "$(grep -cx "$(cksum <data)" <<<"$output")" 2
}

@test "the exit status counts a task that failed before sattach came" {
	start_step -N2 sh -c '[ $SLURM_PROCID = 0 ] || exit 7; read -r word'
	await grep -q 'exit code 7' srun.err
	run -7 sattach 1.0 <<<go
}

@test "interrupting or killing sattach, or ending its input, only detaches it" {
	start_step -N2 sh -c "$talker"
	await has_lines 2 srun.out
	for signal in INT KILL; do
		env --default-signal=INT sattach 1.0 </dev/null >"$signal" 3>&- &
		await has_lines 2 "$signal"
		kill "-$signal" $!
		wait $! || equal "$(kill -l $?)" "$signal"
	done
	echo alive >keyboard
	wait "$srun_pid"
	equal "$(grep -c alive srun.out)" 2
}

@test "a stopped sattach neither stalls the step nor fills its memory, and is told what it missed" {
	mkfifo keyboard
	srun sh -c 'echo up; read -r word; head -c 100000000 /dev/zero
		grep VmHWM /proc/$PPID/status >peak; exit 3' <>keyboard >/dev/null 2>&1 3>&- &
	srun_pid=$!
	await prints 1.0 squeue -hs -o %i
	sattach 1.0 </dev/null >out 2>err 3>&- &
	await test -s out
	kill -STOP $!
	echo go >keyboard
	wait "$srun_pid" || equal $? 3
	await_end 1
	kill -CONT $!
	wait $! || echo $? >status
	equal "$(<status)" 3
	read -r _ peak_kb _ <peak
	((peak_kb < 50000)) || [[ ${ASAN_OPTIONS:-} ]]
	grep -qE 'missed [0-9]+ bytes of output|may have had more output' err
}

@test "--layout prints where each task runs" {
	start_step -N2 -n3 -m cyclic sh -c "$talker"
	await has_lines 3 srun.out
	run -0 sattach --layout 1.0
	equal "$output" "$(printf '%s\n' 'Job step layout:' $'\t3 tasks, 2 nodes (n[1-2])' '' \
		$'\tNode 0 (n1), 2 task(s): 0 2 ' $'\tNode 1 (n2), 1 task(s): 1 ')"
}

@test "an sattach that dials before srun does is not taken for it" {
	# srun opens its output file between the grant and its dial, and a FIFO holds it there.
	mkfifo gate
	srun -N2 -o gate echo hello 3>&- &
	await prints 1.0 squeue -hs -o %i
	sattach 1.0 </dev/null >out 3>&- &
	await pgrep -P "$(pgrep -d, -P "$(daemon_pid n1)")" slipway-step
	equal "$(xargs <gate)" 'hello hello'
	wait $!
	equal "$(xargs <out)" 'hello hello'
}

@test "a step that cannot be attached to is refused with the reason" {
	job=$(submit --wrap 'srun true; srun sh -c "touch up; exec sleep 600"')
	await test -e up
	says 1 'sattach: error: Could not get job step info: Invalid job id specified' sattach 99.0
	says 1 "step $job.0 has ended" sattach "$job.0"
	says 1 "step $job.5 has not started" sattach "$job.5"
	says 1 'a batch script writes to a file' sattach "$job.batch"
	SLURM_EXIT_ERROR=9 run -9 sattach "$job"
	contains "$output" 'Failed to parse stepid'
	says 1 'the step has no task 1' sattach --output-filter=1 "$job.1"
	says 1 'the step has no terminal' sattach --pty "$job.1"
}
