#!/usr/bin/env bats
# slipway doctor. Each fault is caused, on made-up hardware where it takes hardware.
# shellcheck disable=SC2016,SC2154
load helper
load meter
load mpi
load lab

setup() {
	enter_test_folder
	mkdir tmp
	export TMPDIR=$PWD/tmp
}

teardown() {
	if ((${#holders[@]})); then remove_hosts; else cluster_down; fi
}

# finds KIND CHECK PATTERN
finds() {
	grep -qE "^$1 +$2 +$3" <<<"$output" || { echo "no such finding in: $output" && false; }
}

# stopped_cluster OPTION...: leaves a config for the checks to go by.
stopped_cluster() {
	slipway up --nodes 1 --set "EnergySysfsRoot=$PWD/sys" "$@"
	slipway down
}

@test "with no cluster it checks the host, starts none, and launches each MPI once" {
	run -0 slipway doctor
	finds note cluster 'none is running'
	finds '(ok|warning)' containment 'a cluster started from here'
	finds ok libraries libpmix
	equal "$(grep -c '^ok .*(Open MPI v.*one world' <<<"$output")" 1
	equal "$(grep -c '^ok .*(MPICH .*one world' <<<"$output")" 1
	equal "$(ls -A tmp)" ''
	[[ ! -e $SLIPWAY_DIR ]]
	says 2 "there is no check 'teeth'" slipway doctor teeth
}

@test "an MPI that is not one world, cannot build, or hangs" {
	mkdir bin
	doctor() {
		PATH=$PWD/bin "$SLIPWAY_BUILD/bin/slipway" doctor mpi "$@"
	}
	run -0 doctor
	finds note mpi 'none is on PATH'
	ln -s "$(command -v mpiexec.mpich)" bin
	run -0 doctor
	finds note mpi '.*has no compiler'
	printf '#!/bin/sh\nPATH=/usr/bin:/bin\nexec %s\n' 'mpicc.mpich "$@"' >bin/mpicc
	chmod +x bin/mpicc
	SLURM_MPI_TYPE=none run -1 doctor
	finds PROBLEM mpi '.*each rank is a world of its own'
	contains "$output" 'unset SLURM_MPI_TYPE'
	sed -i 's/mpicc.mpich/mpicc.mpich -cc=no-such-cc/' bin/mpicc
	run -1 doctor --strict
	finds warning mpi '.*cannot build a program.*no-such-cc'
	printf '#!/bin/sh\necho $$ >%q\nexec /bin/sleep 600\n' "$PWD/pid" >bin/mpicc
	run -0 doctor --timeout 1
	finds warning mpi '.*had not ended after 1 s'
	is_gone "$(<pid)"
}

@test "nodes that are down or drained, and a controller that is hung or dead" {
	cluster_up --set Containment=sampling
	run -0 slipway doctor --strict cluster nodes containment
	finds ok nodes 'in service: n\[1-4]'
	finds ok containment 'n1 uses sampling'
	scontrol update nodename=n2 state=drain reason=fan
	kill_daemon n3
	await prints 'down*' sinfo -h -n n3 -o %T
	run -1 slipway doctor nodes
	finds warning nodes 'n2 takes no jobs: fan'
	finds PROBLEM nodes 'no agent is connected for n3'
	kill -STOP "$(daemon_pid controller)"
	run -1 slipway doctor --timeout 1 cluster nodes
	kill_daemon controller
	finds PROBLEM cluster '.*gave no answer in 1 s'
	run -1 slipway doctor cluster
	finds PROBLEM cluster 'the controller .* is not running'
}

@test "a config that cannot be read, and a disk that is full" {
	stopped_cluster
	echo NoSuchKey=1 >>"$SLIPWAY_DIR/slipway.conf"
	run -1 slipway doctor cluster
	rm -r "$SLIPWAY_DIR"
	finds PROBLEM cluster '.*NoSuchKey'
	mkdir small
	run -1 unshare "${OWN_USERS[@]}" --mount sh -c 'mount -t tmpfs -o size=64k none small && slipway doctor --dir small cluster'
	finds PROBLEM cluster 'the disk of .* has 0 MB left'
}

@test "Ctrl-C ends it with what it has started, and leaves no file" {
	mkdir bin
	printf '#!/bin/sh\necho $$ >%q\nexec sleep 600\n' "$PWD/pid" >bin/mpicc
	chmod +x bin/mpicc
	PATH=$PWD/bin:$PATH env --default-signal=INT slipway doctor mpi 3>&- &
	await test -s pid
	kill -INT $!
	wait $! || equal $? 130
	is_gone "$(<pid)"
	equal "$(ls -A tmp)" ''
}

@test "a shell in the cgroup, or a missing controller, keeps cgroups from a cluster that needs them" {
	stopped_cluster
	echo Containment=cgroup >>"$SLIPWAY_DIR/slipway.conf"
	run slipway doctor containment
	((status)) || skip 'this shell is in a cgroup that hands its controllers down'
	finds PROBLEM containment 'with Containment=cgroup no agent would start'
	contains "$output" Delegate=yes
}

@test "meters that are absent, unreadable or sound" {
	stopped_cluster
	run -0 slipway doctor meters
	finds warning meters 'no counter can be read'
	contains "$output" EnergyCpuWatts
	plant_package sys
	run -0 slipway doctor meters
	finds ok meters 'rapl gives package-0'
	chmod 0 "sys/$PACKAGE/energy_uj"
	local unprivileged=()
	((EUID)) || unprivileged=(setpriv '--bounding-set=-dac_override,-dac_read_search')
	says 0 'to mend: sudo slipwayd meter grant GROUP' "${unprivileged[@]}" slipway doctor meters
	rm -r sys
	slipway up
	await eval 'slipway doctor meters | grep -q "^warning .*no counter can be read"'
}

@test "GPUs without a driver, not given out, made up, or behind a driver that hangs" {
	stopped_cluster --set "NvmlLibrary=$PWD/nv/nvml.so"
	run -0 slipway doctor gpus
	finds ok gpus 'this host has none'
	for card in 1 2; do
		put "sys/bus/pci/devices/$card/vendor" 0x10de
		put "sys/bus/pci/devices/$card/class" 0x030200
	done
	run -1 slipway doctor gpus
	finds PROBLEM gpus "NVIDIA's GPUs cannot be used \(2 on the bus\)"
	plant_gpu nv 0 GPU-a 0
	slipway up --nodes 1 --gpus 3
	run -0 slipway doctor gpus
	finds warning gpus 'the bus has 2 .* the driver shows 1'
	finds warning gpus 'the cluster gives out 3 GPUs on this host, which has 1'
	put sys/class/hwmon/hwmon0/name amdgpu
	slipway down
	slipway up --nodes 1 --gpus 1
	run -0 slipway doctor gpus
	finds ok gpus "1 of AMD's"
	[[ -w /dev/kfd ]] || finds warning gpus 'this user cannot open /dev/kfd'
	finds warning gpus "the cluster gives out 1 of this host's 2 GPUs"
	slipway down
	put nv/gpus/init hang
	run -1 slipway doctor --timeout 1 gpus libraries
	finds PROBLEM gpus 'the check has hung'
	finds ok libraries libpmix
}

@test "a library that cannot be loaded is a problem only where the cluster uses it" {
	mkdir lib
	touch lib/{libpmix.so.2,libssl.so.3,libpq.so.5}
	LD_LIBRARY_PATH=$PWD/lib run -0 slipway doctor libraries
	finds warning libraries 'no libpmix'
	finds note libraries '.*install libssl3'
	finds note libraries 'no libpq'
	cluster_up --set ForceTLS=YES --set "AccountingDatabase=host=$PWD/no-server"
	LD_LIBRARY_PATH=$PWD/lib run -1 slipway doctor libraries
	finds PROBLEM libraries '.*install libssl3'
	finds PROBLEM libraries 'no libpq'
	await eval 'slipway doctor cluster | grep -q "^warning .*the export to PostgreSQL fails"'
}

@test "a firewall between two nodes, which the controller cannot see" {
	make_hosts head a b
	on head slipway up --listen 10.77.0.1 --node-names head --cpus 2
	join a --cpus 1
	join b --cpus 1
	run -0 on head slipway doctor nodes
	finds ok nodes 'this host can reach every node'
	finds ok nodes 'a,b can reach every node'
	on b nft -f - <<<'table inet wall { chain in { type filter hook input priority 0; ip saddr 10.77.0.2 drop; }; }'
	await prints idle node_state b
	on head sbatch -Q -w b --wrap 'sleep 600'
	await prints idle node_state a
	run -1 on head slipway doctor --timeout 6 nodes
	finds PROBLEM nodes 'a cannot reach b \(10.77.0.3:[0-9]+: Connection timed out\)'
	finds note nodes 'not tried from b'
	on a nft -f - <<<'table inet wall { chain in { type filter hook input priority 0; tcp flags syn reject with tcp reset; }; }'
	run -1 on head slipway doctor nodes
	finds PROBLEM nodes 'this host cannot reach a .*Connection refused'
	cut_off a
	says 1 "run 'slipway doctor' on the controller's host" on a slipway doctor --timeout 1 cluster
}
