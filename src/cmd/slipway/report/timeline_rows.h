/* Where jobs lie in a timeline of CPUs or of GPUs. Each node that has any is a row, which its CPUs
 * or GPUs divide from top to bottom. A job has a box for each unbroken range of them. When there
 * are too many boxes, a heat map is drawn instead, so bands of neighbouring rows also add up how
 * much of them was allocated. */
#pragma once

#include "cmd/slipway/report/series.h"
#include "wire/message.h"

#define TIMELINE_MAX_BOXES 8000U
#define TIMELINE_MAX_BANDS 48U

typedef enum {
	RESOURCE_CPUS,
	RESOURCE_GPUS,
	RESOURCE_COUNT
} resource;

typedef struct {
	char *node;
	uint32_t size;  /* its CPUs or GPUs */
	uint32_t index; /* once the rows are closed */
} timeline_row;

typedef struct {
	uint32_t run;
	double top, bottom; /* in rows */
} timeline_box;

typedef struct {
	resource kind;
	GPtrArray *all; /* timeline_row */
	GHashTable *by_node;
	uint64_t size; /* of them all */
	GArray *boxes; /* in the order of their runs; NULL once there are too many */
	uint32_t rows_in_band, band_count;
	series held[TIMELINE_MAX_BANDS];
} timeline_rows;

timeline_rows *timeline_rows_new(resource kind);
void timeline_rows_free(timeline_rows *self);

/* First every node is named, any number of times; then the rows are closed; then jobs are added. */
void timeline_rows_add_node(timeline_rows *self, const char *node, uint32_t size);
/* For a node that the cluster may no longer have. */
void timeline_rows_add_share(timeline_rows *self, const Share *share);
void timeline_rows_close(timeline_rows *self);
void timeline_rows_add_job(timeline_rows *self, const JobRecord *job, uint32_t run, span window,
			   span ran);
void timeline_rows_drop_boxes(timeline_rows *self);

/* The CPUs or GPUs of a band. */
uint64_t timeline_rows_band_size(const timeline_rows *self, uint32_t band);
