/* Making sense of a request: its node filter, its account, its defaults, and whether it fits at
 * all. */

#include "core/sched/policy_state.h"
#include "core/select/placement.h"

job_resolution job_resolution_copy(const job_resolution *source)
{
	intern_ref(source->shape);
	node_filter_ref(source->node_filter);
	return *source;
}

void job_resolution_clear(job_resolution *target)
{
	intern_unref(target->shape);
	node_filter_unref(target->node_filter);
	*target = (job_resolution){ 0 };
}

/* All but the shape and the time limit. */
static bool resolve(core *self, job *target, const JobSpec *spec, bool is_new, bool by_admin,
		    GError **error)
{
	job_resolution *made = &target->resolved;
	made->requeue = spec->has_requeue ? spec->requeue : self->settings.requeue;
	made->node_filter = node_filter_obtain(self, spec, !is_new, error);
	if (made->node_filter)
		made->assoc_qos = accounts_resolve(self, spec, is_new, by_admin, error);
	return made->assoc_qos;
}

/* Without the default memory. */
static Shape shape_of(const job *target)
{
	Shape asked = shape_normalize(target->spec->shape);
	const GArray *required = target->resolved.node_filter->required;
	if (required && asked.distribution == DISTRIBUTION_ARBITRARY) {
		asked.tasks = required->len;
		asked.min_nodes = asked.max_nodes = 0;
	}
	return asked;
}

void job_resolve(core *self, job *target, const JobRecord *stored)
{
	/* A job that has started names only the partition that it is in. */
	JobSpec given = *stored->spec;
	if (!given.partition || !strchr(given.partition, ','))
		given.partition = stored->partition;
	resolve(self, target, &given, false, false, NULL);
	Shape asked = shape_of(target);
	asked.has_memory_mb = stored->has_memory_mb;
	asked.memory_mb = stored->memory_mb;
	asked.memory_per_cpu = stored->memory_per_cpu;
	job_resolution *made = &target->resolved;
	made->shape = intern_message(&asked);
	int64_t uncut_s = stored->internal->uncut_limit_s;
	made->time_limit_s = uncut_s ? uncut_s : stored->time_limit_s;
	made->least_nodes = stored->nodes;
	made->least_cpus = stored->cpus;
	made->requeue = stored->requeue;
}

static void apply_default_memory(const core *self, const partition *where, Shape *asked)
{
	if (asked->has_memory_mb || asked->memory_per_gpu_mb)
		return;
	bool has_own = where->default_memory_per_cpu_mb || where->default_memory_per_node_mb;
	uint64_t per_cpu_mb = has_own ? where->default_memory_per_cpu_mb
				      : self->settings.default_memory_per_cpu_mb;
	uint64_t per_node_mb = has_own ? where->default_memory_per_node_mb
				       : self->settings.default_memory_per_node_mb;
	asked->memory_per_cpu = per_cpu_mb > 0;
	asked->memory_mb = per_cpu_mb ? per_cpu_mb : per_node_mb;
	asked->has_memory_mb = asked->memory_mb > 0;
}

static bool check_features(const candidate *target, GError **error)
{
	const node_filter *where = target->job->resolved.node_filter;
	if (!where->constraint_text)
		return true;
	const bitset *pool = &target->partition->nodes;
	const GArray *counts = where->constraint.counts;
	bool is_met = bitset_overlap(&where->constraint.nodes, pool);
	for (guint i = 0; i < counts->len; i++)
		is_met &= bitset_overlap(&g_array_index(counts, node_group, i).nodes, pool);
	return is_met || fail(error, ERROR_FEATURE,
			      "no node of partition %s meets the constraint '%.200s'; sinfo -o "
			      "'%%N %%f' lists the features",
			      target->partition->name, where->constraint_text);
}

static bool check_required(const core *self, const candidate *target, GError **error)
{
	g_auto(bitset) distinct = { 0 };
	for (guint i = 0; target->required && i < target->required->len; i++) {
		const node *each = self->nodes->pdata[g_array_index(target->required, uint32_t, i)];
		if (!bitset_has(target->pool, each->index))
			return fail(
				error, ERROR_NODE_CONFIG,
				"node %s is required, but it is excluded or not in partition %s",
				each->name, target->partition->name);
		bitset_add(&distinct, each->index);
	}
	const Shape *asked = target->shape;
	uint32_t count = bitset_count(&distinct);
	if (asked->max_nodes && count > asked->max_nodes)
		return fail(error, ERROR_NODE_COUNT,
			    "the node list names %u nodes, but at most %u are asked for", count,
			    asked->max_nodes);
	return !asked->tasks || count <= asked->tasks ||
	       fail(error, ERROR_NODE_COUNT, "the node list names %u nodes for %u tasks", count,
		    asked->tasks);
}

