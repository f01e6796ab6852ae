#include "base/user.h"

#include <grp.h>
#include <pwd.h>

#include "base/number.h"

static const char *remember(GHashTable **names, uint32_t id, const char *(*look_up)(uint32_t))
{
	if (!*names)
		*names = g_hash_table_new(NULL, NULL);
	char *name = g_hash_table_lookup(*names, GUINT_TO_POINTER(id));
	if (!name) {
		const char *found = look_up(id);
		name = found ? g_strdup(found) : g_strdup_printf("%u", id);
		g_hash_table_insert(*names, GUINT_TO_POINTER(id), name);
	}
	return name;
}

static const char *look_up_user(uint32_t uid)
{
	const struct passwd *entry = getpwuid(uid);
	return entry ? entry->pw_name : NULL;
}

static const char *look_up_group(uint32_t gid)
{
	const struct group *entry = getgrgid(gid);
	return entry ? entry->gr_name : NULL;
}

const char *user_name(uint32_t uid)
{
	static GHashTable *names;
	return remember(&names, uid, look_up_user);
}

const char *group_name(uint32_t gid)
{
	static GHashTable *names;
	return remember(&names, gid, look_up_group);
}

bool user_parse(const char *text, uint32_t *uid)
{
	const struct passwd *entry = getpwnam(text);
	if (entry)
		*uid = entry->pw_uid;
	return entry || number_parse_u32(text, 0, UINT32_MAX - 1, uid);
}
