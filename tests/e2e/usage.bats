#!/usr/bin/env bats
# What steps use, in sacct, sstat and seff.
# shellcheck disable=SC2016
load helper
load meter

setup() {
	enter_test_folder
	cluster_up --nodes 2
	# hold MB: keeps so much memory until the file "go" exists.
	cat >hold <<-'END'
		#!/bin/sh
		{ head -c "$1"M /dev/zero; touch "holds$1"; until [ -e go ]; do sleep 0.05; done; } |
			tail >/dev/null
	END
	# burn: uses 0.3 s of CPU time by its own count, however slow the machine.
	cat >burn <<-'END'
		#!/bin/bash
		until read -ra stat <"/proc/$$/stat" && ((stat[13] + stat[14] >= 30)); do :; done
	END
	chmod +x hold burn
}

# between LEAST MOST VALUE, of which only the leading digits count.
between() {
	local value=${3%%[!0-9]*}
	((value >= $1 && value <= $2)) || { echo "$3 is not from $1 to $2" >&2 && false; }
}

# said LABEL JOB: the rest of seff's line.
said() {
	seff "$2" | sed -n "s/^$1: //p"
}

@test "sacct says which task used most, and where" {
	touch go
	srun -N2 sh -c './hold $((20 + 40 * SLURM_PROCID))'
	await_end 1
	IFS='|' read -r most node task average written < <(sacct -nP -j 1.0 --units=M \
		-o MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxDiskWrite | tail -n 1)
	between 60 90 "$most"
	equal "$node $task" 'n2 1'
	between 40 70 "$average"
	between 120 122 "$written" # by head, and then by tail
	contains "$(sacct -nP -j 1.0 -o TRESUsageInMinNode)" fs/disk=n1,mem=n1
	equal "$(sacct -nXP -o MaxRSS,AveCPU,TRESUsageInTot)" '||'
}

@test "CPU time counts orphans, and a job's is that of its steps" {
	sbatch -W -n2 --wrap 'srun ./burn; (setsid sh -c "./burn; touch done" &)
		until [ -e done ]; do sleep 0.05; done'
	milliseconds() { sacct -nP -o JobID,TotalCPU | sed -n "s/^$1|00:0*\([0-9]*\)\.\?/\1/p" | sed 's/^0*//'; }
	await_end 1
	between 600 3000 "$(milliseconds 1.0)"
	between 300 3000 "$(milliseconds 1.batch)"
	between 900 6000 "$(milliseconds 1)"
}

@test "sstat shows running steps, also after their agent has restarted" {
	id=$(submit -N2 --wrap 'srun sh -c "echo \$\$ >pid\$SLURM_PROCID; ./hold \$((20 + 40 * SLURM_PROCID))"')
	await test -e holds20 -a -e holds60
	kill_daemon n2
	run -0 --separate-stderr sstat -nP -o JobID,MaxRSSNode "$id"
	equal "$output" '1.0|n1'
	# shellcheck disable=SC2154
	contains "$stderr" 'no answer from n2'
	slipway up
	IFS='|' read -r most node tasks < <(sstat -nP --noconvert -j "$id.0" -o MaxRSS,MaxRSSNode,NTasks)
	between 60000 90000 "$most"
	equal "$node $tasks" 'n2 2'
	equal "$(sstat -anP -o JobID "$id" | xargs)" '1.batch 1.0'
	contains "$(sstat -inP "$id" | tail -n 1)" "1.0|n2|$(<pid1),"
	between 80 200 "$(said 'Memory Utilized' "$id")"
	touch go
	await_end "$id"
	contains "$(sstat "$id" 2>&1)" 'sstat: error: No steps running for job 1'
	contains "$(sstat "$id.7" 2>&1)" 'sstat: error: StepId=1.7 not found running.'
	contains "$(sstat 99 2>&1)" "sstat: error: couldn't get steps for job 99"
	run -1 sstat
	run -1 sstat -o Colour 1
}

@test "seff sets what a job used against what it held" {
	touch go
	id=$(submit -c2 --mem=200 --wrap './burn; ./hold 50; exit 3')
	await_end "$id"
	run -0 seff "$id"
	contains "$output" 'State: FAILED (exit code 3)' 'Cores per node: 2'
	between 50 80 "$(said 'Memory Utilized' "$id")"
	between 25 40 "$(said 'Memory Efficiency' "$id")"
	contains "$output" '% of 200.00 MB'
	between 0 100 "$(said 'CPU Efficiency' "$id")"
	[[ $(said 'CPU Efficiency' "$id") != 0.00%* ]]
	contains "$(seff "$(submit -H --wrap true)")" 'not available for jobs in the PENDING state'
	says 1 'Job not found: 99' seff 99
}

@test "seff shows each task of an array, and their sum" {
	touch go
	sbatch -W -a 1-2 --mem=100 --wrap './hold $((30 * SLURM_ARRAY_TASK_ID))'
	equal "$(said 'Array Job ID' 1 | sort | xargs)" '1 1_1 1_2'
	between 30 59 "$(said 'Memory Utilized' 1_1)"
	says 0 $'Array Job ID: 1\nEnded Tasks: 2' seff -s 1
	between 60 90 "${output#*Memory Efficiency: }"
}

@test "sstat and seff have the energy of a step's GPU, and none without a meter" {
	equal "$(srun sstat -nP -o JobID,ConsumedEnergy 1)" '1.0|'
	slipway down --cancel
	plant_gpu driver 0 GPU-a 0
	cluster_up --nodes 1 --gpus 1 --set "NvmlLibrary=$PWD/driver/nvml.so" --set EnergyInterval=0.05 \
		--set "EnergySysfsRoot=$PWD/driver"
	id=$(submit -G1 --wrap 'until [ -e go ]; do sleep 0.05; done')
	await prints 0 sstat -nP -o ConsumedEnergyRaw "$id"
	put driver/gpus/0/energy_mj 7000
	await prints 7 sstat -nP -o ConsumedEnergyRaw "$id"
	touch go
	await_end "$id"
	contains "$(said 'Energy Consumed' "$id")" '0.00000194 kWh (measured'
}
