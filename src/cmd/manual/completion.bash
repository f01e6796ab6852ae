# shellcheck shell=bash
# Completion of Slipway's commands, for bash, with or without bash-completion.
#
# The build adds a function for each command, such as _slipway_describe_sbatch or
# _slipway_describe_slipway-up, from its --help. That sets:
#   options    for each option: nothing, =OFFER if it needs a value, or ?OFFER if it may have one
#   verbs      BEFORE/WORD for each word that picks what the command does
#   operands   an OFFER, as in src/cmd/manual/main.c
#   passes_on  whether the first operand starts another command line

# _slipway_reply PREFIX CANDIDATE...: those that go on from $cur. Names from a cluster stay text.
_slipway_reply() {
	local prefix=$1 each
	shift
	for each; do
		[[ $prefix$each != "$cur"* ]] || { printf -v each %q "$each" && COMPREPLY+=("$prefix$each"); }
	done
}

# _slipway_offer OFFER
_slipway_offer() {
	local -a offer found=()
	read -ra offer <<<"$1"
	case ${offer[0]} in
	files | folders)
		compopt -o filenames 2>/dev/null
		[[ ${offer[0]} == files ]] && offer=(file) || offer=(directory)
		mapfile -t COMPREPLY < <(compgen -A "${offer[0]}" -- "$cur")
		return
		;;
	users) mapfile -t found < <(compgen -A user) ;;
	words) found=("${offer[@]:1}") ;;
	ask) read -rd '' -a found < <(SLIPWAY_RETRY_SECONDS=0 "$slipway" "${offer[@]:1}" 2>/dev/null) ;;
	esac
	local -a names=()
	local each
	# A list of fields has their letters too, as "(%i)".
	for each in "${found[@]}"; do [[ $each == '('* ]] || names+=("$each"); done
	_slipway_reply "${cur%"${cur##*,}"}" "${names[@]}"
}

_slipway_offer_options() {
	local name
	for name in "${!options[@]}"; do
		[[ $name == --* && $name == "$cur"* ]] || continue
		[[ ${options[$name]} == =* ]] && COMPREPLY+=("$name=") || COMPREPLY+=("$name")
	done
	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *= ]] || compopt -o nospace 2>/dev/null
}

# _slipway_offer_verbs BEFORE
_slipway_offer_verbs() {
	local verb
	for verb in "${verbs[@]}"; do
		[[ $verb != "$1"/* ]] || _slipway_reply '' "${verb#*/}"
	done
}

# Fills `words` up to the cursor, and joins again what bash has split at "=" and ":".
_slipway_split() {
	local rest=${COMP_LINE:0:COMP_POINT} word i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then
			rest=${rest#"${rest%%[![:space:]]*}"}
			words+=('')
		fi
		((i < COMP_CWORD)) || word=$rest
		words[${#words[@]} - 1]+=$word
		rest=${rest#"$word"}
	done
}

# _slipway_enter COMMAND: fails if that is not one of Slipway's.
_slipway_enter() {
	declare -F "_slipway_describe_$1" >/dev/null || return
	command=$1 given=()
	"_slipway_describe_$1"
}

# Follows the words before the last. Leaves the command that the last one belongs to, its operands
# so far, and the offer for a value that is due. Fails if it is another program's.
_slipway_follow() {
	local word
	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [[ $due ]]; then
			due=
		elif [[ $word == -* ]]; then
			[[ ${options[$word]-} != =* ]] || due=${options[$word]#=}
		elif [[ $command == slipway ]]; then
			_slipway_enter "slipway-$word" || _slipway_enter "$word" || return
		elif [[ $passes_on ]]; then
			_slipway_enter "$word" || return
		else
			given+=("$word")
		fi
	done
}

_slipway_complete() {
	local command operands passes_on due='' slipway=slipway
	local -a words=() verbs given
	local -A options
	COMPREPLY=()
	_slipway_split
	local cur=${words[${#words[@]} - 1]}
	[[ $1 != */slipway ]] || slipway=${1/#\~/$HOME}
	if ! { _slipway_enter "${1##*/}" && _slipway_follow; }; then
		compopt -o bashdefault -o default 2>/dev/null
	elif [[ $due && $cur != -* ]]; then
		_slipway_offer "$due"
	elif [[ $cur == --*=* ]]; then
		due=${options[${cur%%=*}]:-=none} cur=${cur#*=}
		_slipway_offer "${due:1}"
	elif [[ $cur == -* ]]; then
		_slipway_offer_options
	elif ((${#verbs[@]})); then
		((${#given[@]} > 1)) || _slipway_offer_verbs "${given[0]-}"
	elif [[ $passes_on && $operands == none ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -A command -- "$cur")
	else
		_slipway_offer "$operands"
	fi
}
