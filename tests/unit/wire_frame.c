#include <sys/socket.h>

#include "unit.h"

#include "wire/frame.h"

static int measure(const char *magic, uint16_t version, uint32_t length)
{
	uint8_t header[] = { magic[0],     magic[1],     version >> 8, version,
			     length >> 24, length >> 16, length >> 8,  length };
	size_t size = 0;
	g_autoptr(GError) error = NULL;
	if (frame_measure(header, &size, &error))
		return (int)size;
	assert_int_equal(error->code, ERROR_PROTOCOL);
	return -1;
}

TEST(the_bytes_of_a_frame_are_fixed)
{
	g_autoptr(GBytes) frame = frame_encode(MESSAGE_EMPTY(DONE, done));
	assert_int_equal(g_bytes_get_size(frame), 10);
	assert_memory_equal(g_bytes_get_data(frame, NULL), "SW\0\1\0\0\0\2\x12\0", 10);
}

TEST(only_neighbouring_versions_are_read)
{
	assert_int_equal(measure("SW", WIRE_VERSION, 3), FRAME_HEADER_BYTES + 3);
	assert_int_equal(measure("SW", WIRE_VERSION + 1, 0), FRAME_HEADER_BYTES);
	assert_int_equal(measure("SW", WIRE_VERSION + 2, 0), -1);
	assert_int_equal(measure("SW", 0, 0), -1);
	assert_int_equal(measure("GE", WIRE_VERSION, 0), -1);
}

TEST(an_oversized_frame_is_refused_by_its_header)
{
	assert_int_equal(measure("SW", WIRE_VERSION, FRAME_MAX_BYTES),
			 FRAME_HEADER_BYTES + FRAME_MAX_BYTES);
	assert_int_equal(measure("SW", WIRE_VERSION, FRAME_MAX_BYTES + 1), -1);
}

POOL_TEST(a_cut_or_damaged_frame_does_not_decode)
{
	Notice notice = { MESSAGE_OF(notice), .text = "hello" };
	g_autoptr(GBytes) frame = frame_encode(MESSAGE(NOTICE, notice, &notice));
	ProtobufCBinaryData bytes = message_bytes(frame);
	assert_string_equal(frame_decode(pool, bytes.data, bytes.len, NULL)->notice->text, "hello");
	for (size_t size = 0; size < bytes.len; size++)
		assert_null(frame_decode(pool, bytes.data, size, NULL));
	assert_null(frame_decode(pool, "SW\0\1\0\0\0\2\xff\xff", 10, NULL));
}

POOL_TEST(a_message_of_a_newer_release_decodes_as_unknown)
{
	assert_string_equal(message_kind(frame_decode(pool, "SW\0\2\0\0\0\3\xfa\x7f\0", 11, NULL)),
			    "unknown");
	assert_string_equal(message_kind(MESSAGE_EMPTY(DONE, done)), "done");
}

POOL_TEST(a_copy_shares_nothing)
{
	UpdateNodes *original = message_new(pool, update_nodes);
	original->nodelist = arena_strdup(pool, "n1");
	UpdateNodes *copy = message_copy(pool, original);
	original->nodelist[0] = 'x';
	assert_string_equal(copy->nodelist, "n1");
	assert_null(copy->reason);
}

POOL_TEST(an_error_crosses_a_socket_whole)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	g_autoptr(GError) sent = NULL;
	g_autoptr(GError) got = NULL;
	fail(&sent, ERROR_PARTITION, "no such partition");
	Failure failure = failure_from_error(sent);
	assert_true(frame_send(ends[0], MESSAGE(FAILURE, failure, &failure), NULL));
	failure_to_error(frame_receive(ends[1], pool, NULL)->failure, &got);
	assert_true(g_error_matches(got, SLIPWAY_ERROR, ERROR_PARTITION));
	assert_string_equal(got->message, sent->message);
	close(ends[0]);
	close(ends[1]);
}

POOL_TEST(a_closed_peer_is_unreachable_and_raises_no_signal)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	assert_int_equal(write(ends[0], "SW\0\1\0\0\0\2\x12", 9), 9);
	close(ends[0]);
	g_autoptr(GError) reading = NULL;
	g_autoptr(GError) writing = NULL;
	assert_null(frame_receive(ends[1], pool, &reading));
	assert_false(frame_send(ends[1], MESSAGE_EMPTY(DONE, done), &writing));
	assert_int_equal(reading->code, ERROR_UNREACHABLE);
	assert_int_equal(writing->code, ERROR_UNREACHABLE);
	close(ends[1]);
}

POOL_TEST(a_message_that_could_not_be_read_back_is_refused)
{
	Submit *submit = message_new(pool, submit);
	JobSpec *spec = message_new(pool, job_spec);
	submit->components = &spec;
	submit->n_components = 1;
	spec->shape = message_new(pool, shape);
	spec->shape->base.n_unknown_fields = 1;
	spec->shape->base.unknown_fields =
		&(ProtobufCMessageUnknownField){ 2000, PROTOBUF_C_WIRE_TYPE_VARINT, 1,
						 (uint8_t[]){ 7 } };
	size_t size = 0;
	g_autofree uint8_t *frame =
		g_bytes_unref_to_data(frame_encode(MESSAGE(SUBMIT, submit, submit)), &size);
	assert_non_null(frame_decode(pool, frame, size, NULL));

	/* Field 2000 becomes field 0, in as many bytes. */
	uint8_t *tag = memmem(frame, size, "\x80\x7d\x07", 3);
	tag[1] = 0;
	assert_null(frame_decode(pool, frame, size, NULL));
}
