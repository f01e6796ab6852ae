/* Equal messages are one object, and unlike ones share their equal parts. */
#include "unit.h"

#include "wire/intern.h"

static JobSpec *spec_with(arena *pool, const char *argument)
{
	JobSpec *spec = message_new(pool, job_spec);
	spec->name = arena_strdup(pool, "sweep");
	spec->shape = message_new(pool, shape);
	spec->shape->tasks = 3;
	spec->batch = message_new(pool, task_spec);
	spec->batch->streams = message_new(pool, streams);
	spec->batch->argv = arena_array(pool, char *, spec->batch->n_argv = 1);
	spec->batch->argv[0] = arena_strdup(pool, argument);
	spec->groups = arena_copy(pool, (uint32_t[]){ 4, 5, 6 }, 3 * sizeof(uint32_t));
	spec->n_groups = 3;
	return spec;
}

TEST(equal_messages_and_parts_are_shared)
{
	arena *pool = arena_new();
	g_autoptr(GBytes) given = message_pack(spec_with(pool, "1"));
	const JobSpec *first = intern_message(spec_with(pool, "1"));
	const JobSpec *again = intern_message(spec_with(pool, "1"));
	const JobSpec *other = intern_message(spec_with(pool, "2"));
	JobSpec *flagged = spec_with(pool, "1");
	flagged->has_requeue = true;
	const JobSpec *no_requeue = intern_message(flagged);
	arena_free(pool);
	assert_ptr_equal(first, again);
	assert_ptr_not_equal(first, other);
	assert_ptr_not_equal(first, no_requeue);
	assert_ptr_equal(first->batch, no_requeue->batch);
	assert_ptr_equal(first->shape, other->shape);
	assert_ptr_equal(first->batch->streams, other->batch->streams);
	intern_unref(no_requeue);
	intern_unref(other);
	intern_unref(again);
	g_autoptr(GBytes) kept = message_pack(first);
	assert_true(g_bytes_equal(given, kept));
	intern_unref(first);
}
