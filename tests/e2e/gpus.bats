#!/usr/bin/env bats
# GPUs that are declared, and those that are found: through a stand-in for NVML, or in a made-up sysfs.
# shellcheck disable=SC2016
load helper

setup() {
	enter_test_folder
	unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES
}

# Two sockets of four cores. n1 has two types, one on each socket; n3 has no GPU.
mixed_cluster() {
	cat >slurm.conf <<-'END'
		NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=8000
		NodeName=n1 Gres=gpu:a100:2,gpu:v100:2
		NodeName=n2 Gres=gpu:a100:2
		NodeName=n3
	END
	cat >gres.conf <<-'END'
		NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-3
		NodeName=n1 Name=gpu Type=v100 File=/dev/nvidia[2-3] Cores=4-7
	END
	slipway up --config slurm.conf >/dev/null
}

# seen OPTION...: "NODE:GPUS" for each task, by rank.
seen() {
	[[ ${SLURM_JOB_ID:-} ]] || await prints '' squeue -ht COMPLETING
	srun -l "$@" sh -c 'echo "$SLURMD_NODENAME:${CUDA_VISIBLE_DEVICES-unset}"' | sort -n |
		cut -d' ' -f2 | xargs
}

# nvidia INDEX BUS MINOR NAME
nvidia() {
	mkdir -p "nvml/$1"
	echo "GPU-$1$1$1" >"nvml/$1/uuid"
	echo "$2" >"nvml/$1/bus"
	echo "$3" >"nvml/$1/minor"
	echo "$4" >"nvml/$1/name"
}

# amd MINOR BUS_ID NAME
amd() {
	mkdir -p "sys/devices/$2/drm/renderD$1" "sys/class/drm/renderD$1"
	echo 0x1002 >"sys/devices/$2/vendor"
	echo "$3" >"sys/devices/$2/product_name"
	ln -s "$PWD/sys/devices/$2" "sys/class/drm/renderD$1/device"
}

up_with_devices() {
	mkdir -p nvml sys
	NVML_STANDIN=$PWD/nvml slipway up --set "NvmlLibrary=$SLIPWAY_BUILD/tests/standins/nvml.so" \
		--set "EnergySysfsRoot=$PWD/sys" "$@" >/dev/null
}

@test "GPUs are handed out by type, in all, by task and by socket" {
	mixed_cluster
	equal "$(seen --gres=gpu:v100:1)" n1:2
	equal "$(seen --gres=gpu:a100:1,gpu:v100:2)" n1:0,2,3
	equal "$(seen --gpus=a100:4)" 'n1:0,1 n2:0,1'
	equal "$(seen -n5 --gpus-per-task=1)" 'n1:0 n1:1 n1:2 n1:3 n2:0'
	equal "$(seen -G2 --ntasks-per-gpu=2)" 'n1:0 n1:0 n1:1 n1:1'
	equal "$(seen --gpus-per-socket=1 --sockets-per-node=2)" n1:0,2
	equal "$(seen -N3)" 'n1: n2: n3:unset'
	run -1 sbatch --gpus=h100:1 --wrap true
	contains "$output" 'Requested node configuration is not available' 'each with gpu:a100:2,gpu:v100:2 or gpu:a100:2'
}

@test "tasks are bound to GPUs as asked" {
	mixed_cluster
	equal "$(seen -n2 -G2 -N1 --gpu-bind=map_gpu:1,0)" 'n1:1 n1:0'
	equal "$(seen -n2 --gpus-per-task=1 --gpu-bind=none)" 'n1:0,1 n1:0,1'
	equal "$(seen -n2 -c4 --gres=gpu:4 --gpu-bind=closest)" 'n1:0,1 n1:2,3'
	says 1 '--gpu-bind names GPU 1, but the step has 1 here' srun -G1 --gpu-bind=map_gpu:1 true
}

