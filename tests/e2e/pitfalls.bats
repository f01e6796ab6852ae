#!/usr/bin/env bats
# The table of deliberate differences in docs/compatibility.md, where Slurm trips its users. The rows
# about MPI are in mpi.bats and mpi_failure.bats.
# shellcheck disable=SC2016
load cluster

# refused DIRECTIVE: submits a script with it in line 2.
refused() {
	printf '#!/bin/sh\n#SBATCH %s\ntrue\n' "$1" >job.sh
	fails_with "job.sh:2" sbatch job.sh
}

@test "a script is read as it was meant, and a mistake is named with its cure" {
	printf '\xef\xbb\xbf \r\n\r\n#!/bin/sh\r\n#SBATCH\t-J\twin \r\n  #SBATCH -n2\r\necho "$SLURM_JOB_NAME"\r\n#SBATCH -n3\r\necho "$SLIPWAY_SCRIPT"' >job.sh
	says_only 0 1 sbatch -W --parsable job.sh
	equal "$(<slurm-1.out)" "win"$'\n'"$PWD/job.sh"
	run -0 scontrol show job 1
	contains "$output" "NumTasks=1 "
	contains "$output" "Warning=job.sh:5: this #SBATCH line is ignored: it is indented"
	contains "$output" "Warning=job.sh:7: this #SBATCH line is ignored: it follows the command in line 6"

	refused '--job-name=two words'
	contains "$output" '--job-name="two words"'
	refused $'\xe2\x80\x93J a'
	contains "$output" "U+2013" "#SBATCH -J a"
	refused -mem=4G
	contains "$output" "write --mem=4G"
	refused '--nice 100'
	contains "$output" "write --nice=100"
	refused '-o $HOME/a.out'
	contains "$output" "write ~/"
}

@test "paths, sizes and times are taken as people write them" {
	printf '#!/bin/sh\n#SBATCH -o ~/logs/a.out --mem=1G\necho ran\n' >job.sh
	HOME=$PWD sbatch -W --mem-per-cpu=1.5G -t 90s job.sh
	equal "$(<logs/a.out)" ran
	contains "$(scontrol show job 1)" "MinMemoryCPU=1.50G"
	equal "$(sacct -nXP -j 1 -o Timelimit)" 00:01:30
	equal "$(squeue -h -o %l -j "$(submit -H -t 2h --wrap true)")" 2:00:00
	equal "$(squeue -h -o %l -j "$(submit -H -t 1:30 --wrap true)")" 2:00
	run -1 sbatch -W -o job.sh/a.out --wrap true
	contains "$(squeue -h -t F -o %R)" "$PWD/job.sh/a.out: Not a directory"
	equal "$(scontrol show hostnames 'n[1-2]-ib' | xargs)" "n1-ib n2-ib"
	run -1 scontrol show hostnames 'n[1-2'
}

@test "a job's steps and children are not tripped by what they inherit" {
	equal "$(srun -n1 srun -n1 echo nested)" nested
	sbatch -W -c 3 -o exact.out --wrap 'srun --exact printenv SLURM_CPUS_ON_NODE'
	equal "$(<exact.out)" 3
	echo 'srun env | grep -E "^SLURM_(MEM_|ARRAY_|NTASKS=)"' >child.sh
	sbatch -W -a 5 -n2 --mem-per-cpu=10 --wrap 'sbatch -W -o child.out --wrap ". ./child.sh"'
	equal "$(<child.out)" SLURM_NTASKS=1
}

@test "what can never run is refused, with the limit or the cause" {
	submit -H -a 3999999 --wrap true
	says 1 MaxArraySize sbatch -a 0-2000000 --wrap true
	says 1 999 sbatch -d afterok:999 --wrap true
	run -1 sbatch -N 9 --wrap true
	[[ $output =~ hint:.*9.*4 ]]
}

@test "a dependency on a job that has left the queue is looked up in the history" {
	slipway down
	cluster_up --set MinJobAge=0
	sbatch -W --wrap true
	run -1 sbatch -W --wrap false
	slipway down
	slipway up
	sbatch -W -d afterok:1 --wrap true
	sbatch -W -d afternotok:2 --wrap true
}

@test "nothing lags: a requeue, sacct, or the job of an srun that was killed" {
	sbatch -W --wrap '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }'
	equal "$(sacct -nXP -j 1 -o Restarts)" 1
	equal "$(sacct -nXP -o State -j "$(submit -H --wrap true)")" PENDING
	srun -H true &
	await prints PENDING job_state 3
	kill -KILL $!
	await_end 3
}
