#!/usr/bin/env bats
# The Debian packages, in a chroot of a minimal system that has never seen the sources. Each test
# builds on those before it.
load ../e2e/helper

setup_file() {
	((EUID == 0)) || { echo 'a chroot needs root' >&2 && false; }
	export ROOT=$BATS_FILE_TMPDIR/root DEBIAN_FRONTEND=noninteractive
	"$BATS_TEST_DIRNAME/bootstrap" "$SLIPWAY_BUILD/install/minimal.tar"
	mkdir "$ROOT"
	tar -xf "$SLIPWAY_BUILD/install/minimal.tar" -C "$ROOT"
	mkdir -p "$ROOT"/{debs,dev/shm}
	chmod 1777 "$ROOT/dev/shm"
	echo "127.0.0.1 localhost $HOSTNAME" >"$ROOT/etc/hosts"
	cp "$SLIPWAY_BUILD"/deb/*.deb "$ROOT/debs"
	mpicc.openmpi -o "$ROOT/usr/local/bin/world" "$BATS_TEST_DIRNAME/../mpi/world.c"
	as_root 'useradd --create-home alice && apt-get update -qq'
	as_root 'apt-get install --yes --no-install-recommends /debs/slipway_*.deb' >/dev/null
}

setup() {
	:
}

teardown() {
	:
}

# In a pid namespace, so that no process outlasts the command.
inside() {
	unshare --pid --kill-child --mount-proc="$ROOT/proc" chroot "$ROOT" \
		env -i PATH=/usr/sbin:/usr/local/bin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

as_root() {
	inside sh -ec "$1"
}

# With no network but loopback.
as_alice() {
	export -f inside
	# shellcheck disable=SC2016
	unshare --net bash -c 'ip link set lo up && inside runuser -l alice -c "set -e; $1"' - "$1"
}

@test "lintian has no error or warning" {
	lintian --allow-root --fail-on error,warning "$SLIPWAY_BUILD"/deb/*.changes
}

@test "the package makes its user, enables nothing, and takes none of Slurm's names" {
	contains "$(as_root 'getent passwd slipway')" /usr/sbin/nologin
	equal "$(find "$ROOT/etc/systemd" -name 'slipway*')" ''
	[[ ! -e $ROOT/var/lib/slipway ]]
	run ! as_root 'command -v sbatch'
}

@test "with no libpmix, libpq or OpenSSL, a user's jobs run" {
	equal "$(find "$ROOT/usr/lib" -name 'libpmix*' -o -name 'libpq*' -o -name 'libssl*')" ''
	run -0 as_alice 'slipway up --nodes 2; slipway sbatch -N2 --wait -o out --wrap "srun echo ran"; slipway down'
	equal "$(<"$ROOT/home/alice/out")" $'ran\nran'
}

@test "with no OpenSSL, listening for hosts says what to install" {
	fails_with 'install libssl3' as_alice 'slipway with --listen 127.0.0.1 -- true'
}

@test "with no libpq, jobs run and the export says what to install" {
	run -0 as_alice 'slipway with --set AccountingDatabase=host=/tmp -- timeout 60 sh -ec "srun true
		until slipway accounting | grep install; do sleep 0.1; done"'
	contains "$output" 'install the package libpq5'
}

# Open MPI needs libpmix itself, so this task only connects, as it would.
@test "with no libpmix, a task that asks for PMIx is told what to install" {
	cat >"$ROOT/usr/local/bin/connect" <<-'END'
		#!/bin/bash
		exec 5<>"/dev/tcp/127.0.0.1/${PMIX_SERVER_URI4##*:}"
		sleep 60
	END
	chmod 755 "$ROOT/usr/local/bin/connect"
	fails_with 'the package libpmix2' as_alice 'slipway with -- srun connect'
}

@test "under Slurm's names, an MPI job runs on two nodes" {
	as_root 'apt-get install --yes --no-install-recommends /debs/slipway-slurm-commands_*.deb openmpi-bin' >/dev/null
	as_alice 'slipway up --nodes 2 --cpus 2; sbatch -N2 -n4 --wait -o out --wrap "srun world"; slipway down'
	contains "$(<"$ROOT/home/alice/out")" 'size=4 leaders=0,0,2,2'
	as_root 'cd /usr/share; test -s man/man1/sbatch.1.gz -a -s bash-completion/completions/sbatch -a -s zsh/vendor-completions/_sbatch'
}

@test "slurm-client displaces Slurm's names, and leaves Slipway" {
	run -0 as_root 'apt-get install --simulate --no-install-recommends slurm-client'
	equal "$(grep -o '^Remv [^ ]*' <<<"$output")" 'Remv slipway-slurm-commands'
}

@test "a purge leaves none of the package's files" {
	as_root 'apt-get purge --yes slipway' >/dev/null
	equal "$(find "$ROOT"/{etc,usr} -name '*slipway*' -o -name sbatch)" ''
}
