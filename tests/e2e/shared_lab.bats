#!/usr/bin/env bats
# A shared cluster of several hosts. Its controller runs as a system user, and its agents as root.
# shellcheck disable=SC2016,SC2154
load shared
load mpi
load lab

# at HOST USER COMMAND...
at() {
	become "$2"
	on "$1" env SLIPWAY_DIR="$TOP/$1" "${BECOME[@]}" "${@:3}"
}

# admit HOST [OPTION...]
admit() {
	at head keeper slipway invite "$@" >"$TOP/$1.token"
	at "$1" root slipway join <"$TOP/$1.token"
}

setup() {
	enter_shared_folder
	make_hosts head a b desk
	install -d -o "${UIDS[keeper]}" "$TOP/head"
	printf '#!/bin/sh\necho "$SLURMD_NODENAME $SLURM_JOB_USER" >>"$0.ran"\n' | tee "$TOP/theirs" >"$TOP/own"
	chmod 755 "$TOP/theirs" "$TOP/own"
	at head keeper slipway up --shared --listen 10.77.0.1 --set 'NodeName=a CPUs=2' --set KillWait=1 \
		--set "Prolog=$TOP/theirs" --set AllowRootJobs=YES
	admit a 2>"$TOP/said"
}

teardown() {
	touch go
	for host in a b desk; do
		[[ ${BATS_TEST_COMPLETED:-} ]] || tail -n 20 "$TOP/$host"/log/* || true
		[[ ! -e $TOP/$host ]] || at "$host" root slipway down --cancel
	done
	at head keeper slipway down --cancel
	remove_hosts
	leave_shared_folder
}

@test "users run MPI, sattach and sbcast across hosts, and are told apart through the relay" {
	admit b --cpus 2
	admit desk --login
	equal "$(at desk alice srun -N2 --ntasks-per-node=2 world.openmpi)" "$TWO_BY_TWO"
	equal "$(at a bob srun -N2 --ntasks-per-node=2 world.mpich)" "$TWO_BY_TWO"
	equal "$(at desk alice srun -N2 id -Gn | xargs)" 'alice lab alice lab'
	equal "$(at desk root setpriv --reuid 61009 --regid 61009 --groups 61201 srun id -G)" '61009 61201'
	echo payload >data
	at desk alice salloc -Q -w b sbcast data copy
	equal "$(stat -c %u copy)" 61001

	id=$(at desk alice sbatch --parsable -N2 -o out \
		--wrap 'srun sh -c "echo ready; until [ -e go ]; do sleep 0.05; done"')
	await prints 2 grep -cs ready out
	for host in a desk; do
		run -0 at "$host" bob ask_all "$id" command "$TOP/$host"
		equal "$(awk '$2 == "served" { print $1 }' <<<"$output" | sort | xargs)" \
			'cluster_query departed energy_query follow_jobs job_query ping scheduler_query submit'
	done
	run ! at desk bob cat "$TOP/desk/token"
	at desk alice sattach "$id.0" >seen 3>&- &
	await prints 2 grep -c ready seen
	at desk root scancel "$id"
	wait $! || true
	await prints CANCELLED at desk bob squeue -h -t all -j "$id" -o %T
}

@test "a joined host takes hooks, and leave for root's jobs, only from its own file" {
	contains "$(<"$TOP/said")" "the cluster's Prolog does not run here unless $TOP/a/host.conf names it"
	at a alice srun true
	run ! at a root srun touch as-root
	[[ ! -e as-root && ! -e $TOP/theirs.ran ]]

	printf '%s\n' "Prolog=$TOP/own" "Epilog=$TOP/own" AllowRootJobs=YES >>"$TOP/a/host.conf"
	at head keeper scontrol reconfigure
	at a alice srun true
	at a root srun touch as-root
	await prints 'a alice a alice a root a root' xargs -a "$TOP/own.ran"

	chmod o+w "$TOP/a/host.conf"
	at a root slipway down
	fails_with 'host.conf must be for root alone to write' at a root slipway up
}

@test "only root joins a shared cluster, and by default in the system's folder" {
	at head keeper slipway invite desk --login >token
	fails_with 'only root can join it' at desk alice slipway join --dir "$PWD/hers" <token
	at desk root env -u SLIPWAY_DIR slipway join <token
	run -0 at desk alice env -u SLIPWAY_DIR srun id -un
	at desk root env -u SLIPWAY_DIR slipway down
	equal "$output" alice
}
