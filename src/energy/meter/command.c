/* The command line of `slipwayd meter`. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "energy/meter/internal.h"
#include "energy/meter/meter.h"

#define USAGE                                                                                      \
	"Usage: slipwayd meter list [--set KEY=VALUE]...\n"                                        \
	"       slipwayd meter grant GROUP [--root DIR]\n"                                         \
	"       slipwayd meter --spool DIR [--set KEY=VALUE]...\n"                                 \
	"       slipwayd meter prolog|epilog|prolog-slurmctld --spool DIR\n\n"                     \
	"list     shows this host's energy counters, and what each draws\n"                        \
	"grant    lets a group read RAPL, now and after each boot; DIR stands for /\n"             \
	"--spool  runs the meter beside a stock Slurm, whose hooks run the last form\n"            \
	"--set    is one of the meter's settings, as in a cluster's config\n\n"                    \
	"In a Slipway cluster, the agents start their meters themselves.\n"

static const struct {
	const char *name;
	bool (*run)(const char *spool, GError **error);
} hooks[] = {
	{ "prolog", hook_prolog },
	{ "epilog", hook_epilog },
	{ "prolog-slurmctld", hook_allocation },
};

typedef struct {
	meter_options options;
	const char *root;
	GPtrArray *assignments;
	bool help;
} arguments;

static bool parse(int argc, char **argv, arguments *given)
{
	enum {
		SET = 4,
		HELP
	};
	static const struct option options[] = {
		{ "dir", required_argument, NULL, 0 },
		{ "node", required_argument, NULL, 1 },
		{ "spool", required_argument, NULL, 2 },
		{ "root", required_argument, NULL, 3 },
		{ "set", required_argument, NULL, SET },
		{ "help", no_argument, NULL, HELP },
		{ 0 },
	};
	const char **texts[SET] = { &given->options.dir, &given->options.node,
				    &given->options.spool, &given->root };
	for (int place = 0; (place = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (place < SET)
			*texts[place] = optarg;
		else if (place == SET)
			g_ptr_array_add(given->assignments, optarg);
		else if (place == HELP)
			given->help = true;
		else
			return false;
	}
	return true;
}

static bool read_settings(arguments *given, GError **error)
{
	g_autoptr(GPtrArray) ended = g_ptr_array_copy(given->assignments, NULL, NULL);
	g_ptr_array_add(ended, NULL);
	return energy_config_parse(&given->options.settings, (char **)ended->pdata, error);
}

/* Returns false, with no error, for words and options that do not go together. */
static bool run(arguments *given, char **words, int count, GError **error)
{
	meter_options *options = &given->options;
	const char *command = count ? words[0] : "";
	if (options->dir || options->node)
		return options->dir && !count && !options->spool && !given->root &&
		       meter_run(options, error);
	if (!strcmp(command, "grant"))
		return count == 2 && !options->spool && !given->assignments->len &&
		       meter_grant(words[1], given->root ? given->root : "/", error);
	if (given->root || count > 1)
		return false;
	if (!options->spool)
		return !strcmp(command, "list") && meter_list(&options->settings, error);
	/* The spool's group is that of Slurm's controller and of the collector. */
	umask(007);
	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		if (!strcmp(command, hooks[i].name))
			return !given->assignments->len && hooks[i].run(options->spool, error);
	}
	return !count && meter_run_alone(options, error);
}

int meter_main(int argc, char **argv)
{
	g_autoptr(GPtrArray) assignments = g_ptr_array_new();
	arguments given = { .assignments = assignments };
	g_autoptr(GError) error = NULL;
	bool valid = parse(argc, argv, &given);
	if (given.help) {
		fputs(USAGE, stdout);
		return 0;
	}
	bool done = valid && read_settings(&given, &error) &&
		    run(&given, argv + optind, argc - optind, &error);
	energy_config_clear(&given.options.settings);
	if (done)
		return 0;
	if (!error) {
		fputs(USAGE, stderr);
		return 2;
	}
	fprintf(stderr, "slipwayd meter: error: %s\n", error->message);
	return 1;
}
