/* Choosing a step's nodes, CPUs, GPUs and ports from what its job holds. */
#include "base/hostlist.h"
#include "core/select/fit.h"
#include "core/select/placement.h"

typedef struct {
	const step_request *request;
	Shape shape;    /* with what it inherits */
	GArray *listed; /* places in the job's allocations, as the node list gives them */
	bitset required, excluded; /* the same places, as sets */
} step_search;

static bool find_places(const core *self, const job *owner, const char *nodelist, bool must_hold,
			GArray *places, bitset *set, GError **error)
{
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist ? nodelist : "", error);
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		const node *where = core_find_node(self, name);
		if (!where && !must_hold && self->settings.is_nested)
			continue;
		if (!where)
			return fail(error, ERROR_NODE_NAME, "there is no node '%s'", name);
		const job_alloc *alloc =
			node_find_alloc(where, (work_key){ owner->id, owner->attempt });
		if (!alloc && must_hold)
			return fail(error, ERROR_NODE_CONFIG, "node %s is not part of job %u", name,
				    owner->id);
		if (!alloc)
			continue;
		uint32_t place = (uint32_t)(alloc - owner->allocs);
		bitset_add(set, place);
		if (places)
			g_array_append_val(places, place);
	}
	return names != NULL;
}

/* The most that a step may ask of an allocation. A job that has reserved no memory has no bound on
 * it. */
static uint64_t memory_bound_mb(const job_alloc *alloc)
{
	return alloc->held.memory_mb ? alloc->held.memory_mb : alloc->node->size.memory_mb;
}

static bool fills(const step_search *search)
{
	const Shape *asked = &search->shape;
	return search->request->spec->fill && !asked->tasks && !asked->tasks_per_node &&
	       !asked->overcommit;
}

/* What an allocation has for the step: now, or if no other step were there. */
static free_resources available_in(const step_search *search, const job_alloc *alloc, bool now)
{
	resources pool = alloc->held;
	pool.memory_mb = memory_bound_mb(alloc);
	return free_resources_of(&alloc->node->size, &pool,
				 now && !search->request->spec->overlap ? &alloc->busy : NULL);
}

static layout_node offer_of(const step_search *search, uint32_t place, bool now)
{
	const job_alloc *alloc = &search->request->job->allocs[place];
	free_resources free = available_in(search, alloc, now);
	bool needs_all = !search->request->spec->exact || fills(search);
	if (needs_all && free.tres.cpus < bitset_count(&alloc->held.cpus))
		return (layout_node){ 0 };
	layout_node offer = fit_offer(&search->shape, &alloc->node->size, &free);
	offer.index = place;
	return offer;
}

/* With no node count a step spreads over all of its job's nodes. */
static layout_goal goal_of(const step_search *search, uint32_t usable)
{
	const Shape *asked = &search->shape;
	layout_goal goal = fit_goal(asked, asked->max_nodes ? asked->max_nodes : usable);
	if (asked->min_nodes)
		goal.least = MIN(asked->min_nodes, goal.most);
	else
		goal.least = asked->tasks || asked->gpus ? 1 : MIN(goal.most, usable);
	goal.wanted = asked->pack && asked->tasks ? goal.least : goal.most;
	return goal;
}

static bool deal_tasks(const step_search *search, GArray *nodes)
{
	const Shape *asked = &search->shape;
	layout_deal_gpus(nodes, asked->gpus);
	if (asked->distribution == DISTRIBUTION_ARBITRARY)
		return layout_deal_as_listed(nodes, search->listed);
	uint32_t tasks = fit_goal(asked, 0).tasks;
	bool is_full = fills(search) || asked->tasks_per_node;
	for (guint i = 0; !asked->tasks && i < nodes->len; i++)
		tasks += is_full ? g_array_index(nodes, layout_node, i).capacity : 1;
	if (asked->pack)
		layout_pack(nodes, tasks);
	else
		layout_spread(nodes, tasks,
			      asked->distribution == DISTRIBUTION_PLANE ? asked->plane_size : 1);
	return true;
}

static GArray *choose(const step_search *search, bool now)
{
	const job *owner = search->request->job;
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(layout_node));
	uint32_t usable = 0;
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = pass ? search->request->spec->relative : 0; i < owner->node_count;
		     i++) {
			bool required = bitset_has(&search->required, i);
			if (required != (pass == 0))
				continue;
			bool left_out =
				bitset_has(&search->excluded, i) || owner->allocs[i].released;
			layout_node each = left_out ? (layout_node){ 0 } : offer_of(search, i, now);
			if (required && !each.capacity)
				return NULL;
			usable += !left_out;
			if (each.capacity)
				g_array_append_val(nodes, each);
		}
	}
	layout_goal goal = goal_of(search, usable);
	bool fits = layout_choose(nodes, bitset_count(&search->required), &goal) &&
		    deal_tasks(search, nodes);
	return fits ? g_steal_pointer(&nodes) : NULL;
}

