#!/usr/bin/env bats
# wait, report, metrics and doctor, for one who does not own the cluster.
# shellcheck disable=SC2154
load shared
load report

@test "they show other users' jobs as listings do, and nothing of their scripts or environment" {
	as alice env PRIVATE=hush sbatch -QW -J hers --wrap 'echo hush; exit 3' || true
	as bob sbatch -QW -J his --wrap true
	as alice sbatch -Q -H --wrap true
	says_only 0 'no jobs to wait for' as bob slipway wait
	says_only 1 $'1 job failed:\n  1 (hers) FAILED: exit code 3' as bob slipway wait -q 1

	as bob slipway report -o page.html
	as bob slipway report -j 1 -o job.html
	legend=$(sed -n '/^<section id=timeline>/,/^<\/section>/p' page.html | grep -m 1 'class=legend')
	contains "$legend" '>alice<' '>bob<'
	lacks "$legend" hers

	as bob slipway metrics >scraped
	grep -qx 'slipway_scrape_complete 1' scraped
	run -1 grep -e hush -e slipway_export page.html job.html scraped
}

@test "the doctor does not take a hung controller for a dead one, and sends the user to its owner" {
	run -0 as bob slipway doctor cluster nodes
	controller=$(daemon_pid controller)
	kill -STOP "$controller"
	run as bob slipway doctor --timeout 1 cluster
	kill -CONT "$controller"
	equal "$status" 1
	contains "$output" 'gave no answer in 1 s' 'to mend: tell its owner'
}
