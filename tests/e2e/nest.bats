# `slipway nest` inside Slipway. nest_slurm.bats has it inside Slurm.
# shellcheck disable=SC2016,SC2154
load helper
load mpi
load nest

setup() {
	enter_test_folder
	cluster_up --gpus 2
	mkdir tmp
	export TMPDIR=$PWD/tmp
}

# in_job SALLOC_OPTIONS NEST_ARGUMENT...
in_job() {
	# shellcheck disable=SC2086
	without_progress salloc -Q $1 slipway nest "${@:2}"
}

# start_nest SALLOC_OPTIONS NEST_ARGUMENT...: in a process group of its own, whose id is in "group".
start_nest() {
	# shellcheck disable=SC2086
	salloc -Q $1 setsid -w env --default-signal=INT sh -c 'echo $$ >group; exec slipway nest "$@"' sh "${@:2}" >out 2>err 3>&- &
	nest_pid=$!
}

nothing_is_left() {
	[[ -z $(ls tmp) ]] && ! pgrep -f "slipwayd .* --dir $TMPDIR/"
}

@test "the cluster has what the allocation has, and nest waits for its jobs" {
	run -7 --separate-stderr in_job '-w n2,n3 -n3 --mem-per-cpu=100 --gres=gpu:1' -- sh -c '
		sinfo -h -N -o "%N %c %m %G" >nodes
		env | grep -E "^(SLURM|PMI)" >leaked
		first=$(sbatch --parsable -o /dev/null --wrap "until [ -e left ]; do sleep 0.02; done")
		sbatch -Q -d "afterok:$first" --begin=now+1 -N2 -o late --wrap "srun printenv SLURM_JOB_ID SLURMD_NODENAME"
		touch left
		exit 7'
	equal "$output$stderr$(<leaked)" ''
	equal "$(<nodes)" "$(lines 'n2 2 200 gpu:1' 'n3 1 100 gpu:1')"
	equal "$(sort late | xargs)" '2 2 n2 n3'
	equal "$(sacct -n -P -o jobid,jobname,state | tail -n +2)" '1.0|slipway|COMPLETED'
	nothing_is_left
}

@test "a wait that lasts shows its progress, across the controller's death, and names what failed" {
	start_nest -n2 -- sh -c 'echo $SLIPWAY_DIR >inner; sbatch -Q -W --wrap true
		sbatch -Q -J slow --wrap "until [ -e go ]; do sleep 0.02; done; exit 4"'
	await test -s err
	equal "$(<err)" 'slipway nest: 1/2 done, 0 failed, 1 running'
	SLIPWAY_DIR=$(<inner) kill_daemon controller
	touch go
	ends_with 1 "$nest_pid"
	equal "$(<out)$(tail -n 3 err)" "$(printf 'slipway nest: %s\n' '1/2 done, 1 failed' '1 job failed:' \
		'  2 (slow) FAILED: exit code 4')"
}

# outcome NEST_ARGUMENT...: the status, and all that it says into a pipe.
outcome() {
	salloc -Q -n2 slipway nest "$@" 2>&1 | grep -v ' done, '
	echo "status ${PIPESTATUS[0]}"
}

@test "the status and the words on a pipe say whether jobs have failed, are left or are stuck" {
	export SBATCH_OUTPUT=/dev/null
	failed=('slipway nest: 1 job failed:' 'slipway nest:   1_2 (bad) FAILED: exit code 1')
	bad='sbatch -Q -J bad -a 1-2 --wrap "[ \$SLURM_ARRAY_TASK_ID = 1 ]"'
	equal "$(outcome -- sh -c "$bad")" "$(lines "${failed[@]}" 'status 1')"
	equal "$(outcome -- sh -c "$bad; exit 9")" "$(lines "${failed[@]}" 'status 9')"
	equal "$(outcome --dir queue -- sh -c "$bad; sbatch -Q -J large -N3 --wrap true" | sed '/large/s/ (.*//')" \
		"$(lines "${failed[@]}" "slipway nest: these jobs stay queued in $PWD/queue:" '  3 large' 'status 75')"
	# Another allocation would not help these, so a script must not be told to ask for one.
	equal "$(outcome -- sh -c "$bad; sbatch -Q -d afterok:1 --wrap true" | tail -n 1)" 'status 1'
	equal "$(outcome -- sbatch -Q -H -J held --wrap true | tail -n 2)" "$(lines '  1 held (JobHeldUser)' 'status 76')"
}

