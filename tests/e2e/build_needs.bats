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
	contains "$output" libuv1-dev conda-forge
}

@test "the demo asks for an MPI only if there is none" {
	says 0 openmpi-bin elsewhere "$PACKAGES" install build demo
	install /dev/null bin/mpicc
	says_only 0 '' elsewhere "$PACKAGES" install build demo
}

@test "the conda environment serves the build and the demo, but not the tests" {
	install /dev/null bin/protoc-gen-c
	says_only 0 '' elsewhere CONDA_PREFIX="$PWD" "$PACKAGES" install build demo
	says 0 libcmocka-dev elsewhere CONDA_PREFIX="$PWD" "$PACKAGES" install build demo test
}

# configure_with LIBRARY VERSION: pkg-config finds that release of it.
configure_with() {
	printf 'Name: %s\nDescription:\nVersion: %s\n' "$1" "$2" >"$1.pc"
	PKG_CONFIG_PATH=$PWD cmake -S "$BATS_TEST_DIRNAME/../.." -B build -G Ninja -DSLIPWAY_STATIC_COMMANDS=OFF 2>&1 | tr -s ' \n' ' '
	return "${PIPESTATUS[0]}"
}

@test "too old an SQLite stops the build, and too old a libpmix is left out of it" {
	says 1 'sqlite3>=3.26.0' configure_with sqlite3 3.25.3
	rm sqlite3.pc
	run -0 configure_with pmix 4.1.2
	contains "$output" 'Building without PMIx: it needs libpmix 4.2.0 or later, and pkg-config finds 4.1.2'
	run -0 ninja -C build -t targets all
	[[ $output == *bin/slipwayd* && $output != *pmix-server* ]]
}
