/* usage: faults FIRST_SEED COUNT
 *
 * For each seed: a storm of work and faults, then a calm in which everything has to end. No
 * acknowledged job may be lost, no attempt start twice, no resource be given twice, and no job fail
 * or count as restarted because a launch has failed. */
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "world.h"

#define STORM_EVENTS 600
#define CALM_ROUNDS 400

static void pass_time(world *self, int64_t seconds)
{
	self->now_us += seconds * SECOND_US;
	core_set_time(self->controller.core, self->now_us);
	for (uint32_t i = 0; i < WORLD_NODES; i++)
		agent_check_limits(&self->agents[i]);
}

static void step_clock(world *self)
{
	int64_t step_us = ((int64_t)pick(self, 7200) - 3600) * SECOND_US;
	self->now_us += step_us;
	core_clock_stepped(self->controller.core, step_us);
	core_set_time(self->controller.core, self->now_us);
}

static void cause_a_fault(world *self, made_up_agent *agent)
{
	switch (pick(self, 12)) {
	case 0:
		world_restart(self);
		break;
	case 1:
		world_turn(self, true);
		break;
	case 2:
		agent_crash(agent, one_in(self, 3));
		break;
	case 3:
		agent_disconnect(agent);
		break;
	case 4:
		world_lose_link(self, agent->index);
		break;
	case 5:
		pass_time(self, 400);
		break;
	case 6:
		step_clock(self);
		break;
	case 7:
	case 8:
		agent_break(agent, !agent->broken);
		break;
	default:
		agent_repeat_a_report(agent);
	}
}

static void storm(world *self)
{
	for (int i = 0; i < STORM_EVENTS; i++) {
		made_up_agent *agent = &self->agents[pick(self, WORLD_NODES)];
		uint32_t roll = pick(self, 100);
		if (roll < 27)
			agent_take_order(agent);
		else if (roll < 54)
			agent_send_report(agent);
		else if (roll < 66)
			world_turn(self, false);
		else if (roll < 74)
			agent_end_a_step(agent);
		else if (roll < 81)
			agent_connect(agent);
		else if (roll < 84)
			users_submit(self);
		else if (roll < 91)
			users_meddle(self);
		else if (roll < 94)
			pass_time(self, pick(self, 20));
		else
			cause_a_fault(self, agent);
	}
}

static void calm(world *self)
{
	for (int round = 0;; round++) {
		users_give_way(self);
		world_turn(self, false);
		bool busy = false;
		for (uint32_t i = 0; i < WORLD_NODES; i++) {
			made_up_agent *agent = &self->agents[i];
			agent_break(agent, false);
			while (agent_connect(agent) || agent_take_order(agent) ||
			       agent_end_a_step(agent) || agent_send_report(agent))
				busy = true;
		}
		g_autoptr(GPtrArray) jobs = users_jobs(self);
		if (!busy && !jobs->len)
			return;
		const job *first = jobs->len ? jobs->pdata[0] : &(job){ 0 };
		INSIST(self, round < CALM_ROUNDS, "job %u never ends: it is %s, for %s", first->id,
		       job_state_name(first->state), job_reason_name(first->reason));
		pass_time(self, busy ? 1 : 600);
	}
}

static bool script_started(const world *self, uint32_t id, uint32_t attempt)
{
	g_autofree char *name = g_strdup_printf("%u.%u.%u@0", id, attempt, STEP_BATCH);
	return g_hash_table_contains(self->starts, name);
}

static void check_attempts(world *self, uint32_t id)
{
	JobQuery query = { MESSAGE_OF(job_query), .jobs = &id, .n_jobs = 1, .all_attempts = true };
	g_autoptr(GArray) rows = store_find_jobs(self->controller.store, &query, NULL);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(arena) pool = arena_new();
		const JobRecord *record =
			store_read_job(self->controller.store, g_array_index(rows, int64_t, i),
				       STEPS_NONE, pool, NULL);
		uint32_t leader = record->het_leader ? record->het_leader : record->id;
		bool started = script_started(self, leader, record->attempt);
		INSIST(self, job_state_is_final(record->state), "job %u.%u is left %s", record->id,
		       record->attempt, job_state_name(record->state));
		INSIST(self, started || record->state != JOB_FAILED,
		       "job %u.%u has FAILED without having run", record->id, record->attempt);
		INSIST(self, !started || record->internal->end_cause != CAUSE_NOT_STARTED,
		       "job %u.%u has run, and counts as not started", record->id, record->attempt);
		uint32_t runs = 0;
		for (uint32_t attempt = 0; attempt < record->attempt; attempt++)
			runs += script_started(self, leader, attempt);
		INSIST(self, record->attempt - record->failed_launches >= runs,
		       "job %u.%u has been restarted more often than it says", record->id,
		       record->attempt);
		INSIST(self, record->requeue || record->het_offset || runs == 0,
		       "job %u has run again despite --no-requeue", record->id);
	}
}

