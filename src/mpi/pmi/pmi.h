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
