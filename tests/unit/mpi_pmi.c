/* The PMI server through wireup.h, with the test as the shepherd and as both tasks of one node. */
#include "unit.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "mpi/pmi/pmi.h"

#define TASKS 2
#define INIT_1 "cmd=init pmi_version=1 pmi_subversion=1\n"
#define INIT_2 "cmd=init pmi_version=2 pmi_subversion=0\n"

static struct {
	uv_loop_t loop;
	wireup *wireup;
	int fds[TASKS];
	int abort_status;
	char *abort_why;
} node;

static void on_abort(void *context, int exit_status, const char *why)
{
	assert_null(node.abort_why);
	node.abort_status = exit_status;
	node.abort_why = g_strdup(why);
}

static int start(void **state)
{
	static const char *const names[] = { "n1" };
	static const uint32_t task_nodes[TASKS] = { 0, 0 };
	static const uint32_t task_apps[TASKS] = { 0, 1 };
	static const wireup_step step = { .job = 5,
					  .step = 2,
					  .protocols = WIREUP_PMI,
					  .node_count = 1,
					  .tree_width = 2,
					  .node_names = names,
					  .task_count = TASKS,
					  .task_nodes = task_nodes,
					  .task_apps = task_apps };
	static const wireup_host host = { .abort = on_abort };
	uv_loop_init(&node.loop);
	node.wireup = wireup_new(&node.loop, &step, &host, NULL, NULL);
	for (uint32_t rank = 0; rank < TASKS; rank++) {
		g_autoptr(environment) env = environment_new();
		assert_true(wireup_prepare_task(node.wireup, rank, env, &node.fds[rank], NULL));
	}
	return 0;
}

static int stop(void **state)
{
	wireup_free(node.wireup);
	for (uint32_t rank = 0; rank < TASKS; rank++)
		file_close(&node.fds[rank]);
	g_clear_pointer(&node.abort_why, g_free);
	uv_run(&node.loop, UV_RUN_DEFAULT);
	return uv_loop_close(&node.loop);
}

static void say(uint32_t rank, const char *text)
{
	assert_true(file_write_all(node.fds[rank], text, strlen(text)));
}

/* A turn reads one chunk, or delivers a message that the node has sent to itself. */
static void let_server_run(void)
{
	for (int turn = 0; turn < 8; turn++)
		uv_run(&node.loop, UV_RUN_NOWAIT);
}

static char *hear(uint32_t rank)
{
	let_server_run();
	char reply[4096] = "";
	recv(node.fds[rank], reply, sizeof(reply) - 1, MSG_DONTWAIT);
	return g_strdup(reply);
}

static char *ask(uint32_t rank, const char *text)
{
	say(rank, text);
	return hear(rank);
}

static void greet(const char *greeting)
{
	for (uint32_t rank = 0; rank < TASKS; rank++) {
		g_autofree char *reply = ask(rank, greeting);
		assert_true(g_str_has_prefix(reply, "cmd=response_to_init rc=0 "));
	}
}

/* PMI-2 messages, without the length in front. */
static char *hear2(uint32_t rank)
{
	g_autofree char *reply = hear(rank);
	if (!*reply)
		return g_strdup("");
	assert_int_equal(g_ascii_strtoull(reply, NULL, 10), strlen(reply) - 6);
	return g_strdup(reply + 6);
}

static char *ask2(uint32_t rank, const char *body)
{
	g_autofree char *text = g_strdup_printf("%6zu%s", strlen(body), body);
	say(rank, text);
	return hear2(rank);
}

#define PMI_TEST(name) TEST_WITH(name, void *unused, start, stop)

PMI_TEST(a_task_learns_its_place)
{
	assert_text(ask(0, "cmd=init pmi_version=3\n"),
		    "cmd=response_to_init rc=-1 pmi_version=2 pmi_subversion=0\n");
	greet(INIT_1);
	assert_text(ask(1, "cmd=get_appnum\ncmd=get_universe_size\ncmd=get_my_kvsname\n"),
		    "cmd=appnum rc=0 appnum=1\ncmd=universe_size rc=0 size=2\n"
		    "cmd=my_kvsname rc=0 kvsname=5.2\n");
}

PMI_TEST(a_barrier_waits_for_all_even_across_dialects)
{
	g_free(ask(0, INIT_1));
	g_free(ask(1, INIT_2));
	assert_text(ask(0, "cmd=put kvsname=5.2 key=a val"), "");
	assert_text(ask(0, "ue=two words;\n"), "cmd=put_result rc=0\n");
	assert_text(ask(0, "cmd=barrier_in\n"), "");
	assert_text(ask2(1, "cmd=kvs-fence;"), "cmd=kvs-fence-response;rc=0;");
	assert_text(hear(0), "cmd=barrier_out\n");
	assert_text(ask2(1, "cmd=kvs-get;key=a;"),
		    "cmd=kvs-get-response;rc=0;found=TRUE;value=two words;;;");
	assert_text(ask(0, "cmd=get key=b\n"), "cmd=get_result rc=-1 msg=no_such_key\n");
}

PMI_TEST(a_value_over_the_limit_is_refused)
{
	greet(INIT_1);
	g_autofree char *most =
		g_strdup_printf("cmd=put key=a value=%0*d\n", PMI_VALUE_MAX_BYTES, 0);
	g_autofree char *more =
		g_strdup_printf("cmd=put key=a value=%0*d\n", PMI_VALUE_MAX_BYTES + 1, 0);
	assert_text(ask(0, most), "cmd=put_result rc=0\n");
	assert_text(ask(0, more), "cmd=put_result rc=-1 msg=over_the_size_limit\n");
}

