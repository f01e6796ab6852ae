#include "cmd/slipway/cluster/arguments.h"

#include "base/number.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"
#include "wire/tcp.h"

#define FOR_STARTING (FOR_UP | FOR_WITH)
#define FOR_RUNNING (FOR_WITH | FOR_NEST)
#define NEST_TIMEOUT_S 30
#define FOR_INVITING (FOR_INVITE | FOR_REVOKE)
#define FOR_ALL (FOR_STARTING | FOR_ENV | FOR_STATUS | FOR_DOWN | FOR_INVITING | FOR_JOIN)

static bool take_dir(void *settings, const char *value)
{
	arguments *self = settings;
	if (!*value)
		return fail(&self->error, ERROR_INVALID, "--dir needs the name of a folder");
	g_free(self->dir);
	self->dir = g_canonicalize_filename(value, NULL);
	return true;
}

static bool take_nest_listen(void *settings, const char *value)
{
	arguments *self = settings;
	uint16_t port = 0;
	g_autofree char *host = tcp_split(value, &port, &self->error);
	if (!host)
		g_prefix_error(&self->error, "--listen '%.80s': ", value);
	self->nest.listen = value;
	return host;
}

/* The same, but remembered. */
static bool take_listen(void *settings, const char *value)
{
	arguments *self = settings;
	g_autofree char *line = g_strconcat("Listen=", value, NULL);
	return take_nest_listen(self, value) &&
	       saved_options_add(self->given, "set", line, &self->error);
}

static bool take_invited_cpus(void *settings, const char *value)
{
	arguments *self = settings;
	self->login |= !strcmp(value, "0");
	return !strcmp(value, "0") || saved_options_add(self->given, "cpus", value, &self->error);
}

static bool take_srun_args(void *settings, const char *value)
{
	arguments *self = settings;
	g_auto(GStrv) words = NULL;
	if (value[strspn(value, " \t")] && !g_shell_parse_argv(value, NULL, &words, NULL))
		return fail(&self->error, ERROR_INVALID,
			    "--srun-args has a quote that is not closed");
	for (char **word = words; word && *word; word++)
		g_ptr_array_add(self->nest.agent_step.srun, g_strdup(*word));
	return true;
}

static bool take_prefix(void *settings, const char *value)
{
	arguments *self = settings;
	self->nest.agent_step.prefix = value;
	return (g_path_is_absolute(value) && !strpbrk(value, ":=")) ||
	       fail(&self->error, ERROR_INVALID,
		    "--prefix takes an absolute path with no ':' or '='");
}

static bool take_timeout(void *settings, const char *value)
{
	arguments *self = settings;
	return number_parse_u32(value, 1, INT32_MAX, &self->nest.timeout_s) ||
	       fail(&self->error, ERROR_INVALID,
		    "--timeout takes a whole number of seconds above 0");
}

static bool take_shared(void *settings, const char *value)
{
	arguments *self = settings;
	self->shared = true;
	return saved_options_add(self->given, "set", SHARING_LINE, &self->error);
}

#define AT(member) offsetof(arguments, member)

