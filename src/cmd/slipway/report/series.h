/* A quantity over the page's stretch of time, in a fixed number of equal columns. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COLUMNS 240

typedef struct {
	int64_t start_us, end_us;
} span;

/* The mean in each column. */
typedef struct {
	double at[COLUMNS];
} series;

/* What two spans have in common; if nothing, it ends before it starts. */
span span_common(span a, span b);
double span_seconds(span self);
/* Where a time lies in `window`: from 0 to 1. */
double span_place(span window, int64_t when_us);
span span_column(span window, size_t column);
size_t span_column_at(span window, int64_t when_us);

/* `amount` was held for all of `held`. */
void series_add(series *self, span window, span held, double amount);
double series_mean(const series *self);
double series_peak(const series *self);
