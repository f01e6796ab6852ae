/* The step's name service (MPI_Publish_name), as a state machine with no I/O. Node 0 keeps the
 * names, because it lives as long as the step. */
#pragma once

#include "mpi/effects.h"

#define NAMES_MAX_PUBLISHED 65536U
#define NAMES_MAX_WAITING 65536U /* requests of one node that have no answer yet */

typedef struct name_service name_service;

/* `port` is the one that was published, withdrawn or found; NULL if the request failed. */
typedef void names_answer(void *context, const char *port);

/* `out` outlives the service. */
name_service *names_new(const effects *out);
void names_free(name_service *self);

/* `port` is for publishing only, which fails if the name is taken. `free_context` is called whether
 * or not an answer comes. */
void names_ask(name_service *self, NameRequest__Verb verb, const char *service, const char *port,
	       names_answer *answer, void *context, GDestroyNotify free_context);
/* Ignores messages that are not its own. */
void names_receive(name_service *self, uint32_t from, const PeerMessage *message);
