/* How a node holds jobs to what they were given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	CONTAINMENT_AUTO,
	CONTAINMENT_CGROUP,
	CONTAINMENT_SAMPLING,
} containment_choice;

typedef struct {
	containment_choice method; /* Containment */
	bool limits_memory;        /* ConstrainRAMSpace */
	uint32_t swap_percent;     /* AllowedSwapSpace: of a job's memory, on top of it */
	uint32_t sample_ms;        /* JobAcctGatherFrequency; 0 is never */
} containment_config;
