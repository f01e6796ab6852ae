#!/usr/bin/env bats
# A request that is sent again after a lost reply acts once.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	up
	cat >job.sh <<-'END'
		#!/usr/bin/env perl
		$| = 1;
		$SIG{$_} = sub { print "$_[0]\n" } for qw(USR1 USR2);
		print "attempt ", $ENV{SLURM_RESTART_COUNT} // 0, "\n";
		sleep 1 while 1;
	END
	submit -o out --open-mode=append -t 10 job.sh
	await test -s out
}

teardown() {
	rm -f gate
	cluster_down
}

up() {
	SYNC_GATE=$PWD/gate LD_PRELOAD=$SLIPWAY_BUILD/tests/standins/sync.so cluster_up --nodes 1
}

# across_crash COMMAND...: the controller is killed when it has committed, and has not yet replied.
across_crash() {
	touch gate
	"$@" 3>&- &
	await test -e gate.reached
	kill_daemon controller
	rm gate gate.reached
	up
	wait $!
}

# with_lost_reply COMMAND...: through a go-between that drops the first answer, and hangs up.
with_lost_reply() {
	mkdir -p lossy/sockets
	ln -s "$PWD/lossy/sockets" lossy/run
	chmod 700 lossy lossy/sockets
	perl -MIO::Socket::UNIX -MIO::Select -e '
		alarm 60;
		$listener = IO::Socket::UNIX->new(Local => "lossy/run/controller", Listen => 1) or die $!;
		open READY, ">lossy/ready";
		for $is_lost (1, 0) {
			$command = $listener->accept;
			$controller = IO::Socket::UNIX->new(Peer => $ARGV[0]) or die $!;
			while (($from) = IO::Select->new($command, $controller)->can_read) {
				sysread $from, $bytes, 65536 or last;
				last if $is_lost && $from == $controller && $bytes !~ /^SW.{6}\x92\x0d/s;
				syswrite $from == $command ? $controller : $command, $bytes;
			}
			close $command;
		}' "$SLIPWAY_DIR/run/controller" 3>&- &
	await test -e lossy/ready
	SLIPWAY_DIR=$PWD/lossy "$@"
	wait $!
	rm -r lossy
}

# What the job has printed of all that was sent to it so far.
output() {
	scancel -b -s USR2 1
	await grep -q USR2 out
	xargs <out
}

@test "a signal arrives once, whether the reply or the controller is lost" {
	with_lost_reply scancel -b -s USR1 1
	await grep -q USR1 out
	across_crash scancel -b -s USR1 1
	await prints 2 grep -c USR1 out
	equal "$(output)" 'attempt 0 USR1 USR1 USR2'
}

@test "a signal for a node whose agent is away arrives when it is back, and not again" {
	agent=$(daemon_pid n1)
	kill -STOP "$agent"
	for command in 'scancel -b -s USR1 1' squeue; do
		kill_daemon controller
		slipway up 3>&- &
		$command
		kill $! && wait $! || true
	done
	kill -CONT "$agent"
	await grep -q USR1 out
	kill_daemon controller
	up
	equal "$(output)" 'attempt 0 USR1 USR2'
}

@test "a notice is written once" {
	with_lost_reply scontrol notify 1 first
	across_crash scontrol notify 1 second
	await grep -q second out
	equal "$(output | grep -o 'first\|second' | xargs)" 'first second'
}

@test "a requeue makes one more attempt" {
	across_crash scontrol requeue 1
	await grep -q 'attempt 1' out
	with_lost_reply scontrol requeue 1
	await grep -q 'attempt 2' out
	equal "$(sacct -nPXD -j 1 -o State | xargs)" 'REQUEUED REQUEUED RUNNING'
}

@test "a relative change is made once, and what has worked is not then refused" {
	across_crash scontrol update JobId=1 TimeLimit+=5
	with_lost_reply scontrol update JobId=1 TimeLimit+=5
	equal "$(squeue -h -o %l)" 20:00
	across_crash scontrol suspend 1
	with_lost_reply scontrol resume 1
	sacctmgr -i add account lab
	across_crash sacctmgr -i delete account lab
	submit -H --wrap true
	across_crash scancel -v 2 2>said
	run -1 grep -i error said
}

@test "a filter that is sent again spares the jobs that were submitted since" {
	kill_daemon controller
	scancel --me 2>said 3>&- &
	await grep -q 'is down' said
	kill -STOP $!
	up
	newer=$(submit -H --wrap true)
	kill -CONT $!
	wait $!
	await prints "$newer" squeue -h -o %i
}

@test "a partition is created or deleted once" {
	with_lost_reply scontrol create PartitionName=p Nodes=n1
	with_lost_reply scontrol delete PartitionName=p
	equal "$(sinfo -h -o %R)" main
}
