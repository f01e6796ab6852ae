# Runs the code blocks of a page, in order and in this shell, and checks what they print.
#
#   ```console          commands after a prompt, each with all that it prints. In that, "..." stands for
#                       any text, or as a line for any lines, and the number of blanks does not count.
#                       A command must succeed, unless it shows an error. The prompt is "$ ", or
#                       "USER@HOST$ " or "USER@HOST# " for the test's function run_at USER HOST COMMAND.
#   ```KIND file=NAME   is saved as NAME
#   ```KIND untested    is left out
#
# Any other block is an error.
DOCS_ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

# As for a new user: no cluster, and only `slipway` on PATH. A Slurm of this host is kept out of reach.
become_new_user() {
	local link hidden=$BATS_TEST_TMPDIR/hidden
	[[ ! -e /var/lib/slipway ]] || skip 'the commands would find the shared cluster of this host'
	enter_test_folder
	unset SLIPWAY_DIR
	mkdir "$hidden"
	for link in "$SLIPWAY_BUILD"/libexec/slipway/bin/*; do
		# shellcheck disable=SC2016
		printf '#!/bin/sh\necho "${0##*/}: command not found" >&2\nexit 127\n' >"$hidden/${link##*/}"
	done
	chmod +x "$hidden"/*
	WITHOUT_SLIPWAY=$hidden:$PATH
	PATH=$SLIPWAY_BUILD/bin:$WITHOUT_SLIPWAY
}

plain_lines() {
	sed -E 's/[[:blank:]]+/ /g; s/^ //; s/ $//; /^$/d'
}

# shows EXPECTED ACTUAL_FILE
shows() {
	local pattern='' shown end=$'\n'
	while read -r shown; do
		if [[ $shown == ... ]]; then
			pattern+="(.*$end)?"
		else
			shown=$(sed -E 's/[][\\.*+?(){}|^$]/\\&/g' <<<"$shown")
			pattern+=${shown//'\.\.\.'/"[^$end]*"}$end
		fi
	done < <(plain_lines <<<"$1")
	[[ $(plain_lines <"$2" && echo END) =~ ^${pattern}END$ ]]
}

# play_command PLACE PROMPT COMMAND EXPECTED
play_command() {
	local ended=0 printed=$BATS_TEST_TMPDIR/printed
	set -o pipefail
	if [[ $2 =~ ^(.+)@(.+).$ ]]; then
		run_at "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" "$3"
	else
		eval "$3"
	fi </dev/null >"$printed" 2>&1 3>&- || ended=$?
	set +o pipefail
	printf '%s %s\n%s\n' "$2" "$3" "$(<"$printed")"
	if ! shows "$4" "$printed"; then
		printf '%s: the page shows this instead:\n%s' "$1" "$4"
		return 1
	fi
	if [[ $4 == *': error: '* ]]; then ((ended)); else ((!ended)); fi ||
		{ echo "$1: the exit status is $ended" && false; }
}

# play PAGE
play() {
	local -a page pending=()
	local row block=outside prompt='^(\$|[a-z]+@[a-z0-9]+[$#]) (.*)$' played=0
	mapfile -t page <"$1"
	for row in "${!page[@]}"; do
		local text=${page[row]} place=${1#"$DOCS_ROOT"/}:$((row + 1))
		if [[ ${#pending[@]} != 0 && ($text == '```' || $text =~ $prompt) ]]; then
			play_command "${pending[@]}" || return
			pending=() played=$((played + 1))
		fi
		case $block:$text in
		'outside:```console') block=console ;;
		'outside:```'*' file='*) block=${text#* } && : >"${block#file=}" ;;
		'outside:```'*' untested') block=untested ;;
		outside:*'```'*) echo "$place: this block would not be tested" && return 1 ;;
		*':```') block=outside ;;
		file=*) printf '%s\n' "$text" >>"${block#file=}" ;;
		console:*)
			if [[ $text =~ $prompt ]]; then
				pending=("$place" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" '')
			else
				((${#pending[@]})) || { echo "$place: there is no prompt" && return 1; }
				pending[3]+=$text$'\n'
			fi
			;;
		esac
	done
	((played))
}
