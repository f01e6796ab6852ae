#!/usr/bin/env bats
# After the reboot that ends first_boot.bats.
load guest

@test "the personal cluster is back with no login, and runs its job again" {
	await prints 2 grep -c began /home/bob/reboot.starts
	finish_job bob reboot "$(</home/bob/reboot.id)" 2
	bob 'slipway down'
	await prints inactive bob 'systemctl --user is-active slipway'
}

@test "the shared cluster is back, and runs its job again" {
	await systemctl is-active slipway-agent
	finish_job alice reboot "$(</home/alice/reboot.id)" 2
}

@test "a purge keeps the store, and with no jobs leaves no process" {
	dpkg --purge slipway-slurm-commands slipway
	[[ -s /var/lib/slipway/state.db && ! -e /etc/slipway ]]
	await prints inactive systemctl is-active slipway-jobs
	dpkg --install /debs/slipway_*.deb /debs/slipway-slurm-commands_*.deb
}

@test "a host with no controller joins in the system's folder, which the controller's unit leaves alone" {
	rm -r /var/lib/slipway /var/lib/slipway-node
	install -d -o slipway /srv/head
	runuser -u slipway -- slipway up --dir /srv/head --shared --listen 127.0.0.1 --set NodeName=gpu1 3>&-
	runuser -u slipway -- slipway invite --dir /srv/head gpu1 | slipway join 3>&-
	systemctl enable --now slipway-agent
	start_job alice joined
	[[ $(</home/alice/joined.group) == */slipway-jobs.service/slipway-gpu1-* ]]
	run ! systemctl start slipway-controller
	systemctl stop slipway-controller
	equal "$(stat -c %U /var/lib/slipway/token)" root
	systemctl restart slipway-agent
	finish_job alice joined "$JOB" 1
}

# hook NAME: as Slurm would call it.
hook() {
	SLURM_JOB_ID=7 SLURM_JOB_UID=1000 SLURM_JOB_NAME=metered SLURM_CLUSTER_NAME=site SLURMD_NODENAME=head \
		SLURM_JOB_NODELIST=head SLURM_JOB_CPUS_PER_NODE=1 "/usr/libexec/slipway/slurm-hooks/$1"
}

job_has_energy() {
	alice slipway energy --collector /var/lib/slipway-energy -j 7 | grep 'estimated'
}

@test "the units of the meter and the collector give a job of Slurm's its energy" {
	groupadd --system slurm
	install -d -m 2770 -g slurm /var/spool/slipway-meter
	echo 'SLIPWAY_METER_OPTIONS=--set EnergyCpuWatts=10 --set EnergyInterval=1' >/etc/default/slipway-meter
	systemctl enable --now slipway-meter slipway-collector
	await compgen -G '/var/spool/slipway-meter/meters/*/book.1'
	hook prolog-slurmctld
	hook prolog
	hook epilog
	await job_has_energy
	systemctl stop slipway-meter slipway-collector
	equal "$(property slipway-meter Result) $(property slipway-collector Result)" 'success success'
}
