/* slipway mpi-check: the latency of the wire-up between nodes. It runs itself as a step of one task
 * a node (measure.h), so what it times is the path that an MPI program's start-up takes. */
#include <stdio.h>
#include <stdlib.h>

#include "base/install.h"
#include "base/number.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/mpi_check/measure.h"
#include "mpi/pmi/probe.h"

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

static void print_more_help(void)
{
	printf("\nPoint to point, the bytes go from the first node to another and back, and the "
	       "rounds are\nspread over the other nodes. In a fence, each node gives that many "
	       "bytes "
	       "and gets those of all.\n");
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
	print_more_help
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
	char **operands = NULL;
	int status = 0;
	if (!flags_parse(&table, argc, argv, &chosen, &operands, &status))
		return status;
	if (*operands) {
		refuse("--help lists the options", "Unexpected argument: %s", *operands);
		return EXIT_FAILURE;
	}
	if (chosen.as_task)
		return run_task(&chosen);
	return settle_nodes(&chosen) && settle_sizes(&chosen) ? run_step(&chosen) : EXIT_FAILURE;
}
