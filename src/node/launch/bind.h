/* The text of --cpu-bind and --mem-bind. Commands parse it to refuse a bad value before there is a
 * job, and each node parses it again to place its tasks. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"

typedef enum {
	BIND_CPUS,
	BIND_MEMORY,
} bind_subject;

typedef enum {
	BIND_DEFAULT, /* the text names no type */
	BIND_NONE,
	BIND_RANK,
	BIND_MAP,  /* a list with a number for each task */
	BIND_MASK, /* a list with a mask for each task */
	/* For CPUs only. A domain is a NUMA node, which Slurm calls an ldom. */
	BIND_THREADS,
	BIND_CORES,
	BIND_SOCKETS,
	BIND_DOMAINS,
	BIND_SPREAD,
	BIND_RANK_DOMAIN,
	BIND_MAP_DOMAIN,
	BIND_MASK_DOMAIN,
	/* For memory only. */
	BIND_LOCAL,
} bind_type;

typedef struct {
	bind_type type;
	const char *name; /* of the type, as Slurm's variables spell it: "none", "map_cpu:" */
	bool verbose, prefer;
	GPtrArray *items; /* a list's entries as typed, with repeats written out; or NULL */
} bind_spec;

/* NULL is the empty text. An error's message is the line that Slurm prints. Clear *spec either way.
 */
bool bind_parse(bind_spec *spec, bind_subject subject, const char *text, GError **error);
void bind_spec_clear(bind_spec *spec);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bind_spec, bind_spec_clear)

/* Adds the numbers that the list names for a node's task. A short list starts over. */
void bind_listed(const bind_spec *spec, uint32_t local_id, bitset *numbers);

/* Adds the bits of a hexadecimal mask with no prefix, which has to set some, all below `limit`. */
bool bind_parse_mask(const char *digits, uint32_t limit, bitset *numbers);
/* Lower-case hexadecimal with no prefix, of at least `digits` digits. */
char *bind_format_mask(const bitset *numbers, uint32_t digits);
