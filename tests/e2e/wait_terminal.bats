#!/usr/bin/env bats
# The progress bar of `slipway wait` and `slipway nest`, on a real terminal.
# shellcheck disable=SC2016
load helper

GATED='until [ -e go ]; do sleep 0.02; done'

term() {
	tmux -u -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

setup() {
	enter_test_folder
	cluster_up
	unset NO_COLOR
	term -f /dev/null new-session -d -x 100 -y 20 env 'PS1=> ' dash -i 3>&-
	await prints ">" screen
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || screen
	touch go
	term kill-server
	cluster_down
}

# With the history, and without blank lines at the end.
screen() {
	printf '%s\n' "$(term capture-pane -p -S - "$@")"
}

# screen_is LINE...: patterns for all that has followed the command line.
screen_is() {
	local IFS=$'\n'
	# shellcheck disable=SC2053
	[[ $(screen | tail -n +2) == $* ]]
}

enter() {
	term send-keys -R \; clear-history \; send-keys -l "$1" \; send-keys Enter
}

# Of 20 tasks, 4 complete, 4 fail, 8 run and 4 wait.
submit_sweep() {
	sbatch -Q -a 1-20%8 -J sweep --wrap "[ \$SLURM_ARRAY_TASK_ID -gt 8 ] || exit \$((SLURM_ARRAY_TASK_ID % 2)); $GATED"
	await prints 9,10,11,12,13,14,15,16 running_tasks
}

running_tasks() {
	squeue -h -t R -o %K | sort -n | paste -sd,
}

@test "the bar is one line that follows the jobs, and stays when they have ended" {
	submit_sweep
	enter 'LC_ALL=C.UTF-8 slipway wait; echo $?'
	await screen_is '\[████××××▒▒▒▒▒▒▒▒▒▒▒▒····] 4/20 done, 4 failed, 8 running, 4 pending'
	contains "$(screen -e)" $'\e[31m××××'
	touch go
	await screen_is '\[████████████████████××××] 16/20 done, 4 failed' '4 jobs failed:' \
		'  1_'{1,3,5,7}' (sweep) FAILED: exit code 1' 1 '>'
}

@test "it keeps to ASCII and to no colour where it is asked to, and to lines on a dumb terminal" {
	submit_sweep
	enter 'NO_COLOR=1 slipway wait'
	await screen_is '\[####xxxx>>>>>>>>>>>>....] 4/20 done, 4 failed, 8 running, 4 pending'
	[[ $(screen -e) != *$'\e'* ]]
	term send-keys C-c
	await screen_is '*' '>'
	enter 'TERM=dumb slipway wait'
	await screen_is '4/20 done, 4 failed, 8 running, 4 pending'
}

@test "it fits a terminal that is made narrow, and wide again" {
	submit_sweep
	# tmux makes room for a folded line at the top, so the bar must not be there.
	echo 'echo a; echo b; echo c; slipway wait' >script
	enter 'sh script'
	await screen_is a b c '\[*pending'
	term resize-window -x 50
	await screen_is a b c '\[##xx>>>>>>..] 4/20 done, 4 failed, 8 running'
	term resize-window -x 20
	await screen_is a b c '4/20 4F 8R'
	term resize-window -x 100
	await screen_is a b c '\[####xxxx>>>>>>>>>>>>....] 4/20 done, 4 failed, 8 running, 4 pending'
}

@test "Ctrl-C leaves the jobs alone and the terminal tidy" {
	sbatch -Q -t 10 --wrap "$GATED"
	enter 'slipway wait 1'
	await screen_is '\[>*>] 0/1 done, 0 failed, 1 running, at most *:?? left'
	term send-keys C-c
	await screen_is '\[>*>] 0/1 done, 0 failed, 1 running' 'slipway wait: stopped waiting; the jobs go on' '' '>'
	equal "$(job_state 1)" RUNNING
}

@test "nest draws it below its command's output, even one without a last newline" {
	echo "sbatch -Q -a 1-2 --wrap '$GATED; [ \$SLURM_ARRAY_TASK_ID = 1 ]'; echo one; printf two" >script
	enter 'salloc -Q -n2 slipway nest -- sh script'
	await screen_is one two '\[>*>] 0/2 done, 0 failed, 2 running'
	touch go
	await screen_is one two '\[#*x] 1/2 done, 1 failed' 'slipway nest: 1 job failed:' \
		'slipway nest:   1_2 (wrap) FAILED: exit code 1' '>'
}

@test "nest prints lines while something that its command has left writes to the terminal" {
	echo "sbatch -Q --wrap '$GATED'; (until [ -e speak ]; do sleep 0.02; done; echo late) &" >script
	enter 'salloc -Q slipway nest -- sh script'
	await screen_is 'slipway nest: 0/1 done, 0 failed, 1 running'
	touch speak
	await screen_is 'slipway nest: 0/1 done, 0 failed, 1 running' late
}
