/* Jobs and steps as boxes in a chart. */
#pragma once

#include "cmd/slipway/report/chart.h"

/* A run's boxes lie between these two, and share its tooltip. `style` gives the colour. */
void boxes_begin(const chart *in, const run *of, const char *style);
/* `top` and `height` are in percent. The run's name is in the box if `is_named`. */
void boxes_add(const chart *in, const run *of, double top, double height, bool is_named);
/* The tooltip opens at `y` percent from the top. */
void boxes_end(const chart *in, const run *of, double y);

/* The entries of a legend for the ways in which these runs did not complete. */
void boxes_add_keys(html *page, const GArray *runs);
