/* The file of --multi-prog. A line is RANKS PROGRAM [ARGUMENTS], where RANKS is a list such as
 * "0,2-3", or "*" for all others. Single quotes and backslashes protect blanks, a backslash at the
 * end continues the line, and "#" starts a comment. */
#include "base/bitset.h"
#include "spec/internal.h"

typedef struct {
	const char *path;
	GPtrArray *programs;
	bitset named;
	uint32_t rank_count; /* one more than the highest rank named */
	bool has_wildcard;
} program_file;

static void program_file_clear(program_file *file)
{
	g_ptr_array_unref(file->programs);
	bitset_clear(&file->named);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(program_file, program_file_clear)

static bool add_ranks(program_file *file, const char *text, GError **error)
{
	if (file->has_wildcard)
		return fail(error, ERROR_INVALID, "the line for '*' must be the last");
	file->has_wildcard = !strcmp(text, "*");
	if (file->has_wildcard)
		return true;
	g_auto(bitset) ranks = { 0 };
	if (!*text || !bitset_parse(&ranks, text, JOB_MAX_TASKS))
		return fail(error, ERROR_INVALID,
			    "'%s' is not '*' or a list of ranks such as 0,2-3", text);
	for (int rank = -1; (rank = bitset_next(&ranks, rank + 1)) >= 0;) {
		if (bitset_has(&file->named, (uint32_t)rank))
			return fail(error, ERROR_INVALID, "rank %d has a program already", rank);
		bitset_add(&file->named, (uint32_t)rank);
		file->rank_count = MAX(file->rank_count, (uint32_t)rank + 1);
	}
	return true;
}

static bool add_line(draft *self, program_file *file, const char *line, GError **error)
{
	static const line_syntax syntax = { .quotes = "'" };
	split_line split = lines_split(self->pool, line, &syntax);
	if (split.open_quote)
		return fail(error, ERROR_INVALID, "a quote is never closed");
	if (!split.count)
		return true;
	if (!add_ranks(file, split.words[0], error))
		return false;
	if (split.count == 1)
		return fail(error, ERROR_INVALID, "a program must follow the ranks");
	size_t own = split.count - 1;
	Program *program = message_new(self->pool, program);
	program->ranks = split.words[0];
	program->n_argv = own + self->tasks->n_argv - 1;
	program->argv = arena_array(self->pool, char *, program->n_argv + 1);
	for (size_t i = 0; i < program->n_argv; i++)
		program->argv[i] = i < own ? split.words[i + 1] : self->tasks->argv[i - own + 1];
	g_ptr_array_add(file->programs, program);
	return true;
}

/* Appends `line`, and returns whether the next one continues it. */
static bool join_line(GString *joined, char *line)
{
	size_t length = strlen(g_strchomp(line));
	size_t backslashes = 0;
	while (backslashes < length && line[length - backslashes - 1] == '\\')
		backslashes++;
	bool continues = backslashes % 2 && line[strspn(line, " \t")] != '#';
	g_string_append_len(joined, line, (gssize)(length - continues));
	return continues;
}

static bool read_file(draft *self, program_file *file)
{
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) lines = lines_read(file->path, &error);
	if (!lines) {
		refusal_set(self->why, REFUSAL_ERROR, "Could not open multi_prog config file %s",
			    file->path);
		return refusal_hint(self->why, "%s", error->message);
	}
	g_autoptr(GString) joined = g_string_new(NULL);
	for (size_t i = 0; lines[i]; i++) {
		if (join_line(joined, lines[i]) && lines[i + 1])
			continue;
		if (!add_line(self, file, joined->str, &error)) {
			refusal_set(self->why, REFUSAL_ERROR,
				    "Line %zu of configuration file %s invalid", i + 1, file->path);
			return refusal_hint(self->why, "%s", error->message);
		}
		g_string_truncate(joined, 0);
	}
	return true;
}

/* How many tasks there will be, or 0 if that is settled only when the step is made. */
static uint32_t known_task_count(draft *self, const program_file *file)
{
	Shape *shape = self->shape;
	unsigned inherited = self->component->inherited;
	if (shape->tasks && !(inherited & INHERITED_TASKS))
		return shape->tasks;
	bool has_size = (shape->min_nodes && !(inherited & INHERITED_NODES)) || shape->nodelist ||
			(shape->tasks_per_node && !(inherited & INHERITED_TASKS_PER_NODE));
	if (shape->tasks)
		return has_size ? 0 : shape->tasks;
	if (!shape->tasks_per_node && file->rank_count >= shape->min_nodes &&
	    (!has_size || !file->has_wildcard))
		shape->tasks = file->rank_count;
	return shape->tasks;
}

static bool check_ranks(draft *self, const program_file *file, uint32_t tasks)
{
	if (tasks && file->rank_count > tasks) {
		refusal_set(self->why, REFUSAL_ERROR, "Invalid task id, %u >= ntasks",
			    file->rank_count - 1);
		return refusal_hint(self->why,
				    "%s names ranks for --ntasks=%u, and the step has %u",
				    file->path, file->rank_count, tasks);
	}
	for (uint32_t rank = 0; !file->has_wildcard && rank < tasks; rank++) {
		if (!bitset_has(&file->named, rank)) {
			refusal_set(self->why, REFUSAL_ERROR,
				    "Configuration file %s invalid, no record for task id %u",
				    file->path, rank);
			return refusal_hint(self->why, "add a line for it, or for '*'");
		}
	}
	return true;
}

bool programs_resolve(draft *self)
{
	TaskSpec *tasks = self->tasks;
	g_auto(program_file) file = { .path = tasks->argv[0], .programs = g_ptr_array_new() };
	if (!read_file(self, &file))
		return false;
	uint32_t task_count = file.programs->len ? known_task_count(self, &file) : 1;
	if (!check_ranks(self, &file, task_count))
		return false;
	tasks->n_programs = file.programs->len;
	tasks->programs = arena_copy(self->pool, file.programs->pdata,
				     file.programs->len * sizeof(Program *));
	tasks->n_argv = 0;
	tasks->argv = NULL;
	return true;
}
