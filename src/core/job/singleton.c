/* For --dependency=singleton: each user's jobs by name, those with nodes first and then in order of
 * submission. A job is taken out before any of that changes.
 *
 * An array counts as one job, whose tasks do not wait for each other. So at most one job of a name
 * is free to start: the first that waits, if no other has nodes. Whenever that becomes another job,
 * both are reviewed. */
#include "core/internal.h"
#include "core/job/array.h"

static uint32_t family_of(const job *target)
{
	return target->array ? target->array->id : target->id;
}

static int compare_groups(const job *left, const job *right)
{
	return left->uid != right->uid
		       ? COMPARE(left->uid, right->uid)
		       : COMPARE((uintptr_t)left->singleton_name, (uintptr_t)right->singleton_name);
}

int singleton_compare(const void *a, const void *b)
{
	const job *left = a;
	const job *right = b;
	int order = compare_groups(left, right);
	if (!order)
		order = COMPARE(left->name_rank, right->name_rank);
	if (!order)
		order = COMPARE(family_of(left), family_of(right));
	return order ? order : COMPARE(left->id, right->id);
}

static GTreeNode *find_from(const core *self, const job *member, uint32_t rank, uint32_t family)
{
	job probe = { .uid = member->uid,
		      .singleton_name = member->singleton_name,
		      .name_rank = rank,
		      .id = family };
	return g_tree_lower_bound(self->jobs_by_name, &probe);
}

/* NULL past the last job of that user and name. */
static job *job_at(GTreeNode *place, const job *member)
{
	job *found = place ? g_tree_node_key(place) : NULL;
	return found && !compare_groups(found, member) ? found : NULL;
}

/* The rank of the job that is free to start, or 0. */
static uint32_t free_rank(const core *self, const job *member)
{
	const job *waiting =
		self->has_singletons ? job_at(find_from(self, member, 1, 0), member) : NULL;
	if (!waiting)
		return 0;
	const job *first = g_tree_node_key(find_from(self, member, 0, 0));
	if (family_of(first) == waiting->name_rank)
		first = g_tree_node_key(find_from(self, member, 0, waiting->name_rank + 1));
	return first->name_rank ? waiting->name_rank : 0;
}

bool singleton_may_start(const core *self, const job *leader)
{
	return free_rank(self, leader) == leader->name_rank;
}

static void review_rank(core *self, const job *member, uint32_t rank)
{
	for (GTreeNode *at = rank ? find_from(self, member, rank, 0) : NULL;;
	     at = g_tree_node_next(at)) {
		job *next = job_at(at, member);
		if (!next || next->name_rank != rank)
			break;
		if (next->dependency || next->singleton)
			job_review_later(self, next);
	}
}

static void review_change(core *self, const job *member, uint32_t was_free)
{
	uint32_t is_free = free_rank(self, member);
	if (is_free == was_free)
		return;
	review_rank(self, member, was_free);
	review_rank(self, member, is_free);
}

void singleton_add(core *self, job *leader)
{
	self->has_singletons |= leader->singleton;
	if (!leader->singleton_name)
		leader->singleton_name = g_ref_string_new_intern(leader->spec->name);
	uint32_t was_free = free_rank(self, leader);
	g_tree_remove(self->jobs_by_name, leader);
	leader->name_rank = job_has_started(leader) ? 0 : family_of(leader);
	g_tree_insert(self->jobs_by_name, leader, leader);
	review_change(self, leader, was_free);
}

void singleton_remove(core *self, job *leader)
{
	uint32_t was_free = free_rank(self, leader);
	g_tree_remove(self->jobs_by_name, leader);
	review_change(self, leader, was_free);
	g_clear_pointer(&leader->singleton_name, g_ref_string_release);
}