PMI_TEST(a_name_is_published_once_and_can_be_withdrawn)
{
	greet(INIT_1);
	assert_text(ask(0, "cmd=publish_name service=s port=p\n"),
		    "cmd=publish_result rc=0 info=ok port=p\n");
	assert_text(ask(1, "cmd=publish_name service=s port=q\n"),
		    "cmd=publish_result rc=1 msg=name_is_taken\n");
	assert_text(ask(1, "cmd=lookup_name service=s\n"),
		    "cmd=lookup_result rc=0 info=ok port=p\n");
	assert_text(ask(0, "cmd=unpublish_name service=s\n"),
		    "cmd=unpublish_result rc=0 info=ok port=p\n");
	assert_text(ask(1, "cmd=lookup_name service=s\n"),
		    "cmd=lookup_result rc=1 msg=no_such_name\n");
}

PMI_TEST(a_spawn_is_refused_once_after_its_last_program)
{
	greet(INIT_1);
	assert_text(ask(0, "mcmd=spawn\ntotspawns=2\nspawnssofar=1\narg1=a b\nendcmd\n"), "");
	assert_text(ask(0, "mcmd=spawn\ntotspawns=2\nspawnssofar=2\nendcmd\n"),
		    "cmd=spawn_result rc=1 msg=not_supported\n");
}

PMI_TEST(a_held_reply_finds_its_thread)
{
	greet(INIT_2);
	assert_text(ask2(0, "cmd=info-getnodeattr;thrid=t1;key=k;wait=TRUE;"), "");
	assert_text(ask2(0, "cmd=info-getnodeattr;thrid=t2;key=k;wait=FALSE;"),
		    "cmd=info-getnodeattr-response;thrid=t2;rc=0;found=FALSE;");
	g_free(ask2(1, "cmd=info-putnodeattr;key=k;value=v;"));
	assert_text(hear2(0), "cmd=info-getnodeattr-response;thrid=t1;rc=0;found=TRUE;value=v;");
}

static void expect_malformed(const char *greeting, const char *text, const char *why)
{
	if (greeting)
		greet(greeting);
	say(1, text);
	let_server_run();
	assert_non_null(node.abort_why);
	assert_text(g_strconcat("rank 1 on n1 sent a malformed PMI request: ", why, NULL),
		    node.abort_why);
	assert_int_equal(node.abort_status, 1);
	assert_int_equal(stop(NULL), 0);
	start(NULL);
}

PMI_TEST(a_malformed_request_ends_the_step_with_the_reason)
{
	expect_malformed(NULL, "hello\n", "it has a word that is not key=value");
	expect_malformed(NULL, "cmd=barrier_in\n", "\"barrier_in\" came before \"init\"");
	expect_malformed(INIT_1, "key=a\n", "it has no command");
	expect_malformed(INIT_1, "cmd=\033c\n", "there is no command \"\\x1bc\"");
	expect_malformed(INIT_1, "cmd=put key=a\n", "\"put\" has no \"value\"");
	expect_malformed(INIT_1, "cmd=barrier_in\ncmd=barrier_in\n", "it is in a barrier already");
	expect_malformed(INIT_2, "cmd=finalize;", "it does not start with a length below 65536");
	expect_malformed(INIT_2, "12    cmd=finalize", "it has a part that is not key=value;");
	g_autofree char *endless = g_strnfill(PMI_REQUEST_MAX_BYTES + 1, 'x');
	expect_malformed(INIT_1, endless, "it is longer than 65536 bytes");
}

static void exit_at_once(uint32_t rank, const char *last_words, int code)
{
	say(rank, last_words);
	file_close(&node.fds[rank]);
	wireup_task_exited(node.wireup, rank, W_EXITCODE(code, 0));
}

PMI_TEST(a_finalize_counts_though_the_exit_is_seen_first)
{
	greet(INIT_1);
	exit_at_once(0, "cmd=finalize\n", 0);
	assert_null(node.abort_why);
}

PMI_TEST(a_finalize_does_not_count_for_the_next_program)
{
	greet(INIT_1);
	exit_at_once(1, "cmd=finalize\n" INIT_1, 0);
	assert_string_equal(node.abort_why,
			    "rank 1 on n1 exited with status 0 without finalizing MPI");
}

PMI_TEST(an_abort_counts_though_the_exit_is_seen_first)
{
	greet(INIT_1);
	exit_at_once(1, "cmd=get_maxes\ncmd=abort exitcode=256 message=out of fuel\n", 0);
	assert_string_equal(node.abort_why, "rank 1 on n1 aborted with code 256: out of fuel");
	assert_int_equal(node.abort_status, 1);
}

PMI_TEST(a_pmi2_abort_ends_the_step_though_the_task_stays)
{
	greet(INIT_2);
	g_free(ask2(0, "cmd=abort;isworld=TRUE;msg=stuck;"));
	while (!node.abort_why)
		uv_run(&node.loop, UV_RUN_ONCE);
	assert_string_equal(node.abort_why, "rank 0 on n1 aborted with code 1: stuck");
}

PMI_TEST(a_task_that_never_reads_holds_up_only_itself)
{
	greet(INIT_1);
	static const char request[] = "cmd=get_maxes\n";
	while (send(node.fds[0], request, strlen(request), MSG_DONTWAIT) > 0)
		uv_run(&node.loop, UV_RUN_NOWAIT);
	assert_text(ask(1, "cmd=get_appnum\n"), "cmd=appnum rc=0 appnum=1\n");
	assert_null(node.abort_why);
}
