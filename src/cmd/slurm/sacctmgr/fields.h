/* What sacctmgr's listings can show, and what each shows unless it is told. */
#pragma once

#include "cmd/slurm/sacctmgr/sacctmgr.h"

/* The `item` of a row. */
typedef struct {
	const session *session;
	const AccountRecord *subject; /* what the line is about */
	const AccountRecord *terms;   /* the association or QOS that it shows, or NULL */
	uint32_t indent;
} item;

typedef struct {
	json_form form;
	const char *format, *with_associations;
} entity_listing;

extern const entity_listing listings[ENTITY_COUNT];

/* The same fields with the account flush left, or a tree's indents would not show. */
field *fields_for_tree(arena *pool);
