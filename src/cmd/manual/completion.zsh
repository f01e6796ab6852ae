# Completion of Slipway's commands, for zsh.
#
# The build adds a function for each command, such as _slipway_describe_sbatch or
# _slipway_describe_slipway-up, from its --help. That sets:
#   specs      its options, for _arguments
#   verbs      BEFORE/WORD[:TEXT] for each word that picks what the command does
#   operands   an OFFER, as in src/cmd/manual/main.c
#   passes_on  whether the first operand starts another command line

# _slipway_offer OFFER...
_slipway_offer() {
	local -a found expl
	case $1 in
	none) _message "no more arguments"; return ;;
	files) _files; return ;;
	folders) _files -/; return ;;
	users) _sequence _users; return ;;
	words) found=(${@:2}) ;;
	ask) found=($(SLIPWAY_RETRY_SECONDS=0 $slipway ${@:2} 2>/dev/null)) ;;
	esac
	compset -P '*,'
	# A list of fields has their letters too, as "(%i)".
	_wanted values expl value compadd -- ${found:#\(*}
}

# _slipway_offer_verbs BEFORE
_slipway_offer_verbs() {
	local -a found=(${${(M)verbs:#$1/*}#*/})
	_describe -t commands command found
}

# _slipway_complete COMMAND: $words starts with that command.
_slipway_complete() {
	local operands passes_on slipway=${slipway:-slipway} curcontext=$curcontext state state_descr line
	local -a specs verbs
	local -A opt_args
	[[ $words[1] != */slipway ]] || slipway=${(Q)words[1]/#\~/$HOME}
	_slipway_describe_$1
	if [[ -n $passes_on ]]; then
		specs+=('(-)1: :->first' '(-)*:: :->rest')
	else
		specs+=('*: :->operand')
	fi
	_arguments -C -s -S : $specs && return

	case $1:$state in
	slipway:first) _slipway_offer_verbs '' ;;
	*:first) if [[ $operands == none ]]; then _command_names -e; else _slipway_offer $=operands; fi ;;
	*:rest)
		if [[ $1 == slipway ]] && (($+functions[_slipway_describe_slipway-$line[1]])); then
			_slipway_complete slipway-$line[1]
		elif (($+functions[_slipway_describe_$line[1]])); then
			_slipway_complete $line[1]
		else
			_normal
		fi
		;;
	*:operand)
		if ((!$#verbs)); then
			_slipway_offer $=operands
		elif (($#line <= 2)); then
			_slipway_offer_verbs "${line[1,-2]}"
		fi
		;;
	esac
}
