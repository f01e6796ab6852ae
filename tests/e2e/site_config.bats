#!/usr/bin/env bats
# A site's own slurm.conf and gres.conf, and `slipway check-config`.
load helper

setup() {
	enter_test_folder
	cp -r "$BATS_TEST_DIRNAME"/site/* .
}

@test "a cluster comes up from a site's files" {
	slipway up --config slurm.conf
	equal "$(sinfo -h -e -N -p cpu,gpu -o '%N %c %m %G %t' | sed 's/(S:[^)]*)//')" "c01 4 8000 (null) idle
c02 4 8000 (null) idle
c03 4 8000 (null) drain
g01 8 16000 gpu:a100:2 idle"
	equal "$(sinfo -hR -o '%N %E')" "c03 fan failed"
	equal "$(sinfo -hs -o '%P %a %l %L %s')" "cpu* up 2-00:00:00 4:00:00 1-infinite
gpu up 2-00:00:00 n/a 1-infinite
debug up 30:00 30:00 1
old inactive 2-00:00:00 4:00:00 1-infinite"
	says 0 "DefMemPerCPU=1000 " scontrol -o show partition cpu
	contains "$(scontrol -o show partition gpu)" "PriorityTier=2 "
	equal "$(srun -p gpu --gres=gpu:a100:1 printenv SLURM_CLUSTER_NAME)" campus
}

@test "check-config lists the keys that have no effect, and only those" {
	run -0 slipway check-config slurm.conf
	equal "$(sed -n 's/.*: \(.*\) has no effect: .*/\1/p' <<<"$output" | xargs)" \
		"SlurmctldHost AuthType SlurmUser StateSaveLocation ProctrackType TaskPlugin MpiDefault ReturnToService \
SchedulerParameters SelectType SelectTypeParameters AccountingStorageType AccountingStorageTRES GresTypes \
NodeAddr TmpDisk OverSubscribe TRESBillingWeights"
	contains "$output" "conf.d/nodes.conf:2: TmpDisk has no effect: disk space is not counted"
	contains "${lines[-1]}" "4 node(s), 4 partition(s)"
	[[ ! -e $SLIPWAY_DIR ]]
	echo KilWait=3 >>slurm.conf
	says 1 "slurm.conf:38: there is no key KilWait; did you mean KillWait?" slipway check-config slurm.conf
}

@test "the files read the same as other editors save them" {
	expected=$(slipway check-config slurm.conf)
	for file in slurm.conf gres.conf conf.d/nodes.conf; do
		text=$(sed -E '/Reason/!s/ /\t/g; s/(\<[A-Za-z]{5,})=/\U\1=/; s/$/ \r/' "$file")
		printf '\xef\xbb\xbf%s' "$text" >"$file"
	done
	run -0 slipway check-config slurm.conf
	equal "${output,,}" "${expected,,}"
}
