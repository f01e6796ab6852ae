# What the benchmarks share. Each takes the build folder as its first argument, and works in a folder
# of its own.
set -euo pipefail
# shellcheck disable=SC2034 # for the scripts that load this
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath "${1:?give the build folder}")
work=$(mktemp -d)
cd "$work"
export LC_ALL=C XDG_STATE_HOME=$work/state
unset "${!SLURM_@}"
plain_path=$PATH
counter=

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

resident_mib() {
	awk '/^VmRSS/ { printf "%.1f", $2 / 1024 }' "/proc/$1/status"
}

# A simulated RAPL counter, which follows the host's load.
start_counter() {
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

slipway_down() {
	[[ ! -d $work/slipway ]] || "$build/bin/slipway" down --dir "$work/slipway" --cancel
	rm -rf "$work/slipway"
}

slipway_controller() {
	slipway status --json | jq '.daemons[] | select(.role == "controller") | .pid'
}

# jobs_per_s COUNT COMMAND...: COMMAND submits jobs named "load". The end is an event: a job that
# waits for all of those writes to a pipe.
jobs_per_s() {
	local start_us
	rm -f end
	mkfifo end
	start_us=$(now_us)
	"${@:2}"
	sbatch -Q -J load -d singleton -o /dev/null --wrap 'echo >end'
	read -r <end
	calc "$1 * 1e6 / ($(now_us) - $start_us)"
}

leave() {
	slipway_down
	[[ -z $counter ]] || kill "$counter"
	cd /
	rm -rf "$work"
}
trap leave EXIT
