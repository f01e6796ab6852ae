/* What the page keeps of one attempt of a job, or of a step. It owns nothing, and its size is fixed
 * however long the record's text is. */
#pragma once

#include "cmd/slipway/report/series.h"
#include "wire/message.h"

#define RUN_NAME_CHARS 40
#define RUN_NOTE_CHARS 120
/* Enough to tell that a text is longer than what is shown of it. */
#define BYTES_FOR(chars) (4 * (chars) + 2)

typedef enum {
	OUTCOME_COMPLETED,
	OUTCOME_RUNNING,
	OUTCOME_PENDING,
	OUTCOME_CANCELLED,
	OUTCOME_FAILED, /* also by a limit, or with its node */
	OUTCOME_REQUEUED,
	OUTCOME_COUNT
} outcome;

/* Energy that can be added up. Without a method it is unknown, and not 0. */
typedef struct {
	double energy_uj;
	int method;
	double weight, covered; /* their ratio is the coverage */
} metered;

typedef struct {
	char id[BYTES_FOR(RUN_NAME_CHARS)], name[BYTES_FOR(RUN_NAME_CHARS)];
	char nodelist[BYTES_FOR(RUN_NAME_CHARS)], partition[BYTES_FOR(RUN_NAME_CHARS)];
	char explanation[BYTES_FOR(RUN_NOTE_CHARS)];
	uint32_t uid, attempt, state, reason;
	int wait_status;
	uint32_t jobs; /* more than 1 for an array's tasks that have not started */
	uint64_t cpus, gpus;
	int64_t submit_us, time_limit_s;
	span waited, ran;            /* until now if they go on; zeroed if they never began */
	uint64_t cpu_us, max_rss_kb; /* of a step that has ended */
	metered energy;
} run;

/* `step` may be NULL. `pool` is for scratch. */
run run_from_record(const JobRecord *job, const StepRecord *step, int64_t now_us, arena *pool);
outcome run_outcome(const run *self);
/* "completed", which is also a class of the style sheet. */
const char *outcome_word(outcome which);

metered metered_of_line(const EnergyLine *line);
void metered_add(metered *sum, const metered *more);
