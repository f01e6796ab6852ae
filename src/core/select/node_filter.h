/* Where a request may run: its partitions, and the nodes that it names, rules out or needs features
 * of. Jobs that ask for the same share one site, so a long queue holds few sets of nodes. */
#pragma once

#include "core/internal.h"
#include "core/select/constraint.h"

typedef struct {
	partition *partition;
	bitset eligible; /* unless the site has all of its partitions' nodes */
} site_option;

typedef struct site {
	GHashTable *table;
	char *key;
	uint32_t users;

	char *partition_names;
	site_option *options;
	uint32_t option_count;
	GArray *required; /* node indices as given, or NULL */
	bitset excluded;
	char *constraint_text; /* or NULL */
	constraint constraint;
	bool is_restricted;
} site;

/* With `lenient`, partitions that no longer exist are left out of a list. */
site *site_obtain(core *self, const job_request *request, bool lenient, GError **error);
site *site_ref(site *where);
void site_unref(site *where);
/* After features or partitions have changed. */
void sites_renew(core *self);

/* Makes one of its site's options a job's `partition` and `eligible`. A pending job with several is
 * aimed at each in turn. */
void job_aim(job *target, uint32_t option);

static inline const bitset *job_pool(const job *target)
{
	return target->eligible ? target->eligible : &target->partition->nodes;
}