/* Whether the step would fit if it asked for no GPUs. */
static bool lacks_only_gpus(const step_search *search, bool now)
{
	step_search plain = *search;
	plain.shape.gpus = plain.shape.gpus_per_node = plain.shape.gpus_per_task = 0;
	plain.shape.tasks_per_gpu = 0;
	g_autoptr(GArray) nodes = gpus_are_asked(&search->shape) ? choose(&plain, now) : NULL;
	return nodes != NULL;
}

static bool explain_gpus(const step_search *search, GError **error)
{
	const job *owner = search->request->job;
	const job_alloc *best = owner->allocs;
	uint32_t total = 0;
	for (uint32_t i = 0; i < owner->node_count; i++) {
		const job_alloc *alloc = &owner->allocs[i];
		total += bitset_count(&alloc->held.gpus);
		best = bitset_count(&alloc->held.gpus) > bitset_count(&best->held.gpus) ? alloc
											: best;
	}
	g_autofree char *asked = gpus_phrase(&search->shape);
	if (!total)
		return fail(error, ERROR_GRES, "the step asks for %s, and job %u has none", asked,
			    owner->id);
	g_autofree char *held = gpus_describe(&best->node->size, &best->held.gpus);
	return fail(error, ERROR_GRES,
		    "the step asks for %s, and job %u has %u in all, with %s on %s", asked,
		    owner->id, total, held, best->node->name);
}

static bool explain_unsatisfiable(const step_search *search, GError **error)
{
	const job *owner = search->request->job;
	const Shape *asked = &search->shape;
	uint32_t nodes = 0;
	uint32_t cpus = 0;
	uint32_t threads = 0;
	uint64_t memory_mb = 0;
	for (uint32_t i = search->request->spec->relative; i < owner->node_count; i++) {
		const job_alloc *alloc = &owner->allocs[i];
		if (alloc->released || bitset_has(&search->excluded, i))
			continue;
		nodes++;
		cpus += bitset_count(&alloc->held.cpus);
		threads = MAX(threads, alloc->node->size.threads_per_core);
		memory_mb = MAX(memory_mb, memory_bound_mb(alloc));
	}
	uint32_t listed = bitset_count(&search->required);
	if (MAX(asked->min_nodes, 1) > nodes)
		return fail(error, ERROR_NODE_COUNT, "Only allocated %u nodes asked for %u", nodes,
			    MAX(asked->min_nodes, 1));
	if (listed > goal_of(search, nodes).most)
		return fail(error, ERROR_NODE_COUNT,
			    "the node list names %u nodes, more than the step has nodes or tasks",
			    listed);
	if (lacks_only_gpus(search, false))
		return explain_gpus(search, error);
	if (asked->threads_per_core > threads)
		return fail(error, ERROR_STEP_THREADS,
			    "the step asks for %u threads a core, and job %u has %u",
			    asked->threads_per_core, owner->id, threads);
	if (asked->memory_mb > memory_mb)
		return fail(error, ERROR_STEP_MEMORY,
			    "the step asks for %" PRIu64 " MB, and job %u has %" PRIu64
			    " MB a node",
			    asked->memory_mb, owner->id, memory_mb);
	return fail(
		error, ERROR_TOO_MANY_CPUS,
		"%u task(s) of %u CPU(s) do not fit as asked in job %u, which has %u CPU(s) on %u "
		"node(s); ask for fewer with -n, or let tasks share CPUs with --overcommit",
		asked->tasks ? asked->tasks : MAX(asked->tasks_per_node, 1) * nodes,
		MAX(asked->cpus_per_task, 1), owner->id, cpus, nodes);
}

static void fill_alloc(const step_search *search, step_alloc *alloc, const layout_node *chosen)
{
	const step_request *request = search->request;
	const Shape *asked = &search->shape;
	job_alloc *of = &request->job->allocs[chosen->index];
	const node_size *size = &of->node->size;
	const resources *busy = request->spec->overlap ? NULL : &of->busy;
	alloc->of = of;
	free_resources free = available_in(search, of, true);
	node_request made = fit_node_request(asked, size, &free, chosen);
	alloc->tasks = made.tasks;
	alloc->own_gpus = gpus_are_asked(asked);
	alloc->held.memory_mb = (uint64_t)made.tres.memory_mb;
	if (alloc->own_gpus) {
		alloc->held.gpus =
			gpus_pick(size, made.tres, &of->held.gpus, busy ? &busy->gpus : NULL);
	} else if (!asked->no_gpus) {
		bitset_add_all(&alloc->held.gpus, &of->held.gpus);
		uint64_t seen = bitset_count(&alloc->held.gpus);
		made.tres.cpus = CLAMP((int64_t)(seen * asked->cpus_per_gpu), made.tres.cpus,
				       free.tres.cpus);
		alloc->held.memory_mb +=
			MIN(seen * asked->memory_per_gpu_mb, free_memory_mb(&free));
	}
	if (request->spec->exact)
		alloc->held.cpus = fit_pick_cpus(asked, size, &made, &of->held.cpus,
						 busy ? &busy->cpus : NULL);
	else
		bitset_add_all(&alloc->held.cpus, &of->held.cpus);
}

