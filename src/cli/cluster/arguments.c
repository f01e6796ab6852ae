#include "cli/cluster/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli/cluster/locate.h"
#include "cli/report.h"
#include "wire/tcp.h"

#define FOR_STARTING (FOR_UP | FOR_WITH)
#define FOR_GUESTS (FOR_INVITE | FOR_REVOKE)
#define FOR_ALL (FOR_STARTING | FOR_ENV | FOR_STATUS | FOR_DOWN | FOR_GUESTS | FOR_JOIN)
#define FIRST_CODE 256 /* getopt's, for the first row: above any letter */

typedef struct {
	const char *name;
	const char *argument;
	unsigned commands;
	bool (*take)(arguments *self, const char *name, const char *value, GError **error);
	const char *help; /* NULL for one that is refused */
} option_row;

static bool take_dir(arguments *self, const char *name, const char *value, GError **error)
{
	if (!*value)
		return fail(error, ERROR_INVALID, "--dir needs the name of a folder");
	g_free(self->dir);
	self->dir = g_canonicalize_filename(value, NULL);
	return true;
}

static bool take_recipe(arguments *self, const char *name, const char *value, GError **error)
{
	return recipe_add(self->given, name, value, error);
}

static bool take_json(arguments *self, const char *name, const char *value, GError **error)
{
	self->json = true;
	return true;
}

static bool take_cancel(arguments *self, const char *name, const char *value, GError **error)
{
	self->cancel = true;
	return true;
}

static bool take_listen(arguments *self, const char *name, const char *value, GError **error)
{
	uint16_t port = 0;
	g_autofree char *host = tcp_split(value, &port, error);
	if (!host)
		g_prefix_error(error, "--listen '%.80s': ", value);
	g_autofree char *line = g_strconcat("Listen=", value, NULL);
	return host && recipe_add(self->given, "set", line, error);
}

static bool take_login(arguments *self, const char *name, const char *value, GError **error)
{
	self->login = true;
	return true;
}

static bool take_guest_cpus(arguments *self, const char *name, const char *value, GError **error)
{
	return (strcmp(value, "0") ? take_recipe : take_login)(self, name, value, error);
}

static bool refuse(arguments *self, const char *name, const char *value, GError **error)
{
	return fail(error, ERROR_INVALID, "--%s is not supported: a cluster serves one user", name);
}

static const option_row rows[] = {
	{ "dir", "DIR", FOR_ALL & ~FOR_WITH, take_dir,
	  "the cluster's folder (default: $SLIPWAY_DIR, else your own)" },
	{ "dir", "DIR", FOR_WITH, take_dir, "keep the queue, history and logs in DIR" },
	{ "nodes", "N", FOR_STARTING, take_recipe, "virtual nodes n1 to nN, instead of this host" },
	{ "node-names", "LIST", FOR_STARTING, take_recipe, "other names, such as 127.0.0.[2-5]" },
	{ "cpus", "N", FOR_STARTING, take_recipe, "CPUs of each virtual node" },
	{ "memory", "MB", FOR_STARTING, take_recipe, "memory of each virtual node" },
	{ "gpus", "N", FOR_STARTING, take_recipe, "GPUs of each virtual node" },
	{ "config", "FILE", FOR_STARTING, take_recipe, "settings, in slurm.conf syntax" },
	{ "set", "KEY=VALUE", FOR_STARTING, take_recipe, "one more config line" },
	{ "listen", "ADDRESS", FOR_STARTING, take_listen, "let other hosts join at HOST[:PORT]" },
	{ "login", NULL, FOR_INVITE, take_login, "a host that only runs commands; also --cpus 0" },
	{ "cpus", "N", FOR_INVITE, take_guest_cpus, "its CPUs (default: those that it finds)" },
	{ "memory", "MB", FOR_INVITE, take_recipe, "its memory" },
	{ "gpus", "N", FOR_INVITE, take_recipe, "its GPUs" },
	{ "shared", NULL, FOR_STARTING, refuse },
	{ "json", NULL, FOR_STATUS, take_json, "print JSON" },
	{ "cancel", NULL, FOR_DOWN, take_cancel, "cancel the jobs that are running" },
};

static void print_help(cluster_command command, const char *purpose)
{
	printf("Usage: %s [OPTION...]%s\n%s\n\n", g_get_prgname(),
	       command == FOR_WITH    ? " -- COMMAND [ARGUMENT...]"
	       : command & FOR_GUESTS ? " NODE"
				      : "",
	       purpose);
	for (const option_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		g_autofree char *form = g_strjoin(" ", row->name, row->argument, NULL);
		if (row->commands & command && row->help)
			printf("  --%-16s %s\n", form, row->help);
	}
}

static bool take_operands(arguments *self, cluster_command command, char **operands, GError **error)
{
	if (command == FOR_WITH) {
		self->command = operands;
		return *operands || fail(error, ERROR_INVALID, "there is no command to run");
	}
	if (command & FOR_GUESTS && !(self->node = *operands++))
		return fail(error, ERROR_INVALID, "give the name of a node");
	if (*operands && command == FOR_JOIN)
		return fail(error, ERROR_INVALID,
			    "the token goes to standard input, since others can read arguments");
	if (*operands)
		return fail(error, ERROR_INVALID, "unexpected argument '%s'", *operands);
	bool own = false;
	if (!self->dir)
		self->dir = locate_cluster(&own);
	return true;
}

static bool take_option(arguments *self, int code, const char *word, GError **error)
{
	if (code == ':')
		return fail(error, ERROR_INVALID, "%s needs a value", word);
	if (code < FIRST_CODE)
		return fail(error, ERROR_INVALID, "unrecognized option '%s'", word);
	const option_row *row = &rows[code - FIRST_CODE];
	return row->take(self, row->name, optarg, error);
}

/* A site's file has dozens of these, so they are only counted. */
static void report_idle_keys(const recipe *given)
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
	struct option known[G_N_ELEMENTS(rows) + 2] = { { "help", no_argument, NULL, 'h' } };
	for (int i = 0, count = 1; i < (int)G_N_ELEMENTS(rows); i++) {
		if (rows[i].commands & command)
			known[count++] = (struct option){ rows[i].name, rows[i].argument != NULL,
							  NULL, FIRST_CODE + i };
	}
	*self = (arguments){ .given = recipe_new() };
	g_autoptr(GError) error = NULL;
	for (bool going = true; going;) {
		const char *word = argv[optind];
		int code =
			getopt_long(argc, argv, command & FOR_GUESTS ? ":h" : "+:h", known, NULL);
		if (command & FOR_GUESTS && (code == '?' || code == ':'))
			word = argv[optind - 1];
		if (code == 'h') {
			print_help(command, purpose);
			return false;
		}
		if (code < 0 && take_operands(self, command, argv + optind, &error)) {
			report_idle_keys(self->given);
			return true;
		}
		going = code >= 0 && take_option(self, code, word, &error);
	}
	report_error("%s", error->message);
	report_hint("'%s --help' lists the options", g_get_prgname());
	self->exit_status = EXIT_USAGE;
	return false;
}

void arguments_clear(arguments *self)
{
	g_free(self->dir);
	recipe_free(self->given);
}
