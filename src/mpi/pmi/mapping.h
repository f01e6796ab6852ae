/* PMI_process_mapping, from which MPICH learns which ranks share a node. */
#pragma once

#include <stdint.h>

/* "(vector,(0,2,2))": triples of first node, number of nodes and ranks on each. The reader repeats
 * the list until it has placed every rank. */
char *pmi_mapping_format(const uint32_t *task_nodes, uint32_t task_count);
