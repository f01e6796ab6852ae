#!/usr/bin/env bats
# srun, salloc and sattach on a real terminal, under a shell with job control.
# shellcheck disable=SC2016
load helper

term() {
	tmux -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

# dash, because it does not mend the terminal's modes after a command as bash does.
setup() {
	enter_test_folder
	cluster_up
	echo 'PS1="inner> " HISTFILE=' >rc
	inner="bash --noprofile --rcfile rc"
	term -f /dev/null new-session -d -x 100 -y 40 env 'PS1=outer> ' dash -i 3>&-
	await at_prompt outer
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || screen
	term kill-server
	cluster_down
}

screen() {
	term capture-pane -pJ -S -
}

shows() {
	screen | grep -qE -- "$1"
}

at_prompt() {
	[[ $(screen | sed '/^ *$/d' | tail -n 1) =~ "$1>"\ *$ ]]
}

# enter LINE: types it on an empty screen.
enter() {
	term send-keys -R \; clear-history \; send-keys -l "$1" \; send-keys Enter
}

# ask SHELL LINE: and waits for that shell's next prompt.
ask() {
	enter "$2"
	await at_prompt "$1"
}

# press KEY SHELL
press() {
	term send-keys -R \; send-keys "$1"
	await at_prompt "$2"
}

modes() {
	stty -g -F "$(term display -p '#{pane_tty}')"
}

modes_differ() {
	[[ $(modes) != "$1" ]]
}

# The command that the outer shell runs.
command_pid() {
	pgrep -P "$(term display -p '#{pane_pid}')"
}

status_is() {
	await at_prompt outer
	ask outer 'echo "status $?"'
	shows "^status $1 *\$"
}

# In the inner shell: a program is stopped, continued and interrupted, and the shell lives on.
# The program is no dash, which cannot be stopped while a child is between vfork and exec.
check_job_control() {
	enter 'bash -c "trap \"echo back again\" CONT; trap exit INT; echo at work; while :; do sleep 0.02; done"'
	await shows '^at work'
	press C-z inner
	shows Stopped
	enter fg
	await shows '^back again'
	press C-c inner
	ask inner 'echo "jobs: $(jobs | wc -l)"'
	shows '^jobs: 0'
}

# Says who it is, and then which signal has ended it.
write_task() {
	echo 'trap "echo task $SLURM_PROCID interrupted; exit 3" INT; touch up$SLURM_PROCID
		while :; do sleep 0.02; done' >task
}

await_tasks() {
	await test -e up0 -a -e up1
}

@test "--pty gives the task a terminal of the same size, which follows a resize" {
	ask inner "srun -w n2 --pty $inner"
	ask inner 'echo "$SLURMD_NODENAME $(stty size) $SLURM_PTY_WIN_ROW $SLURM_PTY_WIN_COL"'
	shows '^n2 40 100 40 100'
	enter 'sh -c "trap \"stty size; exit\" WINCH; echo watching; while :; do sleep 0.02; done"'
	await shows '^watching'
	term resize-window -x 71 -y 23
	await shows '^23 71'
}

@test "a shell under --pty has job control, and its exit status is srun's" {
	before=$(modes)
	ask inner "srun --pty $inner"
	check_job_control
	enter 'exit 6'
	status_is 6
	equal "$(modes)" "$before"
}

@test "--pty restores the terminal's modes on every way out" {
	before=$(modes)
	for way in 'kill -TERM $srun' 'kill -HUP $srun' 'kill -ABRT $srun' 'scancel --me' \
		'kill -KILL $(<shepherd)'; do
		enter 'ulimit -c 0; srun --pty sh -c "echo \$PPID >shepherd; echo running; exec sleep 600"'
		await shows '^running'
		modes_differ "$before"
		srun=$(command_pid) bash -c "$way"
		await at_prompt outer
		equal "$way: $(modes)" "$way: $before"
	done
	ask outer 'srun --pty no-such-program'
	equal "$(modes)" "$before"
}

@test "a --pty srun that is stopped gives the terminal back, and takes it again in the foreground" {
	before=$(modes)
	ask inner "srun --pty $inner"
	kill -TSTP "$(command_pid)"
	await at_prompt outer
	equal "$(modes)" "$before"
	term resize-window -x 90 -y 30
	await prints '30 90' stty size -F "$(term display -p '#{pane_tty}')"
	enter fg
	await modes_differ "$before"
	enter 'until [ "$(stty size)" = "30 90" ]; do sleep 0.02; done; exit 4'
	status_is 4
	equal "$(modes)" "$before"
}

@test "one Ctrl-C shows the tasks' state, and a second ends them" {
	write_task
	enter 'srun -N3 sh -c "[ \$SLURM_PROCID = 2 ] && exit 9; exec sh task"'
	await_tasks
	await shows 'exit code 9'
	term send-keys C-c
	await shows 'StepId=1.0 task 2: exited abnormally'
	shows 'srun: interrupt \(one more within 1 sec to abort\)'
	shows 'StepId=1.0 tasks 0-1: running'
	run ! shows interrupted
	# On a slow machine the second has passed, and this is a first again.
	await eval 'shows "sending Ctrl-C" || ! term send-keys C-c'
	await at_prompt outer
	await_end 1
}

@test "with -X a Ctrl-C goes to the tasks, and the step goes on" {
	enter 'srun -X -N2 sh -c "trap \"touch got\$SLURM_PROCID\" INT; touch up\$SLURM_PROCID
		until [ -e done ]; do sleep 0.02; done"'
	await_tasks
	term send-keys C-c
	await test -e got0 -a -e got1
	run ! shows 'one more'
	touch "done"
	status_is 0
}

@test "with --quit-on-interrupt one Ctrl-C ends the step" {
	write_task
	enter 'srun --quit-on-interrupt -N2 sh task'
	await_tasks
	press C-c outer
	shows 'task 0 interrupted'
	shows 'task 1 interrupted'
	status_is 3
}

@test "a background srun is not stopped, leaves the shell its keys, and reads them after fg" {
	enter 'srun sh -c "echo started; read -r word; echo \"task got \$word\"" &'
	await shows 'started *$'
	ask outer 'echo "shell got $((6 * 7))"; jobs'
	shows 'shell got 42'
	shows Running
	enter fg
	enter this
	await shows '^task got this'
	status_is 0
}

@test "salloc's shell has job control and runs steps, and its exit frees the nodes" {
	write_script shell "exec $inner"
	ask inner 'SHELL=./shell salloc -N2'
	check_job_control
	ask inner 'srun printenv SLURMD_NODENAME | sort | xargs'
	shows '^n1 n2'
	enter 'exit 5'
	await shows 'Relinquishing job allocation 1'
	status_is 5
	equal "$(squeue -h)" ''
}

@test "when salloc's shell is killed, the script around it has the terminal back" {
	before=$(modes)
	ask inner "sh -c 'salloc $inner; echo asking; read -r word; echo \"script got \$word\"'"
	kill -KILL "$(pgrep -P "$(pgrep -P "$(command_pid)")")"
	await shows '^asking'
	equal "$(modes)" "$before"
	ask outer this
	shows '^script got this'
}

@test "sattach --pty shares the step's terminal, and restores its own when it is killed" {
	before=$(modes)
	term new-window -d "srun --pty $inner"
	await prints 1.0 squeue -hs -o %i
	ask inner 'sattach --pty 1.0'
	check_job_control
	kill -TERM "$(command_pid)"
	await at_prompt outer
	equal "$(modes)" "$before"
	equal "$(job_state 1)" RUNNING
}

@test "--unbuffered shows a C program's printf at once" {
	cc -x c -o program - <<-'END'
		#include <stdio.h>
		#include <unistd.h>
		int main(int argc, char **argv)
		{
			printf("from %s\n", argv[1]);
			fclose(fopen(argv[1], "w"));
			while (access("done", F_OK))
				usleep(20000);
		}
	END
	enter 'srun ./program buffered & until [ -e buffered ]; do sleep 0.02; done
		srun -u ./program unbuffered'
	await shows 'from unbuffered'
	run ! shows 'from buffered'
	touch "done"
	await shows 'from buffered'
}
