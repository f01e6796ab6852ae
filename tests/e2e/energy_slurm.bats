#!/usr/bin/env bats
# The meter, its hooks and the collector beside a real, unmodified Slurm.

load helper
load energy
load postgres

PEER=$BATS_TEST_DIRNAME/../peer/slurm-cluster

setup() {
	enter_test_folder
	postgres_create
	use_database
	export SLIPWAY_COLLECTOR=$PWD/collector
	peer_dir=$(mktemp -d /tmp/slipway-peer.XXXXXX)
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || tail -n 20 ./*.log || true
	[[ ! -e $peer_dir/.slurm-cluster ]] || slurm "$PEER" down "$peer_dir"
	stop meter
	stop collector
	rm -rf "$peer_dir"
	postgres_destroy
}

# Slipway's commands of the same names come first in PATH.
slurm() {
	SLURM_CONF=$peer_dir/etc/slurm.conf PATH=/usr/bin:/bin "$@"
}

# start ROLE OPTION...
start() {
	slipwayd "$@" --spool "$PWD/spool" >>"$1.log" 2>&1 3>&- &
	echo $! >"$1.pid"
}

# stop ROLE [SIGNAL]
stop() {
	[[ -e $1.pid ]] || return 0
	kill "-${2:-TERM}" "$(<"$1.pid")"
	await is_gone "$(<"$1.pid")"
	rm "$1.pid"
}

start_collector() {
	start collector --dir "$SLIPWAY_COLLECTOR" --set "AccountingDatabase=$DATABASE" --set EnergyPrice=2
	await slipway energy >/dev/null 2>&1
}

start_slurm() {
	local hook
	for hook in prolog epilog prolog-slurmctld; do
		printf '#!/bin/sh\nSLIPWAY_METER_SPOOL=%s exec %s\n' "$PWD/spool" \
			"$SLIPWAY_BUILD/libexec/slipway/slurm-hooks/$hook" >"$hook"
		chmod +x "$hook"
	done
	SLURM_CLUSTER_EXTRA_CONF=$(printf '%s\n' "Prolog=$PWD/prolog" "Epilog=$PWD/epilog" \
		"PrologSlurmctld=$PWD/prolog-slurmctld" PrologFlags=Alloc) slurm "$PEER" up "$peer_dir" 1 2
}

# run_job NAME JOULES
run_job() {
	slurm srun --exclusive -A physics -J "$1" ./burn "$2" host
	await prints '' slurm squeue -h
}

@test "jobs of a stock Slurm reach slipway energy and the same tables, through an outage of the collector" {
	plant_package "$PWD/sys/host"
	make_burner
	start meter --set "EnergySysfsRoot=$PWD/sys/host" --set EnergyInterval=0.05 --set NvmlLibrary=/nonexistent
	start_slurm
	start_collector
	run_job "it's one" 300
	await prints 300000000 energy .totals.jobs_uj -j 1

	stop collector KILL
	run_job two 500
	await grep -qr package-0 spool/pages
	cp -r spool/pages again
	start_collector
	await prints 500000000 energy .totals.jobs_uj -j 2
	mv again/* spool/pages
	echo nonsense >spool/pages/damaged.000000000001.page

	equal "$(energy '.totals | [.metered_uj, .jobs_uj, .cost > 0]')" '[800000000,800000000,true]'
	equal "$(energy '.accounts | map([.account, .jobs_uj])' --by account)" '[["physics",800000000]]'
	equal "$(energy '.jobs | map([.job, .name, .coverage > 0.5])' -j 1,2)" "[[\"1\",\"it's one\",true],[\"2\",\"two\",true]]"
	equal "$(ls spool/pages)" damaged.000000000001.page.bad
	await_export
	equal "$(sql 'SELECT a.cluster, jobid, a.job_name, a.userid, node_name, node_id, e1 - e0, energy_uj
		FROM allocations a JOIN jobs USING (jobid) JOIN executions e USING (jobid)
		JOIN measurements ON exec_id = e.id ORDER BY jobid')" \
		"peer|1|it's one|$UID|n1|0|300000000|300000000"$'\n'"peer|2|two|$UID|n1|0|500000000|500000000"
	equal "$(sql 'SELECT sum(metered_uj), sum(jobs_uj) FROM energy')" '800000000|800000000'
}
