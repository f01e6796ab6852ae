#include "launch/hook.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/loop.h"
#include "config/folder.h"

/* Runs the hook, which is $0, beside a watcher that kills its process group when descriptor 3 ends.
 * The daemon holds the other end, so no hook outlives the daemon that enforces its time limit.
 * As in Slurm, the programs that a pattern matches run in reverse order, up to the first failure.
 */
#define WRAPPER                                                                                    \
	"( (read -r _ <&3; kill -KILL 0) & ); exec 3<&-; [ -e \"$0\" ] && exec \"$0\"; IFS=; "     \
	"for each in $0; do set -- \"$each\" \"$@\"; done; for each; do \"$each\" || exit; done"

typedef struct {
	uv_process_t process;
	int lifeline;
	loop_timer *limit;
	uint32_t timeout_s;
	char *failure;
	hook_callback *done;
	void *context;
} hook;

static void on_closed(uv_handle_t *handle)
{
	g_autofree hook *self = (hook *)handle;
	self->done(self->context, self->failure);
	g_free(self->failure);
}

static void finish(hook *self)
{
	file_close(&self->lifeline);
	loop_timer_free(self->limit);
	uv_close((uv_handle_t *)&self->process, on_closed);
}

static void on_exit_of_hook(uv_process_t *process, int64_t status, int signal)
{
	hook *self = (hook *)process;
	kill(-process->pid, SIGKILL);
	if (!self->failure && signal)
		self->failure = g_strdup_printf("was killed by signal %d", signal);
	else if (!self->failure && status)
		self->failure = g_strdup_printf("exited with status %d", (int)status);
	finish(self);
}

static void on_limit(void *context)
{
	hook *self = context;
	self->failure = g_strdup_printf("ran past its limit of %u seconds", self->timeout_s);
	kill(-self->process.pid, SIGKILL);
}

void hook_run(uv_loop_t *loop, const char *path, const environment *env, const char *cluster_dir,
	      uint32_t timeout_s, hook_callback *done, void *context)
{
	hook *self = g_new(hook, 1);
	*self = (hook){ .timeout_s = timeout_s, .done = done, .context = context };
	self->limit = loop_timer_new(loop, on_limit, self);

	g_autoptr(environment) whole = environment_copy(env);
	g_autofree char *commands = install_path(INSTALL_SLURM_COMMANDS);
	environment_setf(whole, "PATH",
			 "%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			 commands);
	environment_set(whole, FOLDER_VARIABLE, cluster_dir);
	int ends[2] = { -1, -1 };
	uv_pipe(ends, 0, 0);
	auto_close int watched = ends[0];
	self->lifeline = ends[1];
	uv_stdio_container_t streams[] = {
		{ UV_IGNORE },
		{ UV_INHERIT_FD, .data.fd = STDERR_FILENO },
		{ UV_INHERIT_FD, .data.fd = STDERR_FILENO },
		{ UV_INHERIT_FD, .data.fd = watched },
	};
	uv_process_options_t options = { .exit_cb = on_exit_of_hook,
					 .file = "/bin/sh",
					 .args = (char *[]){ "sh", "-c", (WRAPPER), (char *)path,
							     NULL },
					 .env = (char **)environment_strv(whole),
					 .cwd = "/",
					 .flags = UV_PROCESS_DETACHED,
					 .stdio_count = G_N_ELEMENTS(streams),
					 .stdio = streams };
	int status = uv_spawn(loop, &self->process, &options);
	if (status < 0) {
		self->failure =
			g_strdup_printf("could not start: %s: %s", path, g_strerror(-status));
		finish(self);
	} else if (timeout_s) {
		loop_timer_after(self->limit, (uint64_t)timeout_s * 1000);
	}
}
