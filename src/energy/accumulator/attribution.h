/* Dividing one device's energy over one interval. Pure, and exact: the parts add up to the whole,
 * whatever the order of the claims. docs/meters.md gives the model. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All of a device, for all of an interval. */
#define HELD_WHOLE (UINT64_C(1) << 30)

typedef struct {
	uint64_t key;  /* decides who gets the odd microjoule; no two claims have the same */
	uint64_t held; /* of HELD_WHOLE. Claims that exceed it together are scaled down. */
	uint64_t cpu_us;
	bool exclusive; /* its dynamic part follows `held` too, whoever used the CPUs */

	uint64_t static_uj, dynamic_uj; /* the result */
} energy_claim;

typedef struct {
	uint64_t static_uj, dynamic_uj;
	bool by_use;        /* the dynamic part follows CPU time, and not what is held */
	uint64_t system_us; /* CPU time that no claim has */

	uint64_t idle_uj, other_uj; /* the result */
} energy_interval;

void energy_attribute(energy_interval *interval, energy_claim *claims, size_t count);
