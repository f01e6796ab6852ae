#!/usr/bin/env bats
# --x11, with a real server and real clients.
# shellcheck disable=SC2016
load helper

real_cookie=00112233445566778899aabbccddeeff

# The server reads every cookie of its file, whatever display that is filed under.
start_server() {
	xauth -q -f server.auth add :0 . "$real_cookie" 2>/dev/null
	mkfifo announced
	Xvfb -displayfd 4 -screen 0 800x600x24 -noreset -nolisten tcp -extension GLX "$@" \
		4>announced 3>&- 2>server.log &
	server=$!
	local number
	read -r number <announced
	export DISPLAY=:$number XAUTHORITY=$PWD/user.auth
	xauth -q add "$DISPLAY" . "$real_cookie" 2>/dev/null
}

setup() {
	enter_test_folder
	unset DISPLAY XAUTHORITY SRUN_X11
	# A chain, so that the last node's connections pass through the others.
	cluster_up --set TreeWidth=1
}

teardown() {
	[[ ! ${bridge:-} ]] || kill "$bridge"
	[[ ! ${server:-} ]] || { kill -CONT "$server" && kill "$server" && wait "$server"; } || true
	cluster_down
}

# What ssh -X offers: a display on a loopback port, whose cookie is filed under the host's name.
start_bridge() {
	mkfifo bridged
	perl -MIO::Socket -e '
		my $door = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 9) or die;
		syswrite STDOUT, $door->sockport - 6000 . "\n";
		while (my $near = $door->accept) {
			my $far = IO::Socket::UNIX->new("\0/tmp/.X11-unix/X$ARGV[0]") or die;
			next if fork;
			my ($from, $to) = fork ? ($near, $far) : ($far, $near);
			print $to $_ while sysread $from, $_, 65536;
			shutdown $to, 1;
			exit;
		}' "${DISPLAY#:}" >bridged 3>&- &
	bridge=$!
	local number
	read -r number <bridged
	export DISPLAY=localhost:$number.0 XAUTHORITY=$PWD/ssh.auth
	xauth -q add "unix:$number" . "$real_cookie" 2>/dev/null
}

# shows WINDOW: the colours of its 100 by 100 pixels, which come last in the picture.
shows() {
	xwd -silent -name "$1" 2>/dev/null | tail -c 40000 | od -An -v -tx4 -w4 | cut -c4- | sort -u |
		xargs
}

has_window() {
	xwininfo -name "$1" >/dev/null 2>&1
}

has_no_window() {
	! has_window "$1"
}

@test "a client on the last node draws on the submitter's display, until its node is done" {
	start_server -auth server.auth
	srun --x11 -N3 sh -c 'if [ $SLURM_NODEID = 2 ]; then
		xlogo -name logo -geometry 100x100 -bw 0 -fg "#123456" -bg "#abcdef" & fi
		until [ -e done$SLURM_NODEID ]; do sleep 0.05; done' 3>&- &
	await prints '123456 abcdef' shows logo
	touch done2
	await has_no_window logo
	touch done0 done1
	wait $!
}

@test "megabytes of noise go up to the display and back down to several nodes intact" {
	start_server -auth server.auth
	read_screen='xwd -root -silent | tail -c 1000000 | cksum'
	# A pixel is three random digits and an unused byte.
	{ xwd -root -silent | head -c -1920000 && seq -w 100 999 | shuf -r -n 480000 | tr '\n' '\0'; } >noise
	srun --x11 -N2 sh -c '[ $SLURM_NODEID = 0 ] || exec xwud -raw -in noise -geometry +0+0' 3>&- &
	expected=$(tail -c 1000000 noise | cksum)
	await prints "$expected" sh -c "$read_screen"
	says_only 0 "$expected"$'\n'"$expected" srun --x11 -N2 sh -c "$read_screen"
}

@test "a display that ssh forwards will do" {
	start_server -auth server.auth
	start_bridge
	says 0 'Width: 800' srun --x11 -w n3 xwininfo -root
}

@test "each step has a cookie of its own in a private file, and the real one stays with srun" {
	start_server -auth server.auth
	probe='stat -c %a "$XAUTHORITY"; xauth list | awk "{ print \$3 }"; echo "$XAUTHORITY"; echo $DISPLAY'
	mapfile -t first < <(srun --x11 sh -c "$probe")
	mapfile -t second < <(srun --x11 sh -c "$probe")
	equal "${first[0]}" 600
	[[ ${first[1]} =~ ^[0-9a-f]{32}$ ]]
	[[ ${first[1]} != "$real_cookie" && ${first[1]} != "${second[1]}" ]]
	[[ ${first[3]} != "$DISPLAY" ]]
	[[ ! -e ${first[2]} && ! -e /tmp/.X11-unix/X${first[3]#:} ]]
}

@test "a wrong cookie or none is refused, even by a server that takes anybody" {
	start_server -ac
	rm user.auth
	run -0 srun --x11 -N2 xwininfo -root
	for cookie in "$real_cookie" ''; do
		run -1 srun --x11 sh -c 'export XAUTHORITY=$PWD/wrong$1
			[ -z "$1" ] || xauth -q add $DISPLAY . $1; xwininfo -root' sh "$cookie"
		contains "$output" "this is not the step's X11 cookie"
	done
}

@test "a display that hangs holds up neither output nor the end of the step" {
	start_server -auth server.auth
	run -0 srun --x11 -N2 sh -c '[ $SLURM_NODEID = 1 ] || exit 0
		xlogo -name logo 2>/dev/null & until xwininfo -name logo >/dev/null 2>&1; do sleep 0.02; done
		kill -STOP $1; xwd -root >/dev/null & echo still here' sh "$server"
	equal "$output" 'still here'
}

@test "salloc --x11 serves the steps inside it and their own steps, but not a new job" {
	start_server -auth server.auth
	run -0 salloc -Q --x11 -N2 srun -n1 -w n1 srun -N1 -n1 -w n2 \
		sh -c 'echo $DISPLAY; xwininfo -root'
	[[ ${lines[0]} != "$DISPLAY" ]]
	contains "$output" 'Width: 800'
	salloc -Q --x11 sbatch -Q -W -o log --wrap 'DISPLAY= srun echo fine'
	equal "$(<log)" fine
}

@test "a missing or dead display is an error before any job is made" {
	for command in srun salloc; do
		says 1 "$command: error: No DISPLAY variable set" "$command" --x11 true
	done
	DISPLAY=nonsense run -1 srun --x11 true
	contains "$output" 'DISPLAY=nonsense is not of the form'
	start_server -auth server.auth
	kill "$server"
	wait "$server"
	server=
	says 1 "cannot reach the display $DISPLAY" srun --x11 true
	equal "$(sacct -n)" ''
}
