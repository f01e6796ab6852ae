#include "cmd/slipway/nest/agent_step.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/install.h"
#include "base/number.h"
#include "base/program.h"
#include "wire/tcp.h"

#define KEPT_OUTPUT_BYTES (8 * KIB)
#define READ_BYTES (16 * KIB)
#define OFFER_WORDS 6

static void add_path(GPtrArray *argv, const char *variable, const char *prefix, const char *folder)
{
	const char *old = getenv(variable);
	g_ptr_array_add(argv, g_strconcat(variable, "=", prefix, folder, old && *old ? ":" : NULL,
					  old, NULL));
}

/* --overlap, because `nest` may itself be a step's task. Without --kill-on-bad-exit, a node on
 * which the bootstrap cannot start would be noticed only by its silence. */
static GPtrArray *srun_command(const site *where, const agent_step_options *options)
{
	static const char *const fixed[] = {
		"--job-name=slipway", "--ntasks-per-node=1",  "--overlap",
		"--mpi=none",         "--cpu-bind=none",      "--export=ALL",
		"--chdir=/",          "--kill-on-bad-exit=1", "--wait=0",
	};
	guint count = where->nodes->len;
	g_autofree char *names = hostlist_fold((const char **)where->nodes->pdata, count);
	GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(argv, g_strdup(where->srun));
	g_ptr_array_add(argv, g_strdup_printf("--nodes=%u", count));
	g_ptr_array_add(argv, g_strdup_printf("--ntasks=%u", count));
	g_ptr_array_add(argv, g_strconcat("--nodelist=", names, NULL));
	if (where->is_heterogeneous)
		g_ptr_array_add(argv, g_strdup("--het-group=0"));
	if (where->gres)
		g_ptr_array_add(argv, g_strconcat("--gres=", where->gres, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
		g_ptr_array_add(argv, g_strdup(fixed[i]));
	for (guint i = 0; options->srun && i < options->srun->len; i++)
		g_ptr_array_add(argv, g_strdup(options->srun->pdata[i]));
	if (options->prefix) {
		g_ptr_array_add(argv, g_strdup("/usr/bin/env"));
		add_path(argv, "PATH", options->prefix, "/bin");
		add_path(argv, "LD_LIBRARY_PATH", options->prefix, "/lib");
	}
	g_ptr_array_add(argv, options->prefix
				      ? g_build_filename(options->prefix, INSTALL_COMMAND, NULL)
				      : install_path(INSTALL_COMMAND));
	g_ptr_array_add(argv, g_strdup("nest"));
	g_ptr_array_add(argv, g_strdup("--bootstrap"));
	if (options->debug)
		g_ptr_array_add(argv, g_strdup("--debug-daemons"));
	g_ptr_array_add(argv, NULL);
	return argv;
}

agent_step *agent_step_start(const site *where, const agent_step_options *options, GError **error)
{
	g_autoptr(GPtrArray) argv = srun_command(where, options);
	agent_step made = { .count = where->nodes->len, .debug = options->debug };
	/* Ctrl-C must not reach srun, which would end the agents under the jobs. */
	program_spec srun = { (char **)argv->pdata, where->env, .leads = PROGRAM_OWN_GROUP,
			      .pipes = { made.fds, made.fds + 1, made.fds + 2 } };
	if (!(made.srun = program_start(&srun, error)))
		return NULL;
	for (int i = 0; i < AGENT_STEP_FDS; i++)
		file_set_nonblocking(made.fds[i], true);
	made.nodes = g_new0(nest_node, made.count);
	made.by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < made.count; i++) {
		made.nodes[i].name = where->nodes->pdata[i];
		made.nodes[i].grant = &where->grants[i];
		g_hash_table_insert(made.by_name, where->nodes->pdata[i], &made.nodes[i]);
	}
	made.unsent = g_string_new(NULL);
	made.line = g_string_new(NULL);
	made.output = g_string_new(NULL);
	return g_memdup2(&made, sizeof(made));
}

void agent_step_free(agent_step *self)
{
	if (!self)
		return;
	for (int i = 0; i < AGENT_STEP_FDS; i++)
		file_close(&self->fds[i]);
	g_string_free(self->unsent, TRUE);
	g_string_free(self->line, TRUE);
	g_string_free(self->output, TRUE);
	g_hash_table_unref(self->by_name);
	g_free(self->nodes);
	g_free(self);
}

void agent_step_prepare(const agent_step *self, struct pollfd events[AGENT_STEP_FDS])
{
	events[STDIN_FILENO] =
		(struct pollfd){ self->unsent->len ? self->fds[STDIN_FILENO] : -1, POLLOUT };
	events[STDOUT_FILENO] = (struct pollfd){ self->fds[STDOUT_FILENO], POLLIN };
	events[STDERR_FILENO] = (struct pollfd){ self->fds[STDERR_FILENO], POLLIN };
}

static void keep_output(agent_step *self, const char *text, size_t size)
{
	if (self->debug) {
		file_write_all(STDERR_FILENO, text, size);
		return;
	}
	g_string_append_len(self->output, text, (gssize)size);
	if (self->output->len > KEPT_OUTPUT_BYTES)
		g_string_erase(self->output, 0, (gssize)(self->output->len - KEPT_OUTPUT_BYTES));
}

/* Under --threads-per-core a step counts all the threads of its cores, and so also works out too
 * much memory from that for each CPU. */
static void keep_to_grant(nest_node *offer)
{
	const site_grant *grant = offer->grant;
	if (grant->cpus && grant->cpus < offer->cpus) {
		if (getenv("SLURM_MEM_PER_CPU"))
			offer->memory_mb = offer->memory_mb / offer->cpus * grant->cpus;
		offer->cpus = grant->cpus;
	}
	if (grant->memory_mb && (!offer->memory_mb || offer->memory_mb > grant->memory_mb))
		offer->memory_mb = grant->memory_mb;
}

static bool take_offer(nest_node *from, char **words)
{
	if (g_strv_length(words) != OFFER_WORDS || strcmp(words[0], "offers"))
		return false;
	g_autofree char *machine = tcp_machine();
	from->is_here = !strcmp(words[5], machine);
	if (!number_parse_u32(words[2], 0, NODE_MAX_CPUS, &from->cpus) ||
	    !number_parse_u32(words[3], 0, UINT32_MAX, &from->memory_mb) ||
	    !number_parse_u32(words[4], 0, NODE_MAX_GPUS, &from->gpus))
		return false;
	keep_to_grant(from);
	return true;
}

/* A task prolog may print lines too, and --label puts a number before each. */
static void take_line(agent_step *self, const GString *line)
{
	const char *tag = strstr(line->str, BOOTSTRAP_TAG " ");
	g_autofree char *report = g_strchomp(g_strdup(tag ? tag + sizeof(BOOTSTRAP_TAG) : ""));
	g_auto(GStrv) words = g_strsplit(report, " ", -1);
	nest_node *from =
		g_strv_length(words) > 1 ? g_hash_table_lookup(self->by_name, words[1]) : NULL;
	if (from && (from->stage == BOOTSTRAP_ABSENT
			     ? take_offer(from, words)
			     : from->stage == BOOTSTRAP_OFFERED && !strcmp(words[0], "joined"))) {
		from->stage++;
		self->reports++;
	} else {
		keep_output(self, line->str, line->len);
	}
}

static bool read_stream(agent_step *self, int stream)
{
	char bytes[READ_BYTES];
	ssize_t size = self->fds[stream] < 0 ? 0 : read(self->fds[stream], bytes, sizeof(bytes));
	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		file_close(&self->fds[stream]);
	if (size > 0 && stream == STDERR_FILENO)
		keep_output(self, bytes, (size_t)size);
	for (ssize_t i = 0; stream == STDOUT_FILENO && i < size; i++) {
		g_string_append_c(self->line, bytes[i]);
		if (bytes[i] == '\n' || self->line->len == READ_BYTES) {
			take_line(self, self->line);
			g_string_truncate(self->line, 0);
		}
	}
	return size > 0;
}

void agent_step_serve(agent_step *self)
{
	read_stream(self, STDOUT_FILENO);
	read_stream(self, STDERR_FILENO);
	if (!self->unsent->len)
		return;
	ssize_t sent = write(self->fds[STDIN_FILENO], self->unsent->str, self->unsent->len);
	if (sent >= 0 || (errno != EAGAIN && errno != EINTR))
		g_string_erase(self->unsent, 0, sent);
}

void agent_step_send(agent_step *self, const char *node, const char *token)
{
	const nest_node *to = g_hash_table_lookup(self->by_name, node);
	if (to->grant->cpu_ids)
		g_string_append_printf(self->unsent, "%s=%s\n", node, to->grant->cpu_ids);
	g_string_append_printf(self->unsent, "%s %s\n", node, token);
}

void agent_step_end(agent_step *self)
{
	g_string_truncate(self->unsent, 0);
	file_close(&self->fds[STDIN_FILENO]);
}

char *agent_step_late_nodes(const agent_step *self, bootstrap_stage stage)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < self->count; i++) {
		if (self->nodes[i].stage < stage)
			g_ptr_array_add(names, (char *)self->nodes[i].name);
	}
	return hostlist_fold((const char **)names->pdata, names->len);
}

void agent_step_show_output(agent_step *self)
{
	for (size_t i = 0; i < MIB / READ_BYTES && read_stream(self, STDERR_FILENO);)
		i++;
	file_write_all(STDERR_FILENO, self->output->str, self->output->len);
	g_string_truncate(self->output, 0);
}
