/* Usage, which decays without a timer, and the ranks that follow from it.
 *
 * An association's usage is stored as of the last moment at which its rate changed. Since then it
 * has followed a known curve, so it is exact whenever it is read, and after a restart.
 *
 * Ranks are those of the Fair Tree method (Cox and Morrison): siblings are ordered by their part of
 * the shares over their part of the usage, and every association below an account that comes first
 * comes before every association below the next. */
#include <math.h>

#include "core/sched/policy_state.h"

/* Ranking takes well under 1 us an entity, so it stays below a hundredth of the time. */
#define REST_PER_ENTITY_US 100

static double usage_at(const core *self, const assoc_entity *association, int64_t when_us)
{
	double seconds = (double)MAX(when_us - association->usage_us, 0) / SECOND_US;
	if (!self->policy->settings.half_life_s)
		return association->usage + association->rate * seconds;
	double decay = M_LN2 / (double)self->policy->settings.half_life_s;
	return association->usage * exp(-decay * seconds) -
	       association->rate * expm1(-decay * seconds) / decay;
}

static void advance(const core *self, assoc_entity *association, int64_t when_us)
{
	association->usage = usage_at(self, association, when_us);
	association->usage_us = MAX(association->usage_us, when_us);
}

void fair_share_add_rate(core *self, assoc_entity *association, double rate, int64_t when_us)
{
	/* Jobs are restored in no order: one may have begun before a moment already reached. */
	if (rate > 0 && when_us < association->usage_us && !association->id)
		association->usage += rate * (double)(association->usage_us - when_us) / SECOND_US;
	advance(self, association, when_us);
	association->rate = association->rate + rate < 1e-9 ? 0 : association->rate + rate;
	accounts_note_change(self, association);
}

static double level_of(const assoc_entity *target)
{
	if (!target->terms.shares)
		return 0;
	return target->level_usage > 0 ? target->level_shares / target->level_usage : INFINITY;
}

static int by_level(const void *a, const void *b)
{
	double left = level_of(*(const assoc_entity *const *)a);
	double right = level_of(*(const assoc_entity *const *)b);
	return COMPARE(right, left);
}

static void add_children(GPtrArray *level, const assoc_entity *account)
{
	double shares = 0;
	guint first = level->len;
	FOR_POINTERS (assoc_entity *, each, account->children) {
		if (!each->exists)
			continue;
		shares += each->terms.shares;
		g_ptr_array_add(level, each);
	}
	for (guint i = first; i < level->len; i++) {
		assoc_entity *each = level->pdata[i];
		each->level_shares = shares > 0 ? each->terms.shares / shares : 0;
		each->level_usage = account->usage > 0 ? each->usage / account->usage : 0;
	}
}

/* Associations that tie share a rank, and the children of accounts that tie are ranked together. */
/* NOLINTNEXTLINE(misc-no-recursion): accounts have a bounded number of levels. */
static void rank_level(GPtrArray *level, uint32_t associations, uint32_t *left)
{
	g_ptr_array_sort(level, by_level);
	for (guint first = 0, end = 0; first < level->len; first = end) {
		g_autoptr(GPtrArray) below = g_ptr_array_new();
		double share = (double)*left / MAX(associations, 1);
		for (; end < level->len && !by_level(&level->pdata[first], &level->pdata[end]);
		     end++) {
			assoc_entity *each = level->pdata[end];
			if (each->kind == KIND_ACCOUNT) {
				add_children(below, each);
				continue;
			}
			each->fair_share = share;
			--*left;
		}
		rank_level(below, associations, left);
	}
}

void fair_share_rank(core *self)
{
	account_tree *tree = &self->policy->accounts;
	uint32_t associations = 0;
	FOR_POINTERS (assoc_entity *, each, tree->entities)
		each->usage = each->kind == KIND_ASSOCIATION ? each->usage : 0;
	FOR_POINTERS (assoc_entity *, each, tree->entities) {
		if (each->kind != KIND_ASSOCIATION || !each->exists)
			continue;
		associations++;
		advance(self, each, self->now_us);
		for (assoc_entity *above = each->parent; above; above = above->parent)
			above->usage += each->usage;
	}
	g_autoptr(GPtrArray) top = g_ptr_array_new();
	add_children(top, tree->root);
	uint32_t left = associations;
	rank_level(top, associations, &left);
	tree->ranked_us = self->now_us;
}

void fair_share_refresh(core *self)
{
	const account_tree *tree = &self->policy->accounts;
	if (self->policy->settings.weights[FACTOR_FAIR_SHARE] &&
	    ABS(self->now_us - tree->ranked_us) >=
		    (int64_t)tree->entities->len * REST_PER_ENTITY_US)
		fair_share_rank(self);
}
