#!/usr/bin/env bats
# The demo, and the checks that guard the project: a check that cannot fail guards nothing.
load helper

ROOT=$BATS_TEST_DIRNAME/../..

# includes FILE HEADER: checks a source tree in which that is the one include.
includes() {
	rm -rf src
	mkdir -p "src/$(dirname "$1")"
	echo "#include $2" >"src/$1"
	"$ROOT/scripts/check-includes" src
}

@test "the demo runs one MPI world across four nodes and shows its record" {
	run -0 slipway with --nodes 4 --cpus 2 --config "$ROOT/examples/demo.conf" -- "$ROOT/examples/demo" demo
	contains "$output" 'rank 0 of 8 is on n1' 'rank 7 of 8 is on n4' 'pi 3.14159265'
	contains "$output" COMPLETED
	[[ $output =~ Energy:\ +[0-9.]+\ kWh[0-9.\ =J]*\((estimated|apportioned|measured) ]]
}

@test "a module includes only what its row allows, and the kernel only the interfaces of leaves" {
	includes node/agent/a.c '"node/launch/b.h"'
	includes daemon/main.c '"node/agent/b.h"'
	includes node/shepherd/a.c '"mpi/wireup.h"'
	run -1 includes node/shepherd/a.c '"mpi/fence.h"'
	run -1 includes controller/rpc/a.c '"energy/ledger/internal.h"'
	says_only 1 'base/a.h:1: base may not include wire/b.h' includes base/a.h '"wire/b.h"'
	run -1 includes node/agent/a.c '"node/shepherd/b.h"'
	run -1 includes node/agent/a.c '"../shepherd/b.h"'
	run -1 includes daemon/main.c '"cmd/b.h"'
	run -1 includes novel/a.c '<string.h>'
}

@test "the core may include nothing that does I/O" {
	includes core/a.c '<string.h>'
	for header in '<uv.h>' '<sys/socket.h>' '<stdio.h>' '"base/file.h"'; do
		says 1 'the core does no I/O' includes core/a.c "$header"
	done
}

@test "a library may not print or read the environment" {
	mkdir -p src/format
	echo 'g_string_append_printf(out, "%s", g_environ_getenv(given, "A"));' >src/format/a.c
	"$ROOT/scripts/check-includes" src
	printf '%s\n' 'puts("a");' 'a = getenv("A");' >src/format/a.c
	run -1 "$ROOT/scripts/check-includes" src
	equal "$output" $'format/a.c:1: format may not print\nformat/a.c:2: format may not read the environment'
}

@test "a sanitizer report fails the run, though the faulty process goes unheard" {
	cat >faulty.c <<-'END'
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			char *block = calloc(1, 1);
			free(block);
			return argc == 2 ? *block : argc == 3 ? argc << 31 : 0;
		}
	END
	read -ra flags <<<"$(sed -n 's/^SANITIZER_FLAGS:INTERNAL=//p' "$SLIPWAY_BUILD/CMakeCache.txt" | tr ';' ' ')"
	cc "${flags[@]}" -o faulty faulty.c
	unset ASAN_OPTIONS UBSAN_OPTIONS
	"$ROOT/scripts/sanitized" ./faulty
	says 1 heap-use-after-free "$ROOT/scripts/sanitized" sh -c './faulty 2 2>/dev/null; true'
	says 1 'runtime error: left shift' "$ROOT/scripts/sanitized" sh -c './faulty 2 3 2>/dev/null; true'
}

@test "only the missing packages are installed, and check installs nothing" {
	mkdir fakes
	cat >fakes/dpkg-query <<-'END'
		#!/bin/sh
		case $* in *shellcheck) exit 1 ;; *clang-tidy) printf 'rc ' ;; *) printf 'ii ' ;; esac
	END
	printf '#!/bin/sh\necho "$*" >>calls\n' >fakes/apt-get
	printf '#!/bin/sh\nexec "$@"\n' >fakes/sudo
	chmod +x fakes/*
	PATH=$PWD/fakes:$PATH
	"$ROOT/scripts/packages" install build
	says 1 'missing: clang-tidy shellcheck' "$ROOT/scripts/packages" check lint
	[[ ! -e calls ]]
	"$ROOT/scripts/packages" install build lint
	equal "$(<calls)" $'update\ninstall --yes --no-install-recommends clang-tidy shellcheck'
}
