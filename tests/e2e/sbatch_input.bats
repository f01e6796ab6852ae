#!/usr/bin/env bats
# Scripts as people write and save them, and input that sbatch refuses.
# shellcheck disable=SC2016 # the single-quoted variables are the job's
load helper

# refused STATUS TEXT ARGUMENT...
refused() {
	run "-$1" --separate-stderr sbatch "${@:3}"
	equal "$output" ''
	contains "${stderr:?}" "$2"
	contains "$stderr" 'sbatch: hint: '
}

@test "a script comes from a file, standard input or /dev/stdin, with its arguments" {
	cluster_up
	printf '#!/bin/sh\necho "$SLURM_JOB_NAME|$SLIPWAY_SCRIPT|$#|$1"\n' >job.sh
	sbatch -Q --wait -o file job.sh '-n 2' :
	sbatch -Q --wait -o input <job.sh
	sbatch -Q --wait -o device /dev/stdin one < <(cat job.sh)
	equal "$(<file)" "job.sh|$PWD/job.sh|2|-n 2"
	equal "$(<input)" 'sbatch||0|'
	equal "$(<device)" 'stdin||1|one'
}

@test "the command line wins over variables, and they over directives" {
	cluster_up
	printf '#!/bin/sh\n#SBATCH -H -J script -t1 --comment="two words" --mem=1G\n' >job
	SBATCH_JOB_NAME=variable SBATCH_TIMELIMIT=2 submit -t 90s --mem-per-cpu=2G job
	equal "$(squeue -h -o '%j|%l|%k|%m')" 'variable|1:30|two words|2G'
}

@test "a script saved on Windows runs, and its binary payload is intact" {
	cluster_up
	printf '\0\r\n\377\r\n\r' >payload
	{
		printf '\357\273\277\r\n#!/bin/sh\r\n#SBATCH -o out\r\n'
		printf 'tail -c 7 "$0"\r\nexit\r\n'
		cat payload
	} >job
	sbatch -Q --wait job
	cmp out payload
}

@test "a late directive is ignored, with a warning that only a terminal shows" {
	cluster_up
	printf '#!/bin/sh\ntrue\n#SBATCH -J late\n' >job
	equal "$(sbatch -H job 2>&1)" 'Submitted batch job 1'
	equal "$(squeue -h -o %j)" job
	contains "$(script -qec 'sbatch -H job' /dev/null </dev/null)" 'sbatch: warning: job:3: this #SBATCH line is ignored'
}

@test "bad input is explained, and does not even start the user's cluster" {
	unset SLIPWAY_DIR
	refused 255 "unrecognized option '--nope'" --nope --wrap true
	refused 255 'write --mem=4G' -mem=4G --wrap true
	refused 255 'Invalid --time specification' -t soon --wrap true
	refused 255 '--reboot is not supported' --reboot --wrap true
	refused 255 'Invalid --nodefile node file' -F missing --wrap true
	refused 1 'Invalid node name specified' -w 'n[1' --wrap true
	refused 1 'mutually exclusive' --mem=1 --mem-per-cpu=1 --wrap true
	refused 1 'Unable to open file missing' missing
	refused 1 'Batch script is empty!' </dev/null
	refused 1 'must start with #!' <<<true
	refused 1 'larger than the limit' </dev/zero
	refused 255 'standard input:2: a value with blanks' <<<$'#!/bin/sh\n#SBATCH -J two words'
	refused 255 'write: #SBATCH -J name' <<<$'#!/bin/sh\n#SBATCH –J name'
	refused 255 'would not be expanded' <<<$'#!/bin/sh\n#SBATCH -o $HOME/out'
	SLURM_EXIT_ERROR=9 refused 9 'Invalid numeric value "0"' -n0 --wrap true
	[[ ! -e $XDG_STATE_HOME ]]
}

@test "help, usage and version need no cluster and no script" {
	contains "$(sbatch --help)" '-t, --time=TIME'
	contains "$(sbatch --usage)" '--ntasks-per-node'
	contains "$(sbatch --hint=help)" 'nomultithread'
	contains "$(sbatch -V)" 'slurm 22.05.8 (slipway '
	[[ ! -e $SLIPWAY_DIR ]]
}

@test "srun runs its prolog and epilog here, around the step" {
	cluster_up
	# shellcheck disable=SC2016
	printf '#!/bin/sh\necho "${0##*/} $SLURM_JOB_ID $*"\n' | tee before >after
	chmod +x before after
	run -0 srun -n2 --prolog=./before --epilog=./after echo task
	equal "${lines[*]}" "before 1 echo task task task after 1 echo task"
	says_only 0 "srun: error: false ended with status 1" srun --prolog=false --epilog=none true
}
