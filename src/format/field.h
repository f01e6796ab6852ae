/* Fields: the named facts about a job, a step or a group of nodes. One table of them for each kind
 * of row drives formats, headers, sorting and grouping. A field's value is a cell: the text to
 * print, and what to order it by. */
#pragma once

#include "wire/message.h"

/* How one command spells values. */
typedef struct {
	const char *no_text;  /* "(null)" */
	const char *no_time;  /* "N/A" */
	bool short_durations; /* 5:00 rather than 00:05:00 */
	bool keep_units;      /* 2048M rather than 2G */
	char unit;            /* one of KMGTP for every size, or 0 */
	/* What $SLURM_TIME_FORMAT and $SLURM_BITSTR_LEN hold, or NULL. */
	const char *time_format, *task_list_length;
} cell_style;

/* What one line is about. It owns nothing. */
typedef struct {
	const cell_style *style;
	arena *pool; /* for the cells' text */
	int64_t now_us;

	const JobRecord *job;
	const StepRecord *step;

	const ClusterInfo *cluster;
	const PartitionRecord *partition;
	const uint32_t *places; /* in cluster->nodes */
	size_t place_count;

	const void *item; /* for a table of anything else */
} row;

typedef enum {
	CELL_TEXT,
	CELL_HOSTS, /* text that is ordered as host names are */
	CELL_NUMBER,
	CELL_TIME,
	CELL_DURATION,
} cell_kind;

typedef struct {
	const char *text; /* NULL is no value; not yet made printable */
	cell_kind kind;
	int64_t number;
	int64_t minor; /* orders those of one number */
} cell;

enum {
	FIELD_SPLITS = 1,       /* nodes that differ in it get lines of their own */
	FIELD_SPLITS_EXACT = 2, /* the same, under sinfo --exact */
	FIELD_OF_JOB = 4,       /* has no value on a step's line */
	FIELD_OF_STEP = 8,      /* has no value on a job's line */
	FIELD_SUMS_STEPS = 16,  /* on a job's line it needs the job's steps */
	FIELD_PLANNED = 32,     /* for a pending job it needs the scheduler's plan */
	FIELD_BRIEF = 64,       /* a brief listing has what it needs */
};

/* A table is an array of these that ends in one with no name. */
typedef struct {
	const char *name;
	cell (*get)(const row *at); /* NULL for something that Slipway does not have */
	char letter;                /* in a % format, or 0 */
	const char *header;         /* NULL is the name */
	const char *absent;         /* stands for no value; NULL is the style's word */
	unsigned flags;
	int width; /* in a ruled table; negative is flush left */
	/* Instead of `get`, for fields that differ only in an argument. */
	cell (*get_for)(const row *at, const void *argument);
	const void *argument;
} field;

/* These stand in the place of `get`. */
#define FIELD_FOR(function, Type, ...)                                                             \
	.get_for = (function), .argument = &(const Type){ __VA_ARGS__ }, .get = NULL
/* A field that shows one text or number of the row's job, as in SPEC(comment) or
 * SPEC(deadline_us, .kind = CELL_TIME, .zero_is_none = true). */
#define JOB(name, ...) FIELD_MEMBER(JobRecord, IN_JOB, name, __VA_ARGS__)
#define SPEC(name, ...) FIELD_MEMBER(JobSpec, IN_SPEC, name, __VA_ARGS__)
#define SHAPE(name, ...) FIELD_MEMBER(Shape, IN_SHAPE, name, __VA_ARGS__)

typedef struct {
	enum {
		IN_JOB,
		IN_SPEC,
		IN_SHAPE
	} message;
	size_t offset;
	enum {
		MEMBER_TEXT,
		MEMBER_INT32,
		MEMBER_UINT32,
		MEMBER_64
	} type;
	cell_kind kind; /* for anything but plain text or a plain number */
	bool zero_is_none;
} field_member;

#define FIELD_MEMBER(Message, message, name, ...)                                                  \
	FIELD_FOR(field_get_member, field_member, message, offsetof(Message, name),                \
		  _Generic(((Message *)NULL)->name, char *: MEMBER_TEXT, int32_t: MEMBER_INT32,    \
			   uint32_t: MEMBER_UINT32, int64_t: MEMBER_64, uint64_t: MEMBER_64),      \
		  __VA_ARGS__)
cell field_get_member(const row *at, const void *member);

extern const field job_fields[];
extern const field step_fields[];
extern const field accounting_fields[];
extern const field node_fields[];

/* Ignores case. NULL if there is none. */
const field *field_by_name(const field *table, const char *name);
/* The same, or else the first field whose name begins with `prefix`. */
const field *field_by_prefix(const field *table, const char *prefix);
const field *field_by_letter(const field *table, char letter);

cell field_value(const field *which, const row *at);
/* The text to print for one of the field's values. Never NULL. */
const char *field_text(const field *which, const row *at, cell value);

/* The names in columns, each with its letter. No newline ends it. */
char *field_list_names(const field *table);

#define NO_CELL ((cell){ 0 })

/* These two keep the pointer. */
cell cell_text(const char *text);
cell cell_hosts(const char *text);
/* Takes over a string from g_malloc. */
cell cell_take(const row *at, char *text);
cell cell_printf(const row *at, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Shows `text`, and is ordered by `rank`. */
cell cell_ranked(cell text, int64_t rank);
cell cell_number(const row *at, int64_t number);
/* As the style's time_format asks. 0 is not known, and comes after every time that is. */
cell cell_time(const row *at, int64_t when_us);
/* Negative is unlimited. */
cell cell_duration(const row *at, int64_t seconds);
/* `amount` is in `unit`, which is 'K' or 'M'. */
cell cell_size(const row *at, uint64_t amount, char unit);
/* "42:0" for an exit code, "0:9" for a signal. */
cell cell_exit_code(const row *at, int wait_status);

/* For two values of one field. No value comes first. */
int cell_compare(const cell *a, const cell *b);
