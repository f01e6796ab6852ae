/* What a step has used. */
#pragma once

#include <stdint.h>

typedef struct {
	uint64_t user_us, system_us, max_rss_kb;
} cpu_usage;
