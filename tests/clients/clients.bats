#!/usr/bin/env bats
# Real workflow tools, unchanged. Each driver checks the results and the states of its jobs.
load ../e2e/cluster

python=$SLIPWAY_BUILD/clients/bin/python

@test "submitit runs jobs and arrays, cancels them, and resumes one from a checkpoint" {
	"$python" "$BATS_TEST_DIRNAME/run_submitit.py" --requeue
}

@test "dask-jobqueue scales a cluster up and down" {
	"$python" "$BATS_TEST_DIRNAME/run_dask.py"
}

@test "Snakemake runs a workflow, and sees a rule fail" {
	"$BATS_TEST_DIRNAME/run_snakemake.sh"
}

@test "Parsl's provider starts, follows and cancels blocks" {
	"$python" "$BATS_TEST_DIRNAME/run_parsl.py"
}

@test "batchtools runs jobs and an array, and kills a job" {
	"$BATS_TEST_DIRNAME/run_batchtools.R"
}
