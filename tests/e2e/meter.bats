#!/usr/bin/env bats
# A cluster's meters, against made-up counters.
load helper
load meter

teardown() {
	cluster_down
	stop_simulation
}

metered_up() {
	cluster_up --nodes 1 --set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary= \
		--set EnergyInterval=0.1 "$@"
	await has_meter
}

meter_pid() {
	slipway status --json | jq -e '.meters[0].pid'
}

has_meter() {
	meter_pid >/dev/null
}

# has_new_meter OLD_PID: and the old one has been reaped.
has_new_meter() {
	[[ ! -e /proc/$1 ]] && has_meter
}

total() {
	slipway energy --json "${@:2}" | jq ".totals.$1"
}

# joules JOB[.STEP]
joules() {
	sacct -n -P -j "${1%.*}" -o JobID,ConsumedEnergyRaw | sed -n "s/^$1|//p"
}

# start_job [OPTION...]: one that runs until finish_job, and that the meter knows of.
start_job() {
	job=$(submit "$@" --wrap "touch started.\$SLURM_JOB_ID; until [ -e end.\$SLURM_JOB_ID ]; do sleep 0.05; done")
	await test -e "started.$job"
	slipway energy >/dev/null
}

finish_job() {
	touch "end.$job"
	await_state "$job" COMPLETED
}

# near ACTUAL EXPECTED SLACK: the last two are expressions.
near() {
	awk "BEGIN { exit !(($1 - ($2)) ^ 2 <= ($3) ^ 2) }" || equal "$1" "$2, give or take $3"
}

@test "a busy and a sleeping job on one node get what the model predicts" {
	simulate_package sys 400000000 40 100
	metered_up --set EnergyIdleWatts=40
	asleep=$(submit -c 2 --wrap 'until [ -e end ]; do sleep 0.5; done')
	await_state "$asleep" RUNNING
	# It burns CPU time until the counter has wrapped, and for a second at least.
	cat >busy <<-'EOF'
		#!/bin/bash
		until [[ -e end ]]; do :; done
	EOF
	busy=$(submit -c 1 busy)
	has_wrapped() { (($(total metered_uj) > 400000000 && $(total 'jobs_uj // 0' -j "$busy") > 110000000)); }
	slowly() { sleep 0.5 && "$@"; }
	await slowly has_wrapped
	touch end
	await_state "$busy" COMPLETED
	await_state "$asleep" COMPLETED

	for job in "$busy:1" "$asleep:2"; do
		report=$(slipway energy --json -j "${job%:*}")
		seconds=$(jq '(.end_us - .start_us) / 1e6' <<<"$report")
		cpu=$(sacct -n -P -j "${job%:*}.batch" -o TotalCPU | awk -F: '{ print 60 * $1 + $2 }')
		held="40 * ${job#*:} / 4 * $seconds"
		near "$(jq '.totals.static_uj / 1e6' <<<"$report")" "$held" "0.15 * $held"
		near "$(jq '.totals.dynamic_uj / 1e6' <<<"$report")" "100 * $cpu" "15 * $cpu + 5"
		equal "$(jq -r .totals.method <<<"$report")" apportioned
	done
	slipway energy --json | jq -e '.totals | .metered_uj == .jobs_uj + .idle_uj + .other_uj'
}

@test "an exclusive job gets the whole meter, which sstat and scontrol show meanwhile" {
	plant_package sys
	metered_up
	set_counter sys 7
	await prints 7000000 total metered_uj
	start_job --exclusive
	set_counter sys 107
	await prints 100 slipway sstat -n -P -j "$job.batch" -o ConsumedEnergyRaw
	has_watts() { scontrol show node n1 | grep -q 'AveWatts=[1-9]'; }
	await has_watts
	finish_job
	equal "$(sacct -n -P -X -j "$job" -o ConsumedEnergyRaw,EnergyMethod)" '100|measured'
	contains "$(slipway status)" 'Meter of this host: rapl'
}

@test "sstat and seff have the meter read, and do not wait for its next sample" {
	plant_package sys
	metered_up --set EnergyInterval=60
	start_job --exclusive
	set_counter sys 100
	SECONDS=0
	await prints 100 slipway sstat -n -P -j "$job.batch" -o ConsumedEnergyRaw
	set_counter sys 3600
	await prints '3.60K' slipway sstat -n -P -j "$job.batch" -o ConsumedEnergy
	equal "$(slipway sstat --noconvert -n -P -j "$job.batch" -o ConsumedEnergy)" 3600
	contains "$(slipway seff "$job")" 'Energy Consumed: 0.00100 kWh (measured'
	((SECONDS < 50))
}

