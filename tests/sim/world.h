/* A cluster in one process: the real core, records and store, with made-up agents, links and clock.
 * Everything follows from a seed, so a failure can be played again. */
#pragma once

#include "controller/state.h"

#define WORLD_NODES 3

/* Either way on a link. An effect's kind names an order; the kinds of reports follow those. */
enum {
	REPORT_READY = EFFECT_STEP_ENDED + 1,
	REPORT_RELEASED,
	REPORT_EXPIRED,
	REPORT_RESULT,
	REPORT_FAULT, /* `flag` says whether it has one */
};

typedef struct {
	int kind;
	work_key key;
	uint32_t node;
	unsigned link; /* which of the node's links it was meant for */
	bool with_script, flag;
	uint64_t cpus;
	int64_t deadline_us;
	int wait_status;
	end_cause cause;
	int64_t end_us;
} note;

typedef struct {
	work_key key;
	uint64_t cpus;
	bool finished;
	end_cause told;
	int wait_status;
	int64_t end_us;
} made_up_step;

typedef struct {
	work_key key;
	uint64_t cpus;
	int64_t deadline_us;
	bool expired, interrupted, releasing;
	end_cause cause;
} made_up_job;

typedef struct world world;

typedef struct {
	world *world;
	uint32_t index;
	unsigned boots, link; /* links are numbered from 1 */
	bool connected;       /* as the agent sees it */
	bool broken;          /* its launches fail, as on a full disk */
	bool faulty;          /* it has noticed that */
	GArray *jobs, *steps;
	GArray *orders, *reports; /* on their way */
	GArray *said;             /* all that it has ever reported */
} made_up_agent;

struct world {
	uint32_t seed;
	GRand *random;
	int64_t now_us;
	controller controller;
	made_up_agent agents[WORLD_NODES];
	unsigned known_links[WORLD_NODES]; /* as the controller sees them; 0 is none */
	bool shares_cpus;                  /* jobs are suspended, which allows it */

	GArray *unsynced, *acknowledged; /* ids of jobs */
	GHashTable *starts;              /* of steps, as "job.attempt.step@node" */
	GHashTable *successes;           /* of scripts, as "job.attempt" */
	GHashTable *unstarted;           /* attempts whose launch has failed, likewise */
	unsigned crashes, late_results;
};

static inline uint32_t pick(world *self, uint32_t count)
{
	return (uint32_t)g_rand_int_range(self->random, 0, (gint32)count);
}

static inline bool one_in(world *self, uint32_t count)
{
	return pick(self, count) == 0;
}

#define INSIST(self, condition, ...) ((condition) ? (void)0 : world_fail(self, __VA_ARGS__))
void world_fail(const world *self, const char *format, ...) G_GNUC_PRINTF(2, 3) G_GNUC_NORETURN;

/* world.c: the controller's side */
world *world_new(uint32_t seed, const char *folder);
void world_free(world *self);
/* Commits what has happened. With `crashes`, the controller dies before it has sent anything. */
void world_turn(world *self, bool crashes);
/* What was not committed is lost. */
void world_restart(world *self);
void world_hear(world *self, const note *report);
void world_lose_link(world *self, uint32_t index);

/* agent.c: each returns whether there was anything to do. */
void agent_init(made_up_agent *self, world *owner, uint32_t index);
void agent_clear(made_up_agent *self);
bool agent_connect(made_up_agent *self);
bool agent_take_order(made_up_agent *self);
bool agent_send_report(made_up_agent *self);
bool agent_end_a_step(made_up_agent *self);
void agent_repeat_a_report(made_up_agent *self);
void agent_check_limits(made_up_agent *self);
/* From now on its launches fail, or work again. */
void agent_break(made_up_agent *self, bool broken);
void agent_disconnect(made_up_agent *self);
void agent_crash(made_up_agent *self, bool reboots);

/* users.c */
void users_submit(world *self);
void users_meddle(world *self);
/* Lets go of whatever would keep a job waiting for ever. */
void users_give_way(world *self);
/* The jobs in the core. */
GPtrArray *users_jobs(const world *self);
