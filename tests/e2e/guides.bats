#!/usr/bin/env bats
# The commands in the README and the guides. shared_lab_guide.bats has the one that needs root.
# shellcheck disable=SC2016,SC2154
load helper
load meter
load mpi
load transcript

GUIDES=$DOCS_ROOT/docs/guides

setup() {
	become_new_user
}

teardown() {
	local dir
	for dir in "$XDG_STATE_HOME"/slipway/*/ "$BATS_TEST_TMPDIR/site"; do
		[[ ! -e $dir/state.db ]] || "$SLIPWAY_BUILD/bin/slipway" down --cancel --dir "$dir"
	done
}

@test "the README" {
	ln -s "$SLIPWAY_BUILD" build
	PATH=$WITHOUT_SLIPWAY
	play "$DOCS_ROOT/README.md"
}

@test "the workstation guide, on a made-up host with a stand-in for NVIDIA's library" {
	local nvml=$BATS_TEST_TMPDIR/nvml gpu
	for gpu in 0 1; do
		plant_gpu "$nvml" "$gpu" "GPU-$gpu" "$gpu"
		put "$nvml/gpus/$gpu/name" 'NVIDIA H100 80GB HBM3'
	done
	mv "$nvml/nvml.so" "$nvml/libnvidia-ml.so.1"
	unset HWLOC_COMPONENTS # which would overrule the next
	export LD_LIBRARY_PATH=$nvml HWLOC_SYNTHETIC='pack:1 core:16 pu:1'
	play "$GUIDES/workstation.md"
	grep -q '<svg' week.html
}

@test "the CI guide" {
	play "$GUIDES/ci.md"
}

@test "the nesting guide, with Slipway as the site" {
	slipway up --dir "$BATS_TEST_TMPDIR/site" --nodes 2 --cpus 4
	eval "$(slipway env --dir "$BATS_TEST_TMPDIR/site")"
	play "$GUIDES/nesting.md"
}

@test "the guide for those who come from Slurm" {
	ln -s "$DOCS_ROOT/examples" examples
	play "$GUIDES/from-slurm.md"
}

@test "every guide has a test, and only the README's make commands are left out" {
	for guide in "$GUIDES"/*; do
		grep -q "play .*/${guide##*/}\"" "$BATS_TEST_DIRNAME"/*guide*.bats
	done
	equal "$(cd "$DOCS_ROOT" && grep -r '^```.* untested' README.md docs/guides)" 'README.md:```sh untested'
}

# tries LINE...: plays a page with those lines as its one block.
tries() {
	lines '```console' "$@" '```' >page.md
	play page.md
}

@test "a page fails if a command does, or prints anything else" {
	tries '$ seq 4' 1 ... 4 '$ echo "a  (b) c"' 'a (b)...' '$ true' ...
	tries '$ echo x: error: y; false' 'x: error: y'
	run -1 tries '$ seq 2' 1
	run -1 tries '$ seq 2' 1...
	run -1 tries '$ seq 2' ... 3
	run -1 tries '$ echo abc' a.c
	run -1 tries '$ echo surprise'
	run -1 tries '$ false | cat'
	run -1 tries '$ echo x: error: y' 'x: error: y'
	run -1 tries 'no prompt'
	run -1 tries '$ true' '```' '```sh' true
	run -1 tries '$ sbatch --version' ...
}
