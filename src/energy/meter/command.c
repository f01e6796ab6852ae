/* The command line of `slipwayd meter`. */
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/number.h"
#include "base/text.h"
#include "energy/meter/internal.h"
#include "energy/meter/meter.h"
#include "energy/sources/sysfs.h"

/* `slipwayd meter grant GROUP`. The kernel keeps RAPL to root, because fine readings can leak what
 * other processes compute. */

#define RULE_FILE "etc/udev/rules.d/70-slipway-rapl.rules"
/* By number, since a directory service may not be up when the rule runs. */
#define RULE                                                                                       \
	"# From 'slipwayd meter grant': the group %u may read the RAPL energy counters.\n"         \
	"ACTION==\"add|change\", SUBSYSTEM==\"powercap\", KERNEL==\"intel-rapl*:*\", "             \
	"TEST==\"energy_uj\", RUN+=\"/bin/chgrp %u /sys%%p/energy_uj\", "                          \
	"RUN+=\"/bin/chmod 0440 /sys%%p/energy_uj\"\n"

static bool find_group(const char *name, uint32_t *gid, GError **error)
{
	const struct group *entry = getgrnam(name);
	if (entry)
		*gid = entry->gr_gid;
	return entry || number_parse_u32(name, 0, UINT32_MAX - 1, gid) ||
	       fail(error, ERROR_INVALID, "there is no group '%s'", name);
}

static bool write_rule(const char *path, uint32_t gid, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *rule = g_strdup_printf(RULE, gid, gid);
	umask(022);
	if (g_mkdir_with_parents(folder, 0755) < 0 || access(folder, W_OK) < 0)
		return fail_errno(error, "cannot write %s, which takes root", path);
	return g_file_set_contents(path, rule, -1, error);
}

/* `root` is put before /etc and /sys. */
static bool meter_grant(const char *group, const char *root, GError **error)
{
	uint32_t gid = 0;
	g_autofree char *rule = g_build_filename(root, RULE_FILE, NULL);
	if (!find_group(group, &gid, error) || !write_rule(rule, gid, error))
		return false;
	unsigned count = 0;
	g_autoptr(GPtrArray) zones = sysfs_list(root, "sys/class/powercap", "intel-rapl");
	for (guint i = 0; i < zones->len; i++) {
		g_autofree char *counter = g_build_filename(zones->pdata[i], "energy_uj", NULL);
		if (chown(counter, (uid_t)-1, gid) == 0 && chmod(counter, 0440) == 0)
			count++;
		else if (errno != ENOENT)
			return fail_errno(error, "cannot give %s to the group", counter);
	}
	printf("The group %s may now read %u RAPL counters. %s does the same at each boot.\n",
	       group, count, rule);
	return true;
}

/* `slipwayd meter list`: what a meter would find here, and what each device draws just now. */

#define READINGS 10

static void print_device(const MeteredDevice *device)
{
	const EnergyDevice *is = device->batch;
	g_autofree char *id = text_printable(is->id);
	g_autofree char *name = text_printable(is->name);
	g_autofree char *watts = device->total_us
					 ? g_strdup_printf("%.1f", (double)device->total_uj /
									   (double)device->total_us)
					 : g_strdup("n/a");
	printf("%-40s  %-8s  %-8s  %-7s  %7s  %s\n", id, is->kind, is->source,
	       is->integrated ? "power" : "energy", watts, name);
}

static bool meter_list(const energy_config *settings, GError **error)
{
	g_autoptr(meter_counters) counters = counters_new(settings, NULL, NULL);
	g_autoptr(Accumulator) acc = accumulator_new("");
	meter_sockets *sockets = sockets_find(false, true);
	bool found = counters_search(counters, NULL);
	for (int i = 0; found && i <= READINGS; i++) {
		g_usleep(i ? (gulong)(settings->interval_s * SECOND_US / READINGS) : 0);
		uint64_t busy_us = 0;
		host_reading reading = { .devices = counters_read(counters),
					 .device_count = counters_devices(counters)->len,
					 .busy_us = &busy_us };
		reading.socket_count = sockets_read_busy_us(sockets, &busy_us);
		reading.now_us = reading.awake_us = g_get_monotonic_time();
		accumulator_add_reading(acc, &reading, settings);
	}
	sockets_free(sockets);
	if (found)
		printf("%-40s  %-8s  %-8s  %-7s  %7s  %s\n", "DEVICE", "KIND", "SOURCE", "READS",
		       "WATTS", "NAME");
	for (size_t i = 0; i < acc->n_devices; i++)
		print_device(acc->devices[i]);
	g_autoptr(GPtrArray) problems = counters_problems(counters);
	for (guint i = 0; i < problems->len; i++)
		fprintf(stderr, "slipwayd meter: %s\n", (const char *)problems->pdata[i]);
	return found || fail(error, ERROR_DISABLED, "this host has no source of energy figures");
}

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

static const flag flags[] = {
	{ "dir", 0, "DIR", flag_set_text, offsetof(arguments, options.dir) },
	{ "node", 0, "NAME", flag_set_text, offsetof(arguments, options.node) },
	{ "spool", 0, "DIR", flag_set_text, offsetof(arguments, options.spool) },
	{ "root", 0, "DIR", flag_set_text, offsetof(arguments, root) },
	{ "set", 0, "KEY=VALUE", flag_add_text, offsetof(arguments, assignments) },
	{ "help", 0, NULL, flag_set_true, offsetof(arguments, help) },
	{ 0 },
};

static bool read_settings(arguments *given, GError **error)
{
	g_autoptr(GPtrArray) ended = g_ptr_array_copy(given->assignments, NULL, NULL);
	g_ptr_array_add(ended, NULL);
	return energy_config_parse(&given->options.settings, (char **)ended->pdata, error);
}

/* Returns false, with no error, for words and options that do not go together. */
static bool run(arguments *given, char **words, GError **error)
{
	guint count = g_strv_length(words);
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
	char **words = flags_apply(flags, argv, &given);
	if (given.help) {
		fputs(USAGE, stdout);
		return 0;
	}
	bool done = words && read_settings(&given, &error) && run(&given, words, &error);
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
