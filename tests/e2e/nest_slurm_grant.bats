# What `slipway nest` makes of a grant from a real Slurm that has threads, counts memory, and has a task prolog.
# shellcheck disable=SC2016
load helper
load nest_site

# n2's CPUs are its cores. The prolog stands for the plug-ins of devices that are not at hand.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	write_script prolog <<-'END'
		[ -n "$WITH_DEVICES" ] || exit 0
		echo "export CUDA_VISIBLE_DEVICES=$WITH_DEVICES-$SLURMD_NODENAME-a,$WITH_DEVICES-$SLURMD_NODENAME-b"
		echo "export SLINGSHOT_SVC_IDS=svc-$SLURMD_NODENAME"
		echo "export SITE_NIC=nic-$SLURMD_NODENAME"
	END
	cat >site.conf <<-END
		SelectTypeParameters=CR_Core_Memory
		TaskProlog=$PWD/prolog
		NodeName=n1 CPUs=8 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=16000 Gres=gpu:2
		NodeName=n2 CPUs=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=16000 Gres=gpu:2
	END
	SLURM_CLUSTER_SITE=$PWD site_up 2 4
}

@test "one thread of each core brings the CPUs and the memory of one thread" {
	equal "$(sizes '-w n1 -n4 --threads-per-core=1 --mem-per-cpu=1000')" 'n1 4 4000 (null)'
	equal "$(sizes '-w n1,n2 --ntasks-per-node=2 --hint=nomultithread --mem-per-cpu=100')" 'n1 2 200 (null) n2 2 200 (null)'
	equal "$(sizes '-w n1 -n3 --mem-per-cpu=1000')" 'n1 4 4000 (null)'
	"$SITE/sbatch" -Q -W -o out -w n1 -n2 --threads-per-core=1 --mem-per-cpu=1000 --wrap 'slipway nest -- sinfo -h -o "%c %m"'
	equal "$(<out)" '2 2000'
}

@test "GPUs that were asked for by task are all there, with their memory" {
	equal "$(sizes '-w n1 -n2 --gpus-per-task=1 --mem-per-gpu=100')" 'n1 2 200 gpu:2'
}

# masks SALLOC_OPTIONS TASKS: on a made-up host like the nodes, whose CPUs 4 to 7 are the second threads.
masks() {
	HWLOC_SYNTHETIC='package:1 core:4 pu:2(indexes=0,4,1,5,2,6,3,7)' \
		site_nest "$1 --mem=10" -- srun -Q -n "$2" --cpu-bind=verbose,threads true 2>&1 | grep -o '0x[0-9a-f]*' | sort | xargs
}

@test "tasks are bound to the threads that the site granted, and to a core each if it counts cores" {
	equal "$(masks '-w n2 -n4' 4)" '0x1 0x2 0x4 0x8'
	"$SITE/salloc" -Q --no-shell -w n1 -n4 --mem=10
	equal "$(masks '-w n1 -n2 --threads-per-core=1' 2)" '0x4 0x8'
	equal "$(masks '-w n1 -n2' 2)" '0x4 0x40'
}

@test "tasks get MIG devices and other GPUs by the UUIDs that the site's step got" {
	for kind in MIG GPU; do
		WITH_DEVICES=$kind run -0 site_nest '-w n1 --gres=gpu:2 --mem=10' -- \
			srun -Q -n2 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES
		equal "$(sort <<<"$output" | xargs)" "$kind-n1-a $kind-n1-b"
	done
}

@test "tasks and scripts get what the site told its step on their own node" {
	cat >job <<-'END'
		#!/bin/sh
		echo script $SLINGSHOT_SVC_IDS $SITE_NIC $SLINGSHOT_VNIS
		srun -N2 sh -c 'echo $SLURMD_NODENAME $SLINGSHOT_SVC_IDS $SITE_NIC' | sort
		SITE_NIC=mine srun -N1 -n1 printenv SITE_NIC
	END
	WITH_DEVICES=GPU site_nest '-w n1,n2 --mem=10' -- env SLINGSHOT_VNIS=stale sbatch -Q -N2 -o out job
	equal "$(<out)" "$(printf '%s\n' 'script svc-n1 nic-n1' 'n1 svc-n1 nic-n1' 'n2 svc-n2 nic-n2' mine)"
}
