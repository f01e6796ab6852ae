/* Where a request may run: its partitions, and the nodes that it names, rules out or needs features
 * of. Jobs that ask for the same share one node filter, so a long queue holds few sets of nodes. */
#pragma once

#include "core/internal.h"
#include "core/select/constraint.h"

typedef struct {
	partition *partition;
	bitset eligible; /* unless the filter has all of its partitions' nodes */
} partition_option;

typedef struct node_filter {
	GHashTable *table;
	char *key;
	uint32_t users;

	char *partition_names;
	partition_option *options;
	uint32_t option_count;
	GArray *required; /* node indices as given, or NULL */
	bitset excluded;
	char *constraint_text; /* or NULL */
	constraint constraint;
	bool is_restricted;
} node_filter;

/* With `lenient`, partitions and excluded nodes that no longer exist are left out of a list. */
node_filter *node_filter_obtain(core *self, const job_request *request, bool lenient,
				GError **error);
node_filter *node_filter_ref(node_filter *where);
void node_filter_unref(node_filter *where);
/* After features or partitions have changed. */
void node_filters_refresh(core *self);

/* Makes one of its node filter's options a job's `partition` and `eligible`. A pending job with
 * several is aimed at each in turn. */
void job_aim(job *target, uint32_t option);

static inline const bitset *job_pool(const job *target)
{
	return target->eligible ? target->eligible : &target->partition->nodes;
}
