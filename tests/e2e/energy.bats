#!/usr/bin/env bats
# Energy as users see it. The counters are files that the jobs themselves move, so each figure is known.

load helper
load energy

@test "with no meter every figure is empty, and slipway energy says why" {
	mkdir sys
	cluster_up --nodes 2 --set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary=/nonexistent
	srun true
	await_end 1
	equal "$(sacct -nP -o JobID,ConsumedEnergy,ConsumedEnergyRaw,EnergyMethod,EnergyCoverage)" $'1||||\n1.0||||'
	[[ $(sacct -nP -o AllocTRES) != *energy* ]]
	contains "$(scontrol show node n1)" 'CurrentWatts=n/s AveWatts=n/s'
	equal "$(energy '[.totals[]] | unique')" '[null]'
	equal "$(energy '[.totals[]] | unique' -j 1)" '[null]'
	run -0 slipway energy -j 1
	equal "${lines[0]}" 'Energy:  not metered'
	[[ $output == *'Why:     n1: '*EnergyCpuWatts* && $output != *n2* ]]
	equal "$(slipway energy --csv 2>/dev/null | tail -n 1)" 'total,,,,,,,,,,,'

	submit --hold --wrap true
	contains "$(slipway energy -j 2)" 'the job has not started'
}

@test "sacct and slipway energy show a job's joules, and every grouping adds up to the meters" {
	metered_cluster_up --set EnergyPrice=0.5 --set EnergyCurrency=EUR --set EnergyCarbonIntensity=400
	srun -N2 --exclusive -A physics -J $'=1+1,"x"\e[2J\xff' ./burn 900
	await_end 1
	await prints 1800 sacct -nPX -o ConsumedEnergyRaw
	equal "$(sacct -nP -o JobID,ConsumedEnergy,ConsumedEnergyRaw,EnergyMethod,EnergyCoverage)" \
		$'1|1.80K|1800|measured|100%\n1.0|1.80K|1800|measured|100%'
	contains "$(sacct -nPX -o AllocTRES)" ',energy=1800,'
	equal "$(energy '.totals | [.jobs_uj, .kwh, .cost, .co2_g]' -j 1)" '[1800000000,0.0005,0.00025,0.2]'
	equal "$(energy '[.nodes[] | .node, .jobs_uj]' -j 1 --by node)" '["n1",900000000,"n2",900000000]'
	equal "$(energy '.jobs[0].name' -j 1)" $'=1+1,"x"\e[2J\\xff'
	run -0 slipway energy -j 1
	contains "$output" 'Energy:  0.000500 kWh = 1800.0 J (measured, 100% of the run)' 'Cost:    0.000250 EUR'
	contains "$output" '"x"\x1b[2J\xff'
	contains "$(slipway energy -j 1 --by job --csv)" 'job,1,"'"'"'=1+1,""x""\x1b[2J\xff",1800000000,'

	set_counter "$PWD/sys/n1" 950
	equal "$(energy '.totals | [.metered_uj, .jobs_uj, .idle_uj + .other_uj]')" '[1850000000,1800000000,50000000]'
	equal "$(energy '[.users, .accounts, .nodes, .devices | map(.metered_uj)]' --by user,account,node,device)" \
		'[[1800000000],[1800000000],[950000000,900000000],[950000000,900000000]]'
	equal "$(energy '[.users[0].user, .accounts[0].account]' --by user,account)" "[\"$(id -un)\",\"physics\"]"
	equal "$(energy .totals.metered_uj -S now+1hour)" null
	equal "$(energy .totals.metered_uj -E now-1hour)" null
	cut=uts$(($(energy .end_us -j 1) / 1000000))
	equal $(($(energy '.totals.metered_uj // 0' -E "$cut") + $(energy .totals.metered_uj -S "$cut"))) 1850000000
}

@test "energy that is metered while the controller is dead counts once" {
	metered_cluster_up
	submit -w n1 --exclusive --wrap "touch started; until [ -e go ]; do sleep 0.02; done; ./burn 700; touch ended"
	await test -e started
	kill_daemon controller
	touch go
	await test -e ended
	slipway up >/dev/null
	await_end 1
	await prints 700 sacct -nPX -o ConsumedEnergyRaw
	restart_daemon controller
	equal "$(energy '.totals | [.metered_uj, .jobs_uj]')" '[700000000,700000000]'
}

@test "-j takes an array, its tasks, and a job twice" {
	metered_cluster_up
	sbatch --wait -w n1 --exclusive --array 1-3 --wrap "./burn \${SLURM_ARRAY_TASK_ID}00"
	await prints 600000000 energy .totals.jobs_uj -j 1
	equal "$(energy '[.jobs[] | .job, .jobs_uj]' -j '1_[1,3],1_3')" '["1_1",100000000,"1_3",300000000]'
	says 1 'there is no job 1_4' slipway energy -j 1_4
}

@test "an estimate says that it is one, and a running job's power is there at once" {
	mkdir sys
	cluster_up --nodes 1 --set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary=/nonexistent \
		--set EnergyIdleWatts=40 --set EnergyCpuWatts=10
	submit --exclusive --wrap 'sleep 600'
	await_state 1 RUNNING
	await prints true energy '.power | length > 1' -j 1
	equal "$(energy '[.totals.method, (.power[:-1] | map(.watts >= 39) | all)]' -j 1)" '["estimated",true]'
	contains "$(slipway energy -j 1)" '(estimated, '
	contains "$(slipway energy -j 1 --power --csv)" start_us,end_us,watts
	equal "$(sacct -nPX -o EnergyMethod)" estimated
	await has_watts n1
	contains "$(scontrol show node n1)" WattsMethod=estimated
}

@test "slipway energy names what is wrong with its arguments" {
	cluster_up --nodes 1
	while IFS='|' read -r arguments complaint; do
		# shellcheck disable=SC2086
		says 1 "$complaint" slipway energy $arguments
	done <<-'CASES'
		-j 7|there is no job 7
		-j 1.0|invalid job id: 1.0
		--job=|invalid job id
		--by colour|cannot group by 'colour'
		--by step|--by step needs -j
		--power|--power needs -j
		-S soon|invalid time: soon
		-S now -E now-1hour|ends before it starts
		--json --csv|exclude each other
		45|unexpected argument: 45
		--collector /nonexistent|is 'slipwayd collector' running
	CASES
}
