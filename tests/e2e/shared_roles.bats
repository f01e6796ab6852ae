#!/usr/bin/env bats
# Every request against every role. The probe sends all that the schema has, so a new request fails
# these tests until it has a row here.
# shellcheck disable=SC2154
load shared

# "own" is the job's user, "other" another user, and "admin" root. A host is a joined one's agent
# before it registers. A stranger is refused everything.
ROLES=(own other admin host agent)
TABLE='
await_idle         -  -  x  -  -
await_nodes        -  -  x  -  -
await_step         x  -  -  -  -
backup             -  -  x  -  -
cancel_jobs        x  -  x  -  -
change_accounts    -  -  x  -  -
cluster_query      x  x  x  -  -
create             -  -  x  -  -
create_step        x  -  -  -  -
delete_nodes       -  -  x  -  -
delete_partition   -  -  x  -  -
departed           x  x  x  -  -
energy_flushed     -  -  -  -  x
energy_batch        -  -  -  -  x
energy_query       x  x  x  -  -
energy_state       -  -  -  -  x
expired            -  -  -  -  x
export_query       -  -  x  -  -
find_step          x  -  -  -  -
finish_job         x  -  -  -  -
follow_jobs        x  x  x  -  -
heartbeat          -  -  -  -  x
hold_jobs          x  -  x  -  -
invite             -  -  x  -  -
job_query          x  x  x  -  -
measured           -  -  -  -  x
node_fault         -  -  -  -  x
notify_jobs        x  -  x  -  -
ping               x  x  x  -  -
quiesce            -  -  x  -  -
ready              -  -  -  -  x
reconfigure        -  -  x  -  -
register_node      -  -  x  x  -
released           -  -  -  -  x
revoke             -  -  x  -  -
requeue_jobs       x  -  x  -  -
scheduler_query    x  x  x  -  -
script_query       x  -  x  -  -
signal_jobs        x  -  x  -  -
step_delayed       -  -  -  -  x
step_result        -  -  -  -  x
submit             x  x  x  -  -
suspend_jobs       -  -  x  -  -
update_job         x  -  x  -  -
update_nodes       -  -  x  -  -
update_partition   -  -  x  -  -
usage_query        x  -  x  -  -
warn_jobs          -  -  x  -  -
'

setup() {
	enter_shared_folder
}

# gets ROLE COMMAND...: the probe's verdicts are that role's column.
gets() {
	local column=0
	until [[ ${ROLES[column]} == "$1" ]]; do column=$((column + 1)); done
	"${@:2}" >"$TOP/verdicts"
	diff <(awk -v column=$((column + 2)) 'NF { print $1, $column == "x" ? "served" : "denied" }' <<<"$TABLE" | sort) \
		<(sort "$TOP/verdicts")
}

@test "each role may make the requests of its column, and no others" {
	shared_up --listen 127.0.0.1 --set AllowRootJobs=YES
	as root slipway invite spare --cpus 1 --memory 1 >"$TOP/token"
	as alice sbatch -Q -b now+1day --wrap true
	as alice sbatch -Q -b now+1day --wrap true
	before=$(scontrol show job 1)
	gets other as bob ask_all 1 command "$SLIPWAY_DIR"
	gets host ask_all 1 host "$TOP/token"
	gets agent ask_all 1 agent "$TOP/token"
	equal "$(scontrol show job 1)" "$before"
	contains "$(<"$SLIPWAY_DIR/log/controller.log")" "refused 'cancel_jobs' from uid ${UIDS[bob]}"

	gets own as alice ask_all 1 command "$SLIPWAY_DIR"
	gets admin ask_all 2 command "$SLIPWAY_DIR"
}

@test "an array's id and its tasks' ids are as closed to others" {
	shared_up
	start_job alice --array 1-9%1
	gets other as bob ask_all "$id" command "$SLIPWAY_DIR"
	gets other as bob ask_all "$(squeue -h -t R -o %A)" command "$SLIPWAY_DIR"
	equal "$(squeue -h -r | wc -l)" 9
}

@test "a user's own cluster refuses every request of anybody else's, and of root's" {
	install -d -o "${UIDS[alice]}" "$SLIPWAY_DIR"
	as alice slipway up --nodes 1
	as alice sbatch -Q -H --wrap true
	refused bob 'serves its owner alone' squeue
	refused root 'serves its owner' squeue
	run -0 ask_all 1 command "$SLIPWAY_DIR"
	verdicts=$output
	chmod 711 "$SLIPWAY_DIR" "$SLIPWAY_DIR/run/"
	run -0 as bob ask_all 1 command "$SLIPWAY_DIR"
	as alice slipway down
	rm -r "$SLIPWAY_DIR"
	equal "$output" "$verdicts"
	contains "$verdicts" 'cluster_query denied'
	[[ $verdicts != *served* ]]
}
