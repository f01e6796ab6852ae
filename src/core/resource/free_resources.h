/* What is free on a node: exactly, from its sets of CPUs; or by sums, for a forecast. */
#pragma once

#include "core/resource/shape.h"

/* What `used` leaves of `pool`, or with no pool of the whole node. `used` may be NULL too. */
free_resources free_resources_of(const node_size *size, const resources *pool,
				 const resources *used);
/* The cores from CPU `first` to before `end` whose threads are all in `pool` and not `busy`. */
uint32_t free_resources_count_cores(const node_size *size, uint32_t first, uint32_t end,
				    const bitset *pool, const bitset *busy);

/* Leaves in `free` what is free in `other` too. */
void free_resources_narrow(free_resources *free, const free_resources *other);
bool free_resources_have(const free_resources *free, const node_request *wanted);
/* A node request does not say which CPUs it takes, so these only estimate the cores: the first at
 * their fewest, so that what fits afterwards really does. Neither goes below 0 or beyond the node.
 */
void free_resources_take(free_resources *free, const node_size *size, const node_request *taken);
void free_resources_give_back(free_resources *free, const node_size *size,
			      const node_request *taken);
