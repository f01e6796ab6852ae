#!/usr/bin/env bats
# Where `make install` puts this build. tests/install has the slow tests, from a clone and from packages.
load helper

ROOT=$BATS_TEST_DIRNAME/../..

install_in() {
	"$ROOT/scripts/install" "$SLIPWAY_BUILD" "$1"
}

@test "the units name a full path, however the prefix is given" {
	# shellcheck disable=SC2088 # as make passes it on
	for prefix in "ann's apps" "~/ann's apps"; do
		HOME=$PWD run -0 install_in "$prefix"
		equal "$output" "Installed in $PWD/ann's apps."
		contains "$(<"ann's apps/share/systemd/user/slipway.service")" "ExecStart=\"$PWD/ann's apps/bin/slipway\" "
		rm -r "ann's apps"
	done
}

@test "folders that others share keep their modes" {
	install -d -m 700 bin libexec share share/{man,man/man1,zsh,bash-completion,doc}
	install_in .
	equal "$(stat -c %a bin libexec share share/{man,man/man1,zsh,bash-completion,doc} | sort -u)" 700
	equal "$(bin/slipway --version)" "$(slipway --version)"
	ls share/man/man1/slipway-sbatch.1 share/zsh/site-functions/_slipway share/bash-completion/completions/slipway
}

@test "the README is installed with the files that it links to" {
	install_in .
	cd share/doc/slipway
	grep -oP '\]\(\K[^)#/]+' README.md | sort -u | xargs -I{} diff -r "$ROOT/{}" {}
}
