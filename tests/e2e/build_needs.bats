#!/usr/bin/env bats
# What the Makefile's targets say of their packages on a host that is not Debian.
load helper

PACKAGES=$BATS_TEST_DIRNAME/../../scripts/packages

setup() {
	enter_test_folder
	mkdir bin
	ln -s "$(type -P bash)" "$(type -P dirname)" "$(type -P grep)" bin
}

elsewhere() {
	env -i PATH="$PWD/bin" "$@"
}

@test "a build that has failed gets the list, and the way that needs no root" {
	run -0 elsewhere "$PACKAGES" check build
	contains "$output" libuv1-dev
	contains "$output" conda-forge
}

@test "the demo asks for an MPI only if there is none" {
	run -0 elsewhere "$PACKAGES" install build demo
	contains "$output" openmpi-bin
	install /dev/null bin/mpicc
	run -0 elsewhere "$PACKAGES" install build demo
	equal "$output" ''
}

@test "the conda environment serves the build and the demo, but not the tests" {
	install /dev/null bin/protoc-gen-c
	run -0 elsewhere CONDA_PREFIX="$PWD" "$PACKAGES" install build demo
	equal "$output" ''
	run -0 elsewhere CONDA_PREFIX="$PWD" "$PACKAGES" install build demo test
	contains "$output" libcmocka-dev
}
