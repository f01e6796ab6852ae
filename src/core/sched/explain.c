/* In plain words, what a job in the queue waits for. */
#include "base/duration.h"
#include "base/hostlist.h"
#include "core/sched/planned_start.h"
#include "core/select/placement.h"

#define MOST_NAMED 5

static void name_job(GString *out, const job *target)
{
	if (target->array && target->is_task)
		g_string_append_printf(out, "%u_%u", target->array->id, job_task(target));
	else if (target->het_size)
		g_string_append_printf(out, "%u+%u", target->leader->id, target->het_offset);
	else
		g_string_append_printf(out, "%u", job_seniority(target));
}

static void name_nodes(GString *out, const core *self, const bitset *set)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	FOR_MEMBERS (at, set)
		g_ptr_array_add(names, ((const node *)self->nodes->pdata[at])->name);
	g_autofree char *list = hostlist_fold((const char **)names->pdata, names->len);
	g_string_append(out, list);
}

static void tell_needs(GString *out, const core *self, const candidate *leader,
		       const bitset *usable_nodes)
{
	g_autoptr(GPtrArray) at_best =
		placement_find(self, leader, &self->capacity, &self->unusable);
	g_auto(tres_vector) needs = { 0 };
	if (!at_best)
		return;
	FOR_COMPONENTS (each, leader->job) {
		g_auto(tres_vector) own = placement_tres(self, at_best->pdata[each->het_offset]);
		for (tres_id id = 0; id < own.length; id++)
			tres_add(&needs, id,
				 own.of[id] * each->resolved.least_nodes / own.of[TRES_NODE]);
	}
	g_auto(tres_vector) free = { 0 };
	FOR_MEMBERS (at, usable_nodes)
		node_tres_sum(&free, &((const node *)self->nodes->pdata[at])->size,
			      &self->available.nodes[at].tres);
	g_autoptr(GString) have = g_string_new(NULL);
	g_string_append(out, "It needs ");
	/* The rows of GPU types follow the fixed ones. */
	for (tres_id id = TRES_CPU; id < (*leader->shape->gpu_types ? needs.length : TRES_FIXED);
	     id++) {
		if (id == TRES_NODE || !tres_get(&needs, id))
			continue;
		const char *join = have->len ? " and " : "";
		g_string_append_printf(out, "%s%" PRId64 " %s", join, tres_get(&needs, id),
				       tres_unit(id));
		g_string_append_printf(have, "%s%" PRId64 " %s", join, tres_get(&free, id),
				       tres_unit(id));
	}
	g_string_append_printf(out, " on %" PRId64 " %snode(s); ", tres_get(&needs, TRES_NODE),
			       leader->shape->exclusive ? "whole " : "");
	name_nodes(out, self, usable_nodes);
	g_string_append_printf(out, " %s %s free.\n",
			       bitset_count(usable_nodes) > 1 ? "have" : "has", have->str);
}

static bool holds_any(const timeline_span *span, const bitset *usable_nodes)
{
	FOR_NODE_REQUESTS (each, span->nodes) {
		if (span->owner && bitset_has(usable_nodes, each->node))
			return true;
	}
	return false;
}

static void tell_of_running(GString *out, const core *self, const bitset *usable_nodes)
{
	uint32_t count = 0;
	FOR_SPANS (each, &self->policy->timeline) {
		if (!holds_any(each, usable_nodes) || ++count > MOST_NAMED)
			continue;
		g_string_append(out, count == 1 ? "The rest is held by job " : ", ");
		name_job(out, each->owner->job);
		g_autofree char *left =
			duration_format_short(MAX(each->end_us - self->now_us, 0) / SECOND_US);
		if (each->owner->job->state != JOB_RUNNING || each->owner->job->suspended_since_us)
			g_string_append(out,
					each->owner->job->end_us ? " (ending)" : " (suspended)");
		else if (each->end_us == TIME_NEVER)
			g_string_append(out, " (no time limit)");
		else
			g_string_append_printf(out, " (at most %s left)", left);
	}
	if (count > MOST_NAMED)
		g_string_append_printf(out, " and %u more", count - MOST_NAMED);
	g_string_append(out, count ? ".\n" : "");
}

/* The first head that could use one of these nodes. */
static planned_start find_head(core *self, const bitset *usable_nodes)
{
	const GArray *heads = self->policy->heads;
	for (guint i = 0; i < heads->len; i++) {
		job_reason reason = REASON_NONE;
		const job *head = core_find_job(self, g_array_index(heads, uint32_t, i), NULL);
		job_class *jobs = head ? job_best_class(self, head, &reason) : NULL;
		if (jobs && bitset_overlap(class_usable_nodes(self, jobs), usable_nodes))
			return (planned_start){ self, &self->policy->timeline,
						candidate_of(head, jobs->option), jobs };
	}
	return (planned_start){ 0 };
}

static void tell_gap(GString *out, core *self, planned_start *kept)
{
	if (self->policy->settings.backfill == BACKFILL_NONE) {
		g_string_append(out, "There is room for it now, but backfill is switched off.\n");
		return;
	}
	timeline_set_time(kept->timeline, self->now_us);
	timeline_span planned = planned_start_find(kept);
	int64_t gap_s = (planned.start_us - self->now_us) / SECOND_US;
	g_autofree char *gap = duration_format_short(gap_s);
	g_string_append(out, "There is room for it now, but it could delay that job.");
	if (planned.start_us == TIME_NEVER)
		g_string_append(out, " With a time limit (--time) it could start at once.");
	else if (gap_s > 0)
		g_string_append_printf(out, " With a time limit under %s it could start at once.",
				       gap);
	g_string_append_c(out, '\n');
	g_array_unref(planned.nodes);
}