@test "jobs that the user has cancelled, as dask does with its workers, have not failed" {
	equal "$(outcome -- sh -c 'sbatch -Q -o /dev/null --wrap "exec sleep 600"; sbatch -Q -H -a 1-5 --wrap true
		sbatch -Q -H -n1 : -n1 --wrap true; scancel --me')" 'status 0'
}

@test "cancelled jobs are not named beside one that has failed, and no number of them is a failure" {
	export SBATCH_OUTPUT=/dev/null
	equal "$(outcome -- sh -c 'sbatch -Q -H --wrap true; sbatch -Q -H -J bad -a 1-9 --wrap false
		scancel 1 2_[1-3] 2_[5-9]; scontrol release 2_4')" \
		"$(lines 'slipway nest: 1 job failed:' 'slipway nest:   2_4 (bad) FAILED: exit code 1' 'status 1')"
	equal "$(outcome -- sh -c 'seq 1005 | xargs -P4 -I{} sbatch -Q -H --wrap true; scancel --me')" 'status 0'
}

@test "a job that the nest itself has to cancel has failed" {
	start_nest -n1 -- sh -c 'trap "exit 0" TERM; sbatch -Q -J cut --wrap "touch runs; exec sleep 600"; while :; do sleep 0.05; done'
	await test -e runs
	kill -TERM "$(<group)"
	ends_with 1 "$nest_pid"
	contains "$(<err)" '1 (cut) CANCELLED'
}

@test "tasks are bound where the site grants fewer CPUs than its step sees, and told where it grants more" {
	cpus=$(nproc)
	((cpus > 1)) || skip 'this host has one CPU'
	says_only 0 1 in_job -n1 -- srun --cpu-bind=cores nproc
	slipway down
	taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" slipway up
	run -0 in_job -n2 -- srun -n2 --cpu-bind=cores true
	equal "$output" 'slipway: warning: tasks on n1 are not bound, because the site has granted 2 CPUs there and lets its step use 1'
	says_only 0 '' in_job -n2 -- srun -n2 true
}

@test "Intel MPI is kept from the site's libpmi, which only Slurm's srun can serve" {
	run -1 in_job -n1 -- env I_MPI_PMI_LIBRARY=/usr/lib64/libpmi.so.0 srun -Q printenv I_MPI_PMI_LIBRARY
	[[ $output != *libpmi* ]]
	equal "$(in_job -n1 -- env I_MPI_PMI_LIBRARY=/usr/lib64/libpmi2.so srun printenv I_MPI_PMI_LIBRARY)" /usr/lib64/libpmi2.so
}

@test "a site's script runs unchanged, within the allocation's time" {
	cat >job <<-'END'
		#!/bin/sh
		#SBATCH --partition=gpu-long --account=proj42 --qos=high --constraint=icelake&ib
		#SBATCH --time=2-0 --exclude=bad[01-09] --gres=gpu:a100:1 --output=result
		#SBATCH --reservation=course --licenses=scratch
		srun -p gpu-long -C icelake -A proj42 --gres=gpu:a100:1 squeue -h -j $SLURM_JOB_ID -o '%a %q %l'
	END
	in_job '-t 10 --gres=gpu:1' -- sbatch -Q job
	[[ $(<result) =~ ^proj42\ high\ [89]:[0-9][0-9]$ ]]
}

