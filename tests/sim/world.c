#include <stdio.h>
#include <unistd.h>

#include "controller/internal.h"
#include "controller/records.h"
#include "core/job/array.h"
#include "core/sched/scheduler.h"
#include "world.h"

void world_fail(const world *self, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	fprintf(stderr, "seed %u: %s\n", self->seed, text);
	abort();
}

static config *make_config(world *self)
{
	g_autoptr(config_lines) lines = config_lines_new();
	g_autofree char *text = g_strdup_printf(
		"NodeName=n[1-%d] CPUs=4 RealMemory=1000 Gres=gpu:2\nLicenses=a:3,b\n%s",
		WORLD_NODES, one_in(self, 3) ? "Prolog=/prolog\n" : "");
	config_lines_add_text(lines, "the simulation", text, NULL);
	return config_from_lines(lines, NULL);
}

world *world_new(uint32_t seed, const char *folder)
{
	world *self = NEW(world, .seed = seed, .random = g_rand_new_with_seed(seed),
			  .now_us = INT64_C(2000000000) * SECOND_US);
	self->shares_cpus = one_in(self, 4);
	self->unsynced = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	self->acknowledged = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	self->starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	self->successes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	self->unstarted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (uint32_t i = 0; i < WORLD_NODES; i++)
		agent_init(&self->agents[i], self, i);

	g_autofree char *path = g_build_filename(folder, "state.db", NULL);
	unlink(path);
	self->controller.config = make_config(self);
	self->controller.store = store_open(path, NULL);
	self->controller.agents = g_new0(agent_state, WORLD_NODES);
	INSIST(self, self->controller.config && self->controller.store, "cannot set up in %s",
	       path);
	world_restart(self);
	return self;
}

void world_free(world *self)
{
	for (uint32_t i = 0; i < WORLD_NODES; i++)
		agent_clear(&self->agents[i]);
	core_free(self->controller.core);
	store_close(self->controller.store);
	config_free(self->controller.config);
	g_free(self->controller.agents);
	g_hash_table_unref(self->unstarted);
	g_hash_table_unref(self->successes);
	g_hash_table_unref(self->starts);
	g_array_unref(self->acknowledged);
	g_array_unref(self->unsynced);
	g_rand_free(self->random);
	g_free(self);
}

void world_restart(world *self)
{
	g_autoptr(GError) error = NULL;
	core_free(self->controller.core);
	self->controller.core = restore_core_at(&self->controller, self->now_us, &error);
	INSIST(self, self->controller.core, "the store does not load: %s", error->message);
	g_array_set_size(self->unsynced, 0);
	self->crashes++;
	for (uint32_t i = 0; i < WORLD_NODES; i++) {
		self->known_links[i] = 0;
		g_array_set_size(self->agents[i].reports, 0);
	}
}

static node *node_at(const world *self, uint32_t index)
{
	return core_nodes(self->controller.core)->pdata[index];
}

void world_lose_link(world *self, uint32_t index)
{
	if (self->known_links[index])
		core_node_lost(self->controller.core, node_at(self, index));
	self->known_links[index] = 0;
	g_array_set_size(self->agents[index].reports, 0);
}

void world_hear(world *self, const note *report)
{
	core *state = self->controller.core;
	node *from = node_at(self, report->node);
	if (report->link != self->known_links[report->node])
		return;
	if (report->kind == REPORT_READY)
		core_node_ready(state, from, report->key, NULL);
	else if (report->kind == REPORT_RELEASED)
		core_node_released(state, from, report->key, NULL);
	else if (report->kind == REPORT_EXPIRED)
		core_node_expired(state, from, report->key, report->flag);
	else if (report->kind == REPORT_FAULT)
		core_node_fault(state, from, report->flag ? "a test" : NULL);
	else
		core_step_ended(state, from,
				&(step_report){ report->key, report->wait_status, report->cause,
						report->end_us });
}

