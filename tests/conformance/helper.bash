# What every case may call. Jobs from `submit` are cancelled when the case ends.
submit() { sbatch --parsable "$@" | tee -a .jobs; }
trap '[[ ! -e .jobs ]] || xargs -r scancel -Q <.jobs' EXIT

await() { until "$@"; do sleep 0.1; done; }
# finish JOB: waits until it has left the queue.
finish() { while [[ $(squeue -h -j "$1" -o %i) ]]; do sleep 0.1; done; }
# accounted JOB STEPS: waits until sacct has the end of so many steps.
accounted() { until [[ $(sacct -nP -j "$1" -o State,JobName | grep -cvE 'PENDING|RUNNING|allocation') == "$2" ]]; do sleep 0.2; done; }
# shows JOB FORMAT TEXT
shows() { [[ $(squeue -h -t all -j "$1" -o "$2") == "$3" ]]; }

# These run a command, and print it and its status: without and with its output.
status() { "$@" >/dev/null 2>&1; echo "$* -> exit $?"; }
try() { echo "\$ $*"; "$@" 2>&1; echo "exit $?"; }

# field JOB KEY..., of `scontrol show job`.
field() {
	local key
	for key in "${@:2}"; do
		scontrol show job "$1" | grep -oE "(^| )$key=[^ ]*" | tr -d ' '
	done | xargs -d '\n'
}

# vars FILE NAME..., where FILE has the output of env.
vars() {
	local name
	for name in "${@:2}"; do grep "^$name=" "$1" || echo "$name unset"; done
}
