#!/usr/bin/env bats
# slipway simulate, on traces made here.
load helper

# job SUBMIT RUN PROCESSORS REQUESTED_TIME
job() {
	echo "0 $1 -1 $2 $3 -1 -1 -1 $4 -1 1 1 1 -1 -1 -1 -1 -1"
}

figures() {
	slipway simulate "$@" --json | jq -c '[.jobs, .mean_wait_s, .max_wait_s]'
}

@test "the three policies give the waits that can be worked out on paper" {
	{
		echo '; MaxProcs: 4'
		job 0 100 3 100
		job 0 10 1 10
		job 1 100 4 100
		job 2 66 1 66
		job 3 500 1 25 # is cut to 25
		job 4 10 5 10  # these three are dropped
		job 4 0 1 10
		job 4 10 1 -1
	} >small.swf
	# The last three start at 100, 200 and 200; at 100, 10 and 200; at 100, 200 and 10.
	equal "$(figures small.swf --policy fcfs)" "[5,98.8,198]"
	equal "$(figures small.swf --policy easy)" "[5,60.8,197]"
	equal "$(figures small.swf)" "[5,60.8,198]"
	equal "$(slipway simulate small.swf --json | jq '.mean_bounded_slowdown * 1000 | round')" 1854
	sed 's/$/\r/' small.swf | gzip >small.swf.gz
	equal "$(figures small.swf.gz)" "[5,60.8,198]"
	equal "$(figures small.swf --processors 100)" "[6,0,0]"
}

@test "a job that ran in pieces is one job" {
	rows=('; MaxProcs: 4' '1 0 0 100 4 -1 -1 4 200 -1 1' '1 0 0 60 4 -1 -1 4 200 -1 2' '1 0 9 40 4 -1 -1 4 200 -1 3'
		'2 0 0 10 4 -1 -1 4 200 -1 0' '2 0 0 10 4 -1 -1 4 200 -1 4' '3 0 0 10 4 -1 -1 4 200 -1 5')
	printf '%s\n' "${rows[@]}" >pieces.swf
	equal "$(figures pieces.swf --policy fcfs)" "[3,70,110]"
}

@test "on a busy machine the default beats EASY, which beats first come, first served" {
	# The generator is spelled out, because awks differ in theirs.
	awk 'function draw(n) { seed = seed * 16807 % 2147483647; return seed % n }
	BEGIN {
		seed = 1
		print "; MaxProcs: 64"
		for (i = 1; i <= 10000; i++) {
			run = 10 + draw(2 ^ (5 + draw(10)))
			print i, now += draw(700), -1, run, 1 + draw(2 ^ draw(7)), -1, -1, -1, run * (1 + draw(4))
		}
	}' >busy.swf
	for policy in default easy fcfs; do
		slipway simulate busy.swf --policy $policy --json
	done | jq -es '.[0].mean_bounded_slowdown < .[1].mean_bounded_slowdown and
		.[1].mean_bounded_slowdown < .[2].mean_bounded_slowdown and
		.[0].max_wait_s <= 1.25 * .[1].max_wait_s'
}

@test "a bad trace is refused with its line" {
	job 0 1 1 1 >headless.swf
	says 1 "headless.swf:1: no '; MaxProcs: N'" slipway simulate headless.swf
	printf '; MaxProcs: 4\n1 2 three\n' >bad.swf
	says 1 "bad.swf:2: field 3" slipway simulate bad.swf
	{ echo '; MaxProcs: 4' && job 0 1 1 1; } | gzip | head -c -6 >cut.swf.gz
	says 1 "is damaged" slipway simulate cut.swf.gz
	run -1 slipway simulate absent.swf
	says 1 "give fcfs, easy or default" slipway simulate bad.swf --policy best
}
