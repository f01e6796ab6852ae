#include "cmd/slipway/report/series.h"

#include "base/clock.h"

span span_common(span a, span b)
{
	return (span){ MAX(a.start_us, b.start_us), MIN(a.end_us, b.end_us) };
}

double span_seconds(span self)
{
	return (double)MAX(self.end_us - self.start_us, 0) / SECOND_US;
}

double span_place(span window, int64_t when_us)
{
	double place = span_seconds((span){ window.start_us, when_us }) / span_seconds(window);
	return MIN(place, 1);
}

span span_column(span window, size_t column)
{
	double width_us = (double)(window.end_us - window.start_us) / COLUMNS;
	return (span){ window.start_us + (int64_t)(width_us * (double)column),
		       window.start_us + (int64_t)(width_us * (double)(column + 1)) };
}

size_t span_column_at(span window, int64_t when_us)
{
	size_t column = (size_t)(span_place(window, when_us) * COLUMNS);
	return MIN(column, COLUMNS - 1);
}

void series_add(series *self, span window, span held, double amount)
{
	double from = span_place(window, held.start_us) * COLUMNS;
	double to = span_place(window, held.end_us) * COLUMNS;
	for (size_t i = (size_t)from; from < to && (double)i < to; i++)
		self->at[i] += amount * (MIN(to, (double)i + 1) - MAX(from, (double)i));
}

double series_mean(const series *self)
{
	double sum = 0;
	for (size_t i = 0; i < COLUMNS; i++)
		sum += self->at[i];
	return sum / COLUMNS;
}

double series_peak(const series *self)
{
	double peak = 0;
	for (size_t i = 0; i < COLUMNS; i++)
		peak = MAX(peak, self->at[i]);
	return peak;
}
