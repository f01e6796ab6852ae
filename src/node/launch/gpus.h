/* The variables that tell a job which GPUs it has asked for and got. A set holds places in
 * the node's list of GPUs. */
#pragma once

#include "base/environment.h"
#include "wire/message.h"

/* CUDA_VISIBLE_DEVICES and the like. On a node with no GPU it changes nothing. */
void gpus_set_visible(environment *env, Gpu *const *gpus, size_t count, const bitset *set);
/* SLURM_GPUS and the other variables of the options in shape.proto, from `gpus` on. */
void gpus_set_asked(environment *env, const Shape *asked);
