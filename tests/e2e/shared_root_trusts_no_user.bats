#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load shared

@test "a job's paths are opened with its user's rights" {
	mkdir -m 700 "$TOP/roots"
	echo precious >"$TOP/roots/file"
	ln -s "$TOP/roots/file" link
	for option in --output=link --input=link --error="$TOP/roots/new"; do
		run ! as alice sbatch -Q -W -o out "$option" --wrap cat
	done
	run ! as alice srun -o "$TOP/roots/new%t" true
	run ! as alice salloc -Q sbcast -f /etc/hostname "$TOP/roots/file"
	contains "$(as alice srun -D "$TOP/roots" pwd 2>&1)" 'going to /tmp instead'
	equal "$(ls "$TOP/roots") $(<"$TOP/roots/file")" 'file precious'
	run -1 grep precious out
}

@test "a task gets no descriptor or variable of root's, and cannot look into its shepherd" {
	slipway down
	ROOTS_SECRET=hunter2 shared_up
	cat >look <<-'END'
		awk '/^Uid:/ { print $2, $3, $4, $5 }' /proc/$PPID/status
		ls /proc/$PPID/fd 2>/dev/null || echo closed
		find /proc/$$/fd -lname "$1/*"
		echo $PPID >shepherd
		until [ -e go ]; do sleep 0.05; done
	END
	as alice srun sh look "$SLIPWAY_DIR" >out 3>&- &
	await test -s shepherd
	run -1 grep hunter2 "/proc/$(<shepherd)/environ"
	touch go
	wait $!
	equal "$(xargs <out)" '61001 61001 61001 61001 closed'
}

@test "clearing a step's scratch folder follows no link" {
	mkdir "$TOP/roots"
	touch "$TOP/roots/file"
	as alice srun sh -c 'cd "$PMIX_SERVER_TMPDIR" && mkdir -p a/b && ln -s "$0" a/b/link && ln -s "$0" link && chmod 0 a' "$TOP/roots"
	await prints '' find "$SLIPWAY_DIR/run/" -uid 61001
	[[ -e $TOP/roots/file ]]
}

@test "a job that stops or kills its shepherd still ends, with all of its processes" {
	id=$(as alice sbatch --parsable -o out --wrap 'kill -STOP $PPID; echo $$ >stopper; exec sleep 600')
	await test -s stopper
	as alice scancel "$id"
	await_end "$id"
	await is_gone "$(<stopper)"
	run ! as alice sbatch -W -o out --wrap '(setsid sleep 600 & echo $! >stray); kill -KILL $PPID; sleep 600'
	await is_gone "$(<stray)"
}

@test "root's own jobs run only where the config allows them" {
	refused root AllowRootJobs=YES srun true
	slipway down
	shared_up --set AllowRootJobs=YES
	equal "$(srun id -u)" 0
}

@test "a folder that a user could replace is not shared, and only root shares a node" {
	mkdir -m 777 "$TOP/open"
	refused root "they can write to $TOP/open" slipway up --shared --dir "$TOP/open/cluster"
	install -d -o 61001 "$TOP/hers"
	refused root "they own $TOP/hers" slipway up --shared --dir "$TOP/hers/cluster"
	refused alice 'only root can run a node' slipway up --shared --dir "$TOP/hers/own"
	mkdir -m 700 "$TOP/closed"
	run -0 slipway up --shared --nodes 1 --dir "$TOP/closed/cluster"
	slipway down --dir "$TOP/closed/cluster"
	contains "$output" "other users cannot enter $TOP/closed"
}

@test "a user who holds very many connections shuts nobody else out" {
	slipway down
	(ulimit -n 256 && shared_up)
	as bob perl -MIO::Socket::UNIX -e '@held = map { IO::Socket::UNIX->new($_) or die $! } (@ARGV) x 300;
		$| = 1; print "holding\n"; select(undef, undef, undef, 0.05) until -e "go"' \
		"$SLIPWAY_DIR"/run/{controller,node-n1/agent} >said 3>&- &
	await test -s said
	equal "$(as alice srun -w n1 id -un)" alice
	SLIPWAY_RETRY_SECONDS=0 refused bob 'you have 32 connections' squeue
	touch go
	wait $!
	await as bob squeue
	equal "$(as bob srun -w n1 id -un)" bob
}

@test "no job starts in a run folder that a user has put in the place of a lost one" {
	id=$(as alice sbatch --parsable -w n1 -o out -d "afterany:$(as alice sbatch --parsable -w n2 -o out \
		--wrap 'touch ready; until [ -e go ]; do sleep 0.05; done')" --wrap true)
	await test -e ready
	run=$(readlink "$SLIPWAY_DIR/run")
	mv "$run" "$run.lost"
	as alice mkdir -p "$run/node-n1"
	as alice ln -s "$TOP/roots" "$run/node-n1/job$id.0"
	touch go
	await grep -q 'the folder of its sockets is gone' "$SLIPWAY_DIR/log/node-n1.log"
	rm -r "$run"
	mv "$run.lost" "$run"
	[[ ! -e $TOP/roots ]]
}
