# Alice uses the shared cluster, and Bob has one of his own.
load ../../e2e/helper

# Only what the packages have put there.
PATH=/usr/sbin:/usr/bin

setup() {
	[[ ${IN_GUEST:-} ]]
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} || ! ${IN_GUEST:-} ]] || journalctl --no-pager --lines 40
}

alice() {
	env -C /home/alice runuser -u alice -- "$@"
}

# bob COMMAND_LINE: in a login session, whose processes are killed when it ends.
bob() {
	runuser -l bob -c "export SLIPWAY_DIR=~/.local/state/slipway/head; $1" 3>&-
}

# state_of USER JOB
state_of() {
	if [[ $1 == alice ]]; then alice sacct -nPX -j "$2" -o State; else bob "sacct -nPX -j $2 -o State"; fi
}

# start_job USER NAME: a job that waits for the file NAME.go, and then runs a step. Sets JOB.
start_job() {
	local submit="sbatch --parsable --mem=40 -J $2 -o $2.out /tests/install/systemd/job"
	if [[ $1 == alice ]]; then JOB=$(alice sh -c "$submit"); else JOB=$(bob "$submit"); fi
	export JOB
	await test -s "/home/$1/$2.group"
}

# finish_job USER NAME JOB STARTS
finish_job() {
	touch "/home/$1/$2.go"
	await prints COMPLETED state_of "$1" "$3"
	equal "$(grep -c began "/home/$1/$2.starts")" "$4"
	contains "$(<"/home/$1/$2.out")" stepped
}

job_lives() {
	grep -q 'populated 1' "$(<"/home/$1/$2.group")/cgroup.events"
}

property() {
	systemctl show --value --property "$2" "$1"
}
