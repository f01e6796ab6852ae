/* Requests about the cluster as a whole: what it has, its start and its stop. */
#include <unistd.h>

#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/sched/scheduler.h"
#include "wire/tcp.h"

typedef struct {
	arena *pool;
	GPtrArray *settings;
} setting_list;

static void add_setting(const char *key, const char *value, void *context)
{
	setting_list *list = context;
	Setting *added = message_new(list->pool, setting);
	added->key = arena_strdup(list->pool, key);
	added->value = arena_strdup(list->pool, value);
	g_ptr_array_add(list->settings, added);
}

static PartitionRecord *partition_record(const partition_config *source, arena *pool)
{
	PartitionRecord *record = message_new(pool, partition_record);
	record->name = source->name;
	record->is_default = source->is_default;
	record->up = source->up;
	record->max_time_s = source->max_time_s;
	record->default_time_s = source->default_time_s;
	message_set(record, closed, source->closed);
	message_set(record, min_nodes, source->min_nodes);
	message_set(record, max_nodes, source->max_nodes);
	message_set(record, default_memory_per_cpu_mb, source->default_memory_per_cpu_mb);
	message_set(record, default_memory_per_node_mb, source->default_memory_per_node_mb);
	message_set(record, tier, source->terms.tier);
	message_set(record, job_factor, source->terms.job_factor);
	record->allow_accounts = (char *)source->terms.allow_accounts;
	record->deny_accounts = (char *)source->terms.deny_accounts;
	record->allow_qos = (char *)source->terms.allow_qos;
	record->deny_qos = (char *)source->terms.deny_qos;
	record->n_nodes = source->nodes->len;
	record->nodes = (uint32_t *)source->nodes->data;
	return record;
}

/* NULL if steps there are not dialled over the network, as from the controller's own folder. */
static char *endpoint_of(const peer *asker, const node *target, arena *pool)
{
	const node_location *place =
		g_hash_table_lookup(asker->controller->network->places, target->name);
	if (!place || !place->port || (!place->host && !asker->far))
		return NULL;
	return arena_adopt(pool,
			   tcp_join(place->host ? place->host : asker->far->own_host, place->port));
}

/* Unlike a drain it is not stored, and ends by itself. */
static void show_fault(const node *source, NodeRecord *record, arena *pool)
{
	if (!source->fault || source->drain)
		return;
	record->drain = true;
	message_set(record, returns_by_itself, true);
	record->reason = arena_adopt(pool, g_strconcat("Cannot launch: ", source->fault, NULL));
	record->reason_us = source->fault_us;
	record->reason_uid = getuid();
}

bool cluster_describe(peer *from, Message *request, GError **error)
{
	const controller *self = from->controller;
	const GPtrArray *nodes = self->config->nodes;
	const GPtrArray *partitions = self->config->partitions;
	g_autoptr(arena) pool = arena_new();
	ClusterInfo info = CLUSTER_INFO__INIT;
	info.name = self->config->cluster_name;
	info.host = (char *)g_get_host_name();
	info.n_nodes = nodes->len;
	info.nodes = arena_array(pool, NodeRecord *, nodes->len);
	for (guint i = 0; i < nodes->len; i++) {
		const node *each =
			core_find_node(self->core, ((node_config *)nodes->pdata[i])->name);
		info.nodes[i] = records_node(self, each, pool);
		info.nodes[i]->epoch = info.nodes[i]->machine = info.nodes[i]->steps_dir = NULL;
		show_fault(each, info.nodes[i], pool);
		message_set(info.nodes[i], weight, each->weight);
		info.nodes[i]->endpoint = endpoint_of(from, each, pool);
		meters_describe_node(self, each, info.nodes[i]);
	}
	info.n_partitions = partitions->len;
	info.partitions = arena_array(pool, PartitionRecord *, partitions->len);
	for (guint i = 0; i < partitions->len; i++)
		info.partitions[i] = partition_record(partitions->pdata[i], pool);
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	config_list(self->config, add_setting, &(setting_list){ pool, settings });
	g_autoptr(GPtrArray) licenses = scheduler_licenses(self->core, pool);
	info.n_licenses = licenses->len;
	info.licenses = (LicenseRecord **)licenses->pdata;
	info.n_settings = settings->len;
	info.settings = (Setting **)settings->pdata;
	turn_reply(from, MESSAGE(CLUSTER_INFO, cluster_info, &info));
	return true;
}

static void add_operator(peer *who)
{
	if (!g_ptr_array_find(who->controller->operators, who, NULL))
		g_ptr_array_add(who->controller->operators, who);
}

bool cluster_await_nodes(peer *from, Message *request, GError **error)
{
	from->awaits_nodes = true;
	add_operator(from);
	return true;
}

bool cluster_await_idle(peer *from, Message *request, GError **error)
{
	from->awaits_idle = true;
	add_operator(from);
	return true;
}

bool cluster_quiesce(peer *from, Message *request, GError **error)
{
	core *state = from->controller->core;
	g_autoptr(GList) active = g_hash_table_get_keys(core_active_jobs(state));
	guint running = 0;
	for (GList *place = active; place; place = place->next)
		running += ((const job *)place->data)->state == JOB_RUNNING;
	if (running && !request->quiesce->cancel)
		return fail(error, ERROR_INVALID, "%u %s running", running,
			    running == 1 ? "job is" : "jobs are");
	from->quiesces = from->awaits_quiet = true;
	add_operator(from);
	core_pause(state, true);
	for (GList *place = active; place; place = place->next) {
		if (((const job *)place->data)->state != JOB_RUNNING)
			continue;
		if (request->quiesce->requeue && core_check_requeue(state, place->data, true, NULL))
			core_requeue(state, place->data, false);
		else
			core_cancel(state, place->data, true, from->uid, NULL);
	}
	return true;
}

void cluster_answer_operators(controller *self)
{
	bool quiet = g_hash_table_size(core_active_jobs(self->core)) == 0;
	FOR_POINTERS (peer *, each, self->operators) {
		if ((each->awaits_nodes && network_nodes_are_up(each)) ||
		    (each->awaits_quiet && quiet) ||
		    (each->awaits_idle && core_is_idle(self->core))) {
			each->awaits_nodes = each->awaits_idle = each->awaits_quiet = false;
			turn_reply(each, MESSAGE_EMPTY(DONE, done));
		}
	}
}

void cluster_operator_left(peer *who)
{
	controller *self = who->controller;
	if (!g_ptr_array_remove(self->operators, who) || !who->quiesces)
		return;
	bool paused = self->paused;
	for (guint i = 0; i < self->operators->len; i++)
		paused |= ((const peer *)self->operators->pdata[i])->quiesces;
	core_pause(self->core, paused);
}
