# What the benchmarks share. Each takes the build folder as its first argument, and works in a folder
# of its own. Whatever fails ends the run, because a failure is often quick.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck disable=SC2034 # for the scripts that load this
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath "${1:?give the build folder}")
work=$(mktemp -d)
cd "$work"
export LC_ALL=C XDG_STATE_HOME=$work/state XDG_CONFIG_HOME=$work/config
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SACCT_@}" "${!SCANCEL_@}"
plain_path=$PATH
counter='' sysfs=

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

now_us() {
	echo "${EPOCHREALTIME/./}"
}

calc() {
	awk "BEGIN { printf \"%.${2:-1}f\", $1 }"
}

# median_ms RUNS COMMAND [WRAPPER...]
median_ms() {
	"${@:3}" hyperfine -N -w 1 -r "$1" --export-json times.json "$2" >times.log 2>&1 ||
		{ cat times.log >&2 && return 1; }
	calc "$(jq '.results[0].median' times.json) * 1000" 2
}

# once_ms COMMAND...
once_ms() {
	local start_us
	start_us=$(now_us)
	"$@" >/dev/null
	calc "($(now_us) - $start_us) / 1000"
}

# resident_mib PID [VmHWM]: now, or at its peak.
resident_mib() {
	awk -v field="${2:-VmRSS}:" '$1 == field { printf "%.1f", $2 / 1024 }' "/proc/$1/status"
}

# expect_queued COUNT: so many lines in squeue.
expect_queued() {
	local count
	count=$(squeue -h -o %i | wc -l)
	((count == $1)) || die "$count jobs are queued, not $1"
}

# A simulated RAPL counter, which follows the host's load. Like sysfs, its files are in memory.
start_counter() {
	sysfs=$(mktemp -d -p /dev/shm)
	ln -s "$sysfs" "$work/sys"
	local zone=$work/sys/class/powercap/intel-rapl:0
	mkdir -p "$zone"
	echo package-0 >"$zone/name"
	echo 262143328850 >"$zone/max_energy_range_uj"
	"$build/tests/standins/counter" "$zone/energy_uj" 262143328850 20 10 &
	counter=$!
	until [[ -p $zone/energy_uj ]]; do sleep 0.01; done
}

# slipway_up [OPTION...]: four nodes of four CPUs with the meter on, in an empty folder.
# shellcheck disable=SC2120
slipway_up() {
	export SLIPWAY_DIR=$work/slipway PATH=$build/libexec/slipway/bin:$plain_path
	slipway up --nodes 4 --cpus 4 --memory 16000 --set "EnergySysfsRoot=$work/sys" "$@" >/dev/null
}

expect_metered() {
	slipway energy --json | jq -e '.totals | .method == "measured" and .jobs_uj > 0' >/dev/null ||
		die 'the meter has given the jobs no energy'
}

slipway_down() {
	[[ -d $work/slipway ]] || return 0
	# `slipway down` would start an agent for each simulated node.
	sed -i '/Name=sim/d' "$work/slipway/slipway.conf"
	"$build/bin/slipway" down --dir "$work/slipway" --cancel
	rm -rf "$work/slipway"
}

slipway_controller() {
	slipway status --json | jq '.daemons[] | select(.role == "controller") | .pid'
}

# jobs_per_s COUNT COMMAND...: COMMAND submits jobs named "load". The end is an event: a job that
# waits for all of those writes to a pipe.
jobs_per_s() {
	local start_us end_us states
	rm -f end
	mkfifo end
	start_us=$(now_us)
	"${@:2}"
	sbatch -Q -J load -d singleton -o /dev/null --wrap 'echo >end'
	read -r <end
	end_us=$(now_us)
	states=$(squeue -h -t all -n load -o %T | sort -u | sed '/^COMPLETING$/d; /^RUNNING$/d' | xargs)
	[[ $states == COMPLETED ]] || die "the jobs are not all COMPLETED, but: $states"
	calc "$1 * 1e6 / ($end_us - $start_us)"
}

leave() {
	slipway_down
	[[ -z $counter ]] || kill "$counter"
	cd /
	rm -rf "$work" ${sysfs:+"$sysfs"}
}
trap leave EXIT
