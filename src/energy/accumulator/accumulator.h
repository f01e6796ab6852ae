/* A meter's running ledger: marks and readings go in, pages come out. It does no I/O and has no
 * clock. docs/meters.md gives the model.
 *
 * Every part of a Book is a block of its own from malloc, as if it had been unpacked. */
#pragma once

#include "base/clock.h"
#include "energy/accumulator/accumulator.pb-c.h"
#include "energy/sources/source.h"
#include "wire/message.h"

/* A mark that is younger than this takes effect at the reading that it causes. */
#define BOOK_FRESH_MARK_US (SECOND_US / 4)

Book *book_new(const char *boot);
void book_free(Book *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Book, book_free)
/* A new ledger, for after a reboot, that keeps what `old` has learnt of idle power. */
Book *book_succeed(const Book *old, const char *boot);

BookNode *book_node(Book *book, const char *name);
/* The first of its nodes, by which the ledger is known; until it has one, the host's name. */
const char *book_name(const Book *book);
BookJob *book_find_job(const Book *book, const char *node, uint32_t id, uint32_t attempt);
BookStep *book_find_step(const BookJob *job, uint32_t id);
/* A holding must give its CPUs by socket. The mark counts from the next reading on. */
void book_mark(Book *book, const MeterMark *mark);
void book_end_job(BookJob *job, int64_t time_us);
/* For a job or a step whose CPUs become known late. */
void book_set_holding(BookSpan *span, const MeterHolding *holding);

typedef struct {
	const energy_device *device;
	bool failed;
	uint64_t value;
} device_reading;

typedef struct {
	int64_t now_us;
	int64_t awake_us; /* the monotonic clock */
	int64_t slept_us; /* for how long the host has been suspended since it booted */
	const device_reading *devices;
	size_t device_count;
	const uint64_t *busy_us; /* the CPU time of each socket since the boot, if it was read */
	size_t socket_count;
} host_reading;

/* Divides what has been used since the reading before. Steps' cpu_us must be up to date. */
void book_take(Book *book, const host_reading *reading, const energy_config *settings);
/* For a book with no jobs. The time until the next reading is not to be metered, and the nodes may
 * be others by then. */
void book_pause(Book *book);

/* Of all devices together. False if none is known. */
bool book_watts(const Book *book, double *current, double *average);
/* Ends the open page at the last reading, and forgets the jobs and steps that have ended. */
EnergyPage *book_close_page(Book *book, arena *pool);
