/* Prometheus's text format, version 0.0.4. Every name gets "slipway_" in front. */
#pragma once

#include <glib.h>

typedef struct {
	GString *text;
	const char *family;
} exposition;

/* Begins a family, to which the samples that follow belong. It is a counter if its name ends in
 * "_total", and otherwise a gauge. */
void exposition_family(exposition *self, const char *name, const char *help);
/* The value is followed by pairs of a label's name and any text, and then NULL. */
void exposition_sample(exposition *self, double value, ...) G_GNUC_NULL_TERMINATED;
/* A family of one sample with no labels. */
void exposition_single(exposition *self, const char *name, const char *help, double value);
