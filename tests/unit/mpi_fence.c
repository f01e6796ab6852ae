#include "mpi_network.h"

#include "mpi/fence.h"

#define DEADLINE_US (10 * SECOND_US)

typedef struct {
	network net; /* first, so that a delivery finds the rest */
	fence_table **tables;
	int64_t now_us;
	size_t completions;
} simulation;

/* A series of fences over some of the nodes. */
typedef struct {
	const char *name;
	uint32_t *nodes;
	uint32_t size;
	uint32_t *entered; /* for each round, how many nodes have */
	uint32_t *digests; /* for each round, of the bytes that the first node got */
} group;

typedef struct {
	simulation *sim;
	group *members;
	uint32_t round;
	bool done;
} visit;

static void deliver(network *net, uint32_t from, uint32_t to, const PeerMessage *message)
{
	simulation *sim = (simulation *)net;
	fence_receive(sim->tables[to], from, message, sim->now_us);
}

static void open_simulation(simulation *sim, uint32_t count, uint32_t width, uint32_t seed)
{
	*sim = (simulation){ .net.deliver = deliver };
	network_open(&sim->net, count, width, seed);
	sim->tables = arena_array(sim->net.pool, fence_table *, count);
	for (uint32_t i = 0; i < count; i++)
		sim->tables[i] = fence_table_new(&sim->net.nodes[i].step, &sim->net.nodes[i].out);
}

static void close_simulation(simulation *sim)
{
	for (uint32_t i = 0; i < sim->net.count; i++)
		fence_table_free(sim->tables[i]);
	network_close(&sim->net);
}

/* Every `stride`th node from `first`. */
static group make_group(simulation *sim, const char *name, uint32_t first, uint32_t stride,
			uint32_t rounds)
{
	arena *pool = sim->net.pool;
	group made = { name, arena_array(pool, uint32_t, sim->net.count), 0,
		       arena_array(pool, uint32_t, rounds), arena_array(pool, uint32_t, rounds) };
	for (uint32_t node = first; node < sim->net.count; node += stride)
		made.nodes[made.size++] = node;
	return made;
}

/* What a node contributes. No two nodes, rounds or groups have the same. */
static uint32_t token(const group *members, uint32_t round, uint32_t node)
{
	return (uint32_t)(uint8_t)members->name[0] << 24 | round << 16 | node;
}

static void on_done(void *context, const void *data, size_t size)
{
	visit *self = context;
	const group *members = self->members;
	assert_false(self->done);
	self->done = true;
	self->sim->completions++;
	assert_int_equal(members->entered[self->round], members->size);
	assert_int_equal(size, members->size * sizeof(uint32_t));

	g_autofree uint32_t *tokens = g_memdup2(data, size);
	uint32_t digest = 1;
	for (uint32_t i = 0; i < members->size; i++)
		digest = (digest * 33 + tokens[i]) | 1U << 31;
	if (members->digests[self->round]) {
		assert_int_equal(digest, members->digests[self->round]);
		return;
	}
	members->digests[self->round] = digest;
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < members->size; i++)
		g_hash_table_add(found, GUINT_TO_POINTER(tokens[i]));
	for (uint32_t i = 0; i < members->size; i++) {
		uint32_t wanted = token(members, self->round, members->nodes[i]);
		assert_true(g_hash_table_contains(found, GUINT_TO_POINTER(wanted)));
	}
}

static void enter(simulation *sim, group *members, uint32_t round, uint32_t node)
{
	uint32_t mine = token(members, round, node);
	visit details = { sim, members, round };
	members->entered[round]++;
	fence_entry entry = { .name = members->name,
			      .nodes = members->nodes,
			      .node_count = members->size == sim->net.count ? 0 : members->size,
			      .data = &mine,
			      .size = sizeof(mine),
			      .deadline_us = DEADLINE_US,
			      .done = on_done,
			      .context = g_memdup2(&details, sizeof(details)),
			      .free_context = g_free };
	fence_enter(sim->tables[node], &entry);
}

/* Nodes enter their groups' rounds at random moments, without waiting for the last to finish. */
static void play_at_random(uint32_t count, uint32_t width, uint32_t rounds, uint32_t seed)
{
	typedef struct {
		group *members;
		uint32_t node, round;
	} turn;
	simulation sim;
	open_simulation(&sim, count, width, seed);
	sim.net.repeat_chance = 0.2;
	group groups[] = {
		make_group(&sim, "all", 0, 1, rounds),
		make_group(&sim, "odd", 1, 2, rounds),
		make_group(&sim, "few", network_pick(&sim.net, count),
			   1 + network_pick(&sim.net, count), rounds),
	};
	g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(turn));
	for (size_t g = 0; g < G_N_ELEMENTS(groups); g++) {
		for (uint32_t i = 0; i < groups[g].size; i++)
			g_array_append_vals(turns, &(turn){ &groups[g], groups[g].nodes[i] }, 1);
	}
	size_t expected = (size_t)turns->len * rounds;
	while (turns->len) {
		if (sim.net.in_flight->len && network_pick(&sim.net, 3)) {
			network_step(&sim.net);
			continue;
		}
		guint index = network_pick(&sim.net, turns->len);
		turn *next = &g_array_index(turns, turn, index);
		enter(&sim, next->members, next->round++, next->node);
		if (next->round == rounds)
			g_array_remove_index_fast(turns, index);
	}
	network_settle(&sim.net);
	if (sim.completions != expected || sim.net.aborts)
		print_error("%u nodes, width %u, seed %u\n", count, width, seed);
	assert_int_equal(sim.completions, expected);
	assert_int_equal(sim.net.aborts, 0);
	for (uint32_t node = 0; node < count; node++)
		assert_true(fence_next_deadline(sim.tables[node]) == TIME_NEVER);
	close_simulation(&sim);
}

