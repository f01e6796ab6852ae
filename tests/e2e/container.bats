#!/usr/bin/env bats
# --container, with a busybox root and rootless runc. Root runs these as nobody, through setpriv.
# shellcheck disable=SC2016
load helper

# An ordinary user may be unable to reach the build folder, and those of bats.
setup_file() {
	PUBLIC=$(mktemp -d /tmp/slipway-container.XXXXXX)
	export PUBLIC BUNDLE=$PUBLIC/a,b:undle
	cp -a "$SLIPWAY_BUILD"/{bin,libexec} "$PUBLIC"
	mkdir -p "$BUNDLE"/{rootfs/{bin,tmp},data}
	cp /bin/busybox "$BUNDLE/rootfs/bin"
	local name
	for name in sh cat sleep kill touch stty; do
		ln -s busybox "$BUNDLE/rootfs/bin/$name"
	done
	echo inside >"$BUNDLE/rootfs/where"
	echo mounted >"$BUNDLE/data/file"
	(cd "$PUBLIC" && PATH=$PATH:/usr/sbin runc spec)
	jq '.process.env += ["FROM=image", "BOTH=image"] | .root.readonly = false |
		.mounts += [{destination: "/data", source: "data", options: ["bind"]}]' \
		"$PUBLIC/config.json" >"$BUNDLE/config.json"
	chmod -R a+rX "$PUBLIC"
}

teardown_file() {
	rm -rf "$PUBLIC"
}

setup() {
	PATH=$PUBLIC/libexec/slipway/bin:/usr/bin:/bin
	work=$(mktemp -d "$PUBLIC/work.XXXXXX")
	cd "$work" || return
	export SLIPWAY_DIR=$work.d/cluster HOME=$work
	unset XDG_STATE_HOME XDG_CONFIG_HOME XDG_RUNTIME_DIR TMPDIR
	mkdir "$work.d"
	become=()
	if ((EUID == 0)); then
		become=(setpriv --reuid "$(id -u nobody)" --regid "$(id -g nobody)" --clear-groups)
		chown nobody "$work" "$work.d"
	fi
	as slipway up --nodes 2 --cpus 2 --set KillWait=1 >/dev/null
}

teardown() {
	as slipway down --cancel
}

as() {
	"${become[@]}" "$@"
}

# inside [OPTION...] SCRIPT
inside() {
	as srun --container="$BUNDLE" "${@:1:$#-1}" sh -c "${!#}"
}

fingerprint() {
	find "$1" -printf '%p %s %T@\n' | sort
}

@test "tasks run in the bundle, with their own arguments, variables, folder and streams" {
	run -0 --separate-stderr as env BOTH=task srun -N2 -l --container="$BUNDLE" --container-id=box \
		sh -c 'echo $(cat /where /data/file -) "$1" $FROM $BOTH $SLURM_CONTAINER_ID $PWD
			echo "$SLURM_CONTAINER" >&2; touch made$SLURM_PROCID' - 'a  b' <<<input
	equal "$(sort <<<"$output")" "0: inside mounted input a  b image task box $work
1: inside mounted input a  b image task box $work"
	# shellcheck disable=SC2154
	equal "$(sort <<<"$stderr")" "0: $BUNDLE"$'\n'"1: $BUNDLE"
	equal "$(stat -c %u made0 made1 | uniq)" "$(as id -u)"
	equal "$(umask 027 && ulimit -Sn 333 && inside 'umask; ulimit -n')" $'0027\n333'
}

@test "a bundle is never changed, even by its owner's tasks" {
	as cp -r "$BUNDLE" own
	before=$(fingerprint own)
	equal "$(as srun --container=own sh -c 'echo changed >/where; touch /new; cat /where')" changed
	equal "$(fingerprint own)" "$before"
}

@test "exit codes and deaths by a signal get through" {
	run -7 inside 'exit 7'
	says 138 'task 0: User defined signal 1' inside 'kill -USR1 $$'
	says 1 '"missing": executable file not found' as srun --container="$BUNDLE" missing
}

