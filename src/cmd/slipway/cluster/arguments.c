#include "cmd/slipway/cluster/arguments.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/scanner.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/cluster/shared_folders.h"
#include "config/folder.h"
#include "wire/tcp.h"

#define FOR_STARTING (FOR_UP | FOR_WITH)
#define FOR_RUNNING (FOR_WITH | FOR_NEST)
#define NEST_TIMEOUT_S 30
#define FOR_INVITING (FOR_INVITE | FOR_REVOKE)
#define FOR_ALL (FOR_STARTING | FOR_ENV | FOR_STATUS | FOR_DOWN | FOR_INVITING | FOR_JOIN)

typedef struct {
	const char *name;
	const char *argument;
	unsigned commands;
	bool (*take)(arguments *self, const char *name, const char *value, GError **error);
	const char *help; /* NULL for one that is not for people */
	size_t member;    /* with no `take`: the bool to set, or the text */
} option_row;

static bool take_dir(arguments *self, const char *name, const char *value, GError **error)
{
	if (!*value)
		return fail(error, ERROR_INVALID, "--dir needs the name of a folder");
	g_free(self->dir);
	self->dir = g_canonicalize_filename(value, NULL);
	return true;
}

static bool take_saved_option(arguments *self, const char *name, const char *value, GError **error)
{
	return saved_options_add(self->given, name, value, error);
}

static bool take_nest_listen(arguments *self, const char *name, const char *value, GError **error)
{
	uint16_t port = 0;
	g_autofree char *host = tcp_split(value, &port, error);
	if (!host)
		g_prefix_error(error, "--listen '%.80s': ", value);
	self->nest.listen = value;
	return host;
}

/* The same, but remembered. */
static bool take_listen(arguments *self, const char *name, const char *value, GError **error)
{
	g_autofree char *line = g_strconcat("Listen=", value, NULL);
	return take_nest_listen(self, name, value, error) &&
	       saved_options_add(self->given, "set", line, error);
}

static bool take_invited_cpus(arguments *self, const char *name, const char *value, GError **error)
{
	self->login |= !strcmp(value, "0");
	return !strcmp(value, "0") || take_saved_option(self, name, value, error);
}

static bool take_srun_args(arguments *self, const char *name, const char *value, GError **error)
{
	g_auto(GStrv) words = NULL;
	if (value[strspn(value, " \t")] && !g_shell_parse_argv(value, NULL, &words, NULL))
		return fail(error, ERROR_INVALID, "--srun-args has a quote that is not closed");
	for (char **word = words; word && *word; word++)
		g_ptr_array_add(self->nest.agent_step.srun, g_strdup(*word));
	return true;
}

static bool take_prefix(arguments *self, const char *name, const char *value, GError **error)
{
	self->nest.agent_step.prefix = value;
	return (g_path_is_absolute(value) && !strpbrk(value, ":=")) ||
	       fail(error, ERROR_INVALID, "--prefix takes an absolute path with no ':' or '='");
}

static bool take_timeout(arguments *self, const char *name, const char *value, GError **error)
{
	return number_parse_u32(value, 1, INT32_MAX, &self->nest.timeout_s) ||
	       fail(error, ERROR_INVALID, "--timeout takes a whole number of seconds above 0");
}

static bool take_shared(arguments *self, const char *name, const char *value, GError **error)
{
	self->shared = true;
	return saved_options_add(self->given, "set", SHARING_LINE, error);
}

#define AT(member) offsetof(arguments, member)

static const option_row rows[] = {
	{ "dir", "DIR", FOR_ALL & ~FOR_WITH, take_dir,
	  "the cluster's folder (default: $SLIPWAY_DIR, else your own)" },
	{ "dir", "DIR", FOR_WITH, take_dir, "keep the queue, history and logs in DIR" },
	{ "dir", "DIR", FOR_NEST, take_dir, "keep the queue in DIR, for a later allocation" },
	{ "nodes", "N", FOR_STARTING, take_saved_option,
	  "virtual nodes n1 to nN, instead of this host" },
	{ "node-names", "LIST", FOR_STARTING, take_saved_option,
	  "other names, such as 127.0.0.[2-5]" },
	{ "cpus", "N", FOR_STARTING, take_saved_option, "CPUs of each virtual node" },
	{ "memory", "MB", FOR_STARTING, take_saved_option, "memory of each virtual node" },
	{ "gpus", "N", FOR_STARTING, take_saved_option, "GPUs of each virtual node" },
	{ "config", "FILE", FOR_STARTING | FOR_NEST, take_saved_option,
	  "settings, in slurm.conf syntax" },
	{ "set", "KEY=VALUE", FOR_STARTING | FOR_NEST, take_saved_option, "one more config line" },
	{ "listen", "ADDRESS", FOR_STARTING, take_listen, "let other hosts join at HOST[:PORT]" },
	{ "listen", "ADDRESS", FOR_NEST, take_nest_listen, "where the nodes reach this host" },
	{ "nodelist", "LIST", FOR_NEST, NULL, "use only these of the allocation's nodes",
	  AT(nest.nodelist) },
	{ "srun-args", "WORDS", FOR_NEST, take_srun_args, "more arguments for the site's srun" },
	{ "prefix", "DIR", FOR_NEST, take_prefix, "where Slipway is installed on the nodes" },
	{ "timeout", "SECONDS", FOR_NEST, take_timeout, "how long to wait for an agent (30)" },
	{ "debug-daemons", NULL, FOR_NEST, NULL, "show the output of srun and the agents",
	  AT(nest.agent_step.debug) },
	{ "timing", NULL, FOR_NEST, NULL, "say how long the launch took", AT(nest.timing) },
	{ "bootstrap", NULL, FOR_NEST, NULL, NULL, AT(nest.is_bootstrap) },
	{ "login", NULL, FOR_INVITE, NULL, "a host that only runs commands; also --cpus 0",
	  AT(login) },
	{ "cpus", "N", FOR_INVITE, take_invited_cpus, "its CPUs (default: those that it finds)" },
	{ "memory", "MB", FOR_INVITE, take_saved_option, "its memory" },
	{ "gpus", "N", FOR_INVITE, take_saved_option, "its GPUs" },
	{ "shared", NULL, FOR_STARTING, take_shared,
	  "serve all users (default folder: " SYSTEM_FOLDER ")" },
	{ "foreground", NULL, FOR_UP, NULL,
	  "run as a service: start anew, log to standard error, stop on SIGTERM", AT(foreground) },
	{ "joined", NULL, FOR_UP, NULL,
	  "start the node with which root has joined a shared cluster", AT(joined) },
	{ "json", NULL, FOR_STATUS, NULL, "print JSON", AT(json) },
	{ "cancel", NULL, FOR_DOWN, NULL, "cancel the jobs that are running", AT(cancel) },
};

