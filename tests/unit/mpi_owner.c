#include "unit.h"

#include <netinet/in.h>
#include <sys/fsuid.h>

#include "mpi/pmix/owner.h"

#define STRANGER 54321

/* A socket belongs to the file-system uid of its maker, which only root can choose. */
static uid_t connect_pair(int *client, int *accepted)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	auto_close int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	setfsuid(STRANGER);
	*client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	uid_t maker = (uid_t)setfsuid(geteuid());
	assert_int_equal(connect(*client, (struct sockaddr *)&address, size), 0);
	*accepted = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	return maker;
}

static void expect_owner(int connection, uid_t expected)
{
	uid_t uid = 1;
	assert_true(owner_of_peer(connection, &uid, NULL));
	assert_int_equal(uid, expected);
	uid = 1;
	assert_true(owner_ask_proc(connection, &uid, NULL));
	assert_int_equal(uid, expected);
}

TEST(each_end_is_told_who_made_the_other)
{
	auto_close int client = -1;
	auto_close int accepted = -1;
	uid_t maker = connect_pair(&client, &accepted);
	expect_owner(accepted, maker);
	expect_owner(client, geteuid());
}

TEST(a_peer_that_has_closed_does_not_pass_for_root)
{
	int client = -1;
	auto_close int accepted = -1;
	connect_pair(&client, &accepted);
	file_close(&client);
	expect_owner(accepted, OWNER_NOBODY);
}