/* Every task of an array is in the history once, as is any other job. */
static void check_history(world *self, uint32_t id)
{
	JobQuery query = { MESSAGE_OF(job_query), .jobs = &id, .n_jobs = 1 };
	g_autoptr(GArray) rows = store_find_jobs(self->controller.store, &query, NULL);
	g_auto(task_set) tasks = { 0 };
	uint32_t found = 0;
	uint32_t expected = 1;
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(arena) pool = arena_new();
		const JobRecord *record =
			store_read_job(self->controller.store, g_array_index(rows, int64_t, i),
				       STEPS_LIVE, pool, NULL);
		INSIST(self, job_state_is_final(record->state) && !record->n_steps,
		       "job %u has not ended in the store", record->id);
		g_autofree char *name = g_strdup_printf("%u.%u", record->id, record->attempt);
		INSIST(self,
		       record->state != JOB_COMPLETED || record->het_offset ||
			       g_hash_table_contains(self->successes, name),
		       "job %s is COMPLETED, though its script never succeeded", name);
		const ArrayPart *part = record->array;
		g_auto(task_set) own = { 0 };
		if (part && part->has_task)
			task_set_append(&own, part->task);
		else if (part)
			task_set_parse(&own, part->tasks, NULL);
		task_set_add_all(&tasks, &own);
		found += part ? own.count : 1;
		expected = part ? part->count : MAX(record->het_size, 1);
	}
	INSIST(self, found == expected && (!tasks.count || tasks.count == expected),
	       "the history has %u of the %u parts of job %u", found, expected, id);
}

static void check_end(world *self)
{
	for (guint i = 0; i < self->acknowledged->len; i++) {
		uint32_t id = g_array_index(self->acknowledged, uint32_t, i);
		INSIST(self, !i || id > g_array_index(self->acknowledged, uint32_t, i - 1),
		       "the id %u was given twice", id);
		check_history(self, id);
		check_attempts(self, id);
	}
	for (uint32_t i = 0; i < WORLD_NODES; i++)
		INSIST(self, !self->agents[i].steps->len, "n%u is left with a step's record",
		       i + 1);
}

int main(int argc, char **argv)
{
	uint32_t first = 0;
	uint32_t count = 0;
	if (argc != 3 || !number_parse_u32(argv[1], 0, INT32_MAX, &first) ||
	    !number_parse_u32(argv[2], 1, INT32_MAX, &count)) {
		fprintf(stderr, "usage: faults FIRST_SEED COUNT\n");
		return 2;
	}
	/* In memory where that can be had, since every turn is synced. */
	g_autofree char *folder =
		g_build_filename(access("/dev/shm", W_OK) ? g_get_tmp_dir() : "/dev/shm",
				 "slipway-sim.XXXXXX", NULL);
	if (!g_mkdtemp(folder))
		return 1;
	unsigned jobs = 0;
	unsigned starts = 0;
	unsigned crashes = 0;
	unsigned unstarted = 0;
	unsigned late = 0;
	for (uint32_t seed = first; seed < first + count; seed++) {
		world *self = world_new(seed, folder);
		storm(self);
		calm(self);
		check_end(self);
		jobs += self->acknowledged->len;
		starts += g_hash_table_size(self->starts);
		crashes += self->crashes - 1;
		unstarted += g_hash_table_size(self->unstarted);
		late += self->late_results;
		world_free(self);
	}
	g_autofree char *path = g_build_filename(folder, "state.db", NULL);
	unlink(path);
	rmdir(folder);
	printf("%u seeds: %u jobs, %u starts of steps, %u failed launches, %u late results, %u "
	       "crashes of the controller\n",
	       count, jobs, starts, unstarted, late, crashes);
	return 0;
}
