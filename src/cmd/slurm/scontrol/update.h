/* What the kinds of `scontrol update` share: tables of KEY=VALUE words. */
#pragma once

#include "cmd/slurm/scontrol/scontrol.h"

typedef struct update_key update_key;

/* A table of these ends in one with no name, and begins with the key that says what to update. */
struct update_key {
	const char *name;
	size_t shortest; /* abbreviation */
	/* Reports its own errors. */
	bool (*set)(const update_key *key, void *change, const char *value);
	size_t field, presence; /* offsets in the change, for the setters that serve several keys */
	const char
		*path; /* instead, of a job's field: the change then starts with an UpdateJob * */
	bool relative; /* takes KEY+=VALUE and KEY-=VALUE, as KEY=+VALUE and KEY=-VALUE */
};

#define UPDATE_FIELD(type, name) offsetof(type, name), offsetof(type, has_##name)

/* Marks the key's field as present, and returns its address. */
void *update_field(const update_key *key, void *change);
bool update_refuse_value(const update_key *key, const char *hint);

bool update_set_text(const update_key *key, void *change, const char *value);
bool update_set_count(const update_key *key, void *change, const char *value);
bool update_set_flag(const update_key *key, void *change, const char *value);
bool update_set_duration(const update_key *key, void *change, const char *value);

bool update_read_words(const update_key *keys, char **words, arena *pool, void *change);

scontrol_handler update_jobs, update_nodes, update_partition;
