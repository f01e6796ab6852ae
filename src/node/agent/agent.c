/* The agent's process: slurmd's part on one node. It takes the node's lock, discovers the hardware,
 * recovers the steps that an earlier agent left, and only then registers with the controller.
 *
 * The agent stores nothing but a spool file for each step. Steps run under shepherds that do not
 * need it, so it can be stopped or killed at any time without harm to a job. */
#include "node/agent/agent.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/text.h"
#include "config/folder.h"
#include "node/agent/internal.h"
#include "wire/socket.h"
#include "wire/users.h"

/* Socket paths are short, so a long name is replaced by the start of its hash. */
#define LONGEST_PLAIN_NAME 32

static char *make_folder(const char *parent, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(parent, name, NULL);
	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return g_steal_pointer(&path);
	return fail_errno_null(error, "cannot make %s", path);
}

static bool make_folders(agent *self, GError **error)
{
	const char *name = self->node->name;
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
	g_autofree char *own = g_strdup_printf("node-%.*s", LONGEST_PLAIN_NAME,
					       strlen(name) > LONGEST_PLAIN_NAME ? hash : name);
	g_autofree char *run = folder_run(self->dir, error);
	g_autofree char *node = folder_node(self->dir, name);
	g_autofree char *steps = folder_steps(self->dir, name);
	return run && (self->run_dir = make_folder(run, own, error)) &&
	       (self->steps_dir = make_folder(steps, "", error)) &&
	       (self->scripts_dir = make_folder(node, "scripts", error));
}

/* Records of steps are not synced, so they count as whole only for as long as both the boot and
 * their folder are the same. The folder is told apart by a link with a random target. */
static bool find_epoch(agent *self, GError **error)
{
	g_autofree char *path = g_build_filename(self->steps_dir, "..", "epoch", NULL);
	g_autofree char *folder_name = g_file_read_link(path, NULL);
	if (!folder_name) {
		folder_name = text_random_hex(8);
		if (symlink(folder_name, path) < 0)
			return fail_errno(error, "cannot make %s", path);
	}
	g_autoptr(GString) boot = file_read("/proc/sys/kernel/random/boot_id", KIB, NULL);
	self->epoch = g_strdup_printf("%s/%s", boot ? g_strchomp(boot->str) : "", folder_name);
	return true;
}

static bool prepare(agent *self, const char *name, GError **error)
{
	g_autofree char *config_path = folder_config(self->dir);
	if (!(self->config = config_load(config_path, error)))
		return false;
	self->node = config_find_node(self->config, name);
	if (!self->node)
		return fail(error, ERROR_NODE_NAME, "%s has no node '%s'", config_path, name);
	/* The lock is never released: that it is held is how commands know that this process runs.
	 */
	g_autofree char *lock_path = folder_lock(self->dir, name);
	self->lock = file_lock(lock_path, false, error);
	return self->lock >= 0 && make_folders(self, error) && users_prepare(self, error) &&
	       find_epoch(self, error) && spawner_ensure(self, error) &&
	       hardware_discover(&self->hardware, self->config, self->node, self->run_dir, error);
}

void agent_reload(agent *self)
{
	if (!self->node)
		return; /* a login node runs nothing */
	g_autofree char *path = folder_config(self->dir);
	g_autoptr(GError) error = NULL;
	g_autoptr(config) settings = config_load(path, &error);
	const node_config *node = settings ? config_find_node(settings, self->node->name) : NULL;
	hardware found = { 0 };
	if (!node || !hardware_discover(&found, settings, node, self->run_dir, &error)) {
		log_error("the old settings stay: %s",
			  error ? error->message : "the new ones lack this node");
		return;
	}
	config_free(self->config);
	self->config = g_steal_pointer(&settings);
	self->node = node;
	hardware_clear(&self->hardware);
	self->hardware = found;
	containment_reload(self);
	meter_reconfigured(self);
	log_info("read %s again", path);
}

bool agent_check_sockets(agent *self, GError **error)
{
	g_autofree char *run = folder_run(self->dir, NULL);
	g_autofree char *path = g_build_filename(self->run_dir, "agent", NULL);
	if (run && g_str_has_prefix(path, run) && access(path, F_OK) == 0)
		return true;
	if (!folder_restore_run(self->dir, error)) {
		g_prefix_error(error, "the folder of its sockets is gone: ");
		return false;
	}
	self->restarts = true;
	uv_stop(self->loop);
	return fail(error, ERROR_SYSTEM, "its sockets have been removed");
}

/* Its jobs go on, as they do when an agent dies, and all that it had in the folder is made anew. */
static bool restart(const agent *self, GError **error)
{
	log_error("its sockets have been removed, so the agent starts again");
	g_autofree char *program = install_path(INSTALL_DAEMON);
	execl(program, program, "agent", "--dir", self->dir, "--node", self->node->name, NULL);
	return fail_errno(error, "cannot run %s", program);
}

static void on_stop_signal(void *context, int number)
{
	agent *self = context;
	self->restarts = false;
	uv_stop(self->loop);
}

bool agent_run(const char *dir, const char *node, GError **error)
{
	/* It lives as long as the process: hooks and closing handles may still point to it. */
	static agent the_agent;
	agent *self = &the_agent;
	*self = (agent){ .loop = uv_default_loop(), .dir = dir, .jobs = jobs_new_table() };
	if (network_is_login(dir))
		return network_run_login(self, node, error);
	if (!prepare(self, node, error))
		return false;
	g_autofree char *path = g_build_filename(self->run_dir, "agent", NULL);
	self->address = socket_address_of_path(path);
	int socket = users_listen(self->address, error);
	if (socket < 0 || !containment_start(self, error))
		return false;
	listener *dial_listener = listener_new(self->loop, socket, dials_accept, self);
	loop_signal *terminate = loop_signal_new(self->loop, SIGTERM, on_stop_signal, self);
	loop_signal *interrupt = loop_signal_new(self->loop, SIGINT, on_stop_signal, self);
	log_info("agent of %s started", node);
	health_start(self);
	meter_start(self);
	steps_recover(self);
	controller_link_start(self);
	uv_run(self->loop, UV_RUN_DEFAULT);

	meter_stop(self);
	containment_stop(self);
	listener_free(dial_listener);
	loop_signal_free(terminate);
	loop_signal_free(interrupt);
	if (self->restarts && !self->fatal)
		return restart(self, error);
	log_info("agent stopped");
	return !self->fatal || fail(error, ERROR_INVALID, "%s", self->fatal->message);
}
