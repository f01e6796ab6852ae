/* Usage, which decays without a timer, and the ranks that follow from it.
 *
 * A member's usage is stored as of the last moment at which its rate changed. Since then it has
 * followed a known curve, so it is exact whenever it is read, and after a restart.
 *
 * Ranks are those of the Fair Tree method (Cox and Morrison): siblings are ordered by their part of
 * the shares over their part of the usage, and every member below an account that comes first
 * comes before every member below the next. */
#include <math.h>

#include "base/clock.h"
#include "core/sched/policy_state.h"

/* Ranking takes well under 1 us an entry, so it stays below a hundredth of the time. */
#define REST_PER_ENTRY_US 100

static double usage_at(const core *self, const entry *member, int64_t when_us)
{
	double seconds = (double)MAX(when_us - member->usage_us, 0) / SECOND_US;
	if (!self->policy->settings.half_life_s)
		return member->usage + member->rate * seconds;
	double decay = M_LN2 / (double)self->policy->settings.half_life_s;
	return member->usage * exp(-decay * seconds) -
	       member->rate * expm1(-decay * seconds) / decay;
}

static void advance(const core *self, entry *member, int64_t when_us)
{
	member->usage = usage_at(self, member, when_us);
	member->usage_us = MAX(member->usage_us, when_us);
}

void fair_share_add_rate(core *self, entry *member, double rate, int64_t when_us)
{
	/* Jobs are restored in no order: one may have begun before a moment already reached. */
	if (rate > 0 && when_us < member->usage_us && !member->id)
		member->usage += rate * (double)(member->usage_us - when_us) / SECOND_US;
	advance(self, member, when_us);
	member->rate = member->rate + rate < 1e-9 ? 0 : member->rate + rate;
	accounts_note_change(self, member);
}

static double level_of(const entry *target)
{
	if (!target->terms.shares)
		return 0;
	return target->level_usage > 0 ? target->level_shares / target->level_usage : INFINITY;
}

static int by_level(const void *a, const void *b)
{
	double left = level_of(*(const entry *const *)a);
	double right = level_of(*(const entry *const *)b);
	return (left < right) - (left > right);
}

static void add_children(GPtrArray *level, const entry *account)
{
	double shares = 0;
	guint first = level->len;
	for (guint i = 0; i < account->children->len; i++) {
		entry *each = account->children->pdata[i];
		if (!each->exists)
			continue;
		shares += each->terms.shares;
		g_ptr_array_add(level, each);
	}
	for (guint i = first; i < level->len; i++) {
		entry *each = level->pdata[i];
		each->level_shares = shares > 0 ? each->terms.shares / shares : 0;
		each->level_usage = account->usage > 0 ? each->usage / account->usage : 0;
	}
}

/* Members that tie share a rank, and the children of accounts that tie are ranked together. */
/* NOLINTNEXTLINE(misc-no-recursion): accounts have a bounded number of levels. */
static void rank_level(GPtrArray *level, uint32_t members, uint32_t *left)
{
	g_ptr_array_sort(level, by_level);
	for (guint first = 0, end = 0; first < level->len; first = end) {
		g_autoptr(GPtrArray) below = g_ptr_array_new();
		double share = (double)*left / MAX(members, 1);
		for (; end < level->len && !by_level(&level->pdata[first], &level->pdata[end]);
		     end++) {
			entry *each = level->pdata[end];
			if (each->kind == ENTRY_ACCOUNT) {
				add_children(below, each);
				continue;
			}
			each->fair_share = share;
			--*left;
		}
		rank_level(below, members, left);
	}
}

void fair_share_rank(core *self)
{
	account_book *book = &self->policy->accounts;
	uint32_t members = 0;
	for (guint i = 0; i < book->entries->len; i++) {
		entry *each = book->entries->pdata[i];
		each->usage = each->kind == ENTRY_MEMBER ? each->usage : 0;
	}
	for (guint i = 0; i < book->entries->len; i++) {
		entry *each = book->entries->pdata[i];
		if (each->kind != ENTRY_MEMBER || !each->exists)
			continue;
		members++;
		advance(self, each, self->now_us);
		for (entry *above = each->parent; above; above = above->parent)
			above->usage += each->usage;
	}
	g_autoptr(GPtrArray) top = g_ptr_array_new();
	add_children(top, book->root);
	uint32_t left = members;
	rank_level(top, members, &left);
	book->ranked_us = self->now_us;
}

void fair_share_refresh(core *self)
{
	const account_book *book = &self->policy->accounts;
	if (self->policy->settings.weights[FACTOR_FAIR_SHARE] &&
	    ABS(self->now_us - book->ranked_us) >= (int64_t)book->entries->len * REST_PER_ENTRY_US)
		fair_share_rank(self);
}