@test "CPUs and memory go with GPUs, and the listings show it all, also after a restart" {
	mixed_cluster
	id=$(submit -G v100:2 --cpus-per-gpu=2 --mem-per-gpu=1G -o out --wrap \
		'env | grep -E "^(SLURM_[A-Z_]*(GPU|CPUS_ON)|[A-Z_]*_DEVICE)" | sort >env; mv env vars; sleep 600')
	await test -e vars
	equal "$(xargs <vars)" 'CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=2,3 ROCR_VISIBLE_DEVICES=2,3 SLURM_CPUS_ON_NODE=4 SLURM_CPUS_PER_GPU=2 SLURM_GPUS=v100:2 SLURM_GPUS_ON_NODE=2 SLURM_JOB_GPUS=2,3 SLURM_MEM_PER_GPU=1024'
	restart_daemon controller
	equal "$(sinfo -hN -n n1 -O Gres:40,GresUsed:60 | xargs)" \
		'gpu:a100:2(S:0),gpu:v100:2(S:1) gpu:a100:0(IDX:N/A),gpu:v100:2(IDX:2-3)'
	contains "$(scontrol show node n1)" 'gres/gpu=4,gres/gpu:a100=2,gres/gpu:v100=2'
	contains "$(scontrol -d show job "$id")" 'CPU_IDs=4-7 Mem=2048 GRES=gpu:v100:2(IDX:2-3)'
	equal "$(squeue -hO tres-per-job,cpus-per-tres,mem-per-tres | xargs)" \
		'gres:gpu:v100:2 gres:gpu:2 gres:gpu:1024'
	tres=billing=4,cpu=4,gres/gpu:v100=2,gres/gpu=2,mem=2G,node=1
	equal "$(sacct -nXP -o ReqTRES,AllocTRES)" "$tres|$tres"
	equal "$(seen -w n1 --gres=gpu:2)" n1:0,1
	equal "$(job_state "$(submit --gres=gpu:v100 --wrap true)")" PENDING
}

@test "a node has more than 64 GPUs, also after a restart" {
	slipway up --nodes 1 --cpus 4 --gpus 130 >/dev/null
	sbatch -Q --gpus=127 --wrap 'sleep 100'
	await prints RUNNING squeue -ho %T
	restart_daemon controller
	[[ $(scontrol -d show job 1) == *'GRES=gpu:127(IDX:0-126)'* ]]
	equal "$(seen -n2 --gpus=3 --gpu-bind=mask_gpu:4,3)" 'n1:129 n1:127,128'
	equal "$(salloc -Q --gpus=1 printenv CUDA_VISIBLE_DEVICES)" 127
}

@test "steps divide their job's GPUs" {
	mixed_cluster
	declare -f seen >script
	cat >>script <<-'END'
		seen
		seen --gres=none
		seen -n1 --gpus=v100:2
		for i in 1 2 3 4; do
			srun -n1 --exact sh -c 'touch has$CUDA_VISIBLE_DEVICES
				until [ "$(ls has* | wc -l)" = 4 ]; do sleep 0.02; done' &
		done
		wait
		echo has*
		srun -n1 --gpus=5 true 2>&1 | head -n 1
	END
	sbatch -W -G4 --gpus-per-task=1 -N1 -o out --wrap 'bash script'
	equal "$(<out)" 'n1:0 n1:1 n1:2 n1:3
n1: n1: n1: n1:
n1:2,3
has0 has1 has2 has3
srun: error: Unable to create step for job 1: Invalid generic resource (gres) specification'
}

@test "options on sockets, cores and neighbours shape a job" {
	slipway up --set 'NodeName=n[1-4] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2' \
		--set 'NodeName=n5 Sockets=4 CoresPerSocket=1' --set 'NodeName=n6 CoresPerSocket=8'
	held() {
		salloc -Q "$@" sh -c 'scontrol -d show job $SLURM_JOB_ID' |
			sed -n 's/ *Nodes=\(.*\) CPU_IDs=\([^ ]*\).*/\1:\2/p' | xargs
		await prints '' squeue -h
	}
	equal "$(held -n2 --ntasks-per-socket=1)" n1:0,4
	equal "$(held -n2 --ntasks-per-core=1)" n1:0-3
	equal "$(held --mincpus=3)" n1:0-2
	equal "$(held --sockets-per-node=3)" n5:0
	equal "$(held -B '*:5')" n6:0
	equal "$(held -n3 --spread-job)" 'n1:0 n2:0 n3:0'
	equal "$(held -N2 -x n2 --contiguous)" 'n3:0 n4:0'
	equal "$(salloc -Q -N2 --ntasks-per-node=2 srun -n2 -m block,Pack printenv SLURMD_NODENAME | xargs)" 'n1 n1'
}

