/* Shapes, allocations and the sizes of nodes, between the wire, the config and the core. */
#pragma once

#include "config/config.h"
#include "core/model.h"
#include "wire/message.h"

NodeAlloc *shapes_alloc(const node *where, const resources *held, uint32_t tasks, arena *pool);
resources shapes_held(const NodeAlloc *alloc);

/* What the config declares of a node. */
node_size shapes_declared(const node_config *declared);
/* The step's and its job's allocations of a node. */
void shapes_fill_grant(Grant *grant, const step *source, const node *where, arena *pool);
node_size shapes_registered(const Register *said);