@test "a batch script runs in the bundle, and gets its signals" {
	job=$(as sbatch --parsable --container="$BUNDLE" -o out --wrap \
		'trap "cat /where; exit 5" USR1; touch ready; while :; do sleep 0.02; done')
	await test -e ready
	as scancel --batch --signal=USR1 "$job"
	await prints FAILED as squeue -h -t all -j "$job" -o %T
	equal "$(<out)" inside
}

@test "a cancelled step leaves no process and no state, even if it ignores SIGTERM" {
	inside -n2 'trap "" TERM; sleep 600 &
		echo $$ $! $PMIX_SERVER_TMPDIR >t$SLURM_PROCID; touch ready$SLURM_PROCID; wait' 3>&- &
	local client=$! task child scratch file
	await test -e ready0 -a -e ready1
	as scancel 1
	wait "$client" && false
	await prints '' as squeue -h
	for file in t0 t1; do
		read -r task child scratch <"$file"
		is_gone "$task"
		is_gone "$child"
		[[ $scratch == /* && ! -e $scratch ]]
	done
}

@test "a task stays in its step's cgroups, whoever runs it" {
	equal "$(inside 'cat /proc/self/cgroup')" "$(as srun cat /proc/self/cgroup)"
	# Root could make cgroups, so this is where it matters.
	run -0 slipway with -- srun sh -c \
		'cat /proc/self/cgroup >outer; srun --container="$BUNDLE" cat /proc/self/cgroup >inner'
	equal "$(<inner)" "$(<outer)"
}

@test "ranks in containers meet through PMI_FD" {
	run -0 inside -N2 'ask() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
		ask init pmi_version=1 pmi_subversion=1
		ask get_my_kvsname; kvs=${reply##*kvsname=}; kvs=${kvs%% *}
		ask put kvsname=$kvs key=k$PMI_RANK value=from$PMI_RANK
		ask barrier_in
		ask get kvsname=$kvs key=k$((1 - PMI_RANK)); echo $PMI_RANK ${reply##*value=}
		ask finalize'
	equal "$(sort <<<"$output")" $'0 from1\n1 from0'
}

@test "Open MPI and MPICH ranks in containers form one world" {
	mkdir -p hosted/rootfs
	cp "$SLIPWAY_BUILD"/tests/mpi/world.* .
	jq --args '.root.readonly = false | .mounts += [$ARGS.positional[] | {destination: ., source: ., options: ["rbind"]}]' \
		/usr /etc /lib* <"$PUBLIC/config.json" >hosted/config.json
	chmod -R a+rX hosted world.*
	contains "$(as srun -N1 -n2 --container=hosted ./world.openmpi)" size=2
	contains "$(as srun -N1 -n2 --container=hosted ./world.mpich)" size=2
}

@test "a bundle's sysctls, which are for namespaces that it does not get, do not keep it from starting" {
	mkdir -m 755 tuned
	jq --arg root "$BUNDLE/rootfs" '.root.path = $root | .linux.sysctl = {"net.ipv4.ping_group_range": "0 0",
		"kernel.shmmni": "99"}' "$PUBLIC/config.json" >tuned/config.json
	chmod a+r tuned/config.json
	equal "$(as srun --container=tuned cat /where)" inside
}

@test "with --pty, a task has a controlling terminal" {
	run -4 as script -qec \
		"srun --pty --container='$BUNDLE' sh -c 'cat /where >/dev/tty; exit 4'" /dev/null </dev/null
	contains "$output" inside
}

@test "a missing or malformed bundle, or no runtime, is named" {
	says 1 "$work/absent is not a usable OCI bundle: cannot open" as srun --container=absent true
	mkdir -m 755 bad
	echo '{"root": ' >bad/config.json
	run -1 as sbatch --wait --container=bad -o out --wrap true
	contains "$(<out)" "$work/bad/config.json:2:"
	echo '{"root": {"path": "rootfs"}}' >bad/config.json
	says 1 "its root $work/bad/rootfs is not a folder" as srun --container=bad true
	SLIPWAY_OCI_RUNTIME=no-runtime run -1 inside true
	contains "$output" 'no-runtime is not installed'
	says 1 '--container-id needs --container' as srun --container-id=box true
	run -255 inside --container-id=../box true
}