static void write_order(world *self, const effect *what, GArray *outgoing)
{
	uint32_t index = what->node->index;
	note order = { (int)what->kind, what->key, index, self->known_links[index] };
	bool starts = what->kind == EFFECT_ALLOCATE || what->kind == EFFECT_GRANT;
	if (!order.link)
		return;
	if (what->kind == EFFECT_DISCONNECT) {
		world_lose_link(self, index);
		return;
	}
	order.with_script = what->step != NULL;
	order.cpus = starts ? what->alloc->held.cpus.words[0] : 0;
	order.deadline_us = starts ? job_deadline_us(what->job) : 0;
	order.cause = what->job ? what->job->cause : CAUSE_NODE_FAILURE;
	if (what->kind == EFFECT_END_STEP && what->step)
		order.cause = what->step->told;
	g_array_append_val(outgoing, order);
}

static void check_node(const world *self, const node *where)
{
	resources sum = { 0 };
	uint32_t cpus = 0;
	uint32_t gpus = 0;
	FOR_POINTERS (const job_alloc *, alloc, where->allocs) {
		gpus += bitset_count(&alloc->held.gpus);
		bitset_add_all(&sum.gpus, &alloc->held.gpus);
		sum.memory_mb += alloc->held.memory_mb;
		cpus += alloc->lent ? 0 : bitset_count(&alloc->held.cpus);
		if (!alloc->lent)
			bitset_add_all(&sum.cpus, &alloc->held.cpus);
	}
	INSIST(self, self->shares_cpus || cpus == bitset_count(&sum.cpus),
	       "a CPU of %s is given twice", where->name);
	INSIST(self, gpus == bitset_count(&sum.gpus), "a GPU of %s is given twice", where->name);
	INSIST(self, sum.memory_mb <= where->size.memory_mb, "%s has given too much memory",
	       where->name);
	INSIST(self,
	       bitset_count(&sum.cpus) == bitset_count(&where->used.cpus) &&
		       gpus == bitset_count(&where->used.gpus) &&
		       sum.memory_mb == where->used.memory_mb,
	       "the books of %s do not add up", where->name);
	resources_clear(&sum);
}

static void check_licenses(const world *self)
{
	int64_t held[2] = { 0 };
	FOR_VALUES (const job *, each, core_active_jobs(self->controller.core)) {
		bool has_both = !g_strcmp0(each->spec->licenses, "a:2,b");
		held[0] += (each->spec->licenses != NULL) + has_both;
		held[1] += has_both;
	}
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) counted = scheduler_licenses(self->controller.core, pool);
	for (guint i = 0; i < G_N_ELEMENTS(held); i++) {
		const LicenseRecord *each = counted->pdata[i];
		INSIST(self, held[i] <= each->total && held[i] == each->used,
		       "the licence %s is given twice, or miscounted", each->name);
	}
}

void world_turn(world *self, bool crashes)
{
	core *state = self->controller.core;
	g_autoptr(GArray) outgoing = g_array_new(FALSE, FALSE, sizeof(note));
	effect next;
	for (core_advance(state); core_next_effect(state, &next); core_advance(state)) {
		if (next.node && next.kind < EFFECT_RUN_PROLOG)
			write_order(self, &next, outgoing);
	}
	for (uint32_t i = 0; i < WORLD_NODES; i++)
		check_node(self, node_at(self, i));
	check_licenses(self);
	g_autoptr(store_batch) batch = store_batch_new();
	g_autoptr(GError) error = NULL;
	const GArray *late = core_late_results(state);
	for (guint i = 0; i < late->len; i++)
		self->late_results += g_array_index(late, late_result, i).drops_next_attempt;
	changes_collect(&self->controller, batch, NULL);
	core_settle(state);
	INSIST(self, store_commit(self->controller.store, batch, &error), "%s", error->message);
	g_array_append_vals(self->acknowledged, self->unsynced->data, self->unsynced->len);
	g_array_set_size(self->unsynced, 0);
	for (guint i = 0; i < outgoing->len && !(crashes && one_in(self, 3)); i++) {
		const note *order = &g_array_index(outgoing, note, i);
		for (int copies = 1 + one_in(self, 20); copies > 0; copies--)
			g_array_append_vals(self->agents[order->node].orders, order, 1);
	}
	if (crashes)
		world_restart(self);
}