static void print_help(cluster_command command, const char *purpose)
{
	help_page *page =
		help_new("[OPTION...]%s", command & FOR_RUNNING    ? " -- COMMAND [ARGUMENT...]"
					  : command & FOR_INVITING ? " NODE"
								   : "");
	help_add(page, PART_PROSE, purpose);
	for (const option_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		const char *argument = row->argument ? help_printf(page, " %s", row->argument) : "";
		if (row->commands & command && row->help)
			help_add_option(page, 0, row->name, argument, row->help, NULL);
	}
	help_show(page);
}

static void prefer_folder(arguments *self, const char *dir)
{
	if (self->dir_is_named)
		return;
	g_free(self->dir);
	self->dir = g_strdup(dir);
}

void arguments_prefer_system_node(arguments *self)
{
	prefer_folder(self, shared_folders_system_node());
}

static bool take_operands(arguments *self, cluster_command command, char **operands, GError **error)
{
	if (command & FOR_RUNNING) {
		self->command = operands;
		return *operands || self->nest.is_bootstrap ||
		       fail(error, ERROR_INVALID, "there is no command to run");
	}
	if (command & FOR_INVITING && !(self->node = *operands++))
		return fail(error, ERROR_INVALID, "give the name of a node");
	if (*operands && command == FOR_JOIN)
		return fail(error, ERROR_INVALID,
			    "the token goes to standard input, since others can read arguments");
	if (*operands)
		return fail(error, ERROR_INVALID, "unexpected argument '%s'", *operands);
	const char *variable = getenv(FOLDER_VARIABLE);
	bool is_own = false;
	self->dir_is_named = self->dir || (variable && *variable);
	if (!self->dir)
		self->dir = locate_cluster(&is_own);
	if (self->shared)
		prefer_folder(self, SYSTEM_FOLDER);
	if (self->joined)
		arguments_prefer_system_node(self);
	return true;
}

static bool take_option(arguments *self, const scanner *scan, scan_result found, GError **error)
{
	if (found == SCAN_MISSING_VALUE)
		return fail(error, ERROR_INVALID, "%s needs a value", scan->word);
	if (found != SCAN_OPTION)
		return fail(error, ERROR_INVALID, "unrecognized option '%s'", scan->word);
	const option_row *row = scan->option->row;
	if (row->take)
		return row->take(self, row->name, scan->value, error);
	return (row->argument ? flag_set_text : flag_set_true)((char *)self + row->member,
							       scan->value);
}

/* A site's file has dozens of these, so they are only counted. */
static void report_idle_keys(const saved_options *given)
{
	g_autoptr(GPtrArray) set = config_find_idle_keys(given->sets);
	for (guint i = 0; i < set->len; i++)
		report_info("%s", (const char *)set->pdata[i]);
	g_autoptr(GPtrArray) filed = given->config ? config_find_idle_keys(given->config) : NULL;
	if (filed && filed->len)
		report_info("%u key(s) have no effect here; 'slipway check-config FILE' lists them",
			    filed->len);
}

bool arguments_parse(arguments *self, cluster_command command, const char *purpose, int argc,
		     char **argv)
{
	g_auto(scanner) scan = { argv + 1, command & FOR_INVITING ? argv + 1 : NULL };
	scanner_add(&scan, (scanner_option){ "help", 'h' });
	for (const option_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		if (row->commands & command)
			scanner_add(&scan,
				    (scanner_option){ row->name, 0,
						      row->argument ? VALUE_REQUIRED : VALUE_NONE,
						      row });
	}
	*self = (arguments){ .given = saved_options_new(), .nest.timeout_s = NEST_TIMEOUT_S };
	self->nest.agent_step.srun = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	for (bool going = true; going;) {
		scan_result found = scanner_next(&scan);
		if (found == SCAN_OPTION && !scan.option->row) {
			print_help(command, purpose);
			return false;
		}
		char **operands = scan.operands ? argv + 1 : (char **)scan.words;
		if (found == SCAN_END && take_operands(self, command, operands, &error)) {
			report_idle_keys(self->given);
			return true;
		}
		going = found != SCAN_END && take_option(self, &scan, found, &error);
	}
	report_error("%s", error->message);
	report_hint("'%s --help' lists the options", g_get_prgname());
	self->exit_status = EXIT_USAGE;
	return false;
}

void arguments_clear(arguments *self)
{
	g_free(self->dir);
	saved_options_free(self->given);
	g_clear_pointer(&self->nest.agent_step.srun, g_ptr_array_unref);
}
