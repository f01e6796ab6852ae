/* What the drop-ins for stock Slurm run. Each takes its job from the variables that Slurm gives a
 * hook, writes one file, and waits for nothing. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/number.h"
#include "energy/meter/internal.h"
#include "energy/meter_paths.h"
#include "energy/spool.h"

static char *text_of(const char *variable)
{
	const char *text = getenv(variable);
	return (char *)(text ? text : "");
}

static uint32_t number_of(const char *variable)
{
	uint32_t number = 0;
	number_parse_u32(text_of(variable), 0, UINT32_MAX, &number);
	return number;
}

static bool find_job(uint32_t *job, uint32_t *attempt, GError **error)
{
	*job = number_of("SLURM_JOB_ID");
	*attempt = number_of("SLURM_JOB_RESTART_COUNT");
	return *job || fail(error, ERROR_INVALID, "SLURM_JOB_ID is not set: Slurm runs this hook");
}

static GPtrArray *job_nodes(void)
{
	const char *list = getenv("SLURM_JOB_NODELIST");
	GPtrArray *nodes = hostlist_expand(list ? list : text_of("SLURM_NODELIST"), NULL);
	return nodes ? nodes : g_ptr_array_new();
}

/* From a list such as "4(x2),1". One, if that does not say. */
static uint32_t cpus_on(const char *node)
{
	g_autoptr(GPtrArray) nodes = job_nodes();
	guint place = 0;
	if (!g_ptr_array_find_with_equal_func(nodes, node, g_str_equal, &place))
		place = 0;
	uint64_t cpus = 1;
	const char *at = text_of("SLURM_JOB_CPUS_PER_NODE");
	for (uint64_t passed = 0; passed <= place && number_scan(&at, NODE_MAX_CPUS, &cpus);) {
		uint64_t repeats = 1;
		if (g_str_has_prefix(at, "(x")) {
			at += strlen("(x");
			number_scan(&at, HOSTLIST_MAX_NAMES, &repeats);
		}
		at += strspn(at, "),");
		passed += repeats;
	}
	return (uint32_t)cpus;
}

/* Only CUDA's variable names the instances of a divided GPU. */
static void add_gpus(MeterResources *holding, arena *pool)
{
	const char *visible = text_of("CUDA_VISIBLE_DEVICES");
	g_auto(GStrv) names =
		g_strsplit(strstr(visible, "MIG-") ? visible : text_of("SLURM_JOB_GPUS"), ",", -1);
	holding->gpus = arena_array(pool, Gpu *, g_strv_length(names));
	for (char **name = names; *name; name++) {
		Gpu *gpu = holding->gpus[holding->n_gpus++] = message_new(pool, gpu);
		if (!number_parse_u32(*name, 0, UINT32_MAX, &gpu->number))
			gpu->uuid = arena_strdup(pool, *name);
	}
	message_set(holding, gpus_by_file, true);
}

static MeterResources *find_holding(const char *node, arena *pool)
{
	uint32_t cpus = cpus_on(node);
	uint32_t size = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	MeterResources *holding = message_new(pool, meter_resources);
	holding->n_socket_cpus = holding->n_socket_sizes = 1;
	holding->socket_cpus = arena_copy(pool, &cpus, sizeof(cpus));
	holding->socket_sizes = arena_copy(pool, &size, sizeof(size));
	holding->exclusive = cpus >= size;
	add_gpus(holding, pool);
	return holding;
}

static bool write_event(const char *spool, bool begins, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	MeterEvent event = METER_EVENT__INIT;
	if (!find_job(&event.job, &event.attempt, error))
		return false;
	event.time_us = clock_now_us();
	event.node = getenv("SLURMD_NODENAME");
	event.node = event.node ? event.node : (char *)g_get_host_name();
	event.cluster = getenv("SLURM_CLUSTER_NAME");
	event.has_uid = number_parse_u32(text_of("SLURM_JOB_UID"), 0, UINT32_MAX, &event.uid);
	event.holding = begins ? find_holding(event.node, pool) : NULL;
	MeterOrder order = METER_ORDER__INIT;
	order.what_case = METER_ORDER__WHAT_EVENT;
	order.event = &event;
	/* The folder is the meter's to make, so events do not accumulate where none has ever
	 * run. */
	g_autofree char *folder = meter_paths_events(spool);
	g_autofree char *path =
		g_strdup_printf("%s/%" PRId64 "-%d" EVENT_SUFFIX, folder, event.time_us, getpid());
	return energy_spool_put(path, MESSAGE(METER_ORDER, meter_order, &order), error);
}

bool hook_prolog(const char *spool, GError **error)
{
	return write_event(spool, true, error);
}

bool hook_epilog(const char *spool, GError **error)
{
	return write_event(spool, false, error);
}

bool hook_allocation(const char *spool, GError **error)
{
	EnergyAllocation job = ENERGY_ALLOCATION__INIT;
	if (!find_job(&job.job, &job.attempt, error))
		return false;
	g_autoptr(GPtrArray) nodes = job_nodes();
	job.name = text_of("SLURM_JOB_NAME");
	job.uid = number_of("SLURM_JOB_UID");
	job.user = text_of("SLURM_JOB_USER");
	job.account = text_of("SLURM_JOB_ACCOUNT");
	if (!strcmp(job.account, "(null)")) /* Slurm's word for none */
		job.account = "";
	job.partition = text_of("SLURM_JOB_PARTITION");
	job.nodelist = text_of("SLURM_JOB_NODELIST");
	job.nodes = nodes->len;
	job.start_us = clock_now_us();

	g_autofree char *ledger =
		g_strdup_printf("job-%u-%u-%" PRId64, job.job, job.attempt, job.start_us);
	EnergyBatch batch = ENERGY_BATCH__INIT;
	batch.ledger = ledger;
	batch.node = (char *)g_get_host_name();
	batch.start_us = batch.end_us = job.start_us;
	batch.cluster = getenv("SLURM_CLUSTER_NAME");
	batch.allocations = &(EnergyAllocation *){ &job };
	batch.n_allocations = 1;
	g_autofree char *folder = meter_paths_batches(spool);
	if (g_mkdir_with_parents(folder, 0770) < 0)
		return fail_errno(error, "cannot make %s", folder);
	return energy_spool_write(folder, &batch, error);
}
