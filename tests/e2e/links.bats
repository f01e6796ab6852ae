#!/usr/bin/env bats
# The links of the manual, and the patches in CONTRIBUTING.md.
# shellcheck disable=SC2016
load helper

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

# prose FILE: the lines outside its code blocks.
prose() {
	awk '/^ *```/ { inside = !inside; next } !inside' "$1"
}

# anchors FILE: as GitHub makes them from its headings.
anchors() {
	prose "$1" | sed -nE 's/^#+ +//p' | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9_ \n-' | tr ' ' - |
		awk '{ print seen[$0]++ ? $0 "-" seen[$0] - 1 : $0 }'
}

# links FILE: those within the project.
links() {
	prose "$1" | grep -oE '\]\([^)]*\)' | sed -E 's/^..|.$//g; /^https?:/d'
}

# broken FOLDER/FILE...
broken() {
	local page link target
	local -A known
	for page; do
		while read -r link; do
			target=${page%/*}/${link%%#*}
			[[ $link != '#'* ]] || target=$page
			[[ $target != *.md || ! -e $target ]] || : "${known[$target]:=" $(anchors "$target" | xargs) "}"
			[[ -e $target && ($link != *'#'* || ${known[$target]} == *" ${link#*#} "*) ]] ||
				echo "$page: $link"
		done < <(links "$page")
	done
}

@test "every link leads to a file, and to a heading in it" {
	cd "$ROOT"
	says_only 0 '' broken ./*.md docs/*.md docs/guides/*.md
}

@test "a link to no file or no heading is found out" {
	printf '%s\n' '# One `two`: 3' '```' '# hidden' '[x](in-code.md)' '```' '# Twice' '# Twice' \
		'[a](a.md#one-two-3) [b](#twice-1) [c](#hidden) [d](a.md#one) ![e](b.png) [f](https://example.org)' >a.md
	equal "$(broken ./a.md | xargs)" './a.md: #hidden ./a.md: a.md#one ./a.md: b.png'
}

@test "the README links to every page" {
	cd "$ROOT"
	equal "$(comm -23 <(printf '%s\n' CONTRIBUTING.md docs/*.md docs/guides/*.md | sort) <(links README.md | sort))" ''
}

@test "the walk-throughs in CONTRIBUTING.md apply to the tree" {
	awk '/^```/ { inside = $0 == "```diff"; next } inside' "$ROOT/CONTRIBUTING.md" >walk.patch
	run -0 patch --dry-run --force --fuzz=0 --strip=1 --directory="$ROOT" <walk.patch
	(($(grep -c '^checking file' <<<"$output") > 10))
}
