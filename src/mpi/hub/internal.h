/* What the hub's files share. */
#pragma once

#include "mpi/hub/hub.h"

typedef struct {
	void *handle;
	Namespace about;
	uint32_t *task_nodes;
} hub_step;

struct hub {
	const hub_host *host;
	GHashTable *steps;   /* by namespace */
	GHashTable *fetches; /* direct modex, by the request id under which its step has it */
	uint32_t next_request_id;
	GHashTable *collectives; /* by name, a queue of the rounds that are open */
	GHashTable *published;   /* by key */
	GQueue lookups;
};

/* hub.c */
void hub_grant(const hub *self, hub_caller caller, HubReply reply);
void hub_refuse(const hub *self, hub_caller caller);

/* collectives.c */
void collectives_open(hub *self);
void collectives_close(hub *self);
void collectives_enter(hub *self, hub_caller caller, const Collective *request);
void collectives_cancel(hub *self, const hub_step *gone);

/* publish.c */
void publish_open(hub *self);
void publish_close(hub *self);
void publish_add(hub *self, hub_caller caller, const Publish *request, int64_t now_us);
void publish_look_up(hub *self, hub_caller caller, const Lookup *request, int64_t now_us);
void publish_remove(hub *self, hub_caller caller, const Unpublish *request);
/* Drops a step's look-ups, which must not take what others could read. */
void publish_forget(hub *self, const hub_step *gone);
