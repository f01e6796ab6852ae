#include "unit.h"

#include "mpi/hub.h"
#include "wire/message.h"

#define NODES 3
#define TICKETS 4

/* Rank N runs on node N. It keeps the last reply under each request id. */
typedef struct {
	char *nspace;
	const HubReply *replies[NODES][TICKETS];
	const ModexRequest *asked;
} step;

static arena *pool;
static hub *under_test;
static step parents, children;

static void on_send(void *to, uint32_t node, const PeerMessage *message)
{
	step *receiver = to;
	if (message->body_case == PEER_MESSAGE__BODY_MODEX_REQUEST) {
		receiver->asked = message_copy(pool, message->modex_request);
		return;
	}
	const HubReply **reply = &receiver->replies[node][message->hub_reply->request_id];
	assert_null(*reply);
	*reply = message_copy(pool, message->hub_reply);
}

static void add(step *added, char *nspace)
{
	*added = (step){ nspace };
	StepLayout layout = { MESSAGE_OF(step_layout), .nspace = nspace, .n_task_nodes = NODES,
			      .task_nodes = (uint32_t[]){ 0, 1, 2 } };
	hub_add_step(under_test, added, &layout);
}

static int set_up(void **state)
{
	static const hub_host host = { on_send };
	pool = arena_new();
	under_test = hub_new(&host);
	add(&parents, "parents");
	add(&children, "children");
	return 0;
}

static int tear_down(void **state)
{
	hub_free(under_test);
	arena_free(pool);
	return 0;
}

#define ALL (-1)

static ProcId *member(const step *of, int rank)
{
	ProcId *made = message_new(pool, proc_id);
	made->nspace = of->nspace;
	made->has_rank = rank != ALL;
	made->rank = (uint32_t)rank;
	return made;
}

static void ask(hub_caller caller, HubRequest request, int64_t now_us)
{
	request.request_id = caller.request_id;
	hub_receive(under_test, caller.step, caller.node,
		    PEER_MESSAGE(HUB_REQUEST, hub_request, &request), now_us);
}

/* It brings its request id, as one byte. */
static void meet(hub_caller caller, ProcId **members, size_t count)
{
	Collective collective = { MESSAGE_OF(collective), .n_members = count, .members = members,
				  .data = (ProtobufCBinaryData){
					  1, &(uint8_t){ (uint8_t)caller.request_id } } };
	ask(caller, HUB_REQUEST(COLLECTIVE, collective, &collective), 0);
}

static void publish(hub_caller caller, bool once, int64_t now_us)
{
	PublishedValue value = { MESSAGE_OF(published_value), .key = "port",
				 .author = member(caller.step, (int)caller.node), .once = once };
	Publish request = { MESSAGE_OF(publish), .n_published = 1,
			    .published = (PublishedValue *[]){ &value } };
	ask(caller, HUB_REQUEST(PUBLISH, publish, &request), now_us);
}

static void await_port(hub_caller caller, uint64_t timeout_ms)
{
	Lookup request = LOOKUP__INIT;
	request.n_keys = request.awaited = 1;
	request.keys = (char *[]){ "port" };
	request.timeout_ms = timeout_ms;
	ask(caller, HUB_REQUEST(LOOKUP, lookup, &request), 0);
}

static void unpublish(hub_caller caller)
{
	Unpublish request = { MESSAGE_OF(unpublish),
			      .author = member(caller.step, (int)caller.node), .n_keys = 1,
			      .keys = (char *[]){ "port" } };
	ask(caller, HUB_REQUEST(UNPUBLISH, unpublish, &request), 0);
}

static void enter_all_rounds(GRand *random)
{
	ProcId *spellings[2][4] = {
		{ member(&parents, ALL), member(&children, ALL), member(&parents, 1),
		  member(&parents, 1) },
		{ member(&children, 2), member(&children, 0), member(&children, 1),
		  member(&parents, ALL) },
	};
	uint32_t entered[2 * NODES] = { 0 };
	for (int left = 2 * NODES * TICKETS; left > 0;) {
		uint32_t who = (uint32_t)g_rand_int_range(random, 0, 2 * NODES);
		if (entered[who] == TICKETS)
			continue;
		meet((hub_caller){ who < NODES ? &parents : &children, who % NODES,
				   entered[who]++ },
		     spellings[g_rand_boolean(random)], 4);
		left--;
	}
}

