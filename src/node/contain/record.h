/* A file in a node's folder that says how the node contains its jobs, and which cgroups it has
 * made, so that a later process can remove those of an agent that was killed. */
#pragma once

#include "base/error.h"

typedef struct {
	char *method;      /* NULL if no agent has run */
	char *detail;      /* in plain words: what that enforces, and why not more */
	GPtrArray *groups; /* the paths of cgroup roots */
} contain_record;

contain_record contain_record_read(const char *node_folder);
bool contain_record_write(const contain_record *record, const char *node_folder, GError **error);
void contain_record_clear(contain_record *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(contain_record, contain_record_clear)

/* For a cluster that has stopped: removes the cgroup roots of each node in the folder. */
void contain_record_remove_all(const char *nodes_folder);