/* The same ports on each of the step's nodes, and in a row, which is what programs can parse. */
static bool reserve_ports(const core *self, step *target, uint32_t count, GError **error)
{
	const core_settings *settings = &self->settings;
	g_auto(bitset) used = { 0 };
	uint32_t most_tasks = 0;
	for (uint32_t i = 0; i < target->node_count; i++) {
		bitset_add_all(&used, &target->allocs[i].of->node->used_ports);
		most_tasks = MAX(most_tasks, target->allocs[i].tasks);
	}
	count = count ? count : most_tasks + 1;
	if (!settings->first_port)
		return fail(error, ERROR_PORTS,
			    "this cluster has no ports to reserve; set MpiParams=ports=FIRST-LAST");
	if (count > settings->last_port - settings->first_port + 1)
		return fail(error, ERROR_PORTS, "%u ports are asked for, from the range %u-%u",
			    count, settings->first_port, settings->last_port);
	for (uint32_t port = settings->first_port, run = 0; port <= settings->last_port; port++) {
		run = bitset_has(&used, port) ? 0 : run + 1;
		if (run == count) {
			bitset_add_range(&target->ports, port + 1 - count, count);
			return true;
		}
	}
	return fail(error, ERROR_PORTS_BUSY, "other steps hold the ports of %u-%u",
		    settings->first_port, settings->last_port);
}

static bool prepare(const core *self, step_search *search, GError **error)
{
	const step_request *request = search->request;
	const job *owner = request->job;
	Shape *asked = &search->shape;
	asked->overcommit |= owner->resolved.shape->overcommit;
	/* All of the memory, for a step, is whatever its job has. */
	asked->has_memory_mb = asked->memory_mb > 0;
	if (!asked->threads_per_core)
		asked->threads_per_core = owner->resolved.shape->threads_per_core;
	if (asked->socket_distribution == DISTRIBUTION_DEFAULT)
		asked->socket_distribution = owner->resolved.shape->socket_distribution;
	if (!find_places(self, owner, request->spec->shape->nodelist, true, search->listed,
			 &search->required, error) ||
	    !find_places(self, owner, request->spec->shape->exclude, false, NULL, &search->excluded,
			 error))
		return false;
	if (asked->distribution != DISTRIBUTION_ARBITRARY)
		return true;
	if (!search->listed->len || asked->tasks > search->listed->len)
		return fail(error, ERROR_INVALID,
			    "the arbitrary distribution needs a node name for each task");
	if (asked->tasks)
		g_array_set_size(search->listed, asked->tasks);
	bitset_clear(&search->required);
	for (guint i = 0; i < search->listed->len; i++)
		bitset_add(&search->required, g_array_index(search->listed, uint32_t, i));
	asked->tasks = search->listed->len;
	asked->tasks_per_node = 0;
	asked->min_nodes = asked->max_nodes = bitset_count(&search->required);
	return true;
}

/* A node's agent may be away for a while, and its job goes on. A new step waits for it. */
static bool check_agents(const job *owner, const GArray *nodes, GError **error)
{
	for (guint i = 0; i < nodes->len; i++) {
		const node *where = owner->allocs[g_array_index(nodes, layout_node, i).index].node;
		if (!where->up)
			return fail(error, ERROR_NODES_BUSY,
				    "the agent of node %s is not connected", where->name);
	}
	return true;
}

static step *place(core *self, step_search *search, GError **error)
{
	const step_request *request = search->request;
	if (!prepare(self, search, error))
		return NULL;
	g_autoptr(GArray) nodes = choose(search, true);
	if (!nodes) {
		nodes = choose(search, false);
		if (nodes && lacks_only_gpus(search, true))
			fail(error, ERROR_NODES_BUSY,
			     "other steps hold the job's GPUs; steps share them with --overlap");
		else if (nodes)
			fail(error, ERROR_NODES_BUSY,
			     "other steps hold the job's CPUs; steps run side by side with "
			     "--exact, "
			     "or on the same CPUs with --overlap");
		else
			explain_unsatisfiable(search, error);
		return NULL;
	}
	if (!check_agents(request->job, nodes, error))
		return NULL;
	step *made = step_new(request->job, 0, request->spec, nodes->len);
	made->request_id = g_strdup(request->request_id);
	for (guint i = 0; i < nodes->len; i++)
		fill_alloc(search, &made->allocs[i], &g_array_index(nodes, layout_node, i));
	if (request->spec->has_ports && !reserve_ports(self, made, request->spec->ports, error))
		g_clear_pointer(&made, step_free);
	return made;
}

step *step_place(core *self, const step_request *request, GError **error)
{
	g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	step_search search = { request, shape_normalize(request->spec->shape), listed };
	step *made = place(self, &search, error);
	bitset_clear(&search.required);
	bitset_clear(&search.excluded);
	return made;
}
