/* Lists of GPUs in Slurm's form: "gpu:a100:2(S:0),gpu:1". The config declares a node's GPUs this
 * way, and agents and records give them so, in the order of their numbers. Also lists of licences.
 */
#pragma once

#include "base/error.h"

#define GPU_TYPE_MAX_BYTES 63U
#define GPU_MAX_TYPES 8U /* on a node, or in a request */
#define GRES_NO_SOCKET (-1)

typedef struct {
	char type[GPU_TYPE_MAX_BYTES + 1]; /* in lower case; "" if it has none */
	uint32_t count;
	int socket;
} gres_item;

/* Reads "[TYPE:]COUNT" or "TYPE", which is one, and moves past it. */
bool gres_scan(const char **text, uint32_t max_count, gres_item *item);
/* An array of gres_item, of at most NODE_MAX_GPUS in all. NULL and "" are empty lists. */
GArray *gres_parse(const char *text, GError **error);
/* Adds GPUs to a list, as part of its last item if they are alike. `type` may be NULL. */
void gres_add(GArray *items, const char *type, int socket, uint32_t count);
char *gres_format(const GArray *items);

/* A type from a product's name: "NVIDIA H100 80GB HBM3" is "nvidia_h100_80gb_hbm3". */
char *gres_type_of_product(const char *name);
/* Whether `asked` is `type`, or whole words of it: "a10" is not part of "nvidia_a100". */
bool gres_type_matches(const char *type, const char *asked);

#define LICENSE_NAME_MAX_BYTES 127U

typedef struct {
	char name[LICENSE_NAME_MAX_BYTES + 1];
	uint32_t count;
} license_item;

/* An array of license_item, from "matlab:2,ansys". NULL and "" are empty lists. */
GArray *licenses_parse(const char *text, GError **error);
