#!/usr/bin/env bats
# This build against the real daemons of 20dd152, whose build folder SLIPWAY_RELEASE names.
# shellcheck disable=SC2016
SLIPWAY_BUILD=${SLIPWAY_BUILD:-$BATS_TEST_DIRNAME/../../build}
load ../e2e/helper
load ../e2e/lab

OLD=$SLIPWAY_RELEASE/bin/slipway
WAIT='until [ -e go ]; do sleep 0.02; done'
CURE="'slipway up'"

teardown() {
	[[ ! ${holders[a]:-} ]] || on a slipway down --cancel
	[[ ! ${holders[head]:-} ]] || { on head slipway down --cancel && remove_hosts; }
	touch go
	cluster_down
}

old_up() {
	"$OLD" up --nodes 2 --cpus 4 --gpus 2 --memory 1000 --set KillWait=1 --set EnergyCpuWatts=10
}

# The pids of the daemons that are the release's.
old_daemons() {
	local pid
	for pid in $(slipway status --json | jq '.daemons[].pid, .meters[]?.pid'); do
		[[ $(readlink "/proc/$pid/exe") != "$SLIPWAY_RELEASE"/* ]] || echo "$pid"
	done
}

@test "what the old daemons know works, and anything more is refused before it is done" {
	old_up
	equal "$(srun -N2 printenv SLURMD_NODENAME | sort | xargs)" 'n1 n2'
	equal "$(salloc -Q --gpus=1 sh -c 'echo "<${CUDA_VISIBLE_DEVICES-unset}>"')" '<>'
	# Long enough for a command to ask whether the controller still answers.
	sbatch -W -o /dev/null --wrap 'sleep 2'
	id=$(submit -H -a 1-3 -d afterok:3 --wrap true)
	for request in 'sbatch --extra=x --wrap true' 'srun --qos=a,b true' 'salloc --extra=x true' \
		"scontrol update JobId=$id Comment=changed Extra=x"; do
		# shellcheck disable=SC2086
		says 1 "$CURE" $request
	done
	equal "$(squeue -h -o '%i %k')" "${id}_[1-3] (null)"
	scancel "$id"
	equal "$(sacct -nXP -j 1 -o State)" COMPLETED
	contains "$(sacctmgr -nP show qos format=name)" normal
	contains "$(sinfo -h -o %N)" 'n[1-2]'
	contains "$(slipway status)" "$CURE replaces them"
}

@test "down cancels the jobs of the old daemons, and stops them" {
	old_up
	"$OLD" sbatch -o /dev/null --wrap "touch began; $WAIT"
	await test -e began
	run -1 slipway down
	slipway down --cancel
	equal "$(daemon_pid controller)" null
	slipway up
	contains "$(sacct -nXP -j 1 -o State)" CANCELLED
}

@test "up replaces the old daemons, and every job ends with its true result" {
	old_up
	"$OLD" sbatch -o /dev/null --gpus=1 --wrap "touch 1; $WAIT; srun true && exit 7"
	"$OLD" sbatch -o signalled --wrap "trap 'echo got' USR1; touch 2; $WAIT"
	"$OLD" sbatch -o /dev/null --wrap "touch 3; sleep 600"
	"$OLD" sbatch -o /dev/null -d afternotok:1 --wrap true
	"$OLD" sbatch -H -A GEO42 -q Long --wrap true
	"$OLD" srun -N2 sh -c "touch 6; $WAIT; echo over" >out 3>&- &
	running=$!
	await test -e 1 -a -e 2 -a -e 3 -a -e 6
	"$OLD" srun -c4 sh -c 'exit 5' 3>&- &
	waiting=$!
	await_state 7 PENDING
	before=$(old_daemons)
	slipway up
	for pid in $before; do
		await is_gone "$pid"
	done
	equal "$(old_daemons)" ''
	equal "$(squeue -h -A geo42 -q long -o %i)" 5
	contains "$(sstat -nP -j 1.batch -o JobID)" 1.batch
	scancel -b -s USR1 2
	await grep -q got signalled
	scancel 3 5
	touch go
	wait "$running"
	wait "$waiting" || equal $? 5
	await prints '' squeue -h
	equal "$(xargs <out)" 'over over'
	equal "$(sacct -nXPD -j 1,2,3,4,6,7 -o State,ExitCode | sed 's/ by .*//' | xargs)" \
		'FAILED|7:0 COMPLETED|0:0 CANCELLED COMPLETED|0:0 COMPLETED|0:0 FAILED|5:0'
	equal "$(srun --extra=x printenv SLURM_JOB_ID)" 8
}

@test "accounts, the ledger and an array that is half done come through" {
	old_up
	"$OLD" sacctmgr -i add account physics Fairshare=5
	"$OLD" sacctmgr -i add qos quick MaxWall=10
	"$OLD" sbatch -W -o /dev/null -A physics -q quick --wrap 'timeout 1 sh -c "while :; do :; done"; true'
	"$OLD" sbatch -o /dev/null -a 1-4%2 --wrap "touch \$SLURM_ARRAY_TASK_ID; [ \$SLURM_ARRAY_TASK_ID = 1 ] || $WAIT; exit \$SLURM_ARRAY_TASK_ID"
	await test -e 3
	stored() {
		"$1" sacctmgr -P show assoc && "$1" sacctmgr -P show qos && "$1" squeue -S i -o '%i %T %r'
		"$1" energy --json -j 1 | jq -c .totals.jobs_uj
		"$1" sacct -P -j 1,2_1 -o JobID,Account,QOS,State,ExitCode,MaxRSS,ConsumedEnergyRaw
	}
	before=$(stored "$OLD")
	(($("$OLD" sacct -nXP -j 1 -o ConsumedEnergyRaw) > 0))
	slipway up
	equal "$(stored slipway)" "$before"
	touch go
	await prints '' squeue -h
	equal "$(sacct -nXP -j 2 -o ExitCode | sort | xargs)" '1:0 2:0 3:0 4:0'
}

@test "invited hosts and their keys move into the store, while a step between hosts goes on" {
	old_lab
	on head "$OLD" invite gone >gone.token
	on head "$OLD" revoke gone
	on head "$OLD" srun -w a --mem=50 sh -c "touch step; $WAIT; echo over" >out 3>&- &
	await test -e step
	folder=$BATS_TEST_TMPDIR/head
	cp -a "$folder"/{keys,steps.key,slipway.conf,slipway.options} .
	token=$(on head "$OLD" invite a)
	on head slipway up
	on head scontrol delete NodeName=gone
	# As if the controller had died before it removed them.
	cp keys slipway.conf slipway.options "$folder"
	kill -KILL "$(on head slipway status --json | jq '.daemons[0].pid')"
	on head slipway up
	run -1 grep -s 'invited=\|Remote=YES' "$folder"/slipway.{conf,options}
	[[ ! -e $folder/keys && ! -e $folder/steps.key ]]
	equal "$(on head slipway invite a) $(on head sinfo -h -o %N)" "$token a"
	await prints alloc on head sinfo -h -o %t
	on head slipway backup copy.db
	grep -qaF "$(<steps.key)" copy.db
	touch go
	wait $!
	equal "$(<out)" over
}

old_lab() {
	make_hosts head a
	on head "$OLD" up --listen 10.77.0.1 --set 'NodeName=a CPUs=2' --set KillWait=1
	on head "$OLD" invite a | on a "$OLD" join
	on head "$OLD" sbatch -o /dev/null --mem=50 --wrap "echo >>began; $WAIT; exit 7"
	await test -e began
}

@test "a joined host runs what its old agent knows, and the rest once it is replaced" {
	old_lab
	on head slipway up
	await prints mix on head sinfo -h -o %t
	# The grant of a job that runs is repeated with this, and starts nothing.
	on head scontrol update JobId=1 Extra=x
	on head scontrol reconfigure
	equal "$(on head srun hostname)" a
	on a sbatch -W -o /dev/null --wrap true
	says 1 "$CURE" on head srun --extra=x true
	id=$(on a sbatch --parsable --extra=x -o /dev/null --wrap 'touch ran')
	has_reason() { [[ $(on head sinfo -h -R -o %E) == *"$CURE"* ]]; }
	await has_reason
	[[ ! -e ran ]]
	on a slipway up
	await test -e ran
	touch go
	await prints '' on head squeue -h
	equal "$(wc -l <began)" 1
	equal "$(on head sacct -nXP -j "1,$id" -o State,ExitCode | xargs)" 'FAILED|7:0 COMPLETED|0:0'
}

@test "a joined host may be replaced before its controller" {
	old_lab
	on a slipway up
	equal "$(on a srun hostname)" a
	says 1 "$CURE" on a sbatch --extra=x --wrap true
	touch go
	await prints '' on a squeue -h
	equal "$(on a sacct -nXP -j 1 -o State,ExitCode)" 'FAILED|7:0'
}

@test "a new agent that cannot launch keeps the jobs of an old controller until it can" {
	old_lab
	on a slipway up
	agent=$(agent_of a)
	open=(/proc/"$agent"/fd/*)
	prlimit --pid "$agent" --nofile=$((${#open[@]} + 1)):
	on head sbatch -o /dev/null --mem=50 -a 1-3 --wrap 'echo >>ran'
	await grep -q 'out of service' "$BATS_TEST_TMPDIR/a/log/node-a.log"
	prlimit --pid "$agent" --nofile=1024:
	await prints 1 on head squeue -h -o %i
	equal "$(on head sacct -nXP -j 2 -o State | xargs) $(wc -l <ran)" 'COMPLETED COMPLETED COMPLETED 3'
	equal "$(agent_of a)" "$agent"
}

@test "a job that a new agent could not launch runs on an old one" {
	old_lab
	on head slipway up
	on head scontrol update NodeName=a State=DRAIN Reason=later
	echo 'NodeName=head CPUs=1' >>"$BATS_TEST_TMPDIR/head/slipway.conf"
	on head scontrol reconfigure
	agent=$(agent_of head)
	open=(/proc/"$agent"/fd/*)
	prlimit --pid "$agent" --nofile=$((${#open[@]} + 1)):
	on head sbatch -o out --mem=50 --wrap 'srun hostname'
	await prints REQUEUED on head sacct -nXPD -j 2 -s REQUEUED -o State
	on head scontrol update NodeName=a State=RESUME
	await grep -qsx a out
	prlimit --pid "$agent" --nofile=1024:
}
