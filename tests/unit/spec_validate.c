/* What a request made by hand may hold. */
#include "core/states.h"
#include "spec/update.h"
#include "spec/validate.h"
#include "unit.h"

/* The same shape is tried in a submission and in a step. `why` is NULL if it is to be accepted. */
static void assert_verdict(Shape *asked, const char *why)
{
	g_autoptr(arena) pool = arena_new();
	JobSpec *spec = message_new(pool, job_spec);
	StepSpec *part = message_new(pool, step_spec);
	spec->shape = part->shape = asked;
	Submit *submit = message_new(pool, submit);
	CreateStep *create = message_new(pool, create_step);
	submit->components = &spec;
	create->parts = &part;
	submit->n_components = create->n_parts = 1;
	submit->request_id = "1";
	submit->test_only = true;
	const Message *requests[] = { MESSAGE(SUBMIT, submit, submit),
				      MESSAGE(CREATE_STEP, create_step, create) };
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		g_autoptr(GError) error = NULL;
		assert_int_equal(validate_request(requests[i], 0, &error), !why);
		if (why)
			assert_string_equal(error->message, why);
	}
}

TEST(a_count_may_reach_its_limit_and_no_more)
{
	Shape asked = { MESSAGE_OF(shape), .cpus_per_task = NODE_MAX_CPUS };
	assert_verdict(&asked, NULL);
	asked.cpus_per_task = 1U << 31;
	assert_verdict(&asked, "cpus_per_task is 2147483648, and must be from 0 to 8192");
}

POOL_TEST(every_number_of_a_shape_has_a_range)
{
	for (unsigned i = 0; i < shape__descriptor.n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &shape__descriptor.fields[i];
		if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BOOL)
			continue;
		JobSpec *spec = message_new(pool, job_spec);
		char *asked = (char *)(spec->shape = message_new(pool, shape));
		memset(asked + field->offset, 0x7f,
		       field->type == PROTOBUF_C_TYPE_UINT64 ? sizeof(uint64_t) : sizeof(uint32_t));
		if (field->quantifier_offset)
			*(protobuf_c_boolean *)(asked + field->quantifier_offset) = true;
		Submit *submit = message_new(pool, submit);
		submit->components = &spec;
		submit->n_components = 1;
		g_autoptr(GError) error = NULL;
		assert_false(validate_request(MESSAGE(SUBMIT, submit, submit), 0, &error));
		assert_true(g_str_has_prefix(error->message, field->name));
	}
}

TEST(a_shape_must_agree_with_itself)
{
	Shape asked = { MESSAGE_OF(shape), .distribution = DISTRIBUTION_PLANE };
	assert_verdict(&asked, "the plane distribution needs a plane_size");
	asked.min_nodes = 3;
	asked.max_nodes = asked.plane_size = 2;
	assert_verdict(&asked, "max_nodes is less than min_nodes");
}

POOL_TEST(an_update_changes_only_the_fields_that_it_names_and_may)
{
	JobSpec *spec = update_new(pool)->changes;
	spec->comment = spec->wckey = "old";
	UpdateJob *update = update_new(pool);
	*(char **)update_add(update, "comment") = "";
	*(uint32_t *)update_add(update, "shape.min_cpus") = 2;
	update->changes->wckey = "unnamed";
	assert_true(update_check(update, NULL));
	const JobSpec *changed = update_apply(update, spec, pool);
	assert_true(!changed->comment && changed->shape->has_min_cpus &&
		    changed->shape->min_cpus == 2);
	assert_true(changed->wckey == spec->wckey && spec->comment && !spec->shape->min_cpus);

	char *refused[] = { "user_name", "groups", "shape", "shape.", "batch.argv", "name.x", "" };
	for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
		update->fields[0] = refused[i];
		assert_false(update_check(update, NULL));
	}
}
