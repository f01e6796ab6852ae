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

# configure_with LIBRARY VERSION: pkg-config finds that release of it.
configure_with() {
	printf 'Name: %s\nDescription:\nVersion: %s\n' "$1" "$2" >"$1.pc"
	PKG_CONFIG_PATH=$PWD cmake -S "$BATS_TEST_DIRNAME/../.." -B build -G Ninja -DSLIPWAY_STATIC_COMMANDS=OFF 2>&1 | tr -s ' \n' ' '
	return "${PIPESTATUS[0]}"
}

@test "too old an SQLite stops the build, and too old a libpmix is left out of it" {
	run -1 configure_with sqlite3 3.25.3
	contains "$output" 'sqlite3>=3.26.0'
	rm sqlite3.pc
	run -0 configure_with pmix 4.1.2
	contains "$output" 'Building without PMIx: it needs libpmix 4.2.0 or later, and pkg-config finds 4.1.2'
	run -0 ninja -C build -t targets all
	[[ $output == *bin/slipwayd* && $output != *pmix-server* ]]
}
