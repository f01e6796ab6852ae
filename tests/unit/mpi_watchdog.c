#include "mpi_network.h"

#include <signal.h>
#include <sys/wait.h>

#include "mpi/watchdog.h"

#define NODES 15

typedef struct {
	network net; /* first, so that a delivery finds the rest */
	watchdog dogs[NODES];
} simulation;

static void deliver(network *net, uint32_t from, uint32_t to, const PeerMessage *message)
{
	/* Only a node's ancestors are sure to be there still. */
	assert_int_equal(to, (from - 1) / 2);
	watchdog_receive(&((simulation *)net)->dogs[to], message);
}

static void open_simulation(simulation *sim)
{
	*sim = (simulation){ .net.deliver = deliver };
	network_open(&sim->net, NODES, 2, 0);
	for (uint32_t i = 0; i < NODES; i++)
		sim->dogs[i] = (watchdog){ &sim->net.nodes[i].step, &sim->net.nodes[i].out };
}

static void expect_abort(uint32_t beginner, uint32_t first_exit, bool exits_first)
{
	simulation sim;
	open_simulation(&sim);
	for (int turn = 0; turn < 2; turn++) {
		assert_int_equal(sim.net.aborts, 0);
		if (exits_first == (turn == 0))
			watchdog_exited(&sim.dogs[first_exit],
					(watchdog_exit){ first_exit, W_EXITCODE(3, 0) });
		else
			watchdog_begun(&sim.dogs[beginner], 1);
		network_settle(&sim.net);
	}
	assert_int_equal(sim.net.aborts, 1);
	assert_int_equal(sim.net.abort_status, 3);
	assert_text(g_strdup_printf("rank %u on n%u exited with status 3 without finalizing MPI",
				    first_exit, first_exit),
		    sim.net.abort_why);
	network_close(&sim.net);
}

TEST(the_two_facts_meet_from_any_nodes_in_either_order)
{
	for (uint32_t beginner = 0; beginner < NODES; beginner++) {
		for (uint32_t first_exit = 0; first_exit < NODES; first_exit++) {
			expect_abort(beginner, first_exit, true);
			expect_abort(beginner, first_exit, false);
		}
	}
}

TEST(a_step_without_mpi_is_left_alone_for_one_message_a_node)
{
	simulation sim;
	open_simulation(&sim);
	for (uint32_t node = 0; node < NODES; node++)
		watchdog_exited(&sim.dogs[node], (watchdog_exit){ node, W_EXITCODE(0, SIGKILL) });
	network_settle(&sim.net);
	assert_int_equal(sim.net.aborts, 0);
	assert_int_equal(sim.net.sent, NODES - 1);
	network_close(&sim.net);
}

TEST(a_rank_that_has_finalized_is_missed_only_by_a_further_program)
{
	simulation sim;
	open_simulation(&sim);
	watchdog_begun(&sim.dogs[7], 2);
	watchdog_exited(&sim.dogs[13], (watchdog_exit){ 13, 0, 3, true });
	network_settle(&sim.net);
	watchdog_exited(&sim.dogs[14], (watchdog_exit){ 14, 0, 2, true });
	network_settle(&sim.net);
	assert_int_equal(sim.net.aborts, 0);
	watchdog_begun(&sim.dogs[7], 3);
	network_settle(&sim.net);
	assert_int_equal(sim.net.abort_status, 1);
	assert_string_equal(sim.net.abort_why, "rank 14 on n14 exited with status 0 after 2 MPI "
					       "program(s), and other ranks have begun one more");
	network_close(&sim.net);
}

static int status_after(int wait_status)
{
	simulation sim;
	open_simulation(&sim);
	watchdog_begun(&sim.dogs[0], 1);
	watchdog_exited(&sim.dogs[0], (watchdog_exit){ 0, wait_status });
	network_close(&sim.net);
	return sim.net.abort_status;
}

TEST(a_step_with_a_missing_rank_never_succeeds)
{
	assert_int_equal(status_after(W_EXITCODE(0, 0)), 1);
	assert_int_equal(status_after(W_EXITCODE(0, SIGSEGV)), 128 + SIGSEGV);
}
