#!/usr/bin/env bats
# Standard input and output across the step tree. The tree is a chain, so every node relays.
# shellcheck disable=SC2016
load helper

# Twice the output that srun takes unread. With F_SETPIPE_SZ the task's own pipe holds all of it.
BACKLOG='perl -e "fcntl STDOUT, 1031, 1 << 20 or die" && seq 130000'

setup() {
	enter_test_folder
	cluster_up --set TreeWidth=1
}

peak_kb() {
	awk '/^VmHWM/ { print $2 }' "/proc/$1/status"
}

@test "binary input reaches every task whole" {
	head -c 3000000 /dev/urandom >in
	equal "$(srun -N4 -n8 cksum <in | uniq -c | xargs)" "8 $(cksum <in)"
}

@test "binary output from the farthest node arrives whole" {
	head -c 3000000 /dev/urandom >in
	srun -N4 sh -c '[ $SLURM_PROCID != 3 ] || cat in' | cmp - in
}

@test "the lines of many tasks are neither mixed nor lost" {
	srun -N4 -n8 -l seq 20000 >out
	equal "$(grep -cE '^[0-7]: [0-9]+$' out) $(wc -l <out)" '160000 160000'
	grep '^7: ' out | cut -d' ' -f2 | cmp - <(seq 20000)
}

@test "a line longer than any buffer gets one label" {
	equal "$(srun -l sh -c 'head -c 300000 /dev/zero | tr "\0" x' | tr -s x)" '0: x'
}

@test "--input picks one task, and the others read nothing" {
	equal "$(seq 200000 | srun -N4 -l -i 2 wc -l | sort | xargs)" '0: 0 1: 0 2: 200000 3: 0'
}

@test "input that nobody reads does not hold srun up" {
	equal "$(yes | srun -N2 echo 'done' | xargs)" 'done done'
	srun true <&-
}

@test "a task's last words come before the news of its exit" {
	run -3 srun -w n4 sh -c 'echo last; exit 3'
	equal "$output" 'last
srun: error: n4: task 0: Exited with exit code 3'
}

@test "files can be for the step, each node or each task, and folders are made for them" {
	srun -N2 -n4 --ntasks-per-node=2 -l -o 'logs/%N' -e 'errors/%t' sh -c 'echo out; echo err >&2'
	equal "$(sort logs/n2 | xargs)" '2: out 3: out'
	equal "$(cat errors/3)" '3: err'
	srun -N2 -o both sh -c 'echo out; echo err >&2'
	srun -o both --open-mode=append echo more
	equal "$(sort both | xargs)" 'err err more out out'
}

@test "a file that cannot be opened fails the step, and names the cause" {
	touch plain
	for option in --output=plain/x '--output=plain/%t' --input=missing '--input=missing%t'; do
		run -1 srun -N2 "$option" touch ran
		[[ $output =~ (plain/.*Not\ a\ directory|missing.*No\ such\ file) ]]
	done
	[[ ! -e ran ]]
	await prints '' squeue -h
}

@test "output that cannot be written is an error" {
	says 1 'No space left' sh -c 'srun echo lost >/dev/full'
}

@test "a step whose reader has gone ends as a plain program would" {
	run -0 bash -c 'srun -N4 yes | head -n 1; echo "${PIPESTATUS[0]}"'
	equal "$(xargs <<<"$output")" 'y 141'
}

@test "a reader that stalls slows the tasks, grows no memory, and holds up no signal or error" {
	mkfifo pipe
	exec {reader}<>pipe
	cat >task <<-'END'
		echo $PPID >shepherd$SLURM_PROCID
		trap 'echo signalled >&2' USR1
		(trap '' USR1; head -c 1000000000 /dev/zero; touch finished) &
		touch ready$SLURM_PROCID
		while :; do sleep 0.05; done
	END
	srun -N4 bash task >pipe 2>err {reader}>&- &
	await test -e ready0 -a -e ready1 -a -e ready2 -a -e ready3
	head -c 1000000 <&"$reader" >/dev/null
	kill -USR1 $!
	await prints 4 grep -c signalled err
	for pid in $! "$(<shepherd0)" "$(<shepherd3)"; do (($(peak_kb "$pid") < 100000)); done
	[[ ! -e finished ]]
	scancel 1
	cat <&"$reader" >/dev/null &
	await_state 1 CANCELLED
	kill $!
}

@test "output that is still on its way when the job ends arrives whole" {
	mkfifo pipe
	exec {reader}<>pipe
	srun sh -c "$BACKLOG"'; echo $$ >pid' >pipe 2>err {reader}>&- &
	await test -s pid
	await is_gone "$(<pid)"
	scancel 1
	await_end 1
	head -n 130000 <&"$reader" | cmp - <(seq 130000)
	wait $!
}

@test "output that is lost with a shepherd is an error, though the tasks succeeded" {
	mkfifo pipe
	exec {reader}<>pipe
	srun sh -c "$BACKLOG"'; echo $PPID >shepherd; echo $$ >pid' >pipe 2>err {reader}>&- &
	runner=$!
	await test -s pid
	await is_gone "$(<pid)"
	kill -KILL "$(<shepherd)"
	await grep -q 'Node failure on n1' err
	cat <&"$reader" >/dev/null &
	status=0
	wait "$runner" || status=$?
	kill $!
	equal "$status" 1
}

@test "a tee that a script writes through gets to write the log's last lines" {
	printf '#!/bin/bash\nexec > >(tee copy) 2>&1\nseq 3\n' >job
	for i in {1..8}; do submit -o "out$i" job; done
	await prints '' squeue -h
	equal "$(cat out? | wc -l)" 24
}
