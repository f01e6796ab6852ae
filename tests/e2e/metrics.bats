#!/usr/bin/env bats
# slipway metrics. promtool passes all that it prints.
# shellcheck disable=SC2154
load helper
load meter

# scrape [OPTION...]: into "scraped".
scrape() {
	slipway metrics "$@" >scraped
	promtool check metrics <scraped
}

# has SAMPLE...
has() {
	local sample
	for sample; do
		grep -qxF "slipway_$sample" scraped || { echo "no $sample in:" && cat scraped && false; }
	done
}

@test "it counts jobs, nodes and what they have" {
	cluster_up --gpus 2 --set 'PartitionName=main Nodes=ALL Default=YES' --set 'PartitionName=spare Nodes=n4'
	sbatch -Q -W --wrap true
	sbatch -Q -W --wrap false || true
	scontrol update nodename=n4 state=drain reason=fan
	kill_daemon n3
	await prints 'down*' sinfo -h -p main -n n3 -o %T
	sbatch -Q -w n1 -c3 --mem=1024 --gres=gpu:1 --wrap 'sleep 600'
	sbatch -Q -H -a 1-1000000 -c2 --wrap true
	sbatch -Q -p spare -d afterok:2 --wrap true
	scrape
	has 'up 1' 'scrape_complete 1' 'export_backlog 0' \
		'jobs{partition="main",state="running"} 1' 'jobs{partition="main",state="pending"} 1000000' \
		'jobs{partition="spare",state="pending"} 1' 'jobs{partition="spare",state="running"} 0' \
		'job_cpus{partition="main",state="pending"} 2000000' 'job_cpus{partition="main",state="running"} 3' \
		'pending_jobs{reason="held"} 1000000' 'pending_jobs{reason="dependency_never_satisfied"} 1' \
		'nodes{state="'{mixed,idle,down,drained}'"} 1' 'node_up{node="n3"} 0' \
		'cpus{state="allocated"} 3' 'cpus{state="idle"} 5' 'cpus{state="unavailable"} 8' \
		'memory_bytes{state="allocated"} 1073741824' 'gpus{state="allocated"} 1' 'gpus{state="idle"} 3' \
		'jobs_started_total 3' 'jobs_ended_total{outcome="'{completed,failed}'"} 1'
	run -1 grep '^slipway.*\(joules\|watts\)' scraped
}

@test "its energy counters are the ledger's, and users' text stays text" {
	plant_package sys
	slipway up --nodes 1 --cpus 1 --set "EnergySysfsRoot=$PWD/sys" --set EnergyInterval=0.05
	await prints 1 eval 'slipway status | grep -c ^Meter'
	sbatch -Q -A 'a"b\c{},é' --wrap 'touch begun; until [ -e go ]; do sleep 0.02; done'
	await test -e begun
	slipway energy >/dev/null
	set_counter sys 5
	touch go
	slipway wait -q
	scrape
	equal "$(awk '/^slipway_node_energy/ { sum += $2 } END { print sum }' scraped)" 5
	joules=$(awk '/^slipway_node_energy.*"jobs"/ { print $2 }' scraped)
	has "user_energy_joules_total{uid=\"$EUID\",user=\"$(id -un)\"} $joules" \
		"account_energy_joules_total{account=\"a\\\"b\\\\c{},é\"} $joules"
	await eval 'slipway metrics | grep -q "^slipway_node_power_watts{node=\"n1\",method=\"measured\"} [0-9]"'
	scrape --no-energy
	run -1 grep joules scraped
}

@test "an export that is stuck shows as a backlog" {
	cluster_up --set "AccountingDatabase=host=$PWD/no-server"
	sbatch -Q -W --wrap true
	await eval 'slipway metrics | grep -qx "slipway_export_failing 1"'
	scrape
	has 'export_configured 1'
	grep -qx 'slipway_export_backlog [1-9][0-9]*' scraped
}

@test "a controller that is absent, hung or dead is slipway_up 0" {
	down=$'# HELP slipway_up Whether the controller answers.\n# TYPE slipway_up gauge\nslipway_up 0'
	scrape
	equal "$(<scraped)" "$down"
	cluster_up
	kill -STOP "$(daemon_pid controller)"
	run -0 --separate-stderr slipway metrics --timeout 1
	kill_daemon controller
	equal "$output" "$down"
	contains "$stderr" 'gave no answer in 1 s'
	scrape
	equal "$(<scraped)" "$down"
}

@test "a hung controller whose backlog has filled holds up neither metrics nor wait" {
	cluster_up --nodes 1
	sbatch -Q -H --wrap true
	controller=$(daemon_pid controller)
	kill -STOP "$controller"
	perl -MSocket -e 'while (1) {
		socket my $caller, AF_UNIX, SOCK_STREAM | Socket::SOCK_NONBLOCK, 0 or die $!;
		connect $caller, pack_sockaddr_un $ARGV[0] or exit !$!{EAGAIN};
	}' "$SLIPWAY_DIR/run/controller"
	scraped=$(timeout -s KILL 30 slipway metrics 2>&1) || true
	waited=$(SLIPWAY_RETRY_SECONDS=0 timeout -s KILL 30 slipway wait 2>&1) || true
	kill -KILL "$controller"
	await is_gone "$controller"
	contains "$scraped" 'takes no more calls' 'slipway_up 0'
	contains "$waited" 'takes no more calls'
}

@test "-o replaces a file that the exporter's user can read, and leaves nothing else" {
	cluster_up
	mkdir out
	(umask 077 && slipway metrics -o out/slipway.prom && slipway metrics -o out/slipway.prom)
	equal "$(stat -c '%n %a' out/*)" 'out/slipway.prom 644'
	promtool check metrics <out/slipway.prom
	says 1 'cannot write missing/slipway.prom: No such file' slipway metrics -o missing/slipway.prom
	says 1 'not a plain file' slipway metrics -o out
}
