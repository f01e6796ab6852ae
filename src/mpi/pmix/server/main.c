/* pmix-server: libpmix's server for one step on one node. A shepherd starts it with the descriptors
 * of channel.h, and kills it. It never finalizes libpmix, which can hang after a client has died.
 * What it writes to standard error before it exits is shown to the user. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "mpi/pmix/server/calls.h"
#include "mpi/pmix/server/nspace.h"
#include "mpi/pmix/server/relay.h"

static wire_link *shepherd;
static const HelperSetup *setup;

G_GNUC_NORETURN static void quit(const char *why)
{
	if (setup && setup->memory_folder)
		file_remove_tree(setup->memory_folder);
	(void)fprintf(stderr, "%s\n", why);
	_exit(1);
}

static void start(const HelperSetup *received)
{
	/* Like everything that is made here, it lasts as long as the process. */
	setup = message_copy(arena_new(), received);
	pmix_server_module_t *module = calls_open(uv_default_loop(), shepherd, setup);
	g_autoptr(GError) error = NULL;
	uint16_t port = 0;
	if (!nspace_serve(setup, module, &port, &error))
		quit(error->message);
	relay_start(uv_default_loop(), CHANNEL_LISTENER_FD, port, quit);
}

static void on_message(void *context, Message *envelope)
{
	g_autoptr(arena) pool = arena_new();
	const HelperMessage *message = channel_decode(pool, envelope);
	if (!message || (message->body_case == HELPER_MESSAGE__BODY_SETUP) == (setup != NULL))
		quit("the shepherd sent a message that is damaged or out of order");
	if (setup)
		calls_receive(message);
	else
		start(message->setup);
}

static void on_broken(void *context, const GError *why)
{
	quit(why->message);
}

int main(void)
{
	static const link_handlers handlers = { on_message, on_broken };
	if (fcntl(CHANNEL_FD, F_GETFD) < 0 || fcntl(CHANNEL_LISTENER_FD, F_GETFD) < 0)
		quit("pmix-server is started by Slipway, for a step whose tasks use PMIx");

	/* Each task takes three descriptors: two in the relay and one in libpmix. */
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	shepherd = link_open(uv_default_loop(), CHANNEL_FD, &handlers, NULL);
	return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
