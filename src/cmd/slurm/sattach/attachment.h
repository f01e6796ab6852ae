/* sattach's link to a step's first node, from the dial to the step's end. */
#pragma once

#include "wire/message.h"

#define EVERY_TASK UINT32_MAX

typedef struct {
	uint32_t filters[3]; /* for each standard stream: a rank, or EVERY_TASK */
	bool label, layout, pty, quiet;
} attachment_options;

typedef enum {
	ATTACHMENT_FAILED, /* it has said why */
	ATTACHMENT_SHOWED_LAYOUT,
	ATTACHMENT_ENDED, /* with the step */
} attachment_outcome;

/* Writes block, which holds up nobody else. No signal is caught: to die is to detach. */
attachment_outcome attachment_run(const StepPart *first, const attachment_options *options);
