/* The options that shape a cluster: as given, as its folder remembers them, and as the config
 * that follows from them. */
#pragma once

#include "config/config.h"

/* The options that take one value. */
typedef enum {
	RECIPE_NODES,
	RECIPE_NODE_NAMES,
	RECIPE_CPUS,
	RECIPE_MEMORY,
	RECIPE_GPUS,
	RECIPE_VALUE_COUNT,
} recipe_value;

typedef struct {
	char *values[RECIPE_VALUE_COUNT]; /* in one spelling, so they compare; NULL if not given */
	GPtrArray *config_paths;          /* of each --config; none if one cannot be read again */
	config_lines *config;             /* --config; NULL if not given */
	config_lines *sets;               /* each --set */
	config_lines *invited;            /* a line for each node of `slipway invite` */
	config_lines *allocation;         /* of `slipway nest`, in place of the other nodes */
} recipe;

recipe *recipe_new(void);
void recipe_free(recipe *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recipe, recipe_free)

/* Takes one option, named without its dashes. A file is read at once. */
bool recipe_add(recipe *self, const char *option, const char *argument, GError **error);

bool recipe_is_empty(const recipe *self);
/* Declares a node of another host, with the sizes in `given`. Returns whether that is a change. */
bool recipe_invite(recipe *self, const char *name, const recipe *given);

/* What `dir` remembers; nothing if it holds no cluster yet. */
recipe *recipe_load(const char *dir, GError **error);
/* Lets the options in `given` replace those of the same name; a --set is named by its key.
 * Returns the first one that made a difference, for a message, or NULL. */
char *recipe_merge(recipe *self, const recipe *given);

/* Reads the files of --config again, and sets *changed if they have been edited. */
bool recipe_reread(recipe *self, bool *changed, GError **error);
/* Fails if going from `before` to `self` would leave an edit without effect: one of the files that
 * a --set overrides, or one of the config in `dir`, which is about to be written anew. */
bool recipe_check_edits(const recipe *self, const recipe *before, const char *dir, GError **error);

/* The allocation in `given` replaces the last one. With none, a nest's cluster becomes idle: it
 * keeps the last one's nodes to check jobs against, and they stay down. */
void recipe_move(recipe *self, const recipe *given);

config *recipe_config(const recipe *self, GError **error);
/* Remembers the options in `dir`, and writes the config that its daemons read. */
bool recipe_save(const recipe *self, const char *dir, GError **error);
