#include <sys/socket.h>

#include "unit.h"

#include "wire/frame.h"
#include "wire/link.h"

typedef struct {
	wire_link *link;
	GString *events;
	bool closes_on_receipt;
} end;

typedef struct {
	uv_loop_t loop;
	end near, far;
	int far_socket;
} pair;

static void on_received(void *context, Message *message)
{
	end *self = context;
	g_string_append_printf(self->events, "%zu ", strlen(message->notice->text));
	if (self->closes_on_receipt)
		link_close(g_steal_pointer(&self->link));
}

static void on_broken(void *context, const GError *why)
{
	end *self = context;
	g_string_append(self->events, why->code == ERROR_UNREACHABLE ? "closed" : "nonsense");
	link_close(g_steal_pointer(&self->link));
}

static void on_drained(void *context)
{
	end *self = context;
	g_string_append_printf(self->events, "drained to %zu", link_backlog(self->link));
	link_close(g_steal_pointer(&self->link));
}

static const link_handlers handlers = { on_received, on_broken, on_drained };

static void open_pair(pair *both, bool with_far_link)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	*both = (pair){ .near.events = g_string_new(NULL),
			.far.events = g_string_new(NULL),
			.far_socket = ends[1] };
	uv_loop_init(&both->loop);
	both->near.link = link_open(&both->loop, ends[0], &handlers, &both->near);
	if (with_far_link)
		both->far.link = link_open(&both->loop, ends[1], &handlers, &both->far);
}

static void assert_events(pair *both, const char *near, const char *far)
{
	uv_run(&both->loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&both->loop), 0);
	assert_text(g_string_free(both->near.events, FALSE), near);
	assert_text(g_string_free(both->far.events, FALSE), far);
}

static GBytes *notice_frame(size_t length)
{
	g_autofree char *text = g_strnfill(length, 'x');
	Notice notice = { MESSAGE_OF(notice), .text = text };
	return frame_encode(MESSAGE(NOTICE, notice, &notice));
}

static void send_notice(const end *from, size_t length)
{
	g_autoptr(GBytes) frame = notice_frame(length);
	link_send_frame(from->link, frame);
}

TEST(a_backlog_goes_out_in_order_and_reports_when_drained)
{
	pair both;
	open_pair(&both, true);
	send_notice(&both.near, 1);
	send_notice(&both.near, 4 * MIB);
	send_notice(&both.near, 2);
	assert_true(link_backlog(both.near.link) > 0);
	assert_events(&both, "drained to 0", "1 4194304 2 closed");
}

TEST(closing_still_sends_the_backlog)
{
	pair both;
	open_pair(&both, true);
	send_notice(&both.near, 4 * MIB);
	link_close(both.near.link);
	assert_events(&both, "", "4194304 closed");
}

TEST(aborting_drops_the_backlog)
{
	pair both;
	open_pair(&both, true);
	send_notice(&both.near, 4 * MIB);
	link_abort(both.near.link);
	assert_events(&both, "", "closed");
}

TEST(two_ends_that_close_with_backlogs_do_not_wait_for_each_other)
{
	pair both;
	open_pair(&both, true);
	send_notice(&both.near, 4 * MIB);
	send_notice(&both.far, 4 * MIB);
	link_close(both.near.link);
	link_close(both.far.link);
	assert_events(&both, "", "");
}

TEST(no_handler_is_called_after_one_has_closed_the_link)
{
	pair both;
	open_pair(&both, true);
	both.far.closes_on_receipt = true;
	send_notice(&both.near, 1);
	send_notice(&both.near, 2);
	assert_events(&both, "closed", "1 ");
}

TEST(frames_may_come_a_byte_at_a_time_and_nonsense_breaks_the_link)
{
	pair both;
	open_pair(&both, false);
	g_autoptr(GBytes) frame = notice_frame(5);
	ProtobufCBinaryData bytes = message_bytes(frame);
	for (size_t i = 0; i < 2 * bytes.len; i++) {
		assert_int_equal(write(both.far_socket, bytes.data + i % bytes.len, 1), 1);
		uv_run(&both.loop, UV_RUN_NOWAIT);
	}
	assert_int_equal(write(both.far_socket, "nonsense", 8), 8);
	assert_events(&both, "5 5 nonsense", "");
	close(both.far_socket);
}

TEST(a_peers_last_message_arrives_though_a_send_to_it_failed)
{
	pair both;
	open_pair(&both, true);
	send_notice(&both.far, 3);
	link_close(both.far.link);
	send_notice(&both.near, 1);
	assert_events(&both, "3 closed", "");
}

TEST(what_is_sent_under_a_cork_leaves_together_and_in_order)
{
	pair both;
	open_pair(&both, true);
	link_cork(both.near.link);
	send_notice(&both.near, 1);
	link_cork(both.near.link);
	send_notice(&both.near, 2);
	char byte = 0;
	assert_int_equal(recv(both.far_socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT), -1);
	link_uncork(both.near.link);
	link_uncork(both.near.link);
	send_notice(&both.near, 3);
	link_close(g_steal_pointer(&both.near.link));
	assert_events(&both, "", "1 2 3 closed");
}
