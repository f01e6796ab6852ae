#!/usr/bin/env bats
# The completions that the build writes, in real shells on a terminal.
# shellcheck disable=SC2016
load helper

SHARE=$SLIPWAY_BUILD/share

# What is typed before Tab, and the line after it. "^" marks the end of each.
CASES='
slipway sba^slipway sbatch ^
slipway check^slipway check-config ^
slipway --vers^slipway --version ^
slipway up --node-n^slipway up --node-names=^
slipway up --dir f^slipway up --dir folder/^
slipway up --config=fi^slipway up --config=file\ name.conf ^
slipway sbatch --ntasks-per-g^slipway sbatch --ntasks-per-gpu=^
slipway sbatch --pars^slipway sbatch --parsable ^
slipway sbatch --reboo^slipway sbatch --reboo^
slipway sbatch -N 2 --gres=gpu:2 jo^slipway sbatch -N 2 --gres=gpu:2 job.sh ^
slipway sbatch job.sh --pars^slipway sbatch job.sh --pars^
slipway sbatch -J jo^slipway sbatch -J jo^
slipway sbatch -p lo^slipway sbatch -p long ^
slipway sbatch --partition=long,sh^slipway sbatch --partition=long,short ^
slipway sbatch --open-mode=a^slipway sbatch --open-mode=append ^
slipway srun -w al^slipway srun -w alpha ^
slipway srun -n2 sacctm^slipway srun -n2 sacctmgr ^
slipway squeue -j 47^slipway squeue -j 4711 ^
slipway squeue -O JobID,NodeL^slipway squeue -O JobID,NodeList ^
slipway sacct --format=MaxRSSN^slipway sacct --format=MaxRSSNode ^
slipway sacct -A phy^slipway sacct -A physics ^
slipway sacct -A odd^slipway sacct -A odd\$\(id\) ^
slipway why --json 4^slipway why --json 4711 ^
slipway doctor cont^slipway doctor containment ^
slipway scontrol rel^slipway scontrol release ^
slipway scontrol -o show part^slipway scontrol -o show partitions ^
slipway sacctmgr list ass^slipway sacctmgr list association ^
slipway with --nodes 2 -- sbatch --pars^slipway with --nodes 2 -- sbatch --parsable ^
slipway with -- slipway mpi-check --rou^slipway with -- slipway mpi-check --rounds=^
slipway with -- ls jo^slipway with -- ls job.sh ^
scancel 4^scancel 4711 ^
sbatch --pars^sbatch --parsable ^
'

setup() {
	enter_test_folder
	slipway up --node-names alpha,beta --cpus 1 --set FirstJobId=4711 \
		--set 'PartitionName=short Nodes=ALL' --set 'PartitionName=long Nodes=ALL' >/dev/null
	sbatch -Q --hold -A physics --wrap true
	sacctmgr -iQ add account 'odd$(id)'
	mkdir folder
	touch job.sh 'file name.conf'
}

teardown() {
	tmux -S "$BATS_TEST_TMPDIR/tmux" kill-server || true
	cluster_down
}

has_lines() {
	[[ -e $1 ]] && (($(wc -l <"$1") == $2))
}

# completes SHELL_COMMAND: the shell touches "ready", and on Ctrl-T adds its line to "lines".
completes() {
	local tmux=(tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux") typed expected='' after count=0
	SHELL=/bin/sh HOME=$PWD "${tmux[@]}" new-session -d -x 200 "$1" 3>&-
	await test -e ready
	while IFS=^ read -r typed after _; do
		[[ $typed ]] || continue
		"${tmux[@]}" send-keys -l -- "$typed"$'\t\x14'
		await has_lines lines $((count += 1))
		expected+=$after^$'\n'
	done <<<"$CASES"
	diff <(printf %s "$expected") lines
}

bashrc() {
	cat >bashrc <<-END
		$1
		bind -x '"\C-t": printf "%s^\n" "\$READLINE_LINE" >>lines; READLINE_LINE='
		PROMPT_COMMAND='touch ready'
	END
}

@test "bash completes by itself" {
	bashrc "for file in '$SHARE'/bash-completion/completions/slipway '$SHARE'/slipway/slurm/bash-completion/*; do . \"\$file\"; done"
	completes 'bash --rcfile bashrc'
}

@test "bash-completion finds the files" {
	mkdir -p data/bash-completion
	ln -s "$SHARE/slipway/slurm/bash-completion" data/bash-completion/completions
	# Where Slurm is installed, it has a completion of its own that is always loaded.
	bashrc "XDG_DATA_DIRS='$PWD/data:$SHARE' BASH_COMPLETION_COMPAT_DIR=/nonexistent
		complete -r; . /usr/share/bash-completion/bash_completion"
	completes 'bash --rcfile bashrc'
}

@test "zsh completes" {
	cat >.zshrc <<-END
		fpath=('$SHARE/zsh/site-functions' '$SHARE/slipway/slurm/zsh' \$fpath)
		autoload -U compinit && compinit -u -D
		note() { print -r -- "\$BUFFER^" >>lines; BUFFER= }
		zle -N note && bindkey -e && bindkey '^T' note
		zle-line-init() { touch ready }
		zle -N zle-line-init
	END
	completes 'zsh -d'
}
