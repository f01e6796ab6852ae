#!/usr/bin/env bats
# The man pages that the build writes from each command's rows.
load helper

PAGES=$SLIPWAY_BUILD/share/man/man1
BARE=$SLIPWAY_BUILD/share/slipway/slurm

commands() {
	slipway --help | awk '/^  [a-z]/ { print $1 }'
}

# render FILE: as one line of plain text.
render() {
	mandoc -T ascii -O width=1000 "$1" | sed 's/.\x08//g' | squeeze
}

squeeze() {
	tr -s '[:space:]' ' '
}

@test "every command has a page, which holds every word of its --help" {
	(($(commands | wc -l) > 30))
	for command in $(commands); do
		[[ -s $PAGES/slipway-$command.1 ]]
		render "$PAGES/slipway-$command.1" | tr ' ' '\n' | sort -u >page
		# Titles change their case.
		slipway "$command" --help | sed '1s/^Usage: //; /^[^ ].*:$/d' | tr -s ' ' '\n' | sort -u >help
		equal "$command lacks:$(comm -13 page help | xargs -0 printf ' %s' | squeeze)" "$command lacks: "
	done
}

@test "an option stands with its own text, in its section" {
	contains "$(render "$PAGES/slipway-sbatch.1")" 'OPTIONS Size and place -N, --nodes=MIN[-MAX] number of nodes --use-min-nodes'
	contains "$(render "$PAGES/slipway-up.1")" '--set KEY=VALUE one more config line'
	contains "$(render "$PAGES/slipway.1")" "SLURM'S COMMANDS sbatch submit a batch script"
	grep -A1 -Fx '.TP' "$PAGES/slipway-squeue.1" | grep -Fx '\fB\-j\fR, \fB\-\-jobs\fR[=\fIIDS\fR]'
}

@test "mandoc and groff find no fault, and man finds the pages and their summaries" {
	run -0 mandoc -T lint -W style "$PAGES"/* "$BARE"/man/man1/*
	equal "$(grep -v 'referenced manual not found' <<<"$output")" ''
	equal "$(groff -man -ww -z -Tutf8 "$PAGES"/* 2>&1)" ''
	equal "$(man -M "${PAGES%/*}" -w slipway up)" "$PAGES/slipway-up.1"
	contains "$(lexgrog "$PAGES/slipway-sbatch.1")" '"slipway-sbatch - submit a batch script"'
}

@test "Slurm's bare names are in a folder of their own, and nowhere else" {
	equal "$(find "$SLIPWAY_BUILD"/share/{man,bash-completion,zsh} -type f ! -name '*slipway*')" ''
	for link in "$SLIPWAY_BUILD"/libexec/slipway/bin/*; do
		name=${link##*/}
		[[ $name != slipway ]] || continue
		contains "$(render "$BARE/man/man1/$name.1")" "SYNOPSIS $name [OPTIONS"
		[[ -s $BARE/bash-completion/$name && -s $BARE/zsh/_$name ]]
	done
}

@test "slipway help takes a command, and slipway alone is an error that lists them" {
	equal "$(slipway help sbatch)" "$(sbatch --help)"
	run -2 --separate-stderr slipway
	# shellcheck disable=SC2154
	equal "$output|$stderr" "|$(slipway --help)"
}
