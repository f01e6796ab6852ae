/* Priority, backfill and accounts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	BACKFILL_ORDER_AUTO,
	BACKFILL_ORDER_URGENCY,
	BACKFILL_ORDER_PRIORITY,
} backfill_choice;

typedef struct {
	unsigned multifactor; /* PriorityType: the weights count */
	uint32_t age_weight, fair_share_weight, size_weight, partition_weight, qos_weight;
	int64_t half_life_s; /* PriorityDecayHalfLife; negative is no decay */
	int64_t max_age_s;   /* PriorityMaxAge */
	bool favor_small;    /* PriorityFavorSmall */
	unsigned backfills;  /* SchedulerType */
	backfill_choice backfill_order;
	uint32_t backfill_depth;                /* BackfillDepth */
	bool enforce_associations, enforce_qos; /* AccountingStorageEnforce */
	const char *licenses;                   /* Licenses; interned, or NULL */
} scheduling_config;

/* Of a partition. The lists have commas between their names, and are interned or NULL. */
typedef struct {
	uint32_t tier, job_factor;
	const char *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
} partition_terms;
