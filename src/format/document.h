/* Rows as JSON, with the keys of Slurm 22.05's --json. A form says which field fills which key. */
#pragma once

#include <jansson.h>

#include "format/layout.h"

/* For any text from users: a byte that is not UTF-8 becomes the four characters "\xNN", as in a
 * listing, where json_string would fail. NULL is null. */
json_t *json_text(const char *text);

/* How a cell becomes JSON. */
typedef json_t *json_maker(const row *at, cell value);

json_maker as_text;    /* "" for no value */
json_maker as_name;    /* null for no value */
json_maker as_number;  /* also seconds, of a duration; null for no value */
json_maker as_count;   /* 0 for no value */
json_maker as_flag;    /* whether the number is not 0 */
json_maker as_epoch;   /* seconds; 0 for a time that is not known */
json_maker as_minutes; /* null for no limit */
json_maker as_words;   /* a list with commas, as an array */
/* These need no field. A job in no array has 0, null and "". */
json_maker as_array_job, as_single_task, as_waiting_tasks;

typedef struct json_key {
	const char *path;  /* "time.start" is a key within a key; NULL ends a table */
	const char *field; /* NULL if `make` reads the row itself */
	json_maker *make;
	const struct json_key *instead; /* keys that several forms have */
} json_key;

typedef struct {
	const char *list; /* the document's key for the rows */
	const field *table;
	const json_key *keys;
} json_form;

extern const json_form job_form, step_form, node_form, partition_form;
extern const json_form accounting_job_form, accounting_step_form;

/* One of scontrol's KEY=VALUE records is an array of these that ends in an empty one. In its text
 * a newline starts a new line, which is indented, or under --oneliner becomes a space. Values are
 * printable, and so hold none. */
typedef struct {
	const char *template;  /* see layout_from_template */
	const char *otherwise; /* if set, stands for it when one of its fields has no value */
	bool detail;           /* only under --details */
	void (*append)(const row *at, GString *text); /* instead of a template */
} record_part;

extern const record_part job_record[], step_record[];

typedef struct document document;

/* `columns`, unless it is NULL, adds the key "columns": what the user's own format prints. */
document *document_new(const json_form *form, const layout *columns);
void document_free(document *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(document, document_free)

json_t *document_item(const document *self, const row *at);

/* The keys that follow the list in every document. */
json_t *document_trailer(void);
