/* The progress of some jobs as one line of text. */
#pragma once

#include "cmd/slipway/wait/time_left.h"

typedef struct {
	unsigned columns; /* the most that it may take */
	bool has_colour, has_unicode;
} bar_style;

/* "40/100 done, 2 failed, 16 running, 42 pending, about 1:20 left" */
char *bar_sentence(const Progress *progress, time_left left);
/* A bar and as much of that as fits, with no newline. */
char *bar_draw(const Progress *progress, time_left left, const bar_style *style);
