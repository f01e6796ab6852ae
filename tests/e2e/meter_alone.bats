#!/usr/bin/env bats
# The meter's own commands, and the meter with the drop-ins for a stock Slurm.
load helper
load meter

setup() {
	enter_test_folder
	export SLIPWAY_METER_SPOOL=$PWD/spool
	hooks=$SLIPWAY_BUILD/libexec/slipway/slurm-hooks
	settings=(--set "EnergySysfsRoot=$PWD/sys" --set NvmlLibrary= --set EnergyInterval=0.1)
}

teardown() {
	[[ ! ${meter:-} ]] || { kill "$meter" && wait "$meter"; }
}

start_meter() {
	slipwayd meter --spool spool "${settings[@]}" "$@" 3>&- &
	meter=$!
	await compgen -G 'spool/meters/*/book.1' >/dev/null
}

has_taken_marks() {
	! compgen -G 'spool/meters/*/marks/*' >/dev/null
}

# hook NAME JOB [VARIABLE=VALUE...]
hook() {
	env -i SLIPWAY_METER_SPOOL="$SLIPWAY_METER_SPOOL" SLURMD_NODENAME=b2 SLURM_JOB_ID="$2" \
		SLURM_CLUSTER_NAME=site SLURM_JOB_UID=1000 "${@:3}" "$hooks/$1"
}

# The spool's pages, as one line of text.
pages() {
	for page in spool/pages/*.page; do
		tail -c +9 "$page" |
			protoc-c -I "$BATS_TEST_DIRNAME/../../src" --decode Message wire/message.proto
	done | tr -s ' \n' ' '
}

@test "the hooks give a job its GPU, by the order of the device files, across the meter's death" {
	plant_gpu nv 0 GPU-a 1
	plant_gpu nv 1 GPU-b 0
	start_meter --set "NvmlLibrary=$PWD/nv/nvml.so"
	hook prolog-slurmctld 7 'SLURM_JOB_NAME=a "b"' 'SLURM_JOB_NODELIST=b[1-3]'
	hook prolog 7 'SLURM_NODELIST=b[1-3]' 'SLURM_JOB_CPUS_PER_NODE=8000,1(x2)' SLURM_JOB_GPUS=0
	await has_taken_marks
	child=$(pgrep -P "$meter")
	kill -STOP "$child"
	put nv/gpus/0/energy_mj 9000
	put nv/gpus/1/energy_mj 20000
	has_new_child() { pgrep -P "$meter" | grep -qvx "$child"; }
	await has_new_child
	hook prolog 8
	await has_taken_marks
	hook epilog 7 SLURM_JOB_RESTART_COUNT=1
	await has_taken_marks
	run pages
	contains "$output" 'name: "a \"b\"" uid: 1000' 'nodes: 3' 'job: 7 attempt: 0 node: "b2"'
	contains "$output" 'device: 1 start_uj: 0 end_uj: 20000000' 'cluster: "site"'
}

@test "the hooks succeed whatever is wrong" {
	for name in prolog epilog prolog-slurmctld; do
		hook "$name" 1
		hook "$name" nonsense
		SLIPWAY_METER_SPOOL=/dev/null/spool hook "$name" 1
		cp "$hooks/$name" .
		"./$name"
	done
}

@test "the hooks read the spool's name from the defaults as systemd does" {
	mkdir -p libexec/slipway/slurm-hooks
	ln -s "$SLIPWAY_BUILD/bin" .
	sed 's|/etc/default/slipway-meter|defaults|' "$hooks/prolog" >libexec/slipway/slurm-hooks/prolog-slurmctld
	for value in 'my spool' '"my spool"' "'my spool' "; do
		printf 'SLIPWAY_METER_SPOOL=%s\n' earlier "$value" >defaults
		env -i SLURM_JOB_ID=1 sh libexec/slipway/slurm-hooks/prolog-slurmctld
		await compgen -G 'my spool/pages/*.page'
		rm -r 'my spool'
	done
}

@test "a host has one meter for a spool" {
	plant_package sys
	start_meter
	says 1 'is using spool already' slipwayd meter --spool spool
}

@test "list shows the devices, or why there are none" {
	says 1 "no RAPL counters in $PWD/sys/class/powercap" slipwayd meter list "${settings[@]}"
	plant_gpu nv 0 GPU-a 0
	put nv/gpus/0/energy_mj 'error 3'
	put nv/gpus/0/power_mw 75000
	run -0 slipwayd meter list "${settings[@]}" --set "NvmlLibrary=$PWD/nv/nvml.so"
	contains "$(tr -s ' ' <<<"$output")" 'GPU-a gpu nvml power 75.0'
	says 1 'EnergyInterval=0: give seconds from 0.01 to 60' slipwayd meter list --set EnergyInterval=0
	says 1 'one of the keys EnergyInterval' slipwayd meter list --set Colour=red
}

@test "grant lets a group read RAPL, now and by a rule for each boot" {
	plant_package root/sys
	chmod 400 "root/sys/$PACKAGE/energy_uj"
	slipwayd meter grant "$(id -gn)" --root root
	equal "$(stat -c %a:%g "root/sys/$PACKAGE/energy_uj")" "440:$(id -g)"
	contains "$(cat root/etc/udev/rules.d/*.rules)" "chgrp $(id -g) /sys%p/energy_uj"
	says 1 'there is no group' slipwayd meter grant 'no such; group' --root root
}
