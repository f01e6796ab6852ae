/* The colours of jobs: by user, or by name where all are one user's. Those that held the most CPU
 * time have a colour each, and the rest share one. */
#pragma once

#include "cmd/slipway/report/html.h"

#define PALETTE_COLOURS 7

typedef struct {
	bool by_user, has_rest;
	const char *keys[PALETTE_COLOURS]; /* they point into the runs */
	size_t count;
} palette;

palette palette_choose(const GArray *runs);
/* A class of the style sheet. */
const char *palette_style(const palette *self, const run *of);
void palette_add_keys(const palette *self, html *page);