/* One with no setter is saved with the cluster, under its name. */
static const flag rows[] = {
	{ "dir", 0, "DIR", take_dir, 0,
	  "the cluster's folder (default: $SLIPWAY_DIR, else your own)", NULL,
	  FOR_ALL & ~FOR_WITH },
	{ "dir", 0, "DIR", take_dir, 0, "keep the queue, history and logs in DIR", NULL, FOR_WITH },
	{ "dir", 0, "DIR", take_dir, 0, "keep the queue in DIR, for a later allocation", NULL,
	  FOR_NEST },
	{ "nodes", 0, "N", NULL, 0, "virtual nodes n1 to nN, instead of this host", NULL,
	  FOR_STARTING },
	{ "node-names", 0, "LIST", NULL, 0, "other names, such as 127.0.0.[2-5]", NULL,
	  FOR_STARTING },
	{ "cpus", 0, "N", NULL, 0, "CPUs of each virtual node", NULL, FOR_STARTING },
	{ "memory", 0, "MB", NULL, 0, "memory of each virtual node", NULL, FOR_STARTING },
	{ "gpus", 0, "N", NULL, 0, "GPUs of each virtual node", NULL, FOR_STARTING },
	{ "config", 0, "FILE", NULL, 0, "settings, in slurm.conf syntax", NULL,
	  FOR_STARTING | FOR_NEST },
	{ "set", 0, "KEY=VALUE", NULL, 0, "one more config line", NULL, FOR_STARTING | FOR_NEST },
	{ "listen", 0, "ADDRESS", take_listen, 0, "let other hosts join at HOST[:PORT]", NULL,
	  FOR_STARTING },
	{ "listen", 0, "ADDRESS", take_nest_listen, 0, "where the nodes reach this host", NULL,
	  FOR_NEST },
	{ "nodelist", 0, "LIST", flag_set_text, AT(nest.nodelist),
	  "use only these of the allocation's nodes", NULL, FOR_NEST },
	{ "srun-args", 0, "WORDS", take_srun_args, 0, "more arguments for the site's srun", NULL,
	  FOR_NEST },
	{ "prefix", 0, "DIR", take_prefix, 0, "where Slipway is installed on the nodes", NULL,
	  FOR_NEST },
	{ "timeout", 0, "SECONDS", take_timeout, 0, "how long to wait for an agent (30)", NULL,
	  FOR_NEST },
	{ "debug-daemons", 0, NULL, flag_set_true, AT(nest.agent_step.debug),
	  "show the output of srun and the agents", NULL, FOR_NEST },
	{ "timing", 0, NULL, flag_set_true, AT(nest.timing), "say how long the launch took", NULL,
	  FOR_NEST },
	{ "bootstrap", 0, NULL, flag_set_true, AT(nest.is_bootstrap), NULL, NULL, FOR_NEST },
	{ "login", 0, NULL, flag_set_true, AT(login),
	  "a host that only runs commands; also --cpus 0", NULL, FOR_INVITE },
	{ "cpus", 0, "N", take_invited_cpus, 0, "its CPUs (default: those that it finds)", NULL,
	  FOR_INVITE },
	{ "memory", 0, "MB", NULL, 0, "its memory", NULL, FOR_INVITE },
	{ "gpus", 0, "N", NULL, 0, "its GPUs", NULL, FOR_INVITE },
	{ "shared", 0, NULL, take_shared, 0, "serve all users (default folder: " SYSTEM_FOLDER ")",
	  NULL, FOR_STARTING },
	{ "foreground", 0, NULL, flag_set_true, AT(foreground),
	  "run as a service: start anew, log to standard error, stop on SIGTERM", NULL, FOR_UP },
	{ "joined", 0, NULL, flag_set_true, AT(joined),
	  "start the node with which root has joined a shared cluster", NULL, FOR_UP },
	{ "json", 0, NULL, flag_set_true, AT(json), "print JSON", NULL, FOR_STATUS },
	{ "cancel", 0, NULL, flag_set_true, AT(cancel), "cancel the jobs that are running", NULL,
	  FOR_DOWN },
	{ 0 },
};

static void print_help(cluster_command command, const char *purpose)
{
	help_page *page =
		help_new("[OPTION...]%s", command & FOR_RUNNING    ? " -- COMMAND [ARGUMENT...]"
					  : command & FOR_INVITING ? " NODE"
								   : "");
	help_add(page, PART_PROSE, purpose);
	for (const flag *row = rows; row->names; row++) {
		const char *argument = row->argument ? help_printf(page, " %s", row->argument) : "";
		if (row->commands & command && row->help)
			help_add_option(page, 0, row->names, argument, row->help, NULL);
	}
	help_show(page);
}

static void prefer_folder(arguments *self, const char *dir)
{
	if (self->dir_is_named)
		return;
	text_replace(&self->dir, dir);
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

static bool take_option(arguments *self, const scanner *scan, scan_result found)
{
	if (found == SCAN_MISSING_VALUE)
		return fail(&self->error, ERROR_INVALID, "%s needs a value", scan->word);
	if (found != SCAN_OPTION)
		return fail(&self->error, ERROR_INVALID, "unrecognized option '%s'", scan->word);
	const flag *row = scan->option->row;
	return row->set ? row->set((char *)self + row->offset, scan->value)
			: saved_options_add(self->given, row->names, scan->value, &self->error);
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
	for (const flag *row = rows; row->names; row++) {
		if (row->commands & command)
			scanner_add_flag(&scan, row);
	}
	*self = (arguments){ .given = saved_options_new(), .nest.timeout_s = NEST_TIMEOUT_S };
	self->nest.agent_step.srun = g_ptr_array_new_with_free_func(g_free);
	for (bool going = true; going;) {
		scan_result found = scanner_next(&scan);
		if (found == SCAN_OPTION && !scan.option->row) {
			print_help(command, purpose);
			return false;
		}
		char **operands = scan.operands ? argv + 1 : (char **)scan.words;
		if (found == SCAN_END && take_operands(self, command, operands, &self->error)) {
			report_idle_keys(self->given);
			return true;
		}
		going = found != SCAN_END && take_option(self, &scan, found);
	}
	report_error("%s", self->error->message);
	report_hint("'%s --help' lists the options", g_get_prgname());
	self->exit_status = EXIT_USAGE;
	return false;
}

void arguments_clear(arguments *self)
{
	g_clear_error(&self->error);
	g_free(self->dir);
	saved_options_free(self->given);
	g_clear_pointer(&self->nest.agent_step.srun, g_ptr_array_unref);
}
