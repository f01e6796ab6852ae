#include "cmd/slipway/energy/ask.h"

#include "base/timestamp.h"
#include "cmd/common/client.h"

/* It makes a report in one go, so it could answer no ping meanwhile. */
#define COLLECTOR_TIMEOUT_S 60

bool ask_set_start(void *member, const char *value)
{
	return timestamp_parse(value, clock_now_us(), TIMESTAMP_PAST, member) ||
	       refuse("a time looks like 2035-01-31, 2035-01-31T08:00, 08:00 or now-2days",
		      "invalid time: %s", value);
}

/* Times are whole seconds, but "now" should not leave out the one that has begun. */
bool ask_set_end(void *member, const char *value)
{
	*(int64_t *)member = TIME_NEVER;
	return !g_ascii_strcasecmp(value, "now") || ask_set_start(member, value);
}

EnergyJobChoice *ask_job_choice(const Target *target, arena *pool)
{
	EnergyJobChoice *choice = message_new(pool, energy_job_choice);
	choice->job = target->job;
	choice->has_het_offset = target->has_het_offset;
	choice->het_offset = target->het_offset;
	choice->array_tasks = target->array_tasks;
	return choice;
}

Message *ask_ledger(const ledger_location *ledger, Message *request, Message__BodyCase expected,
		    arena *pool)
{
	g_autoptr(GError) error = NULL;
	client_settings collector = { ledger->collector, .is_collector = true,
				      .timeout_us = COLLECTOR_TIMEOUT_S * SECOND_US,
				      .is_deadline = true };
	bool asks_collector = !ledger->dir && ledger->collector && *ledger->collector;
	g_autoptr(client) link =
		asks_collector ? client_open(&collector) : client_new(ledger->dir, CLIENT_ASKS);
	Message *answer = client_expect(link, request, expected, pool, &error);
	/* Slurm's sentence for that would blame the controller. */
	if (!answer && asks_collector && error->code == ERROR_UNREACHABLE)
		error->code = ERROR_SYSTEM;
	if (!answer)
		report_failure(NULL, error);
	return answer;
}
