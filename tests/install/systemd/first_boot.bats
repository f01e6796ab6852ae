#!/usr/bin/env bats
# The units, set up as docs/install.md says. Each test builds on those before it.
load guest

BASE=/sys/fs/cgroup/slipway.slice/slipway-jobs.service

has_restarted() {
	[[ $(property "$1" NRestarts) == 1 ]] && systemctl --quiet is-active "$1"
}

@test "installing starts nothing" {
	useradd --create-home --shell /bin/bash alice
	useradd --create-home --shell /bin/bash bob
	dpkg --install /debs/slipway_*.deb /debs/slipway-slurm-commands_*.deb
	equal "$(systemctl list-units --no-legend 'slipway*')" ''
}

@test "three commands make a shared cluster, whose controller is not root" {
	systemctl enable --now slipway-controller
	runuser -u slipway -- slipway invite "$(hostname -s)" | slipway join 3>&-
	systemctl enable --now slipway-agent
	equal "$(alice srun id -un)" alice
	equal "$(stat -c %U "/proc/$(property slipway-controller MainPID)")" slipway
	contains "$(slipway status --dir /var/lib/slipway-node)" "cgroup (CPUs by cpuset, memory by the kernel; in $BASE)"
	await sh -c 'journalctl -u slipway-controller -o cat | grep -qx "node head is up"'
}

@test "the kernel holds a job to its memory, and the units go on" {
	run -1 alice srun --mem=30 dd if=/dev/zero of=/dev/null bs=80M count=1
	contains "$output" oom-kill
	systemctl is-active slipway-agent slipway-jobs
}

@test "a job outlives the restart, the stop and the death of each daemon" {
	start_job alice restarts
	[[ $(</home/alice/restarts.group) == "$BASE"/slipway-head-*/job_*/step_batch ]]
	systemctl restart slipway-controller
	systemctl restart slipway-agent
	systemctl stop slipway-agent slipway-controller
	await test ! -e /sys/fs/cgroup/slipway.slice/slipway-agent.service
	run ! systemctl restart slipway-jobs
	job_lives alice restarts
	systemctl start slipway-controller slipway-agent
	SLIPWAY_DIR=/var/lib/slipway kill_daemon controller
	await has_restarted slipway-controller
	SLIPWAY_DIR=/var/lib/slipway-node kill_daemon head
	await has_restarted slipway-agent
	finish_job alice restarts "$JOB" 1
}

@test "a reload applies the config, and a bad one changes nothing" {
	echo KillWait=soon >>/etc/slipway/slipway.conf
	run ! systemctl reload slipway-controller
	sed -i s/soon/7/ /etc/slipway/slipway.conf
	systemctl reload slipway-controller
	alice scontrol show config | grep 'KillWait *= 7 '
}

@test "an upgrade restarts the daemons, and a job goes on" {
	start_job alice upgrade
	before=("$(property slipway-controller MainPID)" "$(property slipway-agent MainPID)")
	dpkg --install /debs/slipway_*.deb
	is_gone "${before[0]}"
	is_gone "${before[1]}"
	finish_job alice upgrade "$JOB" 1
}

@test "removing the package stops the daemons, and keeps a running job and the queue" {
	start_job alice removal
	held=$(alice sbatch --parsable --hold --wrap true)
	controller=$(property slipway-controller MainPID)
	dpkg --remove slipway-slurm-commands slipway
	is_gone "$controller"
	job_lives alice removal
	dpkg --install /debs/slipway_*.deb /debs/slipway-slurm-commands_*.deb
	systemctl start slipway-controller slipway-agent
	finish_job alice removal "$JOB" 1
	equal "$(state_of alice "$held")" PENDING
}

@test "a personal cluster has cgroups, and its job outlives a logout and a restart" {
	loginctl enable-linger bob
	bob 'systemctl --user enable --now slipway'
	start_job bob logout
	[[ $(</home/bob/logout.group) == */user@*.service/slipway.slice/slipway-jobs.service/slipway-head-*/job_* ]]
	await prints lingering loginctl show-user bob --value --property State
	bob 'systemctl --user restart slipway'
	finish_job bob logout "$JOB" 1
}

@test "jobs are running when the host goes down" {
	start_job alice reboot
	echo "$JOB" >/home/alice/reboot.id
	start_job bob reboot
	echo "$JOB" >/home/bob/reboot.id
}
