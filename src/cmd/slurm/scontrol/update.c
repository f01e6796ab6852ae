/* Reading the words of an update. Every one is checked before anything is sent. */
#include "cmd/slurm/scontrol/update.h"

#include "base/duration.h"
#include "base/number.h"
#include "spec/update.h"

void *update_field(const update_key *key, void *change)
{
	if (key->path)
		return update_add(*(UpdateJob **)change, key->path);
	if (key->presence)
		G_STRUCT_MEMBER(protobuf_c_boolean, change, key->presence) = true;
	return G_STRUCT_MEMBER_P(change, key->field);
}

bool update_refuse_value(const update_key *key, const char *hint)
{
	return refuse(hint, "Invalid %s value", key->name);
}

bool update_set_text(const update_key *key, void *change, const char *value)
{
	*(const char **)update_field(key, change) = value;
	return true;
}

bool update_set_count(const update_key *key, void *change, const char *value)
{
	return number_parse_u32(value, 0, UINT32_MAX - 2, update_field(key, change)) ||
	       update_refuse_value(key, "give a whole number");
}

bool update_set_flag(const update_key *key, void *change, const char *value)
{
	bool is_on = !strcmp(value, "1") || !g_ascii_strcasecmp(value, "YES");
	*(protobuf_c_boolean *)update_field(key, change) = is_on;
	return is_on || !strcmp(value, "0") || !g_ascii_strcasecmp(value, "NO") ||
	       update_refuse_value(key, "give YES or NO");
}

bool update_set_duration(const update_key *key, void *change, const char *value)
{
	return duration_parse(value, update_field(key, change)) ||
	       update_refuse_value(key, "a time looks like 90 (minutes), 1:30:00 or 2h");
}

/* The key that a word has, or NULL. */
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

bool update_read_words(const update_key *keys, char **words, arena *pool, void *change)
{
	for (; *words; words++) {
		const char *value = NULL;
		const update_key *key = find_key(keys, *words, pool, &value);
		if (!key)
			return refuse_key(keys, *words);
		if (!key->set(key, change, value))
			return false;
	}
	return true;
}

bool update_records(scontrol *self, char **words)
{
	/* In order of precedence: an update of a job may name a partition. */
	static const update_key subjects[] = { { "JobId", 3 },         { "JobName", 4 },
					       { "Name", 2 },          { "NodeName", 4 },
					       { "PartitionName", 3 }, { NULL } };
	static scontrol_handler *const handlers[] = { update_jobs, update_jobs, update_jobs,
						      update_nodes, update_partition };
	/* "job 5" is "job=5". */
	if (words[1] && !strchr(words[0], '=') && !strchr(words[1], '=')) {
		words[1] = arena_adopt(self->pool, g_strconcat(words[0], "=", words[1], NULL));
		words++;
	}
	size_t first = G_N_ELEMENTS(handlers);
	for (char **word = words; *word; word++) {
		const char *value = NULL;
		const update_key *key = find_key(subjects, *word, self->pool, &value);
		first = key ? MIN(first, (size_t)(key - subjects)) : first;
	}
	if (first < G_N_ELEMENTS(handlers))
		return handlers[first](self, words);
	return refuse("say what to update, with JobId=, NodeName= or PartitionName=",
		      "No valid entity in update command");
}