TEST(any_order_gives_every_node_all_the_data_once)
{
	for (uint32_t seed = 0; seed < 300; seed++)
		play_at_random(1 + seed % 37, 1 + seed % 5, 4, seed);
}

TEST(so_it_does_on_4096_nodes)
{
	play_at_random(4096, 16, 2, 1);
	play_at_random(4096, 2, 1, 2);
}

TEST(a_fence_costs_two_messages_for_each_member_but_one)
{
	simulation sim;
	open_simulation(&sim, 1000, 4, 0);
	group tenth = make_group(&sim, "tenth", 5, 10, 1);
	for (uint32_t i = 0; i < tenth.size; i++)
		enter(&sim, &tenth, 0, tenth.nodes[i]);
	network_settle(&sim.net);
	assert_int_equal(sim.completions, 100);
	assert_int_equal(sim.net.sent, 2 * 99);
	close_simulation(&sim);
}

static void pass_time(simulation *sim, int64_t now_us)
{
	sim->now_us = now_us;
	for (uint32_t node = 0; node < sim->net.count; node++) {
		if (fence_next_deadline(sim->tables[node]) <= now_us)
			fence_expire(sim->tables[node], now_us);
	}
	network_settle(&sim->net);
}

/* Node 1 has half of the tree below it, which is on time and must not be blamed. */
TEST(a_timeout_names_exactly_the_missing_nodes)
{
	simulation sim;
	open_simulation(&sim, 4096, 2, 0);
	group all = make_group(&sim, "all", 0, 1, 1);
	for (uint32_t node = 0; node < all.size; node++) {
		if (node > 1 && (node < 4000 || node > 4002))
			enter(&sim, &all, 0, node);
	}
	pass_time(&sim, DEADLINE_US - 1);
	pass_time(&sim, DEADLINE_US);
	assert_int_equal(sim.net.aborts, 0);
	pass_time(&sim, DEADLINE_US + FENCE_ROLL_CALL_US);
	assert_int_equal(sim.net.aborts, 1);
	assert_int_equal(sim.net.abort_status, 1);
	assert_non_null(strstr(sim.net.abort_why, " n[0-1,4000-4002] "));
	assert_int_equal(sim.completions, 0);
	close_simulation(&sim);
}

TEST(a_timeout_blames_no_node_outside_the_fence)
{
	simulation sim;
	open_simulation(&sim, 8, 2, 0);
	group odd = make_group(&sim, "odd", 1, 2, 1);
	enter(&sim, &odd, 0, 3);
	enter(&sim, &odd, 0, 7);
	pass_time(&sim, DEADLINE_US);
	pass_time(&sim, DEADLINE_US + FENCE_ROLL_CALL_US);
	assert_int_equal(sim.net.aborts, 1);
	assert_non_null(strstr(sim.net.abort_why, " n[1,5] "));
	close_simulation(&sim);
}

TEST(a_slow_fence_that_all_have_entered_completes)
{
	simulation sim;
	open_simulation(&sim, 8, 2, 0);
	group all = make_group(&sim, "all", 0, 1, 1);
	for (uint32_t node = 0; node < all.size; node++)
		enter(&sim, &all, 0, node);
	pass_time(&sim, DEADLINE_US);
	pass_time(&sim, 2 * DEADLINE_US);
	assert_int_equal(sim.completions, 8);
	assert_int_equal(sim.net.aborts, 0);
	close_simulation(&sim);
}

TEST(more_data_than_a_frame_holds_ends_the_step)
{
	simulation sim;
	open_simulation(&sim, 2, 2, 0);
	size_t size = FENCE_MAX_BYTES / 2 + 1;
	g_autofree char *data = g_malloc0(size);
	fence_entry entry = {
		.name = "big", .data = data, .size = size, .deadline_us = TIME_NEVER
	};
	fence_enter(sim.tables[0], &entry);
	fence_enter(sim.tables[1], &entry);
	network_settle(&sim.net);
	assert_int_equal(sim.net.aborts, 1);
	assert_non_null(strstr(sim.net.abort_why, "63 MiB"));
	close_simulation(&sim);
}