#define HUB_TEST(name) TEST_WITH(name, void *unused, set_up, tear_down)

HUB_TEST(rounds_stay_apart_in_any_order_and_spelling)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		add(&parents, "parents");
		add(&children, "children");
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		enter_all_rounds(random);
		for (uint32_t who = 0; who < 2 * NODES * TICKETS; who++) {
			const step *side = who % 2 ? &parents : &children;
			uint8_t round = (uint8_t)(who / (2 * NODES));
			const HubReply *reply = side->replies[who / 2 % NODES][round];
			assert_non_null(reply);
			assert_int_equal(reply->n_namespaces, 2);
			assert_int_equal(reply->data.len, 2 * NODES);
			for (size_t i = 0; i < reply->data.len; i++)
				assert_int_equal(reply->data.data[i], round);
		}
	}
}

HUB_TEST(a_collective_waits_only_for_the_nodes_of_its_members)
{
	ProcId *pair[] = { member(&parents, 2), member(&children, 1) };
	meet((hub_caller){ &parents, 2 }, pair, 2);
	assert_null(parents.replies[2][0]);
	meet((hub_caller){ &children, 1 }, pair, 2);
	assert_true(parents.replies[2][0]->granted && children.replies[1][0]->granted);
}

HUB_TEST(a_collective_of_unknown_ranks_or_by_a_non_member_is_refused)
{
	const step stranger = { "stranger" };
	meet((hub_caller){ &parents, 0, 0 },
	     (ProcId *[]){ member(&parents, 0), member(&stranger, ALL) }, 2);
	meet((hub_caller){ &parents, 0, 1 },
	     (ProcId *[]){ member(&parents, 0), member(&children, NODES) }, 2);
	meet((hub_caller){ &parents, 0, 2 },
	     (ProcId *[]){ member(&parents, 1), member(&children, 0) }, 2);
	for (int request_id = 0; request_id < 3; request_id++)
		assert_false(parents.replies[0][request_id]->granted);
}

HUB_TEST(what_waits_for_a_step_fails_when_it_ends)
{
	meet((hub_caller){ &parents, 0, 0 },
	     (ProcId *[]){ member(&parents, 0), member(&children, ALL) }, 2);
	ask((hub_caller){ &parents, 0, 1 }, HUB_REQUEST(MODEX, modex, member(&children, 2)), 0);
	assert_int_equal(children.asked->rank, 2);
	assert_true(!parents.replies[0][0] && !parents.replies[0][1]);
	hub_remove_step(under_test, &children);
	assert_false(parents.replies[0][0]->granted || parents.replies[0][1]->granted);
}

HUB_TEST(a_value_for_one_reader_goes_to_the_first_that_still_waits)
{
	await_port((hub_caller){ &children, 0 }, 1000);
	await_port((hub_caller){ &children, 1 }, 0);
	await_port((hub_caller){ &children, 2 }, 0);
	publish((hub_caller){ &parents, 0 }, true, 2 * SECOND_US);
	assert_null(children.replies[0][0]);
	assert_string_equal(children.replies[1][0]->published[0]->author->nspace, "parents");
	assert_null(children.replies[2][0]);
}

HUB_TEST(a_key_is_its_authors_until_withdrawn)
{
	publish((hub_caller){ &parents, 0, 0 }, false, 0);
	publish((hub_caller){ &children, 0, 0 }, false, 0);
	unpublish((hub_caller){ &children, 0, 1 });
	assert_false(children.replies[0][0]->granted || children.replies[0][1]->granted);
	unpublish((hub_caller){ &parents, 0, 1 });
	publish((hub_caller){ &children, 0, 2 }, false, 0);
	assert_true(parents.replies[0][1]->granted && children.replies[0][2]->granted);
}
