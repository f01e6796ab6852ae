# The folder of `slipway nest --dir`, between allocations.
# shellcheck disable=SC2016
load helper
load nest

# Job 1 has run, and the two tasks of job 2 have been put back in the queue.
setup() {
	enter_test_folder
	cluster_up
	export SBATCH_OUTPUT=/dev/null
	salloc -Q -n2 slipway nest --dir queue -- sh -c 'sbatch -Q -W --wrap true; echo $PPID >keeper
		sbatch -Q -a 1-2 --wrap "echo >>began; [ -e again ] || exec sleep 600"; exec sleep 600' 2>/dev/null 3>&- &
	nest_pid=$!
	await prints 2 count_began
}

teardown() {
	cluster_down
	slipway down --dir queue
}

count_began() {
	[[ ! -e began ]] || wc -l <began
}

end_nest() {
	kill -TERM "$(ps -o ppid= -p "$(<keeper)")"
	wait "$nest_pid" || true
}

outside() {
	SLIPWAY_DIR=queue "$@" 3>&-
}

states() {
	outside sacct -nXP -o state | sort | xargs
}

next_nest() {
	touch again
	without_progress salloc -Q -n2 slipway nest --dir queue -- "$@"
}

@test "every way of looking and submitting starts nothing and cancels nothing, and the next nest runs it all" {
	end_nest
	equal "$(outside squeue -h -r -o %i:%t -S i | xargs)" '2_1:PD 2_2:PD'
	outside sbatch -Q -p gpu -C icelake --wrap 'echo a >>ran'
	slipway with --dir queue -- sbatch -Q -N3 -J large --wrap 'echo large >>ran'
	slipway up --dir queue
	outside sbatch -Q --wrap 'echo b >>ran'
	outside slipway report -o report.html
	outside slipway doctor nodes
	slipway down --dir queue --cancel
	outside scancel -n large
	[[ $(states) =~ ^CANCELLED\ by\ [0-9]+\ COMPLETED(\ PENDING){4}$ ]]
	equal "$(slipway status --dir queue --json | jq -c '[.daemons[].role]')" '["controller"]'
	[[ ! -e ran && $(count_began) == 2 ]]

	next_nest true
	equal "$(sort ran | xargs) $(count_began)" 'a b 4'
}

@test "what would wait for nodes, or make some of this host, is refused with the cure" {
	end_nest
	for command in 'srun touch ran' 'salloc touch ran'; do
		# shellcheck disable=SC2086
		says 1 'submit with sbatch' outside $command
	done
	says 125 'delete the allocation= lines' slipway with --dir queue --cpus 2 -- true
	slipway with --dir queue --set 'NodeName=here CPUs=2 Remote=NO' -- sinfo -h -o %t >states
	run -1 grep -v down states
	[[ ! -e ran && $(count_began) == 2 ]]
}

@test "jobs that the site has killed are shown as waiting, and are not cancelled" {
	kill -KILL "$(<keeper)" "$(SLIPWAY_DIR=queue daemon_pid controller)"
	wait "$nest_pid" || true
	equal "$(slipway with --dir queue -- squeue -h -r -o %t | xargs)" 'PD PD'
	next_nest true
	equal "$(states)" 'COMPLETED COMPLETED COMPLETED'
}

@test "a nest takes the folder over from a look that lasts, whose end then leaves its jobs alone" {
	end_nest
	slipway with --dir queue -- sh -c 'touch looking; until [ -e taken ]; do sleep 0.02; done' 3>&- &
	look=$!
	await test -e looking
	next_nest sh -c 'sbatch -Q --wrap "touch taken; until [ -e over ]; do sleep 0.02; done; touch ran"' 3>&- &
	nest=$!
	wait "$look"
	equal "$(outside squeue -h -n wrap -t R -o %t | sort -u)" R
	touch over
	wait "$nest"
	[[ -e ran ]]
}

@test "the controller that a command has started leaves when a nest on another host takes the lock" {
	end_nest
	outside squeue
	controller=$(SLIPWAY_DIR=queue daemon_pid controller)
	run_folder=$(readlink queue/run)
	# This nest's nodes never report, so it holds the lock and starts no controller.
	mkdir -p slow/bin
	printf '#!/bin/sh\nexec sleep 600\n' | install /dev/stdin slow/bin/slipway
	salloc -Q sh -c 'echo $$ >slow/pid; exec slipway nest --dir queue --prefix "$PWD/slow" -- true' 3>&- &
	await is_gone "$controller"
	grep -q 'a nest takes the queue over' queue/log/controller.log
	[[ ! -e $run_folder ]]
	ln -s /tmp/slipway-of-another-host queue/run
	says 1 'a nest is using' outside squeue
	says 1 'a nest is using' slipway up --dir queue
	kill -TERM "$(<slow/pid)"
	wait $! || true
}
