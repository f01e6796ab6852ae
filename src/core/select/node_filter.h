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
	const core *cluster;
	char *key;
	uint32_t users;

	/* As asked for. */
	char *partition_names, *nodelist, *exclude;
	char *constraint_text; /* or NULL */
	uint32_t most_listed;  /* of the node list, or 0 */
	partition_option *options;
	uint32_t option_count;
	bool is_restricted;
	tres_vector licenses; /* what it needs of the cluster's vector */

	/* As last looked up. candidate_of does that again if nodes or partitions have changed. */
	uint64_t tables_version;
	GArray *required; /* node indices as given, or NULL */
	constraint constraint;
	bool lacks_node; /* a required one: its jobs wait, and `required` is of no use */
	bool is_whole;   /* all that it names is there */
} node_filter;

/* With `lenient` it does not fail for partitions and nodes that are not there. */
node_filter *node_filter_obtain(core *self, const JobSpec *spec, bool lenient, GError **error);
node_filter *node_filter_ref(node_filter *where);
void node_filter_unref(node_filter *where);

static inline const tres_vector *job_licenses(const job *target)
{
	return &target->resolved.node_filter->licenses;
}

/* A job as the scheduler tries it: in one of its partitions. To ask what would happen otherwise,
 * change a copy of this; the job stays as it is. */
typedef struct {
	const job *job;
	const Shape *shape;
	const partition *partition; /* NULL if it has none left */
	const bitset *pool;         /* the partition's nodes, less those that are ruled out */
	const GArray *required;
	const constraint *constraint;
} candidate;

/* Of a NULL job, it is all zeroes. */
candidate candidate_of(const job *target, uint32_t option);

/* A heterogeneous job's other components have one partition each. */
#define FOR_CANDIDATES(each, leader)                                                               \
	for (candidate(each) = *(leader); (each).job;                                              \
	     (each) = candidate_of((each).job->next_component, 0))
