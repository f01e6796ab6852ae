/* A report in the three forms of `slipway energy`. */
#pragma once

#include <stdbool.h>

#include "format/energy_figure.h"
#include "wire/energy_sum.h"

typedef struct {
	const char *word;    /* for --by, and in CSV */
	const char *plural;  /* the key in JSON */
	const char *heading; /* of the column of names */
	const char *unnamed; /* stands for an empty name in text */
	bool has_detail, has_idle, needs_jobs;
} group_words;

#define GROUP_LAST ENERGY_GROUP__ENERGY_BY_STEP
/* By EnergyGroup. */
extern const group_words energy_groups[GROUP_LAST + 1];

typedef struct {
	const EnergyReport *report; /* with users' names for their uids, and only known groups */
	bool of_jobs;               /* rather than of the cluster */
	bool power;                 /* list the power over time, rather than the tables */
} energy_view;

void energy_print_text(const energy_view *view);
void energy_print_json(const energy_view *view);
void energy_print_csv(const energy_view *view);