@test "a job is found, changed and cancelled by the site's names" {
	run -0 --separate-stderr in_job -N1 -- sh -ec '
		sbatch -Q -H -p gpu --wrap true; sbatch -Q -H -p short,long --wrap true; sbatch -Q -H -p gpu,main --wrap true
		squeue -h -p gpu,long,main -o %i:%P -S i
		scontrol update JobId=1 Partition=fat Features=icelake ExcNodeList=bad1
		scancel -p short,main
		squeue -h -o %i:%P
		sinfo -h -p fat -o %P:%N
		scontrol -o show partition fat | cut -d" " -f1
		scancel 1
		salloc -Q -p debug srun -x bad1 printenv SLURM_JOB_PARTITION
		sacct -nXP -r debug -o jobid'
	equal "$stderr$(xargs <<<"$output")" '1:gpu 3:main 1:fat fat:n1 PartitionName=fat debug 4'
}

@test "a queued job keeps off the nodes that it excludes, whichever allocation has them" {
	run -76 in_job '-w n1,n2' --dir queue -- sbatch -Q -H -x n2,n3 -o result --wrap 'echo $SLURMD_NODENAME'
	says 75 'these jobs stay queued' in_job '-w n3' --dir queue -- scontrol release 1
	run -0 in_job '-w n4' --dir queue -- true
	equal "$output$(<result)" n4
}

@test "the queue goes on in a later allocation, which lists what does not fit" {
	start_nest '-w n1,n2' --dir queue -- sh -c '
		sbatch -Q -o result --open-mode=append --wrap "echo \$SLURMD_NODENAME; [ -e again ] || exec sleep 600"
		sbatch -Q -J large -N3 -o large --wrap "echo \$SLURM_JOB_NODELIST"
		sbatch -Q -d afterok:1 -o after --wrap "echo after"
		touch submitted'
	await test -s result -a -e submitted
	says 125 'a folder has one controller at a time' in_job '-w n4' --dir queue -- true
	kill -TERM "$(<group)"
	wait "$nest_pid" || true

	touch again
	run -75 in_job '-w n3' --dir queue -- true
	equal "$(grep -v CANCELLED result | xargs) $(<after)" 'n1 n3 after'
	equal "${lines[0]}" "slipway nest: these jobs stay queued in $PWD/queue:"
	equal "${#lines[@]} ${lines[1]% (*}" '2   2 large'
	run -0 in_job '-w n[2-4]' --dir queue -- true
	equal "$output$(<large)" 'n[2-4]'
}

@test "jobs are rerun when the site kills the allocation under them" {
	sbatch -Q -w n1 -o /dev/null --wrap 'exec slipway nest --dir queue -- sbatch -o result --open-mode=append \
		--wrap "echo \$SLURM_RESTART_COUNT.; [ -e again ] || exec sleep 600"'
	await test -s result
	scancel 1
	await_end 1
	touch again
	run -0 in_job '-w n1' --dir queue -- true
	equal "$output$(grep -v CANCELLED result | xargs)" '. 1.'
}

@test "before the allocation ends, jobs time out, or with --dir go back to the queue" {
	in_job '-t 12s' -- srun sleep 600 >once 2>&1 3>&- &
	once=$!
	in_job '-t 12s' --dir waits -- sleep 600 >/dev/null 2>&1 3>&- &
	nest_pid=$!
	run -75 in_job '-t 12s' --dir queue -- sbatch -Q -J long -t 60 --wrap 'exec sleep 600'
	contains "$output" 'the allocation is about to end' '  1 long ('
	ends_with 75 "$nest_pid"
	wait "$once" || true
	contains "$(<once)" 'DUE TO TIME LIMIT'
	run -1 grep TIMEOUT < <(sacct -n -X -o state)
	# The next attempt has its own limit again.
	run -0 in_job -N1 --dir queue -- sh -c 'until squeue -h -t R -o %l | grep .; do sleep 0.02; done; scancel 1'
	equal "$output" 1:00:00
}

