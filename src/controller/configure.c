/* The difference between two configs, as calls to the core. A start is the difference from none. */
#include <unistd.h>

#include "controller/internal.h"
#include "core/resource/gpus.h"
#include "core/sched/scheduler.h"

/* How long past its prolog's limit a node may take to answer. */
#define READY_MARGIN_S 5

static core_settings core_settings_of(const config *settings)
{
	/* Between allocations no node is coming back, so what ran there is settled at once. */
	bool is_idle_nest = settings->network.nested == NESTED_IDLE;
	return (core_settings){
		.next_job_id = settings->first_job_id,
		.max_jobs = settings->max_job_count,
		.default_memory_per_cpu_mb = settings->default_memory_per_cpu_mb,
		.default_memory_per_node_mb = settings->default_memory_per_node_mb,
		.max_array_tasks = settings->max_array_size,
		.requeue = settings->job_requeue,
		.kill_on_invalid_dep = settings->kill_invalid_depend,
		.has_prolog = config_may_have_prolog(settings),
		.has_controller_prolog = settings->controller_prolog != NULL,
		.has_controller_epilog = settings->controller_epilog != NULL,
		.ready_timeout_us =
			((int64_t)settings->hook_timeout_s + READY_MARGIN_S) * SECOND_US,
		.node_timeout_us = is_idle_nest ? 0 : settings->node_timeout_s * SECOND_US,
		.client_grace_us = settings->client_grace_s * SECOND_US,
		.is_nested = settings->network.nested != NESTED_NO,
		.keeps_unsatisfiable = settings->network.nested == NESTED_AGAIN || is_idle_nest,
		.end_us = settings->network.nested_until_s * SECOND_US,
		.first_port = settings->first_port,
		.last_port = settings->last_port,
	};
}

static backfill_order choose_order(const scheduling_config *chosen, const policy_settings *made)
{
	if (!chosen->backfills)
		return BACKFILL_NONE;
	/* A site that ranks its jobs by more than age wants that to hold in backfill too. */
	bool ranks = false;
	for (priority_factor factor = 0; factor < FACTOR_COUNT; factor++)
		ranks |= factor != FACTOR_AGE && made->weights[factor];
	bool by_priority = chosen->backfill_order == BACKFILL_ORDER_AUTO
				   ? ranks
				   : chosen->backfill_order == BACKFILL_ORDER_PRIORITY;
	return by_priority ? BACKFILL_PRIORITY : BACKFILL_URGENCY;
}

static policy_settings policy_settings_of(const config *settings)
{
	const scheduling_config *chosen = &settings->scheduling;
	policy_settings made = { .half_life_s = MAX(chosen->half_life_s, 0),
				 .max_age_s = MAX(chosen->max_age_s, 1),
				 .favor_small = chosen->favor_small,
				 .depth = chosen->backfill_depth,
				 .enforce_associations = chosen->enforce_associations,
				 .enforce_qos = chosen->enforce_qos,
				 .licenses = chosen->licenses,
				 .shared = settings->sharing.shared,
				 .stopwatch_us = g_get_monotonic_time };
	if (chosen->multifactor) {
		made.weights[FACTOR_AGE] = chosen->age_weight;
		made.weights[FACTOR_FAIR_SHARE] = chosen->fair_share_weight;
		made.weights[FACTOR_SIZE] = chosen->size_weight;
		made.weights[FACTOR_PARTITION] = chosen->partition_weight;
		made.weights[FACTOR_QOS] = chosen->qos_weight;
	}
	made.backfill = choose_order(chosen, &made);
	return made;
}

bool configure_changes_hardware(const config *former, const config *settings, const char *name)
{
	const node_config *before = former ? config_find_node(former, name) : NULL;
	if (!before)
		return true;
	g_autofree char *old = config_describe_hardware(before);
	g_autofree char *new = config_describe_hardware(config_find_node(settings, name));
	return strcmp(old, new) != 0;
}

static node_size size_of(const node_config *declared)
{
	node_size size = { declared->cpus, declared->sockets, declared->threads_per_core,
			   .memory_mb = declared->memory_mb };
	g_autofree char *gres = gres_config_format(&declared->gres);
	gpus_set(&size, gres);
	return size;
}

/* What an agent has reported stands, unless the config has something new to say. */
static void put_node(core *state, const config *former, const config *settings,
		     const node_config *declared)
{
	bool resizes = configure_changes_hardware(former, settings, declared->name);
	node_size size = resizes ? size_of(declared) : (node_size){ 0 };
	core_put_node(state, &(node_terms){ declared->name, resizes ? &size : NULL,
					    declared->features, declared->weight });
}

static void put_partition(core *state, const config *settings, const partition_config *declared)
{
	g_auto(bitset) nodes = { 0 };
	FOR_ELEMENTS (const uint32_t *, place, declared->nodes) {
		const node_config *member = settings->nodes->pdata[*place];
		bitset_add(&nodes, core_find_node(state, member->name)->index);
	}
	const partition_terms *terms = &declared->terms;
	partition made = { declared->name,
			   nodes,
			   .up = declared->up,
			   .closed = declared->closed,
			   .min_nodes = declared->min_nodes,
			   .max_nodes = declared->max_nodes,
			   .max_time_s = declared->max_time_s,
			   .default_time_s = declared->default_time_s,
			   .default_memory_per_cpu_mb = declared->default_memory_per_cpu_mb,
			   .default_memory_per_node_mb = declared->default_memory_per_node_mb,
			   .policy = { terms->tier, terms->job_factor, terms->allow_accounts,
				       terms->deny_accounts, terms->allow_qos, terms->deny_qos } };
	core_put_partition(state, &made, declared->is_default);
}

void configure_core(core *state, const config *former, const config *settings)
{
	core_settings own = core_settings_of(settings);
	policy_settings scheduling = policy_settings_of(settings);
	core_configure(state, &own);
	scheduler_configure(state, &scheduling);
	for (guint i = 0; former && i < former->nodes->len; i++) {
		const char *name = ((const node_config *)former->nodes->pdata[i])->name;
		if (!config_find_node(settings, name))
			core_remove_node(state, core_find_node(state, name));
	}
	for (guint i = 0; former && i < former->partitions->len; i++) {
		const char *name = ((const partition_config *)former->partitions->pdata[i])->name;
		if (!config_find_partition(settings, name))
			core_remove_partition(state, name);
	}
	FOR_POINTERS (const node_config *, each, settings->nodes)
		put_node(state, former, settings, each);
	FOR_POINTERS (const partition_config *, each, settings->partitions)
		put_partition(state, settings, each);
}

void configure_drains(core *state, const config *settings)
{
	FOR_POINTERS (const node_config *, declared, settings->nodes) {
		node *target = core_find_node(state, declared->name);
		if (declared->drain_reason && !target->drain)
			core_drain(state, target, declared->drain_reason, getuid());
	}
}
