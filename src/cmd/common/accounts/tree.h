/* The controller's accounts, members, users and QOS, as a command sees them. */
#pragma once

#include "core/assoc/accounts.h"
#include "wire/message.h"

typedef struct {
	const AccountRecord *record;
	uint32_t depth;
} tree_item;

/* Accounts and members as tree_items, from the root down: an account, its members by name, and then
 * the accounts below it by name. */
GArray *tree_order(const SchedulerReport *report);
/* The records of one kind, by name. */
GPtrArray *tree_list(const SchedulerReport *report, entity_kind kind);
/* `account` is a member's, and otherwise NULL. */
const AccountRecord *tree_find(const SchedulerReport *report, entity_kind kind, const char *name,
			       const char *account);

static inline const char *account_of(const AccountRecord *record)
{
	return record->kind == KIND_ASSOCIATION ? record->parent : record->name;
}
