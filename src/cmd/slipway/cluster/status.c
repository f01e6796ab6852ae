/* slipway status: which of a cluster's daemons run. */
#include <jansson.h>
#include <stdio.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/common/client.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"
#include "node/contain/cgroup_root.h"

#define PURPOSE "List a cluster's daemons, and say how its nodes contain jobs."
#define PING_TIMEOUT_S 2

static const char *role_of(const daemon_entry *entry)
{
	return entry->node ? "agent" : "controller";
}

static contain_record containment_of(const daemons *set, size_t index)
{
	g_autofree char *folder = folder_node(set->dir, set->entries[index].node);
	return contain_record_read(folder);
}

static json_t *containment_json(const daemons *set)
{
	json_t *list = json_array();
	for (size_t i = 0; i < set->count; i++) {
		if (!set->entries[i].node || !daemons_pid(set, i))
			continue;
		g_auto(contain_record) record = containment_of(set, i);
		g_autofree char *detail =
			record.method ? g_utf8_make_valid(record.detail, -1) : NULL;
		if (record.method)
			json_array_append_new(list, json_pack("{s:s, s:s, s:s}", "node",
							      set->entries[i].node, "method",
							      record.method, "detail", detail));
	}
	return list;
}

static const char *text_in(const json_t *list, size_t index, const char *key)
{
	return json_string_value(json_object_get(json_array_get(list, index), key));
}

/* A line for each run of nodes that are alike. */
static void print_containment(const daemons *set)
{
	json_auto_t *list = containment_json(set);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_ptr_array_add(names, (char *)text_in(list, i, "node"));
		if (!g_strcmp0(text_in(list, i, "detail"), text_in(list, i + 1, "detail")))
			continue;
		g_autofree char *nodes = hostlist_fold((const char **)names->pdata, names->len);
		g_autofree char *line =
			g_strdup_printf("Containment on %s: %s (%s)", nodes,
					text_in(list, i, "method"), text_in(list, i, "detail"));
		g_autofree char *printable = text_printable(line);
		printf("%s%s\n", names->len == i + 1 ? "\n" : "", printable);
		g_ptr_array_set_size(names, 0);
	}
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
	json_auto_t *containment = containment_json(set);
	if (json_array_size(containment))
		json_object_set(status, "containment", containment);
	if (upgrade_is_due(set))
		json_object_set_new(status, "outdated", json_true());
	meters_add_json(status, set->dir);
	json_dumpf(status, stdout, 0);
	putchar('\n');
}

static void print_table(const daemons *set)
{
	int width = (int)strlen("NODE");
	for (size_t i = 0; i < set->count; i++)
		width = MAX(width, set->entries[i].node ? (int)strlen(set->entries[i].node) : 0);
	printf("%-10s  %-*s  %7s  %s\n", "ROLE", width, "NODE", "PID", "STATE");
	for (size_t i = 0; i < set->count; i++) {
		const daemon_entry *entry = &set->entries[i];
		pid_t pid = daemons_pid(set, i);
		g_autofree char *number = pid > 0 ? g_strdup_printf("%d", pid) : g_strdup("-");
		printf("%-10s  %-*s  %7s  %s\n", role_of(entry), width,
		       entry->node ? entry->node : "-", number, pid ? "running" : "stopped");
	}
	print_containment(set);
	meters_print(set->dir);
	if (upgrade_is_due(set))
		puts("The daemons are of another build than this command; 'slipway up' replaces "
		     "them.");
}

/* A controller that hangs still holds its lock, and so is listed as running. */
static void warn_if_silent(const daemons *set)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) why = NULL;
	fflush(stdout);
	if (!set->entries[0].node && daemons_pid(set, 0) > 0 &&
	    !client_ask_once(set->dir, MESSAGE_EMPTY(PING, ping), MESSAGE__BODY_PING,
			     PING_TIMEOUT_S, pool, &why) &&
	    why->code == ERROR_UNREACHABLE)
		report_info("%s", why->message);
}

int status_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_STATUS, PURPOSE, argc, argv))
		return args.exit_status;
	if (!state_folder_exists(args.dir)) {
		report_error("there is no cluster in %s", args.dir);
		report_hint("'slipway up' starts one");
		return EXIT_FAILURE;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(daemons) set = daemons_load(args.dir, &error);
	if (!set)
		return report_exit(error);
	if (args.json)
		print_json(set);
	else
		print_table(set);
	warn_if_silent(set);
	return EXIT_SUCCESS;
}
