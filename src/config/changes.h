/* The changes that administrators make to the nodes and partitions of a running cluster.
 *
 * A change is a config line with a verb. Changes follow the config's own lines in one list, so the
 * code that loads a config also checks and applies them. No function here alters a list: it makes
 * the next one, which the caller loads, and then takes or drops. */
#pragma once

#include "config/config.h"

bool changes_check_name(const char *name, GError **error);
/* `text` is one NodeName or PartitionName line. The result has a line for each name in it. */
bool changes_parse(config_lines *list, line_verb verb, const char *text, GError **error);
/* The list after these changes, less the earlier ones that they make void. */
config_lines *changes_apply(const config_lines *list, const config_lines *changes);
/* The changes of `list` on the config of `declared`. What has been created stays; other changes go,
 * unless ReconfigFlags keeps them. */
config_lines *changes_rebase(const config_lines *list, const config_lines *declared);

/* The names of the nodes that have been created or invited, as a set that borrows from `list`. */
GHashTable *changes_dynamic_nodes(const config_lines *list);

/* These give parts of a list as config text: its own lines; the dynamic nodes; and both of those
 * less the secret, which is all that an agent needs. */
char *changes_format_declared(const config_lines *list);
char *changes_format_nodes(const config_lines *list);
char *changes_format_for_hosts(const config_lines *list);

/* The changes with their verbs, for the store, and the way back. */
char *changes_save(const config_lines *list);
bool changes_load(config_lines *list, const char *saved, GError **error);
