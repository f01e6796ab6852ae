#!/usr/bin/env bats
# The export to a real PostgreSQL.

load helper
load energy
load postgres

setup_file() {
	postgres_create
}

teardown_file() {
	postgres_destroy
}

setup() {
	enter_test_folder
	use_database
}

teardown() {
	[[ -z ${frozen:-} ]] || kill -CONT "$frozen"
	cluster_down
}

# The database has what the controller has, row for row and microjoule for microjoule.
compare_rows() {
	await_export
	equal "$(sql "SELECT jobid, state, exit_code || ':' || exit_signal, nodelist, energy_uj / 1000000 FROM jobs ORDER BY 1")" \
		"$(sacct -nPX -o JobIDRaw,State,ExitCode,NodeList,ConsumedEnergyRaw)"
	equal "$(sql "SELECT jobid || '.' || step, state, energy_uj / 1000000 FROM steps" | sort)" \
		"$(sacct -nP -o JobIDRaw,State,ConsumedEnergyRaw | grep -F . | sort)"
	equal "$(sql 'SELECT jobid FROM allocations ORDER BY id')" "$(sql 'SELECT jobid FROM jobs ORDER BY ts_start, jobid')"
	equal "$(sql 'SELECT count(*) FROM executions')" "$(sql 'SELECT sum(nnodes) FROM jobs')"
	equal "$(sql 'SELECT count(*) FROM measurements')" "$(sql 'SELECT sum(nnodes) FROM jobs')"
	equal "$(sql 'SELECT sum(metered_uj), sum(jobs_uj), (SELECT sum(static_uj + dynamic_uj) FROM job_energy) FROM energy')" \
		"$(energy '.totals | "\(.metered_uj)|\(.jobs_uj)|\(.jobs_uj)"')"
}

burn_job() {
	sbatch --wait -N2 --exclusive --wrap "srun ./burn $1" >/dev/null
}

@test "EPS's queries run, and an allocation's row is there while its job runs" {
	metered_cluster_up --set "AccountingDatabase=$DATABASE"
	submit -N2 --exclusive -J first --wrap "srun ./burn 300; until [ -e go ]; do sleep 0.02; done; exit 3"
	await prints "1|first|2|$UID" sql 'SELECT jobid, job_name, nnodes, userid FROM allocations WHERE id > 0 AND ts <= now()'
	equal "$(sql 'SELECT state, ts_end, (SELECT count(*) FROM executions) FROM jobs')" 'RUNNING||0'
	touch go
	await_end 1
	await prints 600 sacct -nPX -o ConsumedEnergyRaw
	compare_rows
	equal "$(sql 'SELECT a.job_name, node_name, node_id, device_uid, device_type, e1 - e0, utilization
		FROM allocations a JOIN executions e USING (jobid) JOIN measurements m ON exec_id = e.id
		WHERE t1 > t0 AND ts_end > ts_start AND device_name IS NOT NULL ORDER BY node_id')" \
		$'first|n1|0|package-0|cpu|300000000|100\nfirst|n2|1|package-0|cpu|300000000|100'
}

@test "jobs go on while the database is down, and every row arrives once though the controller is killed" {
	metered_cluster_up --set "AccountingDatabase=$DATABASE"
	burn_job 10
	await_export
	postgres_stop
	burn_job 20
	await export_is failing
	run -1 slipway accounting
	[[ $output == *Backlog:*[1-9]*Error:*database* ]]
	restart_daemon controller
	burn_job 30
	postgres_start
	burn_job 40
	await prints 200000000 energy .totals.jobs_uj
	compare_rows
}

@test "a transaction that commits after its controller has died is not repeated" {
	metered_cluster_up --set "AccountingDatabase=$DATABASE"
	await_export
	# This holds a commit that brings energy, until there is a row in go.
	sql 'CREATE TABLE go ();
		CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON measurements INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION hold()'
	burn_job 10
	await prints 1 sql "SELECT count(*) FROM pg_stat_activity WHERE query = 'COMMIT' AND wait_event = 'PgSleep'"
	kill_daemon controller
	sql 'INSERT INTO go DEFAULT VALUES'
	await prints t sql 'SELECT count(*) > 0 FROM measurements'
	slipway up >/dev/null
	burn_job 20
	await prints 60000000 energy .totals.jobs_uj
	compare_rows
}

@test "an outage that outlasts PurgeJobAfter loses nothing, and neither do the cluster's totals" {
	metered_cluster_up --set "AccountingDatabase=$DATABASE" --set PurgeJobAfter=1s
	postgres_stop
	burn_job 10
	burn_job 20
	await prints '' sacct -nPX -j 1
	says 1 purged slipway energy -j 1
	equal "$(energy '[.totals.metered_uj, .users[0].jobs_uj]')" '[60000000,60000000]'
	postgres_start
	await_export
	equal "$(sql 'SELECT jobid, state, energy_uj FROM jobs ORDER BY 1')" $'1|COMPLETED|20000000\n2|COMPLETED|40000000'
}

