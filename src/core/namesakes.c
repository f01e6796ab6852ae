/* For --dependency=singleton: each user's jobs by name, those with nodes first and then in order of
 * submission. A job is taken out before any of that changes. */
#include "core/array.h"
#include "core/internal.h"

#define COMPARE(left, right) ((left) < (right) ? -1 : (left) > (right))

static uint32_t rank_of(const job *target)
{
	if (job_has_started(target))
		return 0;
	return target->array ? target->array->id : target->id;
}

static int compare_groups(const job *left, const job *right)
{
	return left->uid != right->uid ? COMPARE(left->uid, right->uid)
				       : COMPARE((uintptr_t)left->name, (uintptr_t)right->name);
}

int namesakes_compare(const void *a, const void *b)
{
	const job *left = a;
	const job *right = b;
	int order = compare_groups(left, right);
	if (!order)
		order = COMPARE(left->name_rank, right->name_rank);
	return order ? order : COMPARE(left->id, right->id);
}

static GTreeNode *find_first(const core *self, const job *member)
{
	job probe = { .uid = member->uid, .name = member->name };
	return g_tree_lower_bound(self->namesakes, &probe);
}

bool namesakes_are_gone(const core *self, const job *leader)
{
	GTreeNode *first = find_first(self, leader);
	return first && ((const job *)g_tree_node_key(first))->name_rank == leader->name_rank;
}

void namesakes_enter(core *self, job *leader)
{
	g_tree_remove(self->namesakes, leader);
	leader->name_rank = rank_of(leader);
	g_tree_insert(self->namesakes, leader, leader);
}

void namesakes_leave(core *self, job *leader)
{
	g_tree_remove(self->namesakes, leader);
	GTreeNode *at = find_first(self, leader);
	uint32_t rank = at ? ((const job *)g_tree_node_key(at))->name_rank : 0;
	for (; at && rank; at = g_tree_node_next(at)) {
		job *next = g_tree_node_key(at);
		if (compare_groups(next, leader) || next->name_rank != rank)
			break;
		if (next->dependency)
			job_review_later(self, next);
	}
}
