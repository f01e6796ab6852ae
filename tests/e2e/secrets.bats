#!/usr/bin/env bats
# A job's script and environment are in no file of the cluster's folder soon after it has ended.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	cluster_up --nodes 1
	printf '#!/bin/sh\n# script-secret\nuntil [ -e go ]; do sleep 0.05; done\n' >job.sh
	TOKEN=variable-secret submit job.sh
	await_state 1 RUNNING
	equal "$(secrets | xargs)" 'script-secret variable-secret'
}

secrets() {
	grep -Rsaoh -D skip 'script-secret\|variable-secret' "$SLIPWAY_DIR" | sort -u
}

@test "on an idle cluster, where the job can still be requeued" {
	touch go
	await_end 1
	await prints '' secrets
	scontrol requeue 1
	await prints 'REQUEUED COMPLETED' eval 'sacct -nPXD -j 1 -o State | sed 1s/.*/REQUEUED/ | xargs'
}

@test "on a busy one" {
	touch go
	is_clean_after_another_job() { sbatch -Q -W --wrap true && prints '' secrets; }
	await is_clean_after_another_job
	((SECONDS < 30))
}

@test "after a crash of the controller" {
	touch go
	await_end 1
	restart_daemon controller
	await prints '' secrets
}

@test "after a reboot that has lost the node's record of the job" {
	scontrol update JobId=1 Requeue=0
	kill_daemon n1
	touch go
	await eval '[[ -n $(find "$SLIPWAY_DIR" -path "*/steps/1.*" -size +0) ]]'
	find "$SLIPWAY_DIR" \( -path '*/steps/1.*' -o -name epoch \) -delete
	slipway up
	await_end 1
	await prints '' secrets
}
