/* Sends a file down the tree of a step that has one task on each node. */
#pragma once

#include "cmd/common/job_link.h"

typedef struct {
	int fd;
	const char *name;
	Broadcast *destination;
	uint32_t fanout; /* 0 is the cluster's TreeWidth */
} transfer_source;

/* Reports what goes wrong, and returns sbcast's exit status: a node's errno, if it has one. */
int transfer_run(job_link *to, const StepGranted *granted, const transfer_source *source);
