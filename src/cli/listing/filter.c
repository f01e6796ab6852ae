#include "cli/listing/filter.h"

#include <grp.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/number.h"
#include "base/user.h"
#include "cli/listing/target.h"
#include "core/states.h"

#define ANY UINT32_MAX

typedef struct {
	uint32_t job, het_offset, step;
} id_key;

void job_filter_clear(job_filter *filter)
{
	GHashTable *sets[] = { filter->ids.index,    filter->uids,     filter->gids, filter->names,
			       filter->partitions,   filter->accounts, filter->qos,  filter->wckeys,
			       filter->reservations, filter->nodes };
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_clear_pointer(&sets[i], g_hash_table_unref);
	g_clear_pointer(&filter->ids.targets, g_array_unref);
	*filter = (job_filter){ 0 };
}

static guint hash_id(const void *item)
{
	const id_key *key = item;
	return (key->job * 31 + key->het_offset) * 65599 + key->step;
}

static gboolean equal_ids(const void *first, const void *second)
{
	const id_key *a = first;
	const id_key *b = second;
	return a->job == b->job && a->het_offset == b->het_offset && a->step == b->step;
}

static void id_list_begin(id_list *ids)
{
	if (ids->targets)
		return;
	ids->targets = g_array_new(FALSE, FALSE, sizeof(Target));
	ids->index = g_hash_table_new_full(hash_id, equal_ids, g_free, NULL);
}

void id_list_add(id_list *ids, const Target *target)
{
	id_key key = { target->job, target->has_het_offset ? target->het_offset : ANY,
		       target->has_step ? target->step : ANY };
	id_list_begin(ids);
	g_array_append_val(ids->targets, *target);
	g_hash_table_add(ids->index, g_memdup2(&key, sizeof(key)));
}

static bool has_key(const id_list *ids, uint32_t job, uint32_t het_offset, const StepRecord *step)
{
	return g_hash_table_contains(ids->index, &(id_key){ job, het_offset, ANY }) ||
	       (step && g_hash_table_contains(ids->index, &(id_key){ job, het_offset, step->id }));
}

bool id_list_has(const id_list *ids, const JobRecord *job, const StepRecord *step)
{
	if (!ids->index || has_key(ids, job->id, ANY, step))
		return true;
	return job->het_leader && (has_key(ids, job->het_leader, ANY, step) ||
				   has_key(ids, job->het_leader, job->het_offset, step));
}

static bool add_id(void *member, const char *word)
{
	Target target;
	if (!target_parse(word, &target))
		return refuse(TARGET_FORMS, "Invalid job id: %s", word);
	id_list_add(member, &target);
	return true;
}

bool filter_add_ids(void *member, const char *value)
{
	id_list_begin(member);
	return flag_each_word(member, value, add_id);
}

/* Slurm's other states. No job has one here, but scripts ask for them. */
static bool is_foreign_state(const char *word)
{
	static const char *const names[][2] = {
		{ "BOOT_FAIL", "BF" },      { "CONFIGURING", "CF" }, { "DEADLINE", "DL" },
		{ "OUT_OF_MEMORY", "OOM" }, { "PREEMPTED", "PR" },   { "REQUEUE_FED", "RF" },
		{ "REQUEUE_HOLD", "RH" },   { "RESIZING", "RS" },    { "RESV_DEL_HOLD", "RD" },
		{ "REVOKED", "RV" },        { "SIGNALING", "SI" },   { "SPECIAL_EXIT", "SE" },
		{ "STAGE_OUT", "SO" },      { "STOPPED", "ST" },     { "SUSPENDED", "S" },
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

static guint hash_any_case(const void *word)
{
	guint hash = 0;
	for (const char *at = word; *at; at++)
		hash = hash * 33 + (guchar)g_ascii_tolower(*at);
	return hash;
}

static gboolean equal_any_case(const void *a, const void *b)
{
	return !g_ascii_strcasecmp(a, b);
}

bool filter_add_names(void *member, const char *value)
{
	GHashTable **set = member;
	if (!*set)
		*set = g_hash_table_new_full(hash_any_case, equal_any_case, g_free, NULL);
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
	       has_word(filter->partitions, job->partition) &&
	       has_word(filter->accounts, spec->account) && has_word(filter->qos, spec->qos) &&
	       has_word(filter->wckeys, spec->wckey) && has_word(filter->reservations, NULL) &&
	       has_any_node(filter->nodes, job->nodelist);
}

void job_filter_narrow(const job_filter *filter, JobQuery *query, arena *pool)
{
	const GArray *targets = filter->ids.targets;
	if (targets) {
		query->jobs = arena_array(pool, uint32_t, targets->len);
		for (size_t i = 0; i < targets->len; i++)
			query->jobs[query->n_jobs++] = g_array_index(targets, Target, i).job;
		/* Ids narrow it enough, and another user's job must not look like an unknown one.
		 */
		return;
	}
	if (!filter->uids)
		return;
	query->uids = arena_array(pool, uint32_t, g_hash_table_size(filter->uids));
	GHashTableIter each;
	g_hash_table_iter_init(&each, filter->uids);
	for (void *uid = NULL; g_hash_table_iter_next(&each, &uid, NULL);)
		query->uids[query->n_uids++] = GPOINTER_TO_UINT(uid);
}
