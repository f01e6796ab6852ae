#!/usr/bin/env bats
# No process of a job outlives it.
# shellcheck disable=SC2016
load cluster

# Leaves a process with no parent, in a session of its own, with no environment, deaf to SIGTERM.
ESCAPE='(setsid env -i /bin/sh -c "trap \"\" TERM; echo \$\$ >stray; exec sleep 600" &)
until [ -s stray ]; do sleep 0.02; done'

@test "a script's stray is dead by the time that the job has ended" {
	sbatch -W --wrap "$ESCAPE"
	is_gone "$(<stray)"
}

@test "a task's stray is dead by the time that srun returns" {
	srun -w n2 sh -c "$ESCAPE"
	is_gone "$(<stray)"
}

@test "a cancelled job that ignores SIGTERM is killed after KillWait" {
	id=$(submit --wrap "trap '' TERM; $ESCAPE; echo \$\$ >pid; while :; do sleep 0.1; done")
	await test -s pid
	scancel "$id"
	await_end "$id"
	is_gone "$(<pid)"
	is_gone "$(<stray)"
	equal "$(sacct -nP -j "$id.batch" -o ExitCode | tail -n 1)" 0:9
}

@test "tasks of a cancelled job get their time to save, and their last words are kept" {
	cat >task <<-'END'
		trap 'sleep 0.2; echo saved; exit' TERM
		touch "ready$SLURM_PROCID"
		while :; do sleep 0.05; done
	END
	id=$(submit -N2 -o out --wrap 'srun bash task')
	await test -e ready0 -a -e ready1
	scancel "$id"
	await_end "$id"
	equal "$(grep -c saved out)" 2
}

@test "steps that a script leaves running end with it" {
	sbatch -W -N2 --wrap 'srun sh -c "echo \$\$ >pid\$SLURM_PROCID; exec sleep 600" &
		until [ -s pid0 ] && [ -s pid1 ]; do sleep 0.02; done'
	is_gone "$(<pid0)"
	is_gone "$(<pid1)"
}

@test "a job that kills its shepherd fails, and leaves nothing" {
	id=$(submit --wrap "$ESCAPE; kill -KILL \$PPID; sleep 600")
	await_state "$id" FAILED
	await is_gone "$(<stray)"
	contains "$(scontrol show job "$id")" 'shepherd was killed'
}

@test "a job that stops its shepherd can still be cancelled" {
	id=$(submit --wrap 'kill -STOP $PPID; echo $$ >pid; exec sleep 600')
	await test -s pid
	scancel "$id"
	await_state "$id" CANCELLED
	await is_gone "$(<pid)"
}

@test "strays are found even when the spawner has died too" {
	id=$(submit --wrap '(setsid sh -c "echo \$\$ >stray; exec sleep 600" &)
		until [ -s stray ]; do sleep 0.02; done
		kill -KILL "$(cut -d" " -f4 /proc/$PPID/stat)" $PPID; sleep 600')
	await_state "$id" FAILED
	await is_gone "$(<stray)"
	sbatch -W -w n1 --wrap true
}

@test "a step starts though the shepherd that was forked ahead for it has been killed" {
	spawner=$(srun -w n1 sh -c 'cut -d" " -f4 /proc/$PPID/stat')
	await pgrep -x -P "$spawner" slipwayd
	understudy=$(pgrep -x -P "$spawner" slipwayd)
	kill -KILL "$understudy"
	await is_gone "$understudy"
	equal "$(srun -w n1 sh -c 'cut -d" " -f4 /proc/$PPID/stat')" "$spawner"
}

@test "killing srun ends its tasks on every node and frees its job" {
	srun -N4 sh -c 'echo $$ >pid$SLURM_PROCID; exec sleep 600' &
	await test -s pid0 -a -s pid1 -a -s pid2 -a -s pid3
	kill -KILL $!
	await_state 1 CANCELLED
	for file in pid?; do is_gone "$(<"$file")"; done
}

@test "a task gets its three streams and its wire-up socket, and no other descriptor" {
	equal "$(srun --mpi=none sh -c 'ls /proc/$$/fd' | xargs)" '0 1 2'
	equal "$(srun sh -c 'ls /proc/$$/fd' | xargs)" '0 1 2 3'
	equal "$(srun grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2 | xargs)" \
		'0000000000000000 0000000000000000'
}

@test "a job leaves no file of the cluster's behind" {
	sbatch -W -N2 --wrap 'srun true'
	await prints '' find "$SLIPWAY_DIR"/nodes/*/{steps,scripts} -mindepth 1
	equal "$(find "$SLIPWAY_DIR"/run/ -name '1.0.*')" ''
}

# in_state LETTER FILE...: whether each of those processes is in that state.
in_state() {
	local file
	for file in "${@:2}"; do
		grep -q "^State:.$1" "/proc/$(<"$file")/status" || return
	done
}

@test "suspending stops strays and tasks on every node, and a new agent resumes them" {
	id=$(submit -N2 --wrap "$ESCAPE"'; srun sh -c "echo \$\$ >pid\$SLURM_PROCID; exec sleep 600"')
	await test -s pid0 -a -s pid1
	scontrol suspend "$id"
	await in_state T stray pid0 pid1
	kill_daemon n2
	scontrol resume "$id"
	await in_state S stray pid0
	in_state T pid1
	slipway up
	await in_state S pid1
	scancel -s KILL "$id"
}
