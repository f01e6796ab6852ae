/* The one step of the site's in which a nested cluster's agents run, as its srun sees it.
 *
 * The task on each node is an outpost (outpost.c). They talk by lines on the standard streams:
 *
 *   from each:  CREW_MARK offers NODE CPUS MB GPUS MACHINE     0 MB if the site has not said
 *   to all:     NODE=CPU_IDS                                   for each node, if the site has said
 *               NODE TOKEN                                     for each node
 *   from each:  CREW_MARK joined NODE
 *
 * The end of their input tells them to leave, so they do also when `nest` or its srun is killed. */
#pragma once

#include <poll.h>

#include "cmd/slipway/nest/site.h"

#define CREW_MARK "slipway-outpost"
#define CREW_FDS 3

typedef struct {
	const char *prefix; /* of the install on the nodes, or NULL */
	GPtrArray *srun;    /* more arguments */
	bool debug;
} crew_options;

typedef enum {
	HAND_ABSENT,
	HAND_OFFERED,
	HAND_JOINED,
} hand_stage;

typedef struct {
	const char *name;
	const site_grant *grant;
	hand_stage stage;
	uint32_t cpus, memory_mb, gpus;
	bool is_here; /* on this host */
} hand;

typedef struct {
	pid_t srun; /* 0 once the owner has reaped it */
	hand *hands;
	guint count;
	guint reports; /* so far: `count` when all have offered, and twice that when all have joined
			*/

	GHashTable *by_name;
	int fds[CREW_FDS]; /* srun's standard streams */
	GString *unsent, *line;
	GString *words; /* the end of what srun has said besides */
	bool debug;
} crew;

crew *crew_start(const site *where, const crew_options *options, GError **error);
void crew_free(crew *self);

/* For the owner's poll: fill in what to wait for, and act on the outcome. */
void crew_prepare(const crew *self, struct pollfd events[CREW_FDS]);
void crew_serve(crew *self);

void crew_send(crew *self, const char *node, const char *token);
void crew_dismiss(crew *self);

/* A host list of those that have not come as far. */
char *crew_laggards(const crew *self, hand_stage stage);
/* After a failure: shows what srun and the outposts have said. */
void crew_show_words(crew *self);
