#include "format/document.h"

#include "base/number.h"
#include "format/common.h"
#include "version.h"

/* A key of the form, looked up once. */
typedef struct {
	char **path;
	const field *field;
	json_maker *make;
} bound_key;

struct document {
	GArray *keys;
	const layout *columns;
};

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();
	const char *end = NULL;
	if (g_utf8_validate(text, -1, &end))
		return json_string_nocheck(text);
	g_autoptr(GString) valid = g_string_new(NULL);
	for (; !g_utf8_validate(text, -1, &end); text = end + 1) {
		g_string_append_len(valid, text, end - text);
		g_string_append_printf(valid, "\\x%02x", (guchar)*end);
	}
	return json_string_nocheck(g_string_append(valid, text)->str);
}

json_t *as_text(const row *at, cell value)
{
	return json_text(value.text ? value.text : "");
}

json_t *as_name(const row *at, cell value)
{
	return json_text(value.text);
}

json_t *as_number(const row *at, cell value)
{
	return value.text && value.number != INT64_MAX ? json_integer(value.number) : json_null();
}

json_t *as_count(const row *at, cell value)
{
	return json_integer(value.number);
}

json_t *as_flag(const row *at, cell value)
{
	return json_boolean(value.number);
}

json_t *as_epoch(const row *at, cell value)
{
	return json_integer(value.number == TIME_NEVER ? 0 : value.number / SECOND_US);
}

json_t *as_minutes(const row *at, cell value)
{
	if (value.number != INT64_MAX)
		value.number = (int64_t)divide_up((uint64_t)value.number, 60);
	return as_number(at, value);
}

json_t *as_single_task(const row *at, cell value)
{
	return as_number(at, at->job->array && !at->job->array->tasks ? array_tasks(at) : NO_CELL);
}

json_t *as_waiting_tasks(const row *at, cell value)
{
	return as_text(at, at->job->array && at->job->array->tasks ? array_tasks(at) : NO_CELL);
}

json_t *as_array_job(const row *at, cell value)
{
	return as_count(at, array_job(at));
}

json_t *as_words(const row *at, cell value)
{
	json_t *list = json_array();
	g_auto(GStrv) words = g_strsplit(value.text ? value.text : "", ",", -1);
	for (char **word = words; *word; word++)
		json_array_append_new(list, json_text(*word));
	return list;
}

static void clear_key(void *item)
{
	g_strfreev(((bound_key *)item)->path);
}

/* NOLINTNEXTLINE(misc-no-recursion): no table contains itself */
static void bind_keys(document *self, const field *table, const json_key *keys)
{
	for (const json_key *key = keys; key->path || key->instead; key++) {
		if (key->instead) {
			bind_keys(self, table, key->instead);
			continue;
		}
		bound_key bound = { g_strsplit(key->path, ".", -1),
				    key->field ? field_by_name(table, key->field) : NULL,
				    key->make };
		g_assert(bound.field || !key->field);
		g_array_append_val(self->keys, bound);
	}
}

document *document_new(const json_form *form, const layout *columns)
{
	document *self = NEW(document, array_with_clear(sizeof(bound_key), clear_key), columns);
	bind_keys(self, form->table, form->keys);
	return self;
}

void document_free(document *self)
{
	if (!self)
		return;
	g_array_unref(self->keys);
	g_free(self);
}

static void set_at(json_t *object, char *const *path, json_t *value)
{
	for (; path[1]; path++) {
		if (!json_object_get(object, *path))
			json_object_set_new(object, *path, json_object());
		object = json_object_get(object, *path);
	}
	json_object_set_new(object, *path, value);
}

static json_t *columns_of(const layout *columns, const row *at)
{
	json_t *values = json_object();
	for (size_t i = 0; i < columns->columns->len; i++) {
		const field *which = g_array_index(columns->columns, column, i).field;
		if (which)
			json_object_set_new(
				values, which->name,
				json_text(field_text(which, at, field_value(which, at))));
	}
	return values;
}

json_t *document_item(const document *self, const row *at)
{
	const cell_style plain = { "", "", .keep_units = true,
				   .time_format = at->style->time_format, .task_list_length = "0" };
	g_autoptr(arena) pool = arena_new();
	row here = *at;
	here.pool = pool;
	json_t *columns = self->columns ? columns_of(self->columns, &here) : NULL;
	here.style = &plain;
	json_t *item = json_object();
	FOR_ELEMENTS (const bound_key *, key, self->keys) {
		cell value = key->field ? field_value(key->field, &here) : NO_CELL;
		set_at(item, key->path, key->make(&here, value));
	}
	if (columns)
		json_object_set_new(item, "columns", columns);
	return item;
}

json_t *document_trailer(void)
{
	return json_pack("{s:{s:{s:s},s:{s:s}},s:[]}", "meta", "Slurm", "release", SLURM_VERSION,
			 "slipway", "release", SLIPWAY_VERSION, "errors");
}
