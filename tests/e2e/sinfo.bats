#!/usr/bin/env bats
load cluster

@test "sinfo groups nodes by state" {
	await_state "$(submit -w n1 --exclusive --wrap 'sleep 600')" RUNNING
	await_state "$(submit -w n2 --mem=100 --wrap 'sleep 600')" RUNNING
	equal "$(sinfo)" 'PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST
main*        up   infinite      1    mix n2
main*        up   infinite      1  alloc n1
main*        up   infinite      2   idle n[3-4]'
	equal "$(sinfo -hN -n n4)" 'n4             1     main* idle  '
	equal "$(sinfo -hs)" 'main*        up   infinite          2/2/0/4 n[1-4]'
	equal "$(sinfo -hN -n n2 -O NodeList:/,AllocMem:/,Memory:/,StateLong:)" n2/100/16000/mixed
	equal "$(sinfo -h -t idle,mix -S N -o '%N %t' | xargs)" 'n2 mix n[3-4] idle'
	equal "$(SINFO_FORMAT=%C sinfo -h)" 5/11/0/16
}

@test "sinfo shows a node whose agent is gone as down, and why" {
	kill_daemon n3
	await prints 'n3 down*' sinfo -h --dead -o '%N %t'
	run -0 sinfo -hR -o '%N %E'
	[[ $output == 'n3 '?* && $output != 'n3 none' ]]
	contains "$(scontrol show node n3)" State=DOWN+NOT_RESPONDING
	equal "$(sinfo -h --responding -o %N)" 'n[1-2,4]'
}

@test "sinfo lists partitions as they are configured" {
	run -0 slipway with --nodes 4 --cpus 1 --set 'PartitionName=short Nodes=n[1-2] MaxTime=30' \
		--set 'PartitionName=long Nodes=n[2-4] Default=YES State=DOWN' -- \
		sh -c 'sinfo -ho "%P %a %l %N"; sinfo -hp long -o %D; scontrol show node n2 | grep Partitions'
	equal "$output" 'short up 30:00 n[1-2]
long* down infinite n[2-4]
3
   Partitions=short,long'
}

@test "sinfo names bad input and prints no listing" {
	while read -r option message; do
		run -1 --separate-stderr sinfo "$option"
		equal "$output" ''
		contains "${stderr:?}" "$message"
	done <<-'END'
		-tx Bad state string: "x"
		-nn[1 bad host list
		-o%i Invalid job format specification: %i
		--yaml --yaml is not supported
		main Unrecognized option: main
	END
}
