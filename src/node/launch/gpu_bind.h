/* --gpu-bind: which of its step's GPUs on a node each task sees. Maps and masks count those GPUs
 * from 0. A set holds places in the node's list of GPUs. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"

typedef enum {
	GPU_BIND_UNSET, /* only "verbose" was given */
	GPU_BIND_NONE,
	GPU_BIND_CLOSEST,
	GPU_BIND_PER_TASK,
	GPU_BIND_SINGLE,
	GPU_BIND_LIST,
} gpu_bind_type;

typedef struct {
	gpu_bind_type type;
	bool verbose;
	uint32_t count; /* GPUs for a task, or tasks for a single GPU */
	GArray *masks;  /* of a list: a bitset for each task, and then from the start again */
} gpu_bind;

bool gpu_bind_parse(gpu_bind *self, const char *text, GError **error);
void gpu_bind_clear(gpu_bind *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gpu_bind, gpu_bind_clear)

/* Fails if the list gives one of the node's `tasks` a GPU that the step does not have. */
bool gpu_bind_check(const gpu_bind *self, const bitset *held, uint32_t tasks, GError **error);
/* `near` are the GPUs on the sockets of the task's CPUs. */
bitset gpu_bind_choose(const gpu_bind *self, const bitset *held, uint32_t local_id,
		       const bitset *near);
