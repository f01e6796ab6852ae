/* Making sense of a request: its node filter, its account, its defaults, and whether it fits at
 * all. */
#include <inttypes.h>

#include "base/limits.h"
#include "core/node/node_set.h"
#include "core/sched/policy_state.h"
#include "core/select/node_filter.h"
#include "core/select/placement.h"

void job_inherit_resolution(job *target, const job *source)
{
	target->policy = (job_policy){ node_filter_ref(source->policy.node_filter),
				       source->policy.assoc_qos, source->policy.default_limit_s };
	target->partition = source->partition;
	target->required = source->required;
	target->eligible = source->eligible;
	target->least_nodes = source->least_nodes;
	target->least_cpus = source->least_cpus;
}

void job_clear_resolution(job *target)
{
	node_filter_unref(g_steal_pointer(&target->policy.node_filter));
	target->partition = NULL;
	target->eligible = NULL;
	target->required = NULL;
}

static bool resolve(core *self, job *target, const job_request *request, bool is_new,
		    GError **error)
{
	node_filter *where = node_filter_obtain(self, request, !is_new, error);
	job_clear_resolution(target);
	target->policy.node_filter = where;
	job_aim(target, 0);
	target->policy.assoc_qos = accounts_resolve(self, request, is_new, where ? error : NULL);
	shape *asked = &target->shape;
	if (target->required && asked->distribution == DISTRIBUTION_ARBITRARY) {
		asked->tasks = target->required->len;
		asked->min_nodes = asked->max_nodes = 0;
	}
	return where && target->policy.assoc_qos;
}

bool job_resolve(core *self, job *target, const job_request *request, GError **error)
{
	return resolve(self, target, request, false, error);
}

bool core_check_time_limit(const job *target, int64_t limit_s, GError **error)
{
	const partition *where = target->partition;
	if (!where || where->max_time_s < 0 || (limit_s > 0 && limit_s <= where->max_time_s))
		return true;
	return fail(error, ERROR_TIME_LIMIT, "partition %s allows at most %" PRId64 " minutes",
		    where->name, where->max_time_s / 60);
}

static void apply_default_memory(const core *self, job *target)
{
	const partition *where = target->partition;
	shape *asked = &target->shape;
	if (asked->has_memory || asked->memory_per_gpu_mb)
		return;
	bool has_own = where->default_memory_per_cpu_mb || where->default_memory_per_node_mb;
	uint64_t per_cpu_mb = has_own ? where->default_memory_per_cpu_mb
				      : self->settings.default_memory_per_cpu_mb;
	uint64_t per_node_mb = has_own ? where->default_memory_per_node_mb
				       : self->settings.default_memory_per_node_mb;
	asked->memory_per_cpu = per_cpu_mb > 0;
	asked->memory_mb = per_cpu_mb ? per_cpu_mb : per_node_mb;
	asked->has_memory = asked->memory_mb > 0;
}

static bool check_request(const job *target, GError **error)
{
	const shape *asked = &target->shape;
	if (asked->tasks > JOB_MAX_TASKS)
		return fail(error, ERROR_TOO_MANY_CPUS, "a job has at most %u tasks",
			    JOB_MAX_TASKS);
	if (asked->max_nodes && asked->max_nodes < asked->min_nodes)
		return fail(error, ERROR_NODE_COUNT, "the node range %u-%u is empty",
			    asked->min_nodes, asked->max_nodes);
	if (asked->distribution == DISTRIBUTION_ARBITRARY && !target->required)
		return fail(error, ERROR_INVALID,
			    "the arbitrary distribution needs a node list or a host file");
	if (target->time_limit_s > 0 && target->time_min_s > target->time_limit_s)
		return fail(error, ERROR_TIME_MIN, "--time-min is longer than --time");
	if (target->het_size && target->policy.node_filter->option_count > 1)
		return fail(error, ERROR_PARTITION,
			    "a component of a heterogeneous job takes one partition, not a list");
	return true;
}

static bool check_features(const job *target, GError **error)
{
	const node_filter *where = target->policy.node_filter;
	if (!where->constraint_text)
		return true;
	const bitset *pool = &target->partition->nodes;
	const GArray *quotas = where->constraint.quotas;
	bool is_met = nodes_overlap(&where->constraint.nodes, pool);
	for (guint i = 0; i < quotas->len; i++)
		is_met &= nodes_overlap(&g_array_index(quotas, node_group, i).nodes, pool);
	return is_met || fail(error, ERROR_FEATURE,
			      "no node of partition %s meets the constraint '%.200s'; sinfo -o "
			      "'%%N %%f' lists the features",
			      target->partition->name, where->constraint_text);
}

