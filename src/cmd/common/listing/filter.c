/* The options that fill a job_filter. */
#include <grp.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "base/user.h"
#include "cmd/common/listing/listing.h"
#include "core/states.h"

static bool add_id(void *ids, const char *word)
{
	Target target;
	if (!target_parse(word, &target))
		return refuse(TARGET_FORMS, "Invalid job id: %s", word);
	id_list_add(ids, &target);
	return true;
}

bool filter_add_ids(void *member, const char *value)
{
	id_list_add(member, NULL);
	return target_each_word(member, value, add_id);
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