@test "a server that hangs holds up neither jobs nor the cluster's stop" {
	metered_cluster_up --set "AccountingDatabase=$DATABASE"
	await_export
	frozen=$(sql "SELECT pid FROM pg_stat_activity WHERE application_name = 'slipway' AND datname = current_database()")
	kill -STOP "$frozen"
	burn_job 10
	burn_job 20
	equal "$(slipway accounting --json | jq '.backlog > 0')" true
	slipway down
	contains "$(tail -n 1 "$SLIPWAY_DIR/log/controller.log")" 'controller stopped'
	kill -CONT "$frozen"
	frozen=
	slipway up >/dev/null
	await prints 60000000 energy .totals.jobs_uj
	compare_rows
}

@test "clusters share a database, even under one name, and a throw-away one leaves its rows" {
	for name in one two two; do
		slipway with --nodes 1 --set "ClusterName=$name" --set "AccountingDatabase=$DATABASE" -- \
			sbatch --wait -J "on $name" --wrap true
	done
	equal "$(sql 'SELECT c.name, cluster, jobid, job_name, state FROM jobs JOIN clusters c ON id = cluster_id ORDER BY id')" \
		$'one|one|1|on one|COMPLETED\ntwo|two|1|on two|COMPLETED\ntwo|two|1|on two|COMPLETED'
	equal "$(sql 'SELECT count(*) FROM executions')" 3
}

@test "a throw-away cluster waits for a slow database, and tells of one that is gone" {
	local options=(--nodes 1 --set "AccountingDatabase=$DATABASE")
	slipway with "${options[@]}" -- srun true
	sql 'CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(2); RETURN NEW; END $$;
		CREATE TRIGGER slow BEFORE INSERT ON allocations FOR EACH ROW EXECUTE FUNCTION dawdle()'
	slipway with "${options[@]}" -- srun -J late true
	equal "$(sql "SELECT state FROM jobs WHERE job_name = 'late'")" COMPLETED

	postgres_stop
	says 0 'changes have not reached the database: cannot connect' slipway with "${options[@]}" -- srun true
}

@test "text stays text, whatever the database's encoding, and a new database gets the earlier jobs" {
	local name=$'\'); DROP TABLE jobs; -- "\\ $1 \xff \xe2\x82\xac'
	echo ClusterName=lab >site.conf
	cluster_up --nodes 1 --config site.conf
	srun -J "$name" true
	scancel "$(submit --hold --wrap true)"
	equal "$(slipway accounting --json | jq -c '[.state, .backlog]')" '["off",0]'
	echo "AccountingDatabase=$DATABASE" >>site.conf
	scontrol reconfigure
	await prints t sql "SELECT to_regclass('jobs') IS NOT NULL"
	await_export
	equal "$(sql 'SELECT job_name, step_name FROM allocations JOIN steps USING (jobid)')" \
		"${name/$'\xff'/\\xff}|${name/$'\xff'/\\xff}"
	equal "$(sql 'SELECT state, ts_start FROM jobs WHERE jobid = 2')" 'CANCELLED|'

	use_database ENCODING LATIN1 TEMPLATE template0
	echo "AccountingDatabase=$DATABASE" >>site.conf
	scontrol reconfigure
	await_export
	contains "$(sql 'SELECT job_name FROM jobs WHERE jobid = 1')" ' \xff \xe2\x82\xac'
}

@test "the connection string is shown nowhere, even when it is wrong" {
	while IFS='|' read -r string complaint; do
		echo "AccountingDatabase = $string # a comment" >site.conf
		cluster_up --nodes 1 --config site.conf
		await export_is failing
		says 1 "$complaint" slipway accounting
		{
			echo "$output"
			scontrol show config
			srun env
			slipway check-config site.conf
			slipway up --set "AccountingDatabase=$string port=1" || true
			cat "$SLIPWAY_DIR"/log/*
		} >seen 2>&1
		run -1 grep hunter2 seen
		equal "$(grep -rl hunter2 "$SLIPWAY_DIR" | xargs stat -c %a | sort -u)" 600
		slipway down --cancel
		rm -r "$SLIPWAY_DIR"
	done <<-CASES
		$DATABASE password='x #hunter2'|password authentication failed
		host=$POSTGRES_DIR password=x hunter2|libpq cannot read AccountingDatabase
		host=$POSTGRES_DIR sslmode=hunter2|invalid sslmode
	CASES
}

@test "the export says so when libpq is missing, or when others' tables are in its way" {
	mkdir broken
	touch broken/libpq.so.5
	sql 'CREATE TABLE allocations (id serial); CREATE SCHEMA ours'
	LD_LIBRARY_PATH=$PWD/broken cluster_up --nodes 1 --set "AccountingDatabase=$DATABASE"
	srun true
	await export_is failing
	contains "$(slipway accounting)" 'install the package libpq5'
	rm broken/libpq.so.5
	await bash -c 'slipway accounting | grep -q "already exists.*search_path"'
	slipway down
	slipway up --set "AccountingDatabase=$DATABASE options=-csearch_path=ours" >/dev/null
	await_export
	equal "$(sql 'SELECT (SELECT count(*) FROM allocations), count(*) FROM ours.allocations')" '0|1'
}
