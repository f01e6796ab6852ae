/* What PMI tasks put and get: the step's key-value space, which a barrier merges across nodes, and
 * the attributes of the job and of this node. */
#pragma once

#include "mpi/pmi/pmi.h"

#define PMI_STORE_MAX_BYTES (32 * MIB) /* what the tasks of one node put */
#define PMI_STORE_MAX_WAITING 65536U   /* requests for node attributes */

/* `value` is NULL if there is none to give. */
typedef void pmi_answer(pmi_request *request, const char *value);

pmi_store *pmi_store_new(world *shared);
void pmi_store_free(pmi_store *store);

/* The name of the key-value space, which is also the job's id. */
const char *pmi_store_name(const pmi_store *store);

/* A put fails if its key or value is too long, or the store is full. A get gives NULL for what is
 * absent, and otherwise a string that is valid until the next put or barrier. */
bool pmi_store_put(pmi_store *store, const char *key, const char *value);
const char *pmi_store_get(pmi_store *store, const char *key);
/* Answers when every task of the step has entered. Fails if this one already has. */
bool pmi_store_barrier(pmi_store *store, pmi_request *request, pmi_answer *answer, GError **error);

const char *pmi_store_get_job_attribute(pmi_store *store, const char *key);
bool pmi_store_put_node_attribute(pmi_store *store, const char *key, const char *value);
/* With `wait`, the answer is held until some task puts the attribute. */
void pmi_store_get_node_attribute(pmi_store *store, const char *key, bool wait,
				  pmi_request *request, pmi_answer *answer);
