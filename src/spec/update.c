#include "spec/update.h"

#include "wire/intern.h"

#define PLACES (UPDATE_RESOLVES | UPDATE_PENDING)
#define OF_SCRIPT (UPDATE_SCRIPT | UPDATE_PENDING)

/* What is not here cannot be updated. A path that ends in a dot stands for each field below it. */
static const struct updatable {
	const char *path;
	unsigned needs;
} updatable[] = {
	{ "name" },
	{ "comment" },
	{ "admin_comment" },
	{ "extra" },
	{ "wckey" },
	{ "mail_user" },
	{ "mail_events" },
	{ "requeue" },
	{ "nice" },
	{ "priority" },
	{ "array_throttle" },
	{ "time_limit_s", UPDATE_RESOLVES },
	{ "deadline_us", UPDATE_PENDING },
	{ "begin_us", UPDATE_PENDING },
	{ "dependency", UPDATE_PENDING },
	{ "partition", PLACES },
	{ "account", PLACES },
	{ "qos", PLACES },
	{ "time_min_s", PLACES },
	{ "constraint", PLACES },
	{ "licenses", PLACES },
	{ "shape.", PLACES },
	{ "work_dir", OF_SCRIPT },
	{ "batch.streams.", OF_SCRIPT },
};

static const struct updatable *find_updatable(const char *path)
{
	for (const struct updatable *row = updatable; row < updatable + G_N_ELEMENTS(updatable);
	     row++) {
		if (g_str_has_suffix(row->path, ".") ? g_str_has_prefix(path, row->path)
						     : !strcmp(path, row->path))
			return row;
	}
	return NULL;
}

/* Moves *message on to the one that has the field. With a pool, it first replaces each message on
 * the way by a copy. NULL if there is no such field, or a message on the way is absent. */
static const ProtobufCFieldDescriptor *find_field(void **message, const char *path, arena *pool)
{
	g_auto(GStrv) names = g_strsplit(path, ".", -1);
	for (char **name = names; *name && *message; name++) {
		const ProtobufCFieldDescriptor *field =
			protobuf_c_message_descriptor_get_field_by_name(
				((ProtobufCMessage *)*message)->descriptor, *name);
		if (!field || !name[1] || field->type != PROTOBUF_C_TYPE_MESSAGE)
			return name[1] ? NULL : field;
		ProtobufCMessage **part = G_STRUCT_MEMBER_P(*message, field->offset);
		if (pool && *part)
			*part = arena_copy(pool, *part, (*part)->descriptor->sizeof_message);
		*message = *part;
	}
	return NULL;
}

UpdateJob *update_new(arena *pool)
{
	UpdateJob *update = message_new(pool, update_job);
	update->fields = arena_array(pool, char *, UPDATE_MAX_FIELDS);
	update->changes = message_new(pool, job_spec);
	update->changes->shape = message_new(pool, shape);
	update->changes->batch = message_new(pool, task_spec);
	update->changes->batch->streams = message_new(pool, streams);
	return update;
}

void *update_add(UpdateJob *update, const char *path)
{
	void *message = update->changes;
	const ProtobufCFieldDescriptor *field = find_field(&message, path, NULL);
	update_remove(update, path);
	g_assert(field && update->n_fields < UPDATE_MAX_FIELDS);
	update->fields[update->n_fields++] = (char *)path;
	if (field->quantifier_offset)
		G_STRUCT_MEMBER(protobuf_c_boolean, message, field->quantifier_offset) = true;
	return G_STRUCT_MEMBER_P(message, field->offset);
}

void update_remove(UpdateJob *update, const char *path)
{
	for (size_t i = update->n_fields; i-- > 0;) {
		if (!strcmp(update->fields[i], path))
			update->fields[i] = update->fields[--update->n_fields];
	}
}

bool update_has(const UpdateJob *update, const char *path)
{
	for (size_t i = 0; i < update->n_fields; i++) {
		if (!strcmp(update->fields[i], path))
			return true;
	}
	return false;
}

bool update_check(const UpdateJob *update, GError **error)
{
	if (!update->changes || update->n_fields >= UPDATE_MAX_FIELDS)
		return fail(error, ERROR_PROTOCOL, "the update is malformed");
	for (size_t i = 0; i < update->n_fields; i++) {
		void *message = update->changes;
		const ProtobufCFieldDescriptor *field =
			find_field(&message, update->fields[i], NULL);
		if (!field || field->label == PROTOBUF_C_LABEL_REPEATED ||
		    !find_updatable(update->fields[i]))
			return fail(error, ERROR_INVALID, "a job's '%.200s' cannot be updated",
				    update->fields[i]);
	}
	return true;
}

unsigned update_needs(const UpdateJob *update)
{
	unsigned needs = (update->has_cpus ? PLACES : 0) |
			 (update->has_time_limit_change_s ? UPDATE_RESOLVES : 0);
	for (size_t i = 0; i < update->n_fields; i++)
		needs |= find_updatable(update->fields[i])->needs;
	return needs;
}

static void copy_field(void *to, const void *from, const ProtobufCFieldDescriptor *field)
{
	void *value = G_STRUCT_MEMBER_P(to, field->offset);
	memcpy(value, G_STRUCT_MEMBER_P(from, field->offset), message_value_size(field));
	if (field->quantifier_offset)
		G_STRUCT_MEMBER(protobuf_c_boolean, to, field->quantifier_offset) =
			G_STRUCT_MEMBER(protobuf_c_boolean, from, field->quantifier_offset);
	char **text = field->type == PROTOBUF_C_TYPE_STRING ? value : NULL;
	if (text && *text && !**text && field->label == PROTOBUF_C_LABEL_OPTIONAL)
		*text = NULL;
}

JobSpec *update_apply(const UpdateJob *update, const JobSpec *spec, arena *pool)
{
	JobSpec *changed = arena_copy(pool, spec, sizeof(*spec));
	changed->shape = arena_copy(pool, spec->shape, sizeof(Shape));
	for (size_t i = 0; i < update->n_fields; i++) {
		void *from = update->changes;
		void *to = changed;
		find_field(&from, update->fields[i], NULL);
		const ProtobufCFieldDescriptor *field = find_field(&to, update->fields[i], pool);
		if (field)
			copy_field(to, from, field);
	}
	return changed;
}
