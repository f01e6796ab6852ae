#!/usr/bin/env bats
# slipway with. Whatever it starts inherits MARK, and its temporary folder is under TMPDIR, so the
# teardown of every test checks that nothing is left.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	mkdir tmp
	mark=MARK=$PWD
	with=(env "$mark" "TMPDIR=$PWD/tmp" slipway with --nodes 2 --cpus 1)
	# A command with all that there is to leave behind, most of it deaf to SIGTERM.
	cat >busy <<-'END'
		trap '' TERM
		sbatch --wrap 'trap "" TERM; setsid sleep 600 & touch job-runs; sleep 600' >/dev/null
		setsid sleep 600 &
		until [ -e job-runs ]; do sleep 0.02; done
		kill -KILL "$(slipway status --json | jq '.daemons[0].pid')"
		slipway up
		readlink "$SLIPWAY_DIR/run" >run-folder
		"$@"
	END
}

leftovers() {
	grep -lsxzF "$mark" /proc/[0-9]*/environ
	ls tmp
	[[ ! -s run-folder ]] || ls -d "$(<run-folder)" 2>/dev/null
	true
}

teardown() {
	[[ ! -S tmux.socket ]] || tmux -S tmux.socket kill-server || true
	cluster_down
	equal "$(leftovers)" ''
}

screen_shows() {
	[[ $(tmux -S tmux.socket capture-pane -pJ) == *"$1"* ]]
}

# Starts a shell with job control on a terminal, and `with ARGUMENT...` in it.
type_with() {
	# tmux runs that line with the user's shell, which may be csh, or nologin.
	SHELL=/bin/sh tmux -S tmux.socket -f /dev/null new-session -d 'HISTFILE= PS1="outer> " bash --norc' 3>&-
	press "$(printf '%q ' "${with[@]}" "$@")" '; echo "status $?"' Enter
}

press() {
	tmux -S tmux.socket send-keys "$@"
}

@test "the command has a cluster of its own, its input and its output" {
	run -0 "${with[@]}" -- srun -N2 -l cat <<<hello
	equal "$(sort <<<"$output")" $'0: hello\n1: hello'
	[[ ! -e $SLIPWAY_DIR ]]
}

@test "the status is the command's, or says why there is none" {
	run -7 "${with[@]}" sh -c 'exit 7'
	run -137 "${with[@]}" -- sh -c 'kill -KILL $$'
	says 127 'cannot run no-such-command' "${with[@]}" -- no-such-command
	run -126 "${with[@]}" -- ./busy
	run -125 "${with[@]}" --set KillWait=soon -- touch ran
	run -2 "${with[@]}" --
	[[ ! -e ran ]]
}

@test "nothing of an enclosing job reaches the command" {
	run -0 env SLURM_JOB_ID=7 SLURMD_NODENAME=far PMIX_RANK=1 PMI_FD=7 "${with[@]}" -- env
	run -1 grep -E '^(SLURM|PMI)' <<<"$output"
}

@test "at a normal end nothing is left, and KillWait is not waited for" {
	timeout 60 "${with[@]}" --set KillWait=600 -- sh busy true
}

@test "signals are passed on" {
	"${with[@]}" -- sh -c 'trap "touch usr1" USR1; trap "exit 9" TERM; touch ready; while :; do sleep 0.02; done' 3>&- &
	await test -e ready
	kill -USR1 $!
	await test -e usr1
	kill -TERM $!
	wait $! || ended=$?
	equal "$ended" 9
}

# killed_leaves_nothing with|group|keeper
killed_leaves_nothing() {
	setsid "${with[@]}" -- sh busy sleep 600 3>&- &
	await test -s run-folder
	case $1 in
	with) kill -KILL $! ;;
	group) kill -KILL -- -$! ;;
	keeper) kill -KILL "$(pgrep -P $!)" ;;
	esac
	await prints '' leftovers
}

@test "SIGKILL leaves nothing" {
	killed_leaves_nothing with
}

@test "SIGKILL of the whole process group leaves nothing" {
	killed_leaves_nothing group
}

@test "SIGKILL of the keeper leaves nothing" {
	killed_leaves_nothing keeper
}

@test "SIGKILL at any stage of the start leaves nothing" {
	for stage in '' slipway.conf run log/controller.log nodes/n2/agent.lock run/controller; do
		setsid "${with[@]}" -- sleep 600 3>&- &
		# These stages pass too quickly for await, and for a shell that bats traces.
		timeout 60 bash -c 'until compgen -G "tmp/*/$1"; do :; done; kill -KILL -- "-$2"' - "$stage" $!
		await prints '' leftovers
	done
}

@test "an inner with is cleaned up too" {
	"${with[@]}" -- sh -c 'slipway with -- sh -c "readlink \$SLIPWAY_DIR/run >run-folder; exec sleep 600" &
		until [ -s run-folder ]; do sleep 0.02; done'
}

@test "an inner with is cleaned up even if its command is deaf to SIGTERM" {
	"${with[@]}" -- sh -c 'slipway with -- sh busy sleep 600 & until [ -s run-folder ]; do sleep 0.02; done'
}

@test "--dir keeps the history, in which a job that was cut off is cancelled" {
	"${with[@]}" --dir kept -- sh -c 'sbatch --wrap "touch runs; sleep 600"; until [ -e runs ]; do sleep 0.02; done'
	[[ ! -L kept/run ]]
	says 0 CANCELLED "${with[@]}" --dir kept -- sacct -nXP -o State
}

@test "a running cluster is refused, and left running" {
	slipway up --nodes 2 --cpus 1
	says 125 'is running' "${with[@]}" --dir "$SLIPWAY_DIR" -- true
	srun true
}

@test "Ctrl-C reaches the command once, and not its cluster" {
	echo 'trap "echo >>interrupts" INT; echo ready; until [ -s interrupts ]; do sleep 0.02; done
		srun echo "interrupts: $(wc -l <interrupts)"; echo "in all: $(wc -l <interrupts)"; exit 5' >count
	type_with sh count
	await screen_shows ready
	press C-c
	await screen_shows 'in all: 1'
	screen_shows 'interrupts: 1'
	await screen_shows 'status 5'
}

@test "an interactive shell has the terminal, with job control" {
	type_with env 'PS1=inner> ' HISTFILE= bash --norc
	await screen_shows $'\ninner>'
	press 'sh -c "touch sleeps; exec sleep 600"' Enter
	await test -e sleeps
	press C-z
	await screen_shows Stopped
	press 'disown; srun -w n2 printenv SLURMD_NODENAME | tr n N; exit 3' Enter
	await screen_shows N2
	await screen_shows 'status 3'
}

@test "closing the terminal leaves nothing" {
	type_with sh busy sleep 600
	await test -s run-folder
	tmux -S tmux.socket kill-server
	await prints '' leftovers
}
