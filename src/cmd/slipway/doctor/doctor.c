/* slipway doctor: checks this host and its cluster, and says how to mend what is wrong. */
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/doctor/check.h"

#define USUAL_TIMEOUT_S 30
#define EXIT_NOT_CHECKED 2

static const struct {
	const char *name;
	check_function *run;
	const char *help;
} checks[] = {
	{ "cluster", check_cluster, "the controller, its disk and its export" },
	{ "nodes", check_nodes, "that they are up, and can reach each other" },
	{ "containment", check_containment, "whether jobs get cgroups" },
	{ "meters", check_meters, "the sources of energy figures" },
	{ "gpus", check_gpus, "those on the bus, in the driver and in the cluster" },
	{ "libraries", check_libraries, "libpmix, OpenSSL and libpq" },
	{ "mpi", check_mpi, "that a program of each MPI on PATH starts as one world" },
};

typedef struct {
	const char *dir;
	uint32_t timeout_s;
	bool strict, as_task;
} settings;

static const flag flags[] = {
	{ "strict", 0, NULL, flag_set_true, offsetof(settings, strict), "fail for a warning too" },
	{ "timeout", 0, "SECONDS", flag_set_count, offsetof(settings, timeout_s),
	  "give up on anything that takes longer (" G_STRINGIFY(USUAL_TIMEOUT_S) ")" },
	{ "dir", 0, "DIR", flag_set_text, offsetof(settings, dir),
	  "the cluster's folder, instead of $SLIPWAY_DIR" },
	{ "task", 0, NULL, flag_set_true, offsetof(settings, as_task) },
	{ NULL },
};

static void add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Checks");
	page->column = 16;
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
		help_add_command(page, checks[i].name, NULL, "", checks[i].help);
	help_add(page, PART_PROSE,
		 "All run, unless some are named. The exit status is 1 if there is a problem, and "
		 "2 if\nnothing could be checked.");
}

static const flag_table table = {
	" [CHECK...]", "Check this host and its cluster, and say how to mend what is wrong.", flags,
	add_help
};

static bool are_checks(char **names)
{
	for (; *names; names++) {
		size_t i = 0;
		while (i < G_N_ELEMENTS(checks) && !g_str_equal(*names, checks[i].name))
			i++;
		if (i == G_N_ELEMENTS(checks))
			return refuse("--help lists the checks", "there is no check '%s'", *names);
	}
	return true;
}

static int sum_up(const settings *given)
{
	unsigned problems = findings_count(FINDING_PROBLEM);
	unsigned warnings = findings_count(FINDING_WARNING);
	printf("\n%u problem%s, %u warning%s\n", problems, problems == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
	return problems || (given->strict && warnings) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_checks(const settings *given, check_context *context, char **names)
{
	check_block_signals();
	g_autoptr(GError) error = NULL;
	g_autofree char *made = g_dir_make_tmp("slipway-doctor-XXXXXX", &error);
	if (!made) {
		refuse("point TMPDIR at a folder that can be written", "%s", error->message);
		return EXIT_NOT_CHECKED;
	}
	context->scratch = arena_adopt(context->pool, g_canonicalize_filename(made, NULL));
	int interrupt = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(checks) && !interrupt; i++) {
		if (!*names || g_strv_contains((const char *const *)names, checks[i].name))
			interrupt = check_run(context, checks[i].name, checks[i].run);
	}
	file_remove_tree(context->scratch);
	process_reset_signals();
	if (interrupt)
		raise(interrupt);
	return sum_up(given);
}

int doctor_main(int argc, char **argv)
{
	settings given = { .timeout_s = USUAL_TIMEOUT_S };
	char **names = NULL;
	int status = 0;
	if (!flags_parse(&table, argc, argv, &given, &names, &status))
		return status ? EXIT_NOT_CHECKED : EXIT_SUCCESS;
	if (!are_checks(names))
		return EXIT_NOT_CHECKED;
	bool own = false;
	g_autofree char *dir =
		given.dir ? g_canonicalize_filename(given.dir, NULL) : locate_cluster(&own);
	g_autoptr(arena) pool = arena_new();
	check_context context = { dir, .timeout_s = given.timeout_s, .pool = pool };
	return given.as_task ? !nodes_dial_as_task(&context) : run_checks(&given, &context, names);
}
