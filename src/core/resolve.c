/* Where a request may run: its partition, its nodes, and whether it fits there at all. */
#include <inttypes.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "core/placement.h"

static partition *find_partition(const core *self, const char *name, GError **error)
{
	if (!name)
		return self->default_partition;
	g_autoptr(GString) names = g_string_new(NULL);
	for (guint i = 0; i < self->partitions->len; i++) {
		partition *each = self->partitions->pdata[i];
		if (!strcmp(each->name, name))
			return each;
		g_string_append_printf(names, "%s%s", i ? ", " : "", each->name);
	}
	fail(error, ERROR_PARTITION, "there is no partition '%s'; this cluster has %s", name,
	     names->str);
	return NULL;
}

static GArray *find_nodes(const core *self, const char *nodelist, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, &why);
	if (!names) {
		fail(error, ERROR_NODE_NAME, "%s", why->message);
		return NULL;
	}
	g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (guint i = 0; i < names->len; i++) {
		const node *found = core_find_node(self, names->pdata[i]);
		if (!found) {
			fail(error, ERROR_NODE_NAME, "there is no node '%s'; sinfo lists them",
			     (const char *)names->pdata[i]);
			return NULL;
		}
		g_array_append_val(indices, found->index);
	}
	return g_steal_pointer(&indices);
}

/* A constraint is alternatives ("|"), each of which needs all of its features ("&" or ","). */
static bool meets_constraint(const node *candidate, const char *constraint)
{
	g_auto(GStrv) alternatives = g_strsplit(constraint, "|", -1);
	for (char **alternative = alternatives; *alternative; alternative++) {
		g_auto(GStrv) features = g_strsplit_set(*alternative, "&,", -1);
		char **feature = features;
		while (*feature && g_strv_contains((const char **)candidate->features, *feature))
			feature++;
		if (!*feature && feature != features)
			return true;
	}
	return false;
}

static bool find_eligible(const core *self, job *target, const job_request *request, GError **error)
{
	bool constrained = request->constraint && *request->constraint;
	if (!request->exclude && !constrained)
		return true;
	target->eligible = g_new0(bitset, 1);
	const bitset *pool = &target->partition->nodes;
	for (int at = -1; (at = bitset_next(pool, at + 1)) >= 0;) {
		if (!constrained || meets_constraint(self->nodes->pdata[at], request->constraint))
			bitset_add(target->eligible, (uint32_t)at);
	}
	if (constrained && !bitset_count(target->eligible))
		return fail(error, ERROR_FEATURE,
			    "no node of partition %s meets the constraint '%s', which may join "
			    "features with & and |",
			    target->partition->name, request->constraint);
	g_autoptr(GArray) excluded =
		find_nodes(self, request->exclude ? request->exclude : "", error);
	if (!excluded)
		return false;
	g_auto(bitset) left_out = { 0 };
	for (guint i = 0; i < excluded->len; i++)
		bitset_add(&left_out, g_array_index(excluded, uint32_t, i));
	bitset_remove_all(target->eligible, &left_out);
	return true;
}

static bool find_required(const core *self, job *target, const char *nodelist, GError **error)
{
	if (!nodelist || !*nodelist)
		return true;
	target->required = find_nodes(self, nodelist, error);
	if (!target->required)
		return false;
	const bitset *pool = target->eligible ? target->eligible : &target->partition->nodes;
	g_auto(bitset) distinct = { 0 };
	for (guint i = 0; i < target->required->len; i++) {
		const node *each = self->nodes->pdata[g_array_index(target->required, uint32_t, i)];
		if (!bitset_has(pool, each->index))
			return fail(
				error, ERROR_NODE_CONFIG,
				"node %s is required, but it is excluded or not in partition %s",
				each->name, target->partition->name);
		bitset_add(&distinct, each->index);
	}
	shape *asked = &target->shape;
	uint32_t count = bitset_count(&distinct);
	if (asked->distribution == DISTRIBUTION_ARBITRARY) {
		if (asked->tasks && asked->tasks < target->required->len)
			g_array_set_size(target->required, asked->tasks);
		asked->tasks = target->required->len;
		asked->min_nodes = asked->max_nodes = 0;
	} else if (asked->max_nodes && count > asked->max_nodes) {
		return fail(error, ERROR_NODE_COUNT,
			    "the node list names %u nodes, but at most %u are asked for", count,
			    asked->max_nodes);
	} else if (asked->tasks && count > asked->tasks) {
		return fail(error, ERROR_NODE_COUNT, "the node list names %u nodes for %u tasks",
			    count, asked->tasks);
	}
	return true;
}

