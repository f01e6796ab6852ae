/* slipway mpi-check: the latency of the wire-up between nodes. It runs itself as a step of one task
 * a node, so what it times is the path that an MPI program's start-up takes. */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/install.h"
#include "base/number.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "mpi/pmi/pmi.h"

/* The work of mpi-check's tasks, one on each node. They drive their shepherds through PMI_FD
 * (mpi/pmi/pmi.h), and the first node's task keeps the time and prints the table. */

#define MEASURE_MAX_SIZES 32
#define MEASURE_MAX_ROUNDS 1000000

typedef struct {
	uint32_t count;
	uint32_t bytes[MEASURE_MAX_SIZES];
} size_list;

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

/* Every task of the step calls it, with the same arguments. */
static bool measure_as_task(const size_list *sizes, uint32_t rounds, GError **error)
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

#define DEFAULT_ROUNDS 100

static const size_list default_sizes = { 5, { 0, 64, KIB, 16 * KIB, 256 * KIB } };

typedef struct {
	uint32_t nodes, rounds;
	size_list sizes;
	bool as_task;
} settings;

static bool add_size(void *member, const char *word)
{
	size_list *sizes = member;
	const char *rest = word;
	uint64_t count = 0;
	bool valid = number_scan(&rest, PROBE_MAX_BYTES, &count);
	char suffix = g_ascii_toupper(*rest);
	size_t unit = suffix == 'K' ? KIB : suffix == 'M' ? MIB : 1;
	if (!valid || rest[unit > 1] || count * unit > PROBE_MAX_BYTES)
		return refuse("give bytes, as in 100, 4K or 1M, up to 16M", "Invalid size: %s",
			      word);
	if (sizes->count == MEASURE_MAX_SIZES)
		return refuse("give up to " G_STRINGIFY(MEASURE_MAX_SIZES), "Too many sizes");
	sizes->bytes[sizes->count++] = (uint32_t)(count * unit);
	return true;
}

static bool set_sizes(void *member, const char *value)
{
	size_list *sizes = member;
	sizes->count = 0;
	return flag_each_word(sizes, value, add_size) &&
	       (sizes->count || refuse("give a list such as 0,4K,1M", "--sizes is empty"));
}

static bool set_rounds(void *member, const char *value)
{
	return number_parse_u32(value, 1, MEASURE_MAX_ROUNDS, member) ||
	       refuse("give a whole number from 1 to " G_STRINGIFY(MEASURE_MAX_ROUNDS),
		      "Invalid number of rounds: %s", value);
}

static void add_help(help_page *page)
{
	help_add(page, PART_PROSE,
		 "Point to point, the bytes go from the first node to another and back, and the "
		 "rounds are\nspread over the other nodes. In a fence, each node gives that many "
		 "bytes "
		 "and gets those of all.");
}

static const flag flags[] = {
	{ "nodes", 'N', "COUNT", flag_set_count, offsetof(settings, nodes),
	  "how many nodes (all of the allocation's); outside one, asks for them" },
	{ "sizes", 's', "LIST", set_sizes, offsetof(settings, sizes),
	  "message sizes in bytes (0,64,1K,16K,256K)" },
	{ "rounds", 'r', "COUNT", set_rounds, offsetof(settings, rounds),
	  "measurements of each size (" G_STRINGIFY(DEFAULT_ROUNDS) ")" },
	{ "task", 0, NULL, flag_set_true, offsetof(settings, as_task) },
	{ NULL },
};

static const flag_table table = {
	"", "Measure the latency of MPI wire-up between the nodes of an allocation.", flags,
	add_help
};

static bool settle_nodes(settings *chosen)
{
	const char *of_job = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_NUM_NODES") : NULL;
	if (!chosen->nodes &&
	    !(of_job && number_parse_u32(of_job, 1, CLUSTER_MAX_NODES, &chosen->nodes)))
		return refuse(
			"run it under salloc or sbatch, or give -N for an allocation of its own",
			"This is not inside an allocation");
	return chosen->nodes > 1 ||
	       refuse("the wire-up of one node sends no messages", "It takes at least 2 nodes");
}

/* A size that no fence of these nodes can carry is left out, unless it was asked for. */
static bool settle_sizes(settings *chosen)
{
	size_list *sizes = &chosen->sizes;
	size_t most = FENCE_MAX_BYTES / chosen->nodes;
	for (uint32_t i = 0; i < sizes->count; i++) {
		if (sizes->bytes[i] <= most)
			continue;
		g_autofree char *hint = g_strdup_printf("each node can give up to %zu", most);
		return refuse(hint, "%u bytes are too many for a fence of %u nodes",
			      sizes->bytes[i], chosen->nodes);
	}
	if (!sizes->count) {
		*sizes = default_sizes;
		while (sizes->bytes[sizes->count - 1] > most)
			sizes->count--;
	}
	return true;
}

static int run_step(const settings *chosen)
{
	g_autofree char *program = install_path(INSTALL_COMMAND);
	g_autofree char *nodes = g_strdup_printf("%u", chosen->nodes);
	g_autofree char *rounds = g_strdup_printf("%u", chosen->rounds);
	g_autoptr(GString) sizes = g_string_new(NULL);
	for (uint32_t i = 0; i < chosen->sizes.count; i++)
		g_string_append_printf(sizes, "%s%u", i ? "," : "", chosen->sizes.bytes[i]);

	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	process_add_arguments(words, g_get_prgname(), "--job-name=mpi-check", "--mpi=pmi2",
			      "--input=none", "--overlap", "--ntasks-per-node=1", "--nodes", nodes,
			      "--ntasks", nodes, NULL);
	process_add_arguments(words, program, "mpi-check", "--task", "--sizes", sizes->str,
			      "--rounds", rounds, NULL);
	g_auto(GStrv) argv = g_strv_builder_end(words);
	return srun_main((int)g_strv_length(argv), argv);
}

static int run_task(const settings *chosen)
{
	g_autoptr(GError) error = NULL;
	if (measure_as_task(&chosen->sizes, chosen->rounds, &error))
		return EXIT_SUCCESS;
	report_failure(NULL, error);
	return EXIT_FAILURE;
}

int mpi_check_main(int argc, char **argv)
{
	settings chosen = { .rounds = DEFAULT_ROUNDS };
	int status = 0;
	char **operands = flags_parse(&table, argv, &chosen, &status);
	if (!operands)
		return status;
	if (*operands)
		return !refuse("--help lists the options", "Unexpected argument: %s", *operands);
	if (chosen.as_task)
		return run_task(&chosen);
	return settle_nodes(&chosen) && settle_sizes(&chosen) ? run_step(&chosen) : EXIT_FAILURE;
}
