#!/usr/bin/env bats
# What an earlier release stored. tests/fixtures/format-N is a cluster's folder, as left by the last
# release with that format.

load helper

setup() {
	enter_test_folder
}

@test "a store of format 1 opens whole" {
	install -d -m 700 "$SLIPWAY_DIR"
	install -m 600 "$BATS_TEST_DIRNAME"/../fixtures/format-1/* "$SLIPWAY_DIR"
	slipway up
	equal "$(sacct -anP -S 2026-01-01 -j 1,2 -o JobID,JobName,State,ExitCode,ConsumedEnergyRaw | xargs)" \
		'1|done|COMPLETED|0:0| 1.batch|batch|COMPLETED|0:0| 1.0|true|COMPLETED|0:0| 2|failed|FAILED|3:0| 2.batch|batch|FAILED|3:0|'
	equal "$(squeue -h -S i -o '%i %C %r' | xargs)" '3 1 JobHeldUser 4+0 1 JobHeldUser 4+1 2 JobHeldUser'
	equal "$(squeue -h -n held -o %i)" 3
	contains "$(scontrol write batch_script 3 -)" 'exit 7'
	equal "$(sinfo -h -n n2 -o '%T %E')" 'drained fan'
	equal "$(submit -W -a 1-2 -d afterok:1,afternotok:2 -o /dev/null --wrap true)" 6
}
