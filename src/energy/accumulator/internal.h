/* What the files of the ledger share. */
#pragma once

#include "energy/accumulator/accumulator.h"

/* A message, and each message that it requires, from malloc: book_make(book_job). */
#define book_make(name) book_alloc(&name##__descriptor)
void *book_alloc(const ProtobufCMessageDescriptor *type);
void book_release(void *message);

#define book_append(owner, field, value)                                                           \
	((owner)->field =                                                                          \
		 g_realloc_n((owner)->field, (owner)->n_##field + 1, sizeof(*(owner)->field)),     \
	 (owner)->field[(owner)->n_##field++] = (value))

/* What one reading says of one of the book's devices. */
typedef struct {
	const energy_device *source; /* NULL if the host no longer shows it */
	enum {
		OUTCOME_UNREAD, /* a later reading may yet tell */
		OUTCOME_LOST,   /* its energy since the reading before will never be known */
		OUTCOME_KNOWN,
	} outcome;
	uint64_t energy_uj, span_us;
	uint32_t rank;      /* of its package among the packages, or of a GPU by PCI address */
	uint32_t file_rank; /* of a GPU by its device file */
} device_turn;

/* One interval, while it is divided. */
typedef struct {
	Book *book;
	const host_reading *reading;
	const energy_config *settings;
	uint64_t span_us;
	device_turn *devices;   /* one for each of the book's */
	uint32_t package_count; /* sockets that have a device */
	uint32_t virtual_cpus;  /* of all nodes */
	bool whole_host;        /* one exclusive job has every node */
	bool has_jobs;
} book_turn;

/* book_count.c */
void book_count(const book_turn *turn, BookDevice *device, device_turn *result,
		const device_reading *reading);
/* Leaves a meter of the whole node with what no other device has counted. */
void book_count_rest(const book_turn *turn);
/* Adds a known amount to the totals, and to what is known of the device's power. */
void book_note(const book_turn *turn, BookDevice *device, const device_turn *result);
bool book_window_add(BookWindow *window, uint64_t energy_uj, uint64_t span_us, uint64_t least_us,
		     double *watts);

/* book_holding.c: both are fractions, from 0 to 1. */
double book_held(const book_turn *turn, const BookJob *job, const MeterHolding *holding,
		 const device_turn *device);
/* The part of the holder's CPU time that falls on the device. */
double book_cpu_part(const book_turn *turn, const MeterHolding *holding, const device_turn *device);

/* book_divide.c: returns what each job got in `job_uj`. */
void book_divide(const book_turn *turn, uint32_t index, uint64_t *job_uj);
