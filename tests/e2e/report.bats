#!/usr/bin/env bats
# `slipway report`: what the page says. tests/browser has how it looks, and large clusters.

load helper
load energy
load report

unmetered_cluster_up() {
	cluster_up --nodes 2 --set "EnergySysfsRoot=$PWD/nothing" --set NvmlLibrary=/nonexistent "$@"
}

finish() {
	sbatch -QW -o /dev/null "$@"
}

# boxes NAME: the top and the height of each box of the jobs of this name, in percent. A seam of two
# pixels ends each lane, which is 40 high for these CPUs and 20 for the GPUs.
boxes() {
	grep "^<div class=\"run .*<b>[0-9_]* <bdi>$1<" page.html | grep -o 'top:[0-9.]*%;--h:[0-9.]*' |
		tr -c '0-9.\n' ' ' | xargs
}

@test "the page counts jobs by outcome, and draws each on the CPUs and GPUs that it held" {
	unmetered_cluster_up --gpus 2
	slipway report -o page.html
	contains "$(part timeline)" 'No job ran in this time.'

	finish -J wide -N2 --exclusive --wrap true
	run -3 finish -J broken -w n2 -c2 --gpus 1 --wrap 'exit 3'
	# shellcheck disable=SC2016 # for the job's shell
	finish -J again --wrap '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }'
	await_state "$(submit -J long -w n1 -o /dev/null --wrap 'sleep 600')" RUNNING
	scancel "$(submit -H --wrap true)"
	submit -J later -H -a 1-7 --wrap true
	slipway report -o page.html

	contains "$(part summary)" 'Jobs 12 2 completed 1 running 7 pending 1 cancelled 1 failed 1 requeued'
	contains "$(cat page.html)" '2 nodes, 8 CPUs, 4 GPUs'
	equal "$(boxes wide)" '0.00 97.50 0.00 95.00'
	equal "$(boxes broken)" '50.00 23.75 50.00 22.50'
	equal "$(boxes long)" '0.00 11.88'
	contains "$(part timeline)" 'failed, exit 3 2 CPUs and 1 GPU on n2' 'completed · attempt 2'
	contains "$(part waits)" 'Of 5 runs that started'
	contains "$(part failed)" "2 broken $(id -un) n2"
	contains "$(part pending)" "6_[1-7] later $(id -un) 7 1" JobHeldUser

	slipway report -j 6_3 -o held.html
	contains "$(part summary held.html)" 'State pending JobHeldUser Submitted'

	TZ=Asia/Kathmandu slipway report -S 2020-03-01T22:10 -E 2020-03-02T03:00 -o past.html
	contains "$(cat past.html)" '1 March 2020, 22:10 to 2 March 2020, 03:00 +0545'
	contains "$(part summary past.html)" 'Jobs 0'

	# With no meter there is a reason, and no figure.
	contains "$(part summary)" 'Energy unknown'
	contains "$(part power)" 'n[1-2]: there are no RAPL counters'
	run -1 grep -E '[0-9] (J|W|Wh|kWh)\b' page.html
}

@test "energy comes by user, job, step and device, each with its method" {
	metered_cluster_up --set EnergyIdleWatts=0.001
	finish -J small --exclusive -w n1 --wrap 'srun -J fire ./burn 200'
	finish -J tasks --exclusive -w n2 -a 1-2 --wrap './burn 300'
	slipway report -S now-10minutes -E now -o page.html
	contains "$(part summary)" 'Energy 800 J measured, ' '% covered'
	contains "$(part users)" "$(id -un) 800 J measured"
	contains "$(part jobs)" '2_* tasks 600 J measured 1 small 200 J measured'
	[[ $(part power) =~ [1-9][0-9,.]*\ k?W,\ of\ which\ jobs\ [1-9] ]]

	slipway report -j 1 -o page.html
	contains "$(part summary)" 'State completed' 'Energy 200 J measured'
	[[ $(part steps) =~ 1\.0\ fire\ completed\ n1\ .*\ 200\ J\ (measured|apportioned) ]]
	contains "$(part devices)" ' 200 J measured'
	contains "$(part power)" 'W at most, measured'

	slipway report -j 2 -o page.html
	contains "$(part summary)" 'Jobs 2 2 completed'
	contains "$(part jobs)" '2_1 tasks 300 J measured'
	slipway report -j 2_2 -o page.html
	contains "$(part summary)" 'Energy 300 J'
}

@test "a name stays text, and the page refers to nothing outside it" {
	unmetered_cluster_up
	run -1 finish -J "$HOSTILE_NAME" --wrap "srun -J \"\$SLURM_JOB_NAME\" false"
	submit -J "$(printf 'é%.0s' {1..300})" -H --wrap true
	slipway report -o page.html
	slipway report -j 1 -o job.html
	shown='&quot;&apos;&gt;&lt;/i&gt;&lt;/script&gt;&lt;img src=x&gt;&amp;\x1b\xff'
	contains "$(part failed)" "$shown"
	contains "$(part steps job.html)" "$shown"
	contains "$(part pending)" " $(printf 'é%.0s' {1..39})… "
	iconv -f UTF-8 -t UTF-8 page.html job.html >/dev/null
	run -1 grep -E $'<(img|/?script|link)|url\\(|https?:|href=[^#]|\e' page.html job.html
}

@test "a run that fails leaves the file as it was" {
	unmetered_cluster_up
	finish --wrap true
	mkdir out
	echo old >out/page.html
	chmod 660 out/page.html
	refused() {
		says 1 "$1" slipway report -o out/page.html "${@:2}"
	}
	refused 'there is no job 99' -j 99
	refused 'invalid job id: 1.0' -j 1.0
	refused 'invalid job id: 1,2' -j 1,2
	refused 'job 1 was not in the queue at that time' -j 1 -E 2020-01-01
	refused 'invalid time: soon' -S soon
	refused 'ends before it starts' -S now+1hour
	refused 'unexpected argument: 1' 1
	refused 'cannot write missing/page.html: No such file' -o missing/page.html
	refused 'cannot write out: Is a directory' -o out
	refused 'the page needs a file' -o ''
	says 1 'File too large' prlimit --fsize=1000 slipway report -o out/page.html
	equal "$(ls out) $(cat out/page.html)" 'page.html old'

	ln -s out/page.html link.html
	slipway report -o link.html
	equal "$(stat -c %a out/page.html) $(tail -n 1 out/page.html)" '660 </html>'
	(umask 027 && slipway report -o new.html)
	equal "$(stat -c %a new.html)" 640
	equal "$(slipway report -o - | tail -n 1)" '</html>'
	equal "$(slipway report -o /dev/stdout | tail -n 1)" '</html>'
}
