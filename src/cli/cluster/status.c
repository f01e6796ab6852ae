#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cluster/arguments.h"
#include "cli/cluster/daemons.h"
#include "cli/cluster/premises.h"
#include "cli/command.h"
#include "cli/report.h"

#define PURPOSE "List a cluster's daemons."

static const char *role_of(const daemon_entry *entry)
{
	return entry->node ? "agent" : "controller";
}

static void print_json(const daemons *set)
{
	json_t *list = json_array();
	for (size_t i = 0; i < set->count; i++) {
		pid_t pid = daemons_pid(set, i);
		json_array_append_new(
			list, json_pack("{s:s, s:s?, s:o?, s:b}", "role", role_of(&set->entries[i]),
					"node", set->entries[i].node, "pid",
					pid > 0 ? json_integer(pid) : NULL, "running", pid != 0));
	}
	json_auto_t *status = json_pack("{s:o}", "daemons", list);
	json_dumpf(status, stdout, 0);
	putchar('\n');
}

static void print_table(const daemons *set)
{
	int width = (int)strlen("NODE");
	for (size_t i = 1; i < set->count; i++)
		width = MAX(width, (int)strlen(set->entries[i].node));
	printf("%-10s  %-*s  %7s  %s\n", "ROLE", width, "NODE", "PID", "STATE");
	for (size_t i = 0; i < set->count; i++) {
		const daemon_entry *entry = &set->entries[i];
		pid_t pid = daemons_pid(set, i);
		g_autofree char *number = pid > 0 ? g_strdup_printf("%d", pid) : g_strdup("-");
		printf("%-10s  %-*s  %7s  %s\n", role_of(entry), width,
		       entry->node ? entry->node : "-", number, pid ? "running" : "stopped");
	}
}

int status_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_STATUS, PURPOSE, argc, argv))
		return args.exit_status;
	if (!premises_exist(args.dir)) {
		report_error("there is no cluster in %s", args.dir);
		report_hint("'slipway up' starts one");
		return EXIT_FAILURE;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(daemons) set = daemons_load(args.dir, &error);
	if (!set) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	if (args.json)
		print_json(set);
	else
		print_table(set);
	return EXIT_SUCCESS;
}