@test "virtual nodes count their host's meter once, unless %n gives each its own" {
	plant_package sys
	metered_up --nodes 3
	start_job -N 3 --exclusive
	set_counter sys 90
	finish_job
	equal "$(joules "$job") $(total metered_uj)" '90 90000000'
	slipway down

	plant_package n1
	plant_package n2
	plant_gpu shared 0 GPU-a 0
	rm end.* started.*
	SLIPWAY_DIR=$PWD/other
	metered_up --nodes 2 --set "EnergySysfsRoot=$PWD/%n" --set "NvmlLibrary=$PWD/shared/nvml.so"
	start_job -N 2 --exclusive
	set_counter n1 10
	set_counter n2 20
	put shared/gpus/0/energy_mj 5000
	finish_job
	equal "$(joules "$job") $(total metered_uj)" '35 35000000'
}

@test "a GPU's energy goes to the job that holds it" {
	plant_gpu nv 0 GPU-a 1
	plant_gpu nv 1 GPU-b 0
	plant_gpu nv 2 GPU-c 2
	metered_up --gpus 3 --set "NvmlLibrary=$PWD/nv/nvml.so"
	start_job --gres=gpu:1
	first=$job
	start_job --gres=gpu:1
	put nv/gpus/0/energy_mj 30000
	put nv/gpus/1/energy_mj 50000
	put nv/gpus/2/energy_mj 7000
	finish_job
	equal "$(joules "$job")" 50
	job=$first
	finish_job
	equal "$(joules "$job") $(total idle_uj)" '30 7000000'
}

@test "a meter that is killed is started again, and its totals go on" {
	plant_package sys
	metered_up
	start_job --exclusive
	for joules in 10 20 30; do
		pid=$(meter_pid)
		kill -KILL "$pid"
		set_counter sys "$joules"
		await has_new_meter "$pid"
	done
	finish_job
	equal "$(joules "$job") $(total metered_uj)" '30 30000000'
}

@test "a job ends without a meter that stands still, which is then killed and replaced" {
	plant_package sys
	metered_up
	start_job --exclusive
	set_counter sys 40
	await prints 40000000 total jobs_uj
	pid=$(meter_pid)
	kill -STOP "$pid"
	finish_job
	await has_new_meter "$pid"
	set_counter sys 45
	await prints 45000000 total metered_uj
	equal "$(joules "$job")" 40
}

@test "a source that hangs in the middle of a job costs it nothing" {
	plant_gpu nv 0 GPU-a 0
	metered_up --set "NvmlLibrary=$PWD/nv/nvml.so"
	start_job --exclusive
	pid=$(meter_pid)
	put nv/gpus/0/energy_mj hang
	await test -e nv/gpus/hanging
	put nv/gpus/0/energy_mj 60000
	await has_new_meter "$pid"
	finish_job
	await prints 60 joules "$job"
	contains "$(cat "$SLIPWAY_DIR/log/node-n1.log")" 'a source does not answer: nvml'
}

@test "energy is counted once when the agent and the controller die in the middle of a job" {
	plant_package sys
	metered_up
	start_job --exclusive
	set_counter sys 10
	kill_daemon controller
	kill_daemon n1
	set_counter sys 25
	slipway up >/dev/null
	finish_job
	equal "$(joules "$job") $(total metered_uj)" '25 25000000'
	pid=$(meter_pid)
	slipway down
	await is_gone "$pid"
}

@test "a cluster that comes up with fewer nodes has its host between those" {
	plant_package sys
	metered_up --nodes 3
	slipway down
	metered_up --nodes 1
	start_job --exclusive
	set_counter sys 30
	finish_job
	equal "$(joules "$job")" 30
}

@test "with no source jobs run and have no figure, until one appears" {
	cluster_up --nodes 1 --set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary=
	srun true
	await_end 1
	equal "$(joules 1)" ''
	contains "$(slipway energy 2>&1)" 'no RAPL counters'
	plant_package sys
	scontrol reconfigure
	await has_meter
	start_job --exclusive
	set_counter sys 5
	finish_job
	equal "$(joules "$job")" 5
}
