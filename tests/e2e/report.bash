# For tests of `slipway report`.

# Would end an attribute, an element or a comment, and is not all UTF-8.
# shellcheck disable=SC2034 # for the tests
HOSTILE_NAME=$'"\'></i></script><img src=x>&\e\xff'

# part ID [FILE]: the text of a section of the page, or of its summary, on one line.
part() {
	sed -nE "/^<(section|dl) id=\"?$1\"?>/,/^<\/(section|dl)>/p" "${2:-page.html}" |
		sed -E 's/<(br|\/b|\/h2|th)\b[^>]*>/ /g; s/<[^>]*>//g' | tr -s ' \n' ' '
}

# lacks TEXT PART
lacks() {
	[[ $1 != *"$2"* ]] || { printf 'expected not to find: %s\nin: %s\n' "$2" "$1" >&2 && false; }
}
