#include <fcntl.h>

#include "unit.h"

#include "wire/socket.h"

TEST(a_new_listener_replaces_a_dead_one)
{
	g_autoptr(GError) error = NULL;
	close(socket_listen("unix:door", SOCK_STREAM, NULL));
	assert_int_equal(socket_connect("unix:door", SOCK_STREAM, &error), -1);
	assert_int_equal(errno, ECONNREFUSED);
	assert_int_equal(error->code, ERROR_UNREACHABLE);

	auto_close int listener = socket_listen("unix:door", SOCK_STREAM, NULL);
	auto_close int caller = socket_connect("unix:door", SOCK_STREAM, NULL);
	assert_true(caller >= 0);
	auto_close int served = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	assert_true(socket_peer(served, &peer, NULL));
	assert_int_equal(peer.pid, getpid());
	assert_int_equal(peer.uid, geteuid());
}

TEST(an_address_is_never_cut_short_or_guessed)
{
	g_autofree char *path = g_strnfill(200, 'x');
	g_autofree char *address = socket_address_of_path(path);
	g_autoptr(GError) error = NULL;
	assert_int_equal(socket_listen(address, SOCK_STREAM, &error), -1);
	assert_int_equal(error->code, ERROR_INVALID);
	assert_int_equal(socket_listen("door", SOCK_STREAM, NULL), -1);
}

TEST(descriptors_travel_with_their_packet)
{
	int ends[2];
	int pipe_ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	assert_int_equal(pipe2(pipe_ends, O_CLOEXEC), 0);
	assert_int_equal(socket_send_fds(ends[0], "a", 1, NULL, 0), 1);
	assert_int_equal(socket_send_fds(ends[0], "bc", 2, pipe_ends, 2), 2);

	char data[8];
	int fds[SOCKET_MAX_FDS];
	size_t count = 0;
	assert_int_equal(socket_receive_fds(ends[1], data, sizeof(data), fds, &count), 1);
	assert_int_equal(count, 0);
	assert_int_equal(socket_receive_fds(ends[1], data, sizeof(data), fds, &count), 2);
	assert_int_equal(count, 2);
	assert_int_equal(fcntl(fds[1], F_GETFD), FD_CLOEXEC);
	assert_int_equal(write(fds[1], "x", 1), 1);
	assert_int_equal(read(pipe_ends[0], data, sizeof(data)), 1);
}
