#!/usr/bin/env bats
# `make install` by an unprivileged user, from a clone of the last commit that is then removed.
load ../e2e/helper

as_user() {
	local become=()
	((EUID != 0)) || become=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	"${become[@]}" env -i HOME="$TOP" PATH=/usr/bin:/bin "$@"
}

setup_file() {
	TOP=$(mktemp -d /tmp/slipway-clone.XXXXXX)
	export TOP PREFIX="$TOP/my 100% prefix"
	git clone --quiet "file://$(git -C "$BATS_TEST_DIRNAME" rev-parse --show-toplevel)" "$TOP/clone"
	mpicc.openmpi -o "$TOP/world" "$BATS_TEST_DIRNAME/../mpi/world.c"
	((EUID != 0)) || chown -R 65534:65534 "$TOP"
	cd "$TOP" || return
	umask 077
	as_user make -C clone install PREFIX="$PREFIX" CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None >/dev/null
	as_user make -C clone install PREFIX=/opt/slipway DESTDIR="$TOP/stage" >/dev/null
	as_user make -C clone demo >demo.out 2>&1 || { cat demo.out && false; }
	rm -rf clone
}

teardown_file() {
	rm -rf "$TOP"
}

setup() {
	cd "$TOP" || return
}

teardown() {
	:
}

# runs_mpi PREFIX
runs_mpi() {
	as_user "$1/bin/slipway" with --nodes 2 --cpus 2 -- sbatch -N2 -n4 --wait -o out --wrap 'srun ./world'
	contains "$(<out)" 'size=4 leaders=0,0,2,2'
	rm out
}

@test "make demo needs no privilege where its packages are present" {
	contains "$(<demo.out)" 'rank 7 of 8 is on n4'
}

@test "an MPI job runs from the prefix" {
	runs_mpi "$PREFIX"
}

@test "DESTDIR stages a tree that names only its prefix, and works where it lies" {
	grep -q '^ExecStart="/opt/slipway/bin/slipway" ' stage/opt/slipway/share/systemd/user/slipway.service
	runs_mpi "$TOP/stage/opt/slipway"
}

@test "all can read what is installed, whatever the umask" {
	equal "$(find "$PREFIX" -mindepth 1 ! -type l ! -perm -o+r)" ''
	[[ -s $PREFIX/share/man/man1/slipway.1 ]]
}

@test "systemd accepts the units, whatever the prefix is called" {
	run -0 systemd-analyze verify --man=no "$PREFIX"/lib/systemd/system/* "$PREFIX/share/systemd/user/slipway.service"
	equal "$output" ''
}
