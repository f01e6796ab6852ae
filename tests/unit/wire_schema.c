/* A request is understood wholly or not at all, by this build and by 20dd152. */

#include "unit.h"
#include "wire/frame.h"
#include "wire/schema.h"

static const char *whole_schema(void)
{
	static char *text;
	if (!text)
		text = schema_describe(
			(const ProtobufCMessageDescriptor *[]){ &message__descriptor, NULL });
	return text;
}

/* What a reader gets that knows nothing of `strict`. */
static Message__BodyCase outer_kind(const Message *message)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GBytes) frame = frame_encode(message);
	ProtobufCBinaryData bytes = message_bytes(frame);
	const Message *outer =
		message_unpack(pool, &message__descriptor, bytes.data + FRAME_HEADER_BYTES,
			       bytes.len - FRAME_HEADER_BYTES);
	return outer->body_case;
}

static Submit *submit_new(arena *pool)
{
	Submit *submit = message_new(pool, submit);
	submit->components = arena_array(pool, JobSpec *, submit->n_components = 1);
	*submit->components = message_new(pool, job_spec);
	submit->components[0]->shape = message_new(pool, shape);
	return submit;
}

POOL_TEST(only_a_request_with_something_new_is_strict)
{
	Submit *submit = submit_new(pool);
	const Message *request = MESSAGE(SUBMIT, submit, submit);
	assert_int_equal(outer_kind(request), MESSAGE__BODY_SUBMIT);
	submit->components[0]->extra = "new";
	assert_int_equal(outer_kind(request), MESSAGE__BODY_STRICT);

	g_autoptr(GBytes) frame = frame_encode(request);
	ProtobufCBinaryData bytes = message_bytes(frame);
	const Message *read = frame_decode(pool, bytes.data, bytes.len, NULL);
	assert_string_equal(read->submit->components[0]->extra, "new");
	assert_true(schema_check(read, "the controller", NULL));

	JobUpdate answer = { MESSAGE_OF(job_update), .n_held_gpus = 1,
			     .held_gpus = &(uint64_t){ 1 } };
	assert_int_equal(outer_kind(MESSAGE(JOB_UPDATE, job_update, &answer)),
			 MESSAGE__BODY_JOB_UPDATE);
}

POOL_TEST(an_unknown_field_is_found_at_any_depth)
{
	Submit *submit = submit_new(pool);
	submit->components[0]->base.n_unknown_fields = 1;
	submit->components[0]->base.unknown_fields =
		&(ProtobufCMessageUnknownField){ 999, PROTOBUF_C_WIRE_TYPE_VARINT, 1,
						 (uint8_t[]){ 1 } };
	g_autoptr(GError) error = NULL;
	const Message *request = MESSAGE(SUBMIT, submit, submit);
	assert_false(schema_check(request, "the controller", &error));
	assert_non_null(strstr(error->message, "field 999 of JobSpec"));
	assert_non_null(strstr(error->message, "slipway up"));
	/* As a relay passes it on. */
	assert_int_equal(outer_kind(request), MESSAGE__BODY_STRICT);
}

TEST(an_unknown_enum_value_is_found)
{
	EnergyQuery query = ENERGY_QUERY__INIT;
	query.groups = (EnergyGroup[]){ ENERGY_GROUP__ENERGY_BY_NODE, (EnergyGroup)99 };
	const char *schemas[] = { NULL, whole_schema(), schema_of_20dd152 };
	for (size_t i = 0; i < G_N_ELEMENTS(schemas); i++) {
		query.n_groups = 1;
		assert_null(schema_find_unknown(schemas[i], &query));
		query.n_groups = 2;
		g_autofree char *unknown = schema_find_unknown(schemas[i], &query);
		assert_string_equal(unknown, "value 99 of EnergyQuery.groups");
	}
}

POOL_TEST(a_schema_tells_what_its_build_lacks)
{
	Submit *submit = submit_new(pool);
	submit->components[0]->extra = "new";
	assert_null(schema_find_unknown(whole_schema(), submit));
	g_autofree char *unknown = schema_find_unknown(schema_of_20dd152, submit);
	assert_string_equal(unknown, "JobSpec.extra");
}

/* Types go by name, so one that is renamed would be unknown to every earlier daemon. */
TEST(no_type_has_lost_its_name)
{
	g_auto(GStrv) types = g_strsplit(schema_of_20dd152 + 1, " ", -1);
	for (char **type = types; *type; type++) {
		g_autofree char *key = g_strdup_printf(" %.*s:", (int)strcspn(*type, ":"), *type);
		assert_string_equal(strstr(whole_schema(), key) ? key : "is gone", key);
	}
}