static bool check_partition_access(const candidate *target, GError **error)
{
	const partition *where = target->partition;
	const assoc_qos *billed = target->job->resolved.assoc_qos;
	if (where->closed)
		return fail(error, ERROR_PARTITION_CLOSED, "partition %s takes no new jobs",
			    where->name);
	job_reason refusal = partition_obstacle(target);
	if (refusal == REASON_ACCOUNT_NOT_ALLOWED)
		return fail(error, ERROR_ACCOUNT, "partition %s is not open to the account %.200s",
			    where->name, billed->association->parent->name);
	if (refusal == REASON_QOS_NOT_ALLOWED)
		return fail(error, ERROR_QOS, "partition %s is not open to the QOS %.200s",
			    where->name, billed->qos->name);
	return partition_check_time_limit(where, job_full_limit_s(target), error);
}

static GArray *place_at_best(const core *self, const candidate *target)
{
	return placement_find_one(self, target, &self->capacity, NULL);
}

/* Finds what stands in the way by trying without it. */
static bool explain_unsatisfiable(const core *self, const candidate *target, GError **error)
{
	const partition *where = target->partition;
	partition unbounded = *where;
	unbounded.min_nodes = unbounded.max_nodes = 0;
	candidate plain = *target;
	plain.partition = &unbounded;
	g_autoptr(GArray) any_count = place_at_best(self, &plain);
	if (any_count && any_count->len < where->min_nodes)
		return fail(
			error, ERROR_NODE_COUNT,
			"a job in partition %s has at least %u nodes, and this one would have %u",
			where->name, where->min_nodes, any_count->len);
	if (any_count)
		return fail(error, ERROR_NODE_COUNT,
			    "a job in partition %s has at most %u node(s), and this one needs more",
			    where->name, where->max_nodes);
	plain.constraint = &(constraint){ 0 };
	g_autoptr(GArray) any_mix = place_at_best(self, &plain);
	if (any_mix)
		return fail(error, ERROR_NODE_CONFIG,
			    "no choice of nodes in partition %s suits both the job's size and the "
			    "constraint '%.200s'",
			    where->name, target->job->resolved.node_filter->constraint_text);
	return placement_explain(self, target, error);
}

static bool check_fit(const core *self, const candidate *target, job_resolution *made,
		      GError **error)
{
	const Shape *asked = target->shape;
	g_autoptr(GArray) node_requests = place_at_best(self, target);
	if (!node_requests && self->settings.keeps_unsatisfiable &&
	    target->job->owner == OWNER_SCRIPT) {
		made->least_nodes = MAX(asked->min_nodes, 1);
		made->least_cpus =
			MAX(asked->tasks, made->least_nodes) * MAX(asked->cpus_per_task, 1);
		return true;
	}
	if (!node_requests)
		return explain_unsatisfiable(self, target, error);
	/* A range of nodes gets as many as it can, but needs only the first few. */
	bool range = asked->min_nodes && asked->min_nodes < asked->max_nodes;
	uint32_t fewest = MAX(asked->min_nodes, target->partition->min_nodes);
	made->least_nodes = range ? MIN(fewest, node_requests->len) : node_requests->len;
	made->least_cpus = 0;
	for (guint i = 0; i < (asked->tasks ? node_requests->len : made->least_nodes); i++)
		made->least_cpus +=
			(uint32_t)g_array_index(node_requests, node_request, i).tres.cpus;
	return true;
}

static bool admit_to(const core *self, job *target, uint32_t option, GError **error)
{
	job_resolution *made = &target->resolved;
	candidate tried = candidate_of(target, option);
	const partition *where = tried.partition;
	Shape asked = shape_of(target);
	apply_default_memory(self, where, &asked);
	intern_unref(made->shape);
	tried.shape = made->shape = intern_message(&asked);
	made->time_limit_s = target->spec->time_limit_s;
	if (!made->time_limit_s) {
		made->time_limit_s =
			where->default_time_s ? where->default_time_s : where->max_time_s;
		made->time_limit_s = job_full_limit_s(&tried);
	}
	return check_features(&tried, error) && check_required(self, &tried, error) &&
	       check_partition_access(&tried, error) && check_fit(self, &tried, made, error);
}

/* Of a list, the first partition that takes the job gives it its defaults. If none does, the first
 * one's refusal counts. */
bool job_admit(core *self, job *target, bool by_admin, GError **error)
{
	if (!licenses_admit(self, target, error) ||
	    !resolve(self, target, target->spec, true, by_admin, error))
		return false;
	if (target->het_size && target->resolved.node_filter->option_count > 1)
		return fail(error, ERROR_PARTITION,
			    "a component of a heterogeneous job takes one partition, not a list");
	g_autoptr(GError) first_refusal = NULL;
	for (uint32_t i = 0; i < target->resolved.node_filter->option_count; i++) {
		if (!admit_to(self, target, i, i ? NULL : &first_refusal))
			continue;
		candidate admitted = candidate_of(target, i);
		return quota_admit_size(self, &admitted, error);
	}
	g_propagate_error(error, g_steal_pointer(&first_refusal));
	return false;
}
