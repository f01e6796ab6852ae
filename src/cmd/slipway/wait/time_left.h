/* The time that is left, from the rate at which jobs have lately ended. It reads no clock. */
#pragma once

#include "wire/message.h"

typedef struct {
	int64_t when_us;
	uint64_t ended;
} time_left_sample;

/* A zeroed one has seen nothing. */
typedef struct {
	time_left_sample from,
		next_from;     /* the rate is taken from the first, until the second is old */
	time_left_sample last; /* when a job last ended */
	uint64_t left;
	int64_t limit_us; /* when the time limits end the last job; 0 if that is not known */
} time_left_estimator;

typedef struct {
	int64_t seconds; /* -1 if there is no telling */
	bool is_bound;   /* by the time limits, rather than an estimate */
} time_left;

void time_left_note(time_left_estimator *self, const Progress *progress, int64_t now_us);
time_left time_left_predict(const time_left_estimator *self, int64_t now_us);
