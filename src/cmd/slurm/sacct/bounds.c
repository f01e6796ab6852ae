#include "cmd/slurm/sacct/bounds.h"

#include <string.h>

#include "base/duration.h"
#include "base/number.h"
#include "core/states.h"

void job_bounds_clear(job_bounds *self)
{
	g_clear_pointer(&self->reasons, g_hash_table_unref);
	g_clear_pointer(&self->features, g_hash_table_unref);
}

static bool scan_count(const char **text, int64_t *count)
{
	uint64_t number = 0;
	if (!number_scan(text, UINT32_MAX, &number))
		return false;
	bool kilo = g_ascii_tolower(**text) == 'k';
	*text += kilo;
	*count = (int64_t)number * (kilo ? 1024 : 1);
	return true;
}

bool bounds_set_range(void *member, const char *value)
{
	range *allowed = member;
	const char *at = value;
	bool valid = scan_count(&at, &allowed->least);
	allowed->most = allowed->least;
	if (valid && *at == '-') {
		at++;
		valid = scan_count(&at, &allowed->most);
	}
	return (valid && !*at && allowed->most && allowed->least <= allowed->most) ||
	       refuse("give a count, or a range such as 2-8", "Invalid range: %s", value);
}

bool bounds_set_time(void *member, const char *value)
{
	int64_t *seconds = member;
	if (!duration_parse(value, seconds))
		return refuse("a limit looks like 90, 1:30:00 or 2h", "Invalid time limit: %s",
			      value);
	*seconds = *seconds < 0 ? INT64_MAX : *seconds;
	return true;
}

static bool is_within(range allowed, int64_t value)
{
	return value >= allowed.least && (!allowed.most || value <= allowed.most);
}

static bool names_every(GHashTable *features, const char *constraint)
{
	g_auto(GStrv) named = g_strsplit_set(constraint ? constraint : "", "&|,*()[]", -1);
	GHashTableIter each;
	g_hash_table_iter_init(&each, features);
	for (void *feature = NULL; g_hash_table_iter_next(&each, &feature, NULL);) {
		if (!g_strv_contains((const char **)named, feature))
			return false;
	}
	return true;
}

bool job_bounds_pass(const job_bounds *self, const JobRecord *job)
{
	/* As in Slurm, -k alone asks for that very limit. */
	range limit = self->time_limit_s;
	limit.most = limit.most ? limit.most : limit.least;
	return is_within(self->nodes, job->nodes) && is_within(self->cpus, job->cpus) &&
	       is_within(limit, job->time_limit_s < 0 ? INT64_MAX : job->time_limit_s) &&
	       (!self->reasons ||
		g_hash_table_contains(self->reasons, job_reason_name(job->reason))) &&
	       (!self->features || names_every(self->features, job->spec->constraint));
}
