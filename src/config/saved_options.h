/* The options that shape a cluster: as given, as its folder remembers them, and as the config
 * that follows from them. */
#pragma once

#include "config/config.h"

/* The options that take one value. */
typedef enum {
	SAVED_NODES,
	SAVED_NODE_NAMES,
	SAVED_CPUS,
	SAVED_MEMORY,
	SAVED_GPUS,
	SAVED_VALUE_COUNT,
} saved_options_value;

typedef struct {
	char *values[SAVED_VALUE_COUNT]; /* in one spelling, so they compare; NULL if not given */
	GPtrArray *config_paths;         /* of each --config; none if one cannot be read again */
	config_lines *config;            /* --config; NULL if not given */
	config_lines *sets;              /* each --set */
	config_lines *invited;           /* by 20dd152, until a controller has taken them in */
	config_lines *dynamic;    /* the store's nodes; only read, to check the rest against */
	config_lines *allocation; /* of `slipway nest`, in place of the other nodes */
} saved_options;

saved_options *saved_options_new(void);
void saved_options_free(saved_options *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(saved_options, saved_options_free)

/* Takes one option, named without its dashes. A file is read at once. */
bool saved_options_add(saved_options *self, const char *option, const char *argument,
		       GError **error);

bool saved_options_is_empty(const saved_options *self);
/* What its options say of a node's size, as " CPUs=4 RealMemory=8000". */
char *saved_options_sizes(const saved_options *self);

/* What `dir` remembers; nothing if it holds no cluster yet. */
saved_options *saved_options_load(const char *dir, GError **error);
/* Lets the options in `given` replace those of the same name; a --set is named by its key.
 * Returns the first one that made a difference, for a message, or NULL. */
char *saved_options_merge(saved_options *self, const saved_options *given);

/* Reads the files of --config again, and sets *changed if they have been edited. */
bool saved_options_reread(saved_options *self, bool *changed, GError **error);
/* Fails if going from `before` to `self` would leave an edit without effect: one of the files that
 * a --set overrides, or one of the config in `dir`, which is about to be written anew. */
bool saved_options_check_edits(const saved_options *self, const saved_options *before,
			       const char *dir, GError **error);

/* The allocation in `given` replaces the last one. With none, a nest's cluster becomes idle: it
 * keeps the last one's nodes to check jobs against, and they stay down. */
void saved_options_move(saved_options *self, const saved_options *given);

config *saved_options_config(const saved_options *self, GError **error);
/* Remembers the options in `dir`, and writes the config that its daemons read. */
bool saved_options_save(const saved_options *self, const char *dir, GError **error);
