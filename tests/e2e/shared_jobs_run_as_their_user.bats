#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load shared
load mpi

@test "scripts and steps have their submitter's uid, gid and groups, and none of root's powers" {
	cat >show <<-'END'
		#!/bin/sh
		echo $(awk '/^(Uid|Gid|Groups|CapPrm|CapEff):/ { $1 = ""; print }' /proc/self/status) "$SLURM_JOB_USER"
	END
	chmod 755 show
	ids=$(printf '61001 %.0s' {1..8})
	alice="${ids}61001 $LAB_GID 0000000000000000 0000000000000000 alice"
	as alice sbatch -Q -W -N2 -o '%u.out' --wrap './show; srun ./show'
	equal "$(uniq -c alice.out | xargs)" "3 $alice"
	equal "$(stat -c %u:%g alice.out)" 61001:61001
	equal "$(as bob squeue -h -t all -o '%u %g')" 'alice alice'

	# With no entry on the node, the groups are those that the submitter had.
	run -0 setpriv --reuid 61009 --regid 61200 --groups 61201,61202 srun ./show
	contains "$output" '61009 61200 61200 61200 61200 61201 61202 0000000000000000 0000000000000000 61009'
}

@test "MPI programs, sattach and sbcast work for an ordinary user" {
	for program in world.openmpi world.mpich; do
		equal "$(as alice srun -N2 --ntasks-per-node=2 "$program")" "$TWO_BY_TWO"
	done
	echo payload >data
	as alice salloc -Q -N1 sbcast data copy
	equal "$(stat -c %u copy) $(<copy)" '61001 payload'

	start_job alice
	as alice sattach "$id.0" >seen 3>&- &
	await grep -q ready seen
	touch go
	wait $!
	equal "$(xargs <seen)" 'ready over'
	await_end "$id"
	await prints '' find "$SLIPWAY_DIR/run/" -uid 61001
}

@test "a container runs as its user" {
	mkdir -p bundle/rootfs/bin
	cp "$(command -v busybox)" bundle/rootfs/bin/
	echo '{"ociVersion": "1.0.2", "root": {"path": "rootfs"}, "process": {"cwd": "/", "args": ["sh"]},
		"mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}],
		"linux": {"namespaces": [{"type": "mount"}, {"type": "pid"}]}}' >bundle/config.json
	chown -R 61001:61001 bundle
	as alice srun --container bundle /bin/busybox touch made
	equal "$(stat -c %u made)" 61001
}

@test "hooks and mail go by the name that the uid has" {
	printf '#!/bin/sh\necho "$(id -u) $SLURM_JOB_USER $SLURM_JOB_UID $3" >>%s\n' "$TOP/hooked" >"$TOP/hook"
	chmod 755 "$TOP/hook"
	slipway down
	shared_up --set "Prolog=$TOP/hook" --set "PrologSlurmctld=$TOP/hook" --set "MailProg=$TOP/hook"
	# Where bob's command runs, his uid has another name.
	sed 's/^bob:/mallory:/' "$PUBLIC/passwd" >passwd
	unshare --mount sh -c 'mount --bind passwd /etc/passwd &&
		setpriv --reuid 61002 --regid 61002 --clear-groups sbatch -Q -W --mail-type END --wrap true'
	await prints 3 grep -c '^0 bob 61002' "$TOP/hooked"
	contains "$(<"$TOP/hooked")" '0 bob 61002 bob'
	equal "$(as bob sacct -nPX -o Account)" bob
}

@test "commands find the system's cluster with no setting, and by its name" {
	slipway down
	unset SLIPWAY_DIR
	shared_up --set ClusterName=lab
	run -0 as alice srun printenv SLIPWAY_DIR
	named=$(as bob env SLIPWAY_DIR="$TOP/none" squeue -M lab -h -t all -o %u)
	stopped=$(as bob slipway down 2>&1) || true
	as root slipway down
	equal "$output" /var/lib/slipway
	contains "$named" alice
	contains "$stopped" 'belongs to another user'
	refused alice 'no cluster is running in /var/lib/slipway' sbatch --wrap true
}

@test "a cluster that is no longer shared is private again, and runs no job that others left" {
	as alice sbatch -Q -H --wrap 'touch ran'
	slipway down
	as root slipway up --set SharedCluster=NO
	refused alice 'serves its owner alone' squeue
	scontrol release 1
	await_state 1 FAILED
	[[ ! -e ran ]]
}

@test "a user's X11 display reaches their tasks, and is closed to other users" {
	Xvfb -displayfd 4 -screen 0 640x480x24 -noreset -nolisten tcp -nolisten unix -extension GLX 4>number 2>server.log 3>&- &
	# shellcheck disable=SC2034
	server=$!
	await test -s number
	as alice env DISPLAY=":$(<number)" srun --x11 sh -c 'xdpyinfo >info; cp $XAUTHORITY cookie; chmod 644 cookie
		echo $DISPLAY $XAUTHORITY >where; until [ -e go ]; do sleep 0.05; done' 3>&- &
	await test -s where
	read -r display authority <where
	refused bob 'Permission denied' cat "$authority"
	# The refusal is a hang-up, which may come just as xdpyinfo writes.
	refused bob 'unable to open display' env --ignore-signal=PIPE XAUTHORITY="$PWD/cookie" xdpyinfo -display "$display"
	touch go
	wait $!
	grep -q 'dimensions: *640x480' info
}