static void tell_of_queue(GString *out, core *self, const candidate *leader, job_class *jobs,
			  bool is_head)
{
	const bitset *usable_nodes = class_usable_nodes(self, jobs);
	planned_start kept = is_head ? (planned_start){ 0 } : find_head(self, usable_nodes);
	if (self->paused) {
		g_string_append(out, "No job starts while the cluster is being stopped.\n");
		return;
	}
	if (is_head) {
		g_string_append(out, "It is first in line, and waits for resources.\n");
	} else if (kept.job_class) {
		g_string_append(out, "Job ");
		name_job(out, kept.head.job);
		g_string_append(out, " has a higher priority, and is first in line.\n");
	}
	g_autoptr(GPtrArray) now = placement_find(self, leader, &self->available, &self->unusable);
	if (now && kept.job_class) {
		tell_gap(out, self, &kept);
	} else if (now) {
		g_string_append(out, "The room that is free is kept for an earlier job.\n");
	} else {
		tell_needs(out, self, leader, usable_nodes);
		tell_of_running(out, self, usable_nodes);
	}
}

static void tell_of_nodes(GString *out, const core *self, const candidate *leader)
{
	g_auto(bitset) away = { 0 };
	FOR_CANDIDATES (each, leader)
		bitset_add_all(&away, each.pool);
	bitset_intersect(&away, &self->unusable);
	g_string_append(out, "It cannot run without nodes that are down or drained: ");
	name_nodes(out, self, &away);
	g_string_append(out, ". 'sinfo -R' says why they are.\n");
}

static void tell_of_limit(GString *out, const core *self, const candidate *leader)
{
	limit_violation found = quota_check_start(self, NULL, leader, NULL);
	g_autoptr(GPtrArray) now = placement_find(self, leader, &self->available, &self->unusable);
	if (!found.reason && now)
		found = quota_check_start(self, NULL, leader, now);
	if (!found.reason) {
		g_string_append(
			out, "The nodes that it would get pass a limit of its account or QOS.\n");
		return;
	}
	g_autofree char *why = limit_violation_describe(&found);
	g_string_append_printf(
		out, "A limit holds it back: %s.\n%s\n", why,
		found.asked > found.most
			? "It cannot start until it asks for less, or sacctmgr "
			  "raises the limit."
			: "It can start when other jobs under that limit have ended.");
}

static void tell_of_licenses(GString *out, const core *self, const job *leader)
{
	const tres_vector *asked = job_licenses(leader);
	for (tres_id id = 0; id < asked->length; id++) {
		int64_t free = MAX(tres_get(&self->available.cluster, id), 0);
		if (asked->of[id] > free)
			g_string_append_printf(out,
					       "It needs %" PRId64
					       " of %s; the cluster has %" PRId64 ", with %" PRId64
					       " free.\n",
					       asked->of[id], tres_name(id),
					       tres_get(&self->capacity.cluster, id), free);
	}
}

static const char *const partition_troubles[] = {
	[REASON_PARTITION_DOWN] = "is down: it takes jobs, but starts none",
	[REASON_PARTITION_INACTIVE] = "is inactive: it neither takes jobs nor starts any",
	[REASON_PARTITION_TIME_LIMIT] = "now has a MaxTime below the job's time limit",
	[REASON_PARTITION_NODE_LIMIT] = "now has a MinNodes or MaxNodes that rules the job out",
	[REASON_BAD_CONSTRAINTS] = "no longer has nodes of the size or features that the job needs",
	[REASON_ACCOUNT_NOT_ALLOWED] = "is no longer open to the job's account",
	[REASON_QOS_NOT_ALLOWED] = "is no longer open to the job's QOS",
};

char *scheduler_explain(core *self, job *target)
{
	job_reason reason = REASON_NONE;
	job_class *jobs = job_best_class(self, target->leader, &reason);
	candidate best = candidate_of(target->leader, jobs ? jobs->option : 0);
	const candidate *leader = &best;
	candidate blocked = best;
	while (blocked.job->next_component && partition_obstacle(&blocked) != reason)
		blocked = candidate_of(blocked.job->next_component, 0);
	GString *out = g_string_new(NULL);
	if (!jobs || !blocked.partition || blocked.partition->is_absent ||
	    blocked.job->resolved.node_filter->lacks_node)
		g_string_append(out, "Its partition, or a node that it names, is no longer in the "
				     "config. 'scontrol update' can move it.\n");
	else if (reason >= REASON_FIRST_LIMIT)
		tell_of_limit(out, self, leader);
	else if (reason == REASON_LICENSES)
		tell_of_licenses(out, self, leader->job);
	else if (reason == REASON_NODES_UNAVAILABLE)
		tell_of_nodes(out, self, leader);
	else if (reason == REASON_RESOURCES || reason == REASON_PRIORITY)
		tell_of_queue(out, self, leader, jobs, reason == REASON_RESOURCES);
	else
		g_string_append_printf(out, "Partition %s %s.\n", blocked.partition->name,
				       partition_troubles[reason]);
	return g_string_free(out, FALSE);
}