void job_inherit_resolution(job *target, const job *source)
{
	target->policy = (job_policy){ 0 };
	target->partition = source->partition;
	target->required = source->required ? g_array_ref(source->required) : NULL;
	target->eligible = source->eligible ? g_new0(bitset, 1) : NULL;
	if (source->eligible)
		bitset_add_all(target->eligible, source->eligible);
	target->least_nodes = source->least_nodes;
	target->least_cpus = source->least_cpus;
}

void job_clear_resolution(job *target)
{
	if (target->eligible)
		bitset_clear(target->eligible);
	g_clear_pointer(&target->eligible, g_free);
	g_clear_pointer(&target->required, g_array_unref);
}

bool job_resolve(core *self, job *target, const job_request *request, GError **error)
{
	job_clear_resolution(target);
	target->partition = find_partition(self, request->partition, error);
	return target->partition && find_eligible(self, target, request, error) &&
	       find_required(self, target, request->nodelist, error);
}

bool core_check_time_limit(const job *target, int64_t limit_s, GError **error)
{
	const partition *where = target->partition;
	if (!where || where->max_time_s < 0 || (limit_s > 0 && limit_s <= where->max_time_s))
		return true;
	return fail(error, ERROR_TIME_LIMIT, "partition %s allows at most %" PRId64 " minutes",
		    where->name, where->max_time_s / 60);
}

static void apply_defaults(const core *self, job *target, const job_request *request)
{
	const core_settings *settings = &self->settings;
	const partition *where = target->partition;
	if (!target->time_limit_s)
		target->time_limit_s =
			where->default_time_s ? where->default_time_s : where->max_time_s;
	target->requeue = request->has_requeue ? request->requeue : settings->requeue;
	shape *asked = &target->shape;
	if (asked->has_memory || asked->memory_per_gpu_mb)
		return;
	asked->memory_per_cpu = settings->default_memory_per_cpu_mb > 0;
	asked->memory_mb = asked->memory_per_cpu ? settings->default_memory_per_cpu_mb
						 : settings->default_memory_per_node_mb;
	asked->has_memory = asked->memory_mb > 0;
}

static bool check_fit(const core *self, job *target, GError **error)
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
	g_autoptr(GArray) claims =
		placement_find_one(self, target, (const room *)self->capacities->data, NULL);
	if (!claims && self->settings.keeps_misfits && target->owner == OWNER_SCRIPT) {
		target->least_nodes = MAX(asked->min_nodes, 1);
		target->least_cpus =
			MAX(asked->tasks, target->least_nodes) * MAX(asked->cpus_per_task, 1);
		return true;
	}
	if (!claims)
		return placement_explain(self, target, error);
	/* A range of nodes gets as many as it can, but needs only the first few. */
	bool range = asked->min_nodes && asked->min_nodes < asked->max_nodes;
	target->least_nodes = range ? MIN(asked->min_nodes, claims->len) : claims->len;
	target->least_cpus = 0;
	for (guint i = 0; i < (asked->tasks ? claims->len : target->least_nodes); i++)
		target->least_cpus += g_array_index(claims, claim, i).cpus;
	return true;
}

bool job_admit(core *self, job *target, const job_request *request, GError **error)
{
	if (!job_resolve(self, target, request, error))
		return false;
	apply_defaults(self, target, request);
	return core_check_time_limit(target, target->time_limit_s, error) &&
	       check_fit(self, target, error);
}
