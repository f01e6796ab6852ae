/* What a step has used. wire/usage.proto says what each figure means. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Slurm's wait status for what ran out of memory. sacct shows it as 0:125. */
#define WAIT_OUT_OF_MEMORY 253

typedef enum {
	USED_CPU_US,
	USED_RSS_KB,
	USED_VIRTUAL_KB,
	USED_MAJOR_FAULTS,
	USED_READ_BYTES,
	USED_WRITTEN_BYTES,
	USED_COUNT
} used_quantity;

typedef struct {
	uint64_t value;
	uint32_t node, task;
} usage_extreme;

typedef struct {
	uint64_t total;
	usage_extreme most, least;
} usage_tally;

typedef struct {
	uint64_t user_us, system_us, max_rss_kb;
	uint32_t tasks;
	usage_tally tallies[USED_COUNT];
} step_usage;

void usage_add_task(step_usage *sum, uint32_t rank, const uint64_t used[USED_COUNT]);
/* `node` is the part's place in the step's allocations. */
void usage_add_node(step_usage *sum, uint32_t node, const step_usage *part);
