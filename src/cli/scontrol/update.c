/* update JobId=... and update NodeName=... Every word is checked before anything is sent. */
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/timestamp.h"
#include "cli/scontrol/scontrol.h"

/* A table of these ends in one with no name, and begins with the key that says what to update. */
typedef struct {
	const char *name;
	size_t shortest; /* abbreviation */
	flag_setter *set;
	bool relative; /* takes KEY+=VALUE and KEY-=VALUE, as KEY=+VALUE and KEY=-VALUE */
} update_key;

typedef struct {
	UpdateJob request;
	GArray *targets;
	bool changes;
} job_change;

typedef struct {
	UpdateNodes request;
	bool has_state;
} node_change;

static bool set_job_ids(void *member, const char *value)
{
	return add_job_ids(((job_change *)member)->targets, value);
}

static UpdateJob *changed(void *member)
{
	job_change *change = member;
	change->changes = true;
	return &change->request;
}

static bool set_name(void *member, const char *value)
{
	changed(member)->name = (char *)value;
	return true;
}

static bool set_comment(void *member, const char *value)
{
	changed(member)->comment = (char *)value;
	return true;
}

static bool set_time_limit(void *member, const char *value)
{
	UpdateJob *request = changed(member);
	int sign = (*value == '+') - (*value == '-');
	const char *length = value + (sign != 0);
	int64_t seconds = 0;
	bool valid = duration_parse(length, &seconds);
	/* Alone, 0 is no limit. As a change it is no change. */
	if (!valid || (sign && !g_ascii_isdigit(*length)))
		return refuse("a limit looks like 90, 1:30:00 or 2h, and a change like +10 or -10",
			      "Invalid TimeLimit value");
	request->has_time_limit_s = !sign;
	request->has_time_limit_change_s = sign != 0;
	request->time_limit_s = seconds;
	request->time_limit_change_s = sign * MAX(seconds, 0);
	return true;
}

static bool set_start_time(void *member, const char *value)
{
	UpdateJob *request = changed(member);
	request->has_begin_us = true;
	return timestamp_parse(value, clock_now_us(), TIMESTAMP_FUTURE, &request->begin_us) ||
	       refuse("a time looks like 2030-01-31T08:00, 16:00 or now+1hour",
		      "Invalid time specification: %s", value);
}

static const update_key job_keys[] = {
	{ "JobId", 3, set_job_ids },
	{ "JobName", 4, set_name },
	{ "Name", 2, set_name },
	{ "Comment", 3, set_comment },
	{ "TimeLimit", 5, set_time_limit, .relative = true },
	{ "StartTime", 2, set_start_time },
	{ "EligibleTime", 2, set_start_time },
	{ NULL },
};

static bool set_nodes(void *member, const char *value)
{
	((node_change *)member)->request.nodelist = (char *)value;
	return *value || refuse("give a list such as 'n[1-4]'", "NodeName is empty");
}

static bool set_state(void *member, const char *value)
{
	node_change *change = member;
	change->has_state = true;
	change->request.drain = !g_ascii_strcasecmp(value, "DRAIN");
	return change->request.drain || !g_ascii_strcasecmp(value, "RESUME") ||
	       !g_ascii_strcasecmp(value, "UNDRAIN") || !g_ascii_strcasecmp(value, "IDLE") ||
	       refuse("a node can be set to DRAIN or RESUME", "Invalid input: State=%s", value);
}

static bool set_reason(void *member, const char *value)
{
	((node_change *)member)->request.reason = *value ? (char *)value : NULL;
	return true;
}

static const update_key node_keys[] = {
	{ "NodeName", 4, set_nodes },
	{ "State", 1, set_state },
	{ "Reason", 1, set_reason },
	{ NULL },
};

/* Splits KEY=VALUE. NULL if the word is not that, or `keys` lack the key. */
static const update_key *find_key(const update_key *keys, const char *word, arena *pool,
				  const char **value)
{
	size_t length = strcspn(word, "+-=");
	const char *equals = word + length + (word[length] == '+' || word[length] == '-');
	if (*equals != '=')
		return NULL;
	bool relative = equals > word + length;
	*value = relative ? arena_adopt(pool, g_strdup_printf("%c%s", word[length], equals + 1))
			  : equals + 1;
	for (; keys->name; keys++) {
		if (length >= keys->shortest && !g_ascii_strncasecmp(word, keys->name, length) &&
		    (keys->relative || !relative))
			return keys;
	}
	return NULL;
}

static bool names_subject(const update_key *keys, char **words, arena *pool)
{
	const char *value = NULL;
	for (; *words; words++) {
		if (find_key(keys, *words, pool, &value) == keys)
			return true;
	}
	return false;
}

static bool refuse_key(const update_key *keys, const char *word)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (const update_key *key = keys + 1; key->name; key++)
		g_string_append_printf(names, " %s=", key->name);
	say_bare("Update of this parameter is not supported: %s", word);
	say_bare("Request aborted");
	report_hint("what can be updated:%s", names->str);
	return false;
}

static bool read_words(const update_key *keys, char **words, arena *pool, void *change)
{
	for (; *words; words++) {
		const char *value = NULL;
		const update_key *key = find_key(keys, *words, pool, &value);
		if (!key)
			return refuse_key(keys, *words);
		if (!key->set(change, value))
			return false;
	}
	return true;
}

static bool update_jobs(scontrol *self, char **words)
{
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(Target));
	job_change change = { UPDATE_JOB__INIT, targets };
	if (!read_words(job_keys, words, self->pool, &change))
		return false;
	if (!change.changes) {
		say_bare("No changes specified");
		return false;
	}
	bool succeeded = true;
	for (size_t i = 0; i < targets->len; i++) {
		change.request.target = &g_array_index(targets, Target, i);
		succeeded &= act_on_jobs(self, MESSAGE(UPDATE_JOB, update_job, &change.request));
	}
	return succeeded;
}

static bool update_nodes(scontrol *self, char **words)
{
	node_change change = { UPDATE_NODES__INIT };
	if (!read_words(node_keys, words, self->pool, &change))
		return false;
	if (!change.has_state)
		return refuse("give State=DRAIN with a Reason, or State=RESUME",
			      "No state specified");
	if (change.request.drain && !change.request.reason) {
		say_bare("You must specify a reason when DOWNING or DRAINING a node. Request "
			 "denied");
		report_hint("add Reason='...'");
		return false;
	}
	g_autoptr(GError) error = NULL;
	return client_expect(self->link, MESSAGE(UPDATE_NODES, update_nodes, &change.request),
			     MESSAGE__BODY_DONE, self->pool, &error) ||
	       say_bare_failure("slurm_update error", error);
}

bool update_records(scontrol *self, char **words)
{
	if (names_subject(job_keys, words, self->pool))
		return update_jobs(self, words);
	if (names_subject(node_keys, words, self->pool))
		return update_nodes(self, words);
	return refuse("say what to update, with JobId= or NodeName=",
		      "No valid entity in update command");
}
