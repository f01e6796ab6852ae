#include "cmd/slipway/mpi_check/measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

#define RESULT "cmd=slipway_result rc=0 bytes=%zu\n"

typedef struct {
	int socket;
	uint32_t node, node_count;
	uint32_t rounds;
	int64_t *times_us; /* of each round, in the latest series */
} prober;

/* Nothing else is on its way, so a read cannot take more than the reply. */
static bool exchange(const prober *self, const char *request, const char *expected, GError **error)
{
	if (!file_write_all(self->socket, request, strlen(request)))
		return fail_errno(error, "cannot write to the shepherd");
	char reply[128] = "";
	for (size_t length = 0; !strchr(reply, '\n');) {
		ssize_t got = TEMP_FAILURE_RETRY(
			read(self->socket, reply + length, sizeof(reply) - 1 - length));
		if (got <= 0)
			return fail(error, ERROR_PROTOCOL, "the shepherd did not answer");
		length += (size_t)got;
	}
	return g_str_has_prefix(reply, expected) ||
	       fail(error, ERROR_PROTOCOL, "the shepherd answered \"%s\"", g_strchomp(reply));
}

static bool time_exchange(const prober *self, const char *request, size_t expected_bytes,
			  int64_t *time_us, GError **error)
{
	g_autofree char *expected = g_strdup_printf(RESULT, expected_bytes);
	int64_t start_us = g_get_monotonic_time();
	bool answered = exchange(self, request, expected, error);
	*time_us = g_get_monotonic_time() - start_us;
	return answered;
}

/* With fewer rounds than peers, they are picked from all depths of the tree. */
static bool echo(const prober *self, uint32_t bytes, uint32_t round, GError **error)
{
	uint32_t peer = 1 + (uint32_t)((uint64_t)round * (self->node_count - 1) / self->rounds);
	g_autofree char *request =
		g_strdup_printf("cmd=slipway_echo node=%u bytes=%u\n", peer, bytes);
	return time_exchange(self, request, bytes, &self->times_us[round], error);
}

/* The first node is the root, so from one release to the next is one way down and one way up. */
static bool fence(const prober *self, uint32_t bytes, uint32_t round, GError **error)
{
	g_autofree char *request = g_strdup_printf("cmd=slipway_fence bytes=%u\n", bytes);
	return time_exchange(self, request, (size_t)bytes * self->node_count,
			     &self->times_us[round], error);
}

static int compare_times(const void *a, const void *b)
{
	int64_t difference = *(const int64_t *)a - *(const int64_t *)b;
	return (difference > 0) - (difference < 0);
}

static void print_spread(const prober *self)
{
	static const uint64_t percentiles[] = { 0, 50, 90, 100 };
	qsort(self->times_us, self->rounds, sizeof(int64_t), compare_times);
	printf("  ");
	for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++) {
		uint64_t rank = MAX(divide_up(percentiles[i] * self->rounds, 100), 1);
		printf(" %7" G_GINT64_FORMAT, self->times_us[rank - 1]);
	}
}

typedef bool probe(const prober *self, uint32_t bytes, uint32_t round, GError **error);

/* The first exchange lets buffers grow and nodes catch up, and its time is overwritten. */
static bool run_series(const prober *self, probe *once, uint32_t bytes, GError **error)
{
	bool going = once(self, bytes, 0, error);
	for (uint32_t round = 0; going && round < self->rounds; round++)
		going = once(self, bytes, round, error);
	return going;
}

/* Between the two empty fences, the tree carries nothing but the echoes. */
static bool measure_size(const prober *self, uint32_t bytes, GError **error)
{
	if (!fence(self, 0, 0, error))
		return false;
	if (self->node > 0)
		return fence(self, 0, 0, error) && run_series(self, fence, bytes, error);
	if (!run_series(self, echo, bytes, error))
		return false;
	printf("%8u", bytes);
	print_spread(self);
	if (!fence(self, 0, 0, error) || !run_series(self, fence, bytes, error))
		return false;
	print_spread(self);
	printf("\n");
	return true;
}

static void print_heading(const prober *self)
{
	static const char columns[] = "    MIN  MEDIAN     P90     MAX";
	printf("Wire-up latency on %u nodes (%s), in microseconds, over %u rounds\n\n",
	       self->node_count, getenv("SLURM_STEP_NODELIST"), self->rounds);
	printf("%8s   %s   %s\n", "", "--- point to point and back ---",
	       "------------ fence ------------");
	printf("%8s   %s   %s\n", "BYTES", columns, columns);
}

static bool read_variable(const char *name, uint32_t min, uint32_t *value, GError **error)
{
	const char *text = getenv(name);
	return (text && number_parse_u32(text, min, INT32_MAX, value)) ||
	       fail(error, ERROR_INVALID, "this is not a task of its step: %s is missing or wrong",
		    name);
}

bool measure_as_task(const size_list *sizes, uint32_t rounds, GError **error)
{
	g_autofree int64_t *times_us = g_new(int64_t, rounds);
	prober self = { .rounds = rounds, .times_us = times_us };
	uint32_t socket = 0;
	if (!read_variable("PMI_FD", 0, &socket, error) ||
	    !read_variable("SLURM_NODEID", 0, &self.node, error) ||
	    !read_variable("SLURM_STEP_NUM_NODES", 2, &self.node_count, error))
		return false;
	self.socket = (int)socket;
	if (!exchange(&self, "cmd=init pmi_version=1 pmi_subversion=1\n",
		      "cmd=response_to_init rc=0 ", error))
		return false;
	/* Each row is shown as soon as it is done. */
	setlinebuf(stdout);
	if (self.node == 0)
		print_heading(&self);
	for (uint32_t i = 0; i < sizes->count; i++) {
		if (!measure_size(&self, sizes->bytes[i], error))
			return false;
	}
	return exchange(&self, "cmd=finalize\n", "cmd=finalize_ack", error);
}
