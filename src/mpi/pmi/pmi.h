/* What the parts of the PMI server share. socket.c reads each task's PMI_FD; a dialect (pmi1.c,
 * pmi2.c) turns the bytes into requests and words the replies; store.c holds what tasks put. */
#pragma once

#include "mpi/world.h"

#define PMI_KEY_MAX_BYTES 64
#define PMI_VALUE_MAX_BYTES 1024
#define PMI_REQUEST_MAX_BYTES (64 * KIB)

typedef struct pmi_task pmi_task;
typedef struct pmi_store pmi_store;
typedef struct pmi_probe pmi_probe;

/* Counted, because some are answered later. */
typedef struct {
	pmi_task *task;
	world *world;
	pmi_store *store;
	uint32_t rank;
	GHashTable *fields; /* strings that it owns; the command is under "cmd" */
	pmi_probe *probe;
} pmi_request;

pmi_request *pmi_request_ref(pmi_request *request);
void pmi_request_unref(void *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmi_request, pmi_request_unref)

/* NULL if there is none. */
const char *pmi_field(const pmi_request *request, const char *name);
void pmi_reply(const pmi_request *request, const char *text);
/* After this the task may begin again, in either dialect. */
void pmi_finalize(const pmi_request *request);
/* For an abort that carries no code: the status that the task now exits with stands in for it. */
void pmi_abort_on_exit(const pmi_request *request, const char *message);

typedef struct {
	const char *name;
	/* An error ends the step. */
	bool (*serve)(pmi_request *request, GError **error);
	const char *required[2]; /* fields */
} pmi_command;

typedef struct {
	uint32_t version, subversion;
	/* Reads the first request in `data`. Leaves *used at 0 if it is not all there yet. */
	bool (*parse)(const char *data, size_t size, size_t *used, GHashTable *fields,
		      GError **error);
	const pmi_command *commands; /* up to one with no name */
} pmi_dialect;

extern const pmi_dialect pmi1_dialect, pmi2_dialect;

/* What PMI tasks put and get: the step's key-value space, which a barrier merges across nodes, and
 * the attributes of the job and of this node. */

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

/* PMI_process_mapping, from which MPICH learns which ranks share a node. */

/* "(vector,(0,2,2))": triples of first node, number of nodes and ranks on each. The reader repeats
 * the list until it has placed every rank. */
char *pmi_mapping_format(const uint32_t *task_nodes, uint32_t task_count);

/* Slipway's own two requests in PMI-1, with which `slipway mpi-check` times the step tree. Their
 * bytes are made in the shepherd, because a PMI value holds only 1,024.
 *
 *   cmd=slipway_echo node=N bytes=B   B bytes go to that node, and come back
 *   cmd=slipway_fence bytes=B         a fence of all nodes, to which this one gives B bytes
 *
 * The reply to either is "cmd=slipway_result rc=0 bytes=B", with the count of bytes that arrived.
 * A node has one of these open at a time. */

#define PROBE_MAX_BYTES (16 * MIB)

/* Rows of pmi_command. */
bool pmi_probe_echo(pmi_request *request, GError **error);
bool pmi_probe_fence(pmi_request *request, GError **error);
