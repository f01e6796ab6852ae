# For tests of what becomes of energy.
load meter

# Makes ./burn JOULES [NODE], for jobs: it adds that much to the counter of its node under ./sys.
# A FIFO tells it when the meter reads. By the second reading the meter has heard of the job, so the
# third, which has the new value, counts for the job whatever the load.
make_burner() {
	cat >burn <<-SCRIPT
		#!/bin/sh -e
		counter=$PWD/sys/\${2-\$SLURMD_NODENAME}/$PACKAGE/energy_uj
		old=\$(cat "\$counter")
		for value in \$old \$old \$((old + \$1 * 1000000)); do
			mkfifo "\$counter~"
			mv "\$counter~" "\$counter"
			echo \$value >"\$counter~"
			{ mv "\$counter~" "\$counter" && echo \$value; } >"\$counter"
		done
	SCRIPT
	chmod +x burn
}

has_watts() {
	[[ $(scontrol show node "$1") == *CurrentWatts=[0-9]* ]]
}

# metered_cluster_up [OPTION...]: n1 and n2, with a package each.
# shellcheck disable=SC2120
metered_cluster_up() {
	plant_package "$PWD/sys/n1"
	plant_package "$PWD/sys/n2"
	make_burner
	cluster_up --nodes 2 --set "EnergySysfsRoot=$PWD/sys/%n" --set NvmlLibrary=/nonexistent \
		--set EnergyInterval=0.03 "$@"
	await prints 2 energy '[.nodes[] | select(.method)] | length' --by node
}

# energy FILTER [OPTION...]
energy() {
	slipway energy --json "${@:2}" | jq -cr "$1"
}
