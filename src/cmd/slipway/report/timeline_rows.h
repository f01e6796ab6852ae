/* Where jobs lie in a timeline of CPUs or of GPUs. Each node that has any is a lane, which its CPUs
 * or GPUs divide from top to bottom. A job is a mark for each unbroken stretch of them; and for
 * when there are too many marks, bands of neighbouring lanes keep how much of them was held. */
#pragma once

#include "cmd/slipway/report/series.h"
#include "wire/message.h"

#define LANES_MAX_MARKS 8000U
#define LANES_MAX_BANDS 48U

typedef enum {
	RESOURCE_CPUS,
	RESOURCE_GPUS,
	RESOURCE_COUNT
} resource;

typedef struct {
	char *node;
	uint32_t size;  /* its CPUs or GPUs */
	uint32_t index; /* once the lanes are closed */
} lane;

typedef struct {
	uint32_t run;
	double top, bottom; /* in lanes */
} mark;

typedef struct {
	resource kind;
	GPtrArray *all; /* lane */
	GHashTable *by_node;
	uint64_t size; /* of them all */
	GArray *marks; /* in the order of their runs; NULL once there are too many */
	uint32_t lanes_in_band, band_count;
	series held[LANES_MAX_BANDS];
} lanes;

lanes *lanes_new(resource kind);
void lanes_free(lanes *self);

/* First every node is named, any number of times; then the lanes are closed; then jobs are added.
 */
void lanes_add_node(lanes *self, const char *node, uint32_t size);
/* For a node that the cluster may no longer have. */
void lanes_add_share(lanes *self, const Share *share);
void lanes_close(lanes *self);
void lanes_add_job(lanes *self, const JobRecord *job, uint32_t run, span window, span ran);
void lanes_drop_marks(lanes *self);

/* The CPUs or GPUs of a band. */
uint64_t lanes_band_size(const lanes *self, uint32_t band);
