#!/usr/bin/env bats
# Clusters of an ordinary user, and of a uid with no passwd entry. Root becomes those through
# setpriv. Any other caller is the ordinary user, and gets a new uid in a user namespace; where
# there are none, the same tests check what applies to the caller's own uid.
# shellcheck disable=SC2016
load helper

# Other users may be unable to reach the build folder, and those of bats.
setup_file() {
	PUBLIC=$(mktemp -d /tmp/slipway-users.XXXXXX)
	export PUBLIC
	cp -a "$SLIPWAY_BUILD"/{bin,libexec} "$PUBLIC"
	chmod -R a+rX "$PUBLIC"
}

teardown_file() {
	rm -rf "$PUBLIC"
}

setup() {
	PATH=$PUBLIC/libexec/slipway/bin:/usr/bin:/bin
	unset XDG_STATE_HOME XDG_CONFIG_HOME TMPDIR
	work=$(mktemp -d "$PUBLIC/work.XXXXXX")
	cd "$work" || return
	homeless='' uid=$EUID become=()
}

teardown() {
	as env HOME="$work" slipway down --cancel
	[[ $homeless ]] || return 0
	[[ ! -d $homeless/$(uname -n) ]] || as slipway down --cancel --dir "$homeless/$(uname -n)"
	rm -rf "$homeless"
}

as() {
	"${become[@]}" "$@"
}

take_uid() {
	uid=$1 become=(setpriv --reuid "$1" --regid "$1" --clear-groups)
	chown "$1" "$work"
}

be_ordinary() {
	((EUID != 0)) || take_uid "$(id -u nobody)"
}

# Sets $homeless, unless no other uid can be had.
be_unknown() {
	local unknown=$((50000 + RANDOM % 10000))
	while getent passwd $unknown || [[ -e /var/tmp/slipway-$unknown ]]; do
		unknown=$((unknown + 1))
	done
	if ((EUID == 0)); then
		take_uid $unknown
	elif unshare --map-user $unknown true; then
		uid=$unknown become=(unshare --map-user "$unknown" --map-group "$unknown")
	else
		return 0
	fi
	homeless=/var/tmp/slipway-$unknown
}

# own_folder [ENV_ARGUMENT...]
own_folder() {
	as env "$@" sh -c 'eval "$(slipway env)"; echo "$SLIPWAY_DIR"' 2>&1
}

# first_job_runs ENV_ARGUMENT...: from nothing, and without a word on standard error.
first_job_runs() {
	says_only 0 'Submitted batch job 1' as env "$@" slipway sbatch --wait --output out --wrap 'srun id -u'
	equal "$(<out)" "$uid"
}

@test "the caller's first job starts a cluster under HOME" {
	first_job_runs HOME="$work"
	[[ -f $work/.local/state/slipway/$(uname -n)/state.db ]]
}

@test "an ordinary user's first job starts a cluster under HOME" {
	be_ordinary
	first_job_runs HOME="$work"
	equal "$(stat -c '%u %a' "$work/.local/state/slipway/$(uname -n)")" "$uid 700"
}

@test "a uid with no passwd entry and no HOME gets a private folder in /var/tmp" {
	be_unknown
	if [[ $homeless ]]; then
		first_job_runs -u HOME
		equal "$(as stat -c '%u %a' "$homeless")" "$uid 700"
	else
		first_job_runs -u HOME XDG_STATE_HOME="$work/.local/state"
	fi
}

@test "a HOME or XDG_STATE_HOME that is missing, relative or somebody else's counts as unset" {
	be_unknown
	fallback=$(own_folder -u HOME)
	[[ ! $homeless ]] || equal "$fallback" "$homeless/$(uname -n)"
	for home in "$work/none" . / /tmp; do
		equal "$(own_folder HOME="$home")" "$fallback"
	done
	for state in state /usr/state; do
		equal "$(own_folder -u HOME XDG_STATE_HOME="$state")" "$fallback"
	done
	equal "$(own_folder -u HOME XDG_STATE_HOME="$work/new")" "$work/new/slipway/$(uname -n)"
}

@test "a folder in /var/tmp that others could have prepared is never used" {
	be_unknown
	if [[ $homeless ]]; then
		mkdir -m 777 "$homeless"
		says 1 "$homeless is not a private folder of yours" as env -u HOME slipway sbatch --wrap true
		equal "$(ls -A "$homeless")" ''
	else
		[[ $(own_folder -u HOME) != /var/tmp/* ]]
	fi
}

@test "with works for an ordinary user, and for a uid with no passwd entry" {
	for user in ordinary unknown; do
		"be_$user"
		run -0 as env -u HOME slipway with --nodes 2 -- srun -N2 id -u
		equal "${lines[*]}" "$uid $uid"
	done
}

@test "somebody else's folder is refused, even to root" {
	theirs=/usr
	if ((EUID == 0)); then
		be_ordinary
		theirs=$work
	fi
	for command in up down; do
		says 1 'belongs to another user' slipway "$command" --dir "$theirs"
	done
}
