#include "cmd/common/listing/filter.h"

#include <grp.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/number.h"
#include "base/text.h"
#include "base/user.h"
#include "core/states.h"

void job_filter_clear(job_filter *filter)
{
	GHashTable *sets[] = { filter->uids,       filter->gids,     filter->names,
			       filter->partitions, filter->accounts, filter->qos,
			       filter->wckeys,     filter->lacking,  filter->nodes };
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_clear_pointer(&sets[i], g_hash_table_unref);
	id_list_clear(&filter->ids);
	*filter = (job_filter){ 0 };
}

/* Slurm's other states. No job has one here, but scripts ask for them. */
static bool is_foreign_state(const char *word)
{
	static const char *const names[][2] = {
		{ "BOOT_FAIL", "BF" },     { "CONFIGURING", "CF" },  { "PREEMPTED", "PR" },
		{ "REQUEUE_FED", "RF" },   { "REQUEUE_HOLD", "RH" }, { "RESIZING", "RS" },
		{ "RESV_DEL_HOLD", "RD" }, { "REVOKED", "RV" },      { "SIGNALING", "SI" },
		{ "SPECIAL_EXIT", "SE" },  { "STAGE_OUT", "SO" },    { "STOPPED", "ST" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!g_ascii_strcasecmp(word, names[i][0]) ||
		    !g_ascii_strcasecmp(word, names[i][1]))
			return true;
	}
	return false;
}

static bool add_state(void *member, const char *word)
{
	state_set *states = member;
	if (!g_ascii_strcasecmp(word, "all")) {
		states->members = UINT32_MAX;
		return true;
	}
	for (uint32_t state = 0; state < JOB_STATE_COUNT; state++) {
		if (!g_ascii_strcasecmp(word, job_state_name(state)) ||
		    !g_ascii_strcasecmp(word, job_state_code(state))) {
			states->members |= 1U << state;
			return true;
		}
	}
	if (is_foreign_state(word))
		return true;
	g_autoptr(GString) hint = g_string_new("the states are");
	for (uint32_t state = 0; state < JOB_STATE_COUNT; state++)
		g_string_append_printf(hint, " %s (%s),", job_state_name(state),
				       job_state_code(state));
	return refuse(g_string_append(hint, " or all")->str, "Invalid job state specified: %s",
		      word);
}

bool filter_add_states(void *member, const char *value)
{
	((state_set *)member)->given = true;
	return flag_each_word(member, value, add_state);
}

bool state_set_has(const state_set *states, uint32_t state)
{
	return !states->given || (states->members & (1U << MIN(state, 31)));
}

bool filter_add_names(void *member, const char *value)
{
	GHashTable **set = member;
	if (!*set)
		*set = g_hash_table_new_full(text_hash_any_case, text_equal_any_case, g_free, NULL);
	return flag_add_words(set, value);
}

static GHashTable *number_set(void *member)
{
	GHashTable **set = member;
	if (!*set)
		*set = g_hash_table_new(NULL, NULL);
	return *set;
}

static bool add_user(void *set, const char *word)
{
	uint32_t uid = 0;
	if (!user_parse(word, &uid))
		return refuse("give a user's name or number", "Invalid user: %s", word);
	g_hash_table_add(set, GUINT_TO_POINTER(uid));
	return true;
}

bool filter_add_users(void *member, const char *value)
{
	return flag_each_word(number_set(member), value, add_user);
}

bool filter_add_me(void *member, const char *value)
{
	g_hash_table_add(number_set(member), GUINT_TO_POINTER(getuid()));
	return true;
}

static bool add_group(void *set, const char *word)
{
	const struct group *entry = getgrnam(word);
	uint32_t gid = entry ? entry->gr_gid : 0;
	if (!entry && !number_parse_u32(word, 0, UINT32_MAX - 1, &gid))
		return refuse("give a group's name or number", "Invalid group: %s", word);
	g_hash_table_add(set, GUINT_TO_POINTER(gid));
	return true;
}

bool filter_add_groups(void *member, const char *value)
{
	return flag_each_word(number_set(member), value, add_group);
}

static bool has_number(GHashTable *set, uint32_t number)
{
	return !set || g_hash_table_contains(set, GUINT_TO_POINTER(number));
}

static bool has_word(GHashTable *set, const char *word)
{
	return !set || (word && g_hash_table_contains(set, word));
}

static bool has_any_word(GHashTable *set, const char *list)
{
	g_auto(GStrv) words = set ? g_strsplit(list, ",", -1) : NULL;
	for (char **word = words; set && *word; word++) {
		if (g_hash_table_contains(set, *word))
			return true;
	}
	return !set;
}

static bool has_any_node(GHashTable *set, const char *nodelist)
{
	if (!set)
		return true;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, NULL);
	for (size_t i = 0; names && i < names->len; i++) {
		if (g_hash_table_contains(set, names->pdata[i]))
			return true;
	}
	return false;
}

bool job_filter_passes(const job_filter *filter, const JobRecord *job)
{
	const JobSpec *spec = job->spec;
	return has_number(filter->uids, job->uid) && has_number(filter->gids, job->gid) &&
	       has_word(filter->names, spec->name) &&
	       has_any_word(filter->partitions, job->partition) &&
	       has_word(filter->accounts, spec->account) && has_word(filter->qos, spec->qos) &&
	       has_word(filter->wckeys, spec->wckey) && has_word(filter->lacking, NULL) &&
	       has_any_node(filter->nodes, job->nodelist);
}

void job_filter_narrow(const job_filter *filter, JobQuery *query, arena *pool)
{
	/* Ids narrow it enough, and another user's job must not look like an unknown one. */
	if (filter->ids.targets) {
		id_list_narrow(&filter->ids, query, pool);
		return;
	}
	if (filter->names) {
		guint count = 0;
		query->names =
			arena_adopt(pool, g_hash_table_get_keys_as_array(filter->names, &count));
		query->n_names = count;
	}
	if (!filter->uids)
		return;
	query->uids = arena_array(pool, uint32_t, g_hash_table_size(filter->uids));
	GHashTableIter each;
	g_hash_table_iter_init(&each, filter->uids);
	for (void *uid = NULL; g_hash_table_iter_next(&each, &uid, NULL);)
		query->uids[query->n_uids++] = GPOINTER_TO_UINT(uid);
}
