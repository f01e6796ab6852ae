/* Rows of cells, which line up when they are printed. A zeroed grid is empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define GRID_MAX_COLUMNS 12

typedef struct {
	GPtrArray *cells; /* row by row */
	size_t columns;   /* 0 during the first row */
	bool flush_left[GRID_MAX_COLUMNS];
} grid;

/* Takes over `text`. The first row says which way a column is flush. */
void grid_add_cell(grid *self, char *text, bool flush_left);
/* These make a printable copy: flush left, and flush right. */
void grid_add_words(grid *self, const char *text);
void grid_add_heading(grid *self, const char *text);
void grid_end_headings(grid *self);
/* Also frees it. */
void grid_print(grid *self);
