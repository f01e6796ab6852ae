#!/usr/bin/env bats
# The controller at its limit on open files, and the limit that jobs and hooks get.
# shellcheck disable=SC2016
load helper

teardown() {
	touch go
	[[ ! ${holder:-} ]] || kill "$holder"
	[[ ! ${desk:-} ]] || slipway down --dir "$desk"
	cluster_down
}

small_cluster_up() {
	(ulimit -n 96 && cluster_up --nodes 1 --cpus 2)
}

GATED='until [ -e go ]; do sleep 0.1; done'

says_it_is_short() {
	grep -q 'limit of [0-9]* open files' "$SLIPWAY_DIR/log/controller.log"
}

submit_many_steps() {
	submit -n2 --wrap "for i in \$(seq 100); do
		SLIPWAY_RETRY_SECONDS=2 srun -Q -n1 --exact sh -c '$GATED; echo \$0 >>ran' \$i & done; touch all; wait"
	await test -e all
}

each_step_runs_once() {
	touch go
	await_state 1 COMPLETED
	equal "$(sort -n ran)" "$(seq 100)"
}

@test "more waiting steps than descriptors keep out no command, and each of them runs" {
	small_cluster_up
	submit_many_steps
	await says_it_is_short
	await grep -q 'near its limit on open files' slurm-1.out
	equal "$(squeue -h -o %T)" RUNNING
	scancel "$(submit --wrap true)"
	restart_daemon n1
	each_step_runs_once
}

@test "so it is when the limit is lowered under the controller" {
	cluster_up --nodes 1 --cpus 2
	submit_many_steps
	has_many_open() { (($(find "/proc/$(daemon_pid controller)/fd" | wc -l) > 100)); }
	await has_many_open
	prlimit --pid "$(daemon_pid controller)" --nofile=80:80
	equal "$(squeue -h -o %T)" RUNNING
	await says_it_is_short
	each_step_runs_once
}

@test "commands that wait for nodes do not keep out the steps of the job that has them" {
	small_cluster_up
	submit -n2 --wrap "$GATED; srun true"
	await_state 1 RUNNING
	for i in {1..70}; do
		srun -Q echo "$i" >>ran 2>/dev/null 3>&- &
	done
	await says_it_is_short
	touch go
	wait
	equal "$(sort -n ran)" "$(seq 70)"
	equal "$(job_state 1)" COMPLETED
}

@test "nor do they keep out the commands of a joined host whose agent is short of descriptors" {
	cluster_up --nodes 1 --listen 127.0.0.1
	desk=$BATS_TEST_TMPDIR/desk
	slipway invite desk --login | (ulimit -n 96 && slipway join --dir "$desk")
	for i in {1..60}; do
		SLIPWAY_DIR=$desk sbatch -Q -W -o /dev/null --wrap "$GATED; echo $i >>ran" 2>>said 3>&- &
	done
	await grep -q 'waiting for one' said
	SLIPWAY_DIR=$desk squeue
	touch go
	wait
	equal "$(sort -n ran)" "$(seq 60)"
}

@test "connections that ask nothing make way" {
	small_cluster_up
	perl -MIO::Socket::UNIX -e 'push @all, IO::Socket::UNIX->new(Peer => $ARGV[0]) || die for 1 .. 150;
		open READY, ">ready"; sleep 600' "$SLIPWAY_DIR/run/controller" 3>&- &
	holder=$!
	await test -e ready
	scancel "$(submit -H --wrap true)"
	says_it_is_short
}

@test "daemons raise their soft limit; a job gets its submitter's, and a hook the first one" {
	write_script hook "ulimit -Sn >>$PWD/hooks"
	(ulimit -Sn 300 && cluster_up --nodes 1 --set "Prolog=$PWD/hook" --set "PrologSlurmctld=$PWD/hook")
	for daemon in controller n1; do
		equal "$(prlimit --pid "$(daemon_pid "$daemon")" --nofile --noheadings --raw -o SOFT)" "$(ulimit -Hn)"
	done
	ulimit -Sn 500
	equal "$(srun --task-epilog="$PWD/hook" sh -c 'ulimit -Sn')" 500
	equal "$(xargs <hooks)" '300 300 300'
	equal "$(srun --propagate=NONE sh -c 'ulimit -Sn')" 300
}