static bool check_required(const core *self, const job *target, GError **error)
{
	g_auto(bitset) distinct = { 0 };
	for (guint i = 0; target->required && i < target->required->len; i++) {
		const node *each = self->nodes->pdata[g_array_index(target->required, uint32_t, i)];
		if (!bitset_has(job_pool(target), each->index))
			return fail(
				error, ERROR_NODE_CONFIG,
				"node %s is required, but it is excluded or not in partition %s",
				each->name, target->partition->name);
		bitset_add(&distinct, each->index);
	}
	const shape *asked = &target->shape;
	uint32_t count = bitset_count(&distinct);
	if (asked->max_nodes && count > asked->max_nodes)
		return fail(error, ERROR_NODE_COUNT,
			    "the node list names %u nodes, but at most %u are asked for", count,
			    asked->max_nodes);
	return !asked->tasks || count <= asked->tasks ||
	       fail(error, ERROR_NODE_COUNT, "the node list names %u nodes for %u tasks", count,
		    asked->tasks);
}

static bool check_partition_access(const job *target, GError **error)
{
	const partition *where = target->partition;
	const assoc_qos *billed = target->policy.assoc_qos;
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
	return core_check_time_limit(target, job_full_limit_s(target), error);
}

static GArray *place_at_best(const core *self, const job *target)
{
	return placement_find_one(self, target, (const free_resources *)self->capacities->data,
				  NULL);
}

/* Finds what stands in the way by trying without it. */
static bool explain_unsatisfiable(const core *self, const job *target, GError **error)
{
	const partition *where = target->partition;
	partition unbounded = *where;
	unbounded.min_nodes = unbounded.max_nodes = 0;
	job plain = *target;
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
	plain.policy.node_filter = NULL;
	g_autoptr(GArray) any_mix = place_at_best(self, &plain);
	if (any_mix)
		return fail(error, ERROR_NODE_CONFIG,
			    "no choice of nodes in partition %s suits both the job's size and the "
			    "constraint '%.200s'",
			    where->name, target->policy.node_filter->constraint_text);
	return placement_explain(self, target, error);
}

static bool check_fit(const core *self, job *target, GError **error)
{
	const shape *asked = &target->shape;
	g_autoptr(GArray) node_requests = place_at_best(self, target);
	if (!node_requests && self->settings.keeps_unsatisfiable && target->owner == OWNER_SCRIPT) {
		target->least_nodes = MAX(asked->min_nodes, 1);
		target->least_cpus =
			MAX(asked->tasks, target->least_nodes) * MAX(asked->cpus_per_task, 1);
		return true;
	}
	if (!node_requests)
		return explain_unsatisfiable(self, target, error);
	/* A range of nodes gets as many as it can, but needs only the first few. */
	bool range = asked->min_nodes && asked->min_nodes < asked->max_nodes;
	uint32_t fewest = MAX(asked->min_nodes, target->partition->min_nodes);
	target->least_nodes = range ? MIN(fewest, node_requests->len) : node_requests->len;
	target->least_cpus = 0;
	for (guint i = 0; i < (asked->tasks ? node_requests->len : target->least_nodes); i++)
		target->least_cpus += g_array_index(node_requests, node_request, i).cpus;
	return true;
}

static bool admit_to(const core *self, job *target, uint32_t option, GError **error)
{
	job_aim(target, option);
	const partition *where = target->partition;
	target->policy.default_limit_s = 0;
	if (!target->time_limit_s) {
		target->time_limit_s = target->policy.default_limit_s =
			where->default_time_s ? where->default_time_s : where->max_time_s;
		target->time_limit_s = job_full_limit_s(target);
		target->policy.default_limit_s = target->time_limit_s;
	}
	apply_default_memory(self, target);
	return check_features(target, error) && check_required(self, target, error) &&
	       check_partition_access(target, error) && check_fit(self, target, error);
}

/* Of a list, the first partition that takes the job gives it its defaults. If none does, the first
 * one's refusal counts. */
bool job_admit(core *self, job *target, const job_request *request, GError **error)
{
	if (!resolve(self, target, request, true, error) || !check_request(target, error))
		return false;
	target->requeue = request->has_requeue ? request->requeue : self->settings.requeue;
	shape asked = target->shape;
	int64_t limit_s = target->time_limit_s;
	g_autoptr(GError) first_refusal = NULL;
	for (uint32_t i = 0; i < target->policy.node_filter->option_count; i++) {
		target->shape = asked;
		target->time_limit_s = limit_s;
		if (admit_to(self, target, i, i ? NULL : &first_refusal))
			return quota_admit_size(self, target, error);
	}
	g_propagate_error(error, g_steal_pointer(&first_refusal));
	return false;
}