@test "NVIDIA's GPUs are found, and numbered in the order of the bus" {
	nvidia 0 0xb1 0 'NVIDIA H100 80GB HBM3'
	nvidia 1 0x3b 1 'Tesla T4'
	up_with_devices --cpus 2
	equal "$(sinfo -ho %G)" gpu:tesla_t4:1,gpu:nvidia_h100_80gb_hbm3:1
	equal "$(seen --gres=gpu:h100)" n1:1
	equal "$(srun printenv CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES CUDA_DEVICE_ORDER | paste -sd'|')" '||PCI_BUS_ID'
	slipway down
	CUDA_VISIBLE_DEVICES=GPU-00 up_with_devices
	equal "$(sinfo -ho %G)" gpu:nvidia_h100_80gb_hbm3:1
	equal "$(seen -G1)" n1:1
}

@test "a declared GPU is the device that its file names, to the prolog too" {
	nvidia 0 0xb1 0 A
	nvidia 1 0x3b 1 A
	write_script prolog "echo \$CUDA_VISIBLE_DEVICES >$PWD/prolog.out"
	up_with_devices --gpus 1 --set 'Name=gpu File=/dev/nvidia0' --set "Prolog=$PWD/prolog"
	equal "$(seen -G1)" n1:1
	equal "$(<prolog.out)" 1
}

@test "AMD's GPUs are found, and HIP counts what ROCm leaves" {
	amd 128 0000:c1:00.0 'AMD Instinct MI210'
	amd 129 0000:03:00.0 'AMD Instinct MI100'
	mkdir -p sys/bus/pci/devices/0000:c1:00.0
	echo 2-3 >sys/bus/pci/devices/0000:c1:00.0/local_cpulist
	up_with_devices --set 'NodeName=n1 Sockets=2 CoresPerSocket=2'
	equal "$(sinfo -ho %G)" 'gpu:amd_instinct_mi100:1,gpu:amd_instinct_mi210:1(S:1)'
	equal "$(srun -G mi210:1 printenv {ROCR,HIP,CUDA}_VISIBLE_DEVICES | xargs)" '1 0 0'
}

@test "nodes that share a host do not both take its GPUs, and a broken driver stops no node" {
	nvidia 0 1 0 A
	up_with_devices --nodes 2
	equal "$(sinfo -ho %G)" '(null)'
	slipway down
	up_with_devices --nodes 1
	scontrol create NodeName=d1
	equal "$(seen -G1) $(sinfo -hn d1 -o %G)" 'n1:0 (null)'
	slipway down
	echo 'error 15' >nvml/init
	up_with_devices --nodes 1
	equal "$(seen)" n1:unset
	contains "$(<"$SLIPWAY_DIR/log/node-n1.log")" "cannot list NVIDIA's GPUs"
}

@test "reconfiguring gives a node its new GPUs" {
	echo 'NodeName=n1 CPUs=2' >slurm.conf
	slipway up --config slurm.conf --set AutoDetect=off
	echo 'NodeName=n1 CPUs=2 Gres=gpu:2' >slurm.conf
	echo 'Name=gpu Type=t4 File=/dev/nvidia[4-5]' >gres.conf
	scontrol reconfigure
	await prints gpu:t4:2 sinfo -ho %G
	equal "$(seen -G t4:2)" n1:4,5
}

@test "a job whose GPUs are too few for the nodes that its tasks need is told so" {
	cluster_up --nodes 3 --cpus 8 --gpus 4
	run -1 sbatch -n16 --gpus=1 --wrap true
	contains "$output" 'at most 1 node(s) for its 16 tasks' 'up to 8 CPUs'
}

@test "salloc's command sees the GPUs that its job has on this host, and no other" {
	mixed_cluster
	local show=(sh -c 'echo "${CUDA_VISIBLE_DEVICES-unset}/${ROCR_VISIBLE_DEVICES-unset}"')
	salloc -Q --no-shell -w n1 --gpus=a100:1
	equal "$(salloc -Q -w n1 --gpus=a100:1 "${show[@]}")" 1/1
	equal "$(CUDA_VISIBLE_DEVICES=0,1 salloc -Q -w n1 --gpus=v100:2 "${show[@]}")" 2,3/2,3
	equal "$(salloc -Q -w n1 "${show[@]}")" /
	equal "$(salloc -Q -w n3 "${show[@]}")" unset/unset
	equal "$(salloc -Q -w n1 --gpus=a100:1 srun "${show[@]}")" 1/1
}
