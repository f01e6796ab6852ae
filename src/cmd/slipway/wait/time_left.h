/* The time that is left, from the rate at which jobs have lately ended. It reads no clock. */
#pragma once

#include "wire/message.h"

typedef struct {
	int64_t when_us;
	uint64_t ended;
} pace_mark;

/* A zeroed one has seen nothing. */
typedef struct {
	pace_mark from, next_from; /* the rate is taken from the first, until the second is old */
	pace_mark last;            /* when a job last ended */
	uint64_t left;
	int64_t limit_us; /* when the time limits end the last job; 0 if that is not known */
} pace;

typedef struct {
	int64_t seconds; /* -1 if there is no telling */
	bool is_bound;   /* by the time limits, rather than an estimate */
} time_left;

void pace_note(pace *self, const Progress *news, int64_t now_us);
time_left pace_predict(const pace *self, int64_t now_us);
