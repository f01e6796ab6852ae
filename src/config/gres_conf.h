/* What the config declares of a node's GPUs, with the key Gres and in gres.conf. The lines of that
 * file join those of slurm.conf: Name or AutoDetect tells them apart. */
#pragma once

#include "base/gres.h"
#include "config/lines.h"

typedef struct {
	char *type;     /* or NULL */
	char *file;     /* or NULL */
	int first_core; /* of those near it, or -1 */
} declared_gpu;

typedef struct {
	GArray *gpus; /* declared_gpu; NULL if nothing is declared, so that it has what is found */
	bool detects_nvidia, detects_amd;
} gres_config;

void gres_config_clear(gres_config *self);
/* The declared GPUs as a list (base/gres.h). */
char *gres_config_format(const gres_config *self);

/* Adds the gres.conf that lies beside a config file, if there is one. */
bool gres_conf_add_file(config_lines *list, const char *config_path, GError **error);
bool gres_conf_is_line(const config_line *line);
/* Adds a note for each thing on any line that is about resources, and has no effect. */
void gres_conf_note_idle(const config_line *line, GPtrArray *notes);
/* The GPUs in a value of Gres, without any other resource. */
GArray *gres_conf_parse_key(const char *value, GError **error);

typedef struct gres_conf gres_conf;

/* Reads those of the lines that are gres.conf's. */
gres_conf *gres_conf_new(const config_lines *list, GError **error);
void gres_conf_free(gres_conf *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gres_conf, gres_conf_free)

/* `value` is what Gres says of the node, or NULL. */
bool gres_conf_for_node(const gres_conf *self, const char *node, const char *value,
			gres_config *made, GError **error);
