/* Users' names. Limits, accounts, mail and hooks go by them, so they follow from the uid and are
 * never the client's word. A directory service may be slow or hang: it is asked off the loop, one
 * uid at a time so that the store keeps its thread, and only a user's first command waits. */
#include <pwd.h>
#include <unistd.h>

#include "controller/access.h"
#include "controller/peer.h"

#define FRESH_US (60 * SECOND_US)

typedef struct {
	uv_work_t request;
	struct names *names;
	uint32_t uid;
	const char *name; /* interned; NULL until the first answer */
	int64_t asked_us;
	bool queued;
	GPtrArray *waiting; /* peers */
	const char *found;  /* the thread's answer; NULL for none */
} user_entry;

struct names {
	uv_loop_t *loop;
	GHashTable *users; /* from a uid to its user_entry */
	GQueue asking;     /* the first is being looked up */
};

static const char *number_of(uint32_t uid)
{
	g_autofree char *number = g_strdup_printf("%u", uid);
	return g_intern_string(number);
}

static void ask_directory(uv_work_t *request)
{
	user_entry *user = (user_entry *)request;
	struct passwd entry;
	struct passwd *found = NULL;
	int status = ERANGE;
	for (size_t size = 4 * KIB; status == ERANGE && size <= MIB; size *= 4) {
		g_autofree char *space = g_malloc(size);
		status = getpwuid_r(user->uid, &entry, space, size, &found);
		user->found = found ? g_intern_string(entry.pw_name) : NULL;
	}
}

static void ask_next(struct names *self);

/* A name that is known outlasts a directory that has stopped answering. */
static void on_answer(uv_work_t *request, int status)
{
	user_entry *user = (user_entry *)request;
	if (user->found || !user->name)
		user->name = user->found ? user->found : number_of(user->uid);
	user->queued = false;
	FOR_POINTERS (peer *, each, user->waiting) {
		each->user_name = user->name;
		if (each->link)
			link_pause(each->link, false);
	}
	g_ptr_array_set_size(user->waiting, 0);
	g_queue_pop_head(&user->names->asking);
	ask_next(user->names);
}

static void ask_next(struct names *self)
{
	user_entry *first = g_queue_peek_head(&self->asking);
	if (first)
		uv_queue_work(self->loop, &first->request, ask_directory, on_answer);
}

static user_entry *entry_of(controller *owner, uint32_t uid)
{
	if (!owner->names) {
		owner->names = g_new(struct names, 1);
		*owner->names = (struct names){ owner->loop, g_hash_table_new(NULL, NULL) };
	}
	user_entry *user = g_hash_table_lookup(owner->names->users, GUINT_TO_POINTER(uid));
	if (user)
		return user;
	user = g_new(user_entry, 1);
	*user = (user_entry){ .names = owner->names, .uid = uid };
	user->waiting = g_ptr_array_new_with_free_func((GDestroyNotify)peer_unref);
	g_hash_table_insert(owner->names->users, GUINT_TO_POINTER(uid), user);
	return user;
}

void user_names_look_up(peer *who)
{
	if (who->role == ROLE_STRANGER)
		return;
	if (who->uid == getuid()) {
		who->user_name = who->controller->owner_name;
		return;
	}
	user_entry *user = entry_of(who->controller, who->uid);
	who->user_name = user->name ? user->name : number_of(who->uid);
	if (!user->name) {
		link_pause(who->link, true);
		g_ptr_array_add(user->waiting, peer_ref(who));
	}
	int64_t now_us = g_get_monotonic_time();
	if (user->queued || (user->name && now_us - user->asked_us < FRESH_US))
		return;
	user->queued = true;
	user->asked_us = now_us;
	g_queue_push_tail(&user->names->asking, user);
	if (user->names->asking.length == 1)
		ask_next(user->names);
}
