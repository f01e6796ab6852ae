#!/usr/bin/env bats
# The page of `slipway report` as Chromium parses and paints it, and for large clusters, whose nodes
# bench/load.c simulates. SCREENSHOTS names a folder in which to keep the pictures.

load ../e2e/helper
load ../e2e/report

# Colours of the style sheet, as ppmhist prints them.
FIRST_JOB='108 159 242' SECOND_JOB='79 195 173' FULL_NODE='69 131 234'
LIGHT_CARD='255 255 255' DARK_CARD='23 27 34' DARK_TIP='24 32 43'

setup() {
	enter_test_folder
	cluster_up --set EnergyIdleWatts=20 --set EnergyCpuWatts=8
}

teardown() {
	# `slipway down` would start agents for the simulated nodes.
	sed -i '/sim/d' "$SLIPWAY_DIR/slipway.conf"
	cluster_down
}

browse() {
	"$BATS_TEST_DIRNAME/chromium" "$@" page.html 2>/dev/null
}

# paint NAME WIDTH [OPTION...]
paint() {
	browse "--window-size=$2,2000" --screenshot=page.png "${@:3}"
	[[ -z ${SCREENSHOTS:-} ]] || cp page.png "$SCREENSHOTS/$1.png"
}

# pixels 'R G B': how many of the last picture have that colour.
pixels() {
	pngtopnm page.png | ppmhist -noheader | awk -v colour="$1" '$1 " " $2 " " $3 == colour { n = $5 } END { print n + 0 }'
}

# simulate NODES JOBS: one job on all the nodes, and then an array.
simulate() {
	printf '%s\n' "NodeName=sim[1-$1] CPUs=4 RealMemory=16000" 'PartitionName=main Nodes=n[1-4] Default=YES' \
		"PartitionName=sim Nodes=sim[1-$1]" >>"$SLIPWAY_DIR/slipway.conf"
	"$SLIPWAY_BUILD/bench/load" "$SLIPWAY_DIR" nodes "$1" "$2"
}

# small_report [OPTION...]: within 2 MB, and 100 MB of memory.
small_report() {
	/usr/bin/time -f '%M %e' -o cost slipway report -o page.html "$@"
	read -r kib seconds <cost
	echo "# report $*: $(stat -c %s page.html) bytes, $kib KiB of memory, $seconds s" >&3
	(($(stat -c %s page.html) < 2000000 && kib < 100000))
}

@test "boxes are painted in proportion to what jobs held: wide and narrow, light and dark" {
	sbatch -Q -J three -N3 --exclusive -o /dev/null --wrap 'until [ -e stop ]; do sleep 0.02; done'
	sbatch -QW -J one -N1 --exclusive -o /dev/null --wrap 'sleep 2; touch stop'
	await_end 1
	slipway report -o page.html
	for width in 1200 500; do
		paint "two-jobs-$width" $width
		three=$(pixels "$FIRST_JOB") one=$(pixels "$SECOND_JOB")
		((one > width * 10 && three > one * 27 / 10))
		(($(pixels "$LIGHT_CARD") > 100000))
	done
	paint two-jobs-dark 1200 --blink-settings=preferredColorScheme=0
	(($(pixels "$DARK_CARD") > 100000 && $(pixels "$LIGHT_CARD") == 0))
}

@test "a job's tooltip opens" {
	sbatch -QW -o /dev/null --wrap 'sleep 1'
	slipway report -o page.html
	paint closed 1200
	closed=$(pixels "$DARK_TIP")
	sed -i 's/tabindex=-1/& autofocus/' page.html
	paint tooltip 1200
	(($(pixels "$DARK_TIP") > closed + 10000))
}

@test "a name makes no element and no attribute" {
	run -1 sbatch -QW -o /dev/null -J "$HOSTILE_NAME" --wrap "srun -J \"\$SLURM_JOB_NAME\" false"
	for subject in '' -j1; do
		slipway report $subject -o page.html
		browse --dump-dom >dom.html
		contains "$(cat dom.html)" "<bdi>\"'&gt;&lt;/i&gt;&lt;/script&gt;&lt;img src=x&gt;&amp;\\x1b\\xff</bdi>"
		run -1 grep -E '<(img|script)' dom.html
	done
}

@test "jobs whose boxes would be too many bytes are merged too" {
	cluster_down
	cluster_up --gpus 4
	sbatch -QW -o /dev/null -J "$(printf '"%.0s' {1..200})" --gpus 1 -a 1-2000 --wrap true
	small_report
	paint long-names 1200
	contains "$(part timeline)" '2,000 runs are merged: each cell is 1 node for'
}

@test "100,000 jobs on 10,000 nodes are merged, and the page says so" {
	simulate 10000 100000
	small_report
	contains "$(part summary)" 'Jobs 100,001 100,001 completed'
	contains "$(part timeline)" '100,001 runs are merged' 'each cell is 209 nodes for'
	paint large 1200
	(($(pixels "$FULL_NODE") > 100))

	small_report -j 1
	contains "$(part summary)" 'on sim[1-10000]'
	paint large-job 1200

	small_report -j 2
	contains "$(part steps)" 'The first 40 of 100,000'
	paint large-array 1200
}
