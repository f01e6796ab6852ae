/* The text of --cpu-bind and --mem-bind. Commands parse it to refuse a bad value before there is a
 * job, and each node parses it again to place its tasks. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"
#include "core/states.h"
#include "wire/message.h"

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

/* Adds the bits of a hexadecimal mask with no prefix, which has to set some, all below `limit`. */
bool bind_parse_mask(const char *digits, uint32_t limit, bitset *numbers);
/* Lower-case hexadecimal with no prefix, of at least `digits` digits. */
char *bind_format_mask(const bitset *numbers, uint32_t digits);

/* Which CPUs and which memory each of a node's tasks is bound to. These are pure functions. Masks,
 * like the lists that users give, are in the kernel's numbers. */

typedef struct {
	const Topology *topology;
	const bitset *cpus; /* the step's, in the node's own numbering */
	uint32_t tasks;
	uint32_t cpus_per_task;    /* 0 is 1 */
	uint32_t threads_per_core; /* the most to use; 0 is all */
	task_distribution over_sockets;
} masks_step;

/* Each returns an array with a bitset for each task, in the order of their local ids. */

/* Fails if a list names something that the step does not have. */
GArray *masks_for_cpus(const masks_step *step, const bind_spec *spec, GError **error);
/* NUMA nodes, for tasks on `cpu_masks`. Fails if a list names one that the node does not have. */
GArray *masks_for_memory(const Topology *topology, const GArray *cpu_masks, const bind_spec *spec,
			 GError **error);

/* "0x00F0": as in Slurm's variables and errors, with a digit for every four of the node's CPUs. */
char *masks_format(const Topology *topology, const bitset *cpus);