@test "Ctrl-C reaches nest and not the site's srun, and jobs end in order" {
	start_nest -N2 -- sh -c 'sbatch -Q -o result --wrap "trap \"echo warned\" USR1; trap \"echo ended; exit\" TERM
		echo ready; while :; do sleep 0.05; done 2>/dev/null"; echo $$ >shell'
	await test -s result -a -s shell
	await eval '[[ ! -e /proc/$(<shell) ]]'
	kill -USR1 "$(<group)"
	await grep -q warned result
	kill -INT -- "-$(<group)"
	ends_with 130 "$nest_pid"
	grep -qx ended result
	equal "$(drop_progress <err)" ''
	equal "$(sacct -n -P -j 1.0 -o state | tail -n 1)" COMPLETED
	nothing_is_left
}

@test "daemons that are killed come back, and nothing outlives a nest that is" {
	start_nest -N1 -- sh -c 'echo $SLIPWAY_DIR >dir; exec srun sh -c "echo \$SLIPWAY_DIR >node; echo \$\$ >task; exec sleep 600"'
	await test -s task
	SLIPWAY_DIR=$(<dir) kill_daemon controller
	SLIPWAY_DIR=$(<node) kill_daemon n1
	equal "$(SLIPWAY_DIR=$(<dir) srun --jobid=1 --overlap echo again)" again
	# An agent that hangs is killed.
	kill -STOP "$(SLIPWAY_DIR=$(<node) daemon_pid n1)"
	kill -KILL "$(<group)"
	await is_gone "$(<task)"
	await nothing_is_left
}

@test "the launch takes its options" {
	cp -a "$SLIPWAY_BUILD"/{bin,libexec} tmp/
	run -0 --separate-stderr in_job -N4 --nodelist 'n[3-4]' --srun-args '--label -J "my agents"' --prefix "$PWD/tmp" \
		--debug-daemons --timing -- srun -N2 sh -c 'echo $SLURMD_NODENAME $(readlink /proc/$PPID/exe)
			tr "\0" "\n" </proc/$PPID/environ | grep ^LD_LIBRARY_PATH'
	equal "$(sort -u <<<"$output")" "$(lines "LD_LIBRARY_PATH=$PWD/tmp/lib" {n3,n4}" $PWD/tmp/bin/slipwayd")"
	contains "$stderr" 'agent of n4 started' 'the launch on 2 node(s) took'
	[[ $stderr != *error* ]]
	equal "$(sacct -n -P -j 1.0 -o jobname | tail -n 1)" 'my agents'
}

@test "a launch that fails says why, and runs no command" {
	says 125 'not inside an allocation' slipway nest -- touch ran
	says 125 'is not in the allocation, n[1-2]' in_job -N2 --nodelist n4 -- touch ran
	says 125 'srun is not on PATH' salloc -Q env PATH=/nowhere "$SLIPWAY_BUILD/bin/slipway" nest -- /bin/touch ran
	says 125 "unrecognized option '--no-such-option'" in_job -N2 --srun-args --no-such-option -- touch ran
	says 125 /nowhere/bin/slipway in_job -N2 --prefix /nowhere -- touch ran

	mkdir -p slow/bin
	write_script slow/bin/slipway "echo \$\$ >>$PWD/sleepers; exec sleep 600"
	says 125 'no agent has started on n[1-2] in 1 s' in_job -N2 --prefix "$PWD/slow" --timeout 1 -- touch ran
	[[ ! -e ran ]]
	nothing_is_left
}

@test "a job is rerun though the site's signal reaches it before its agent" {
	sbatch -Q -w n1 -o /dev/null --wrap 'exec slipway nest --dir queue -- sbatch -o result --open-mode=append \
		--wrap "echo \$\$ >task; echo \$SLURM_RESTART_COUNT.; [ -e again ] || exec sleep 600"'
	await test -s result
	shepherd=$(ps -o ppid= -p "$(<task)" | xargs)
	agent=$(pgrep -f "slipwayd agent .*--dir $TMPDIR/")
	# So the agent hears of the job's end and of its own at the same moment.
	kill -STOP "$agent"
	kill "$(<task)"
	await is_gone "$shepherd"
	kill "$agent"
	kill -CONT "$agent"
	await_end 1
	touch again
	run -0 in_job '-w n1' --dir queue -- true
	equal "$output$(grep -v CANCELLED result | xargs)" '. 1.'
}
