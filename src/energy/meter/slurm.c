/* Beside stock Slurm. The hooks leave each job event as a file, so none of them ever waits for the
 * meter, and none is lost while it restarts. */
#include <sched.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/log.h"
#include "base/number.h"
#include "base/process.h"
#include "core/states.h"
#include "energy/meter/internal.h"
#include "energy/meter_paths.h"
#include "energy/sources/sysfs.h"
#include "energy/spool.h"
#include "node/contain/cgroup.h"
#include "node/contain/method.h"
#include "node/contain/proc_scan.h"

/* What the drop-ins for stock Slurm run. Each takes its job from the variables that Slurm gives a
 * hook, writes one file, and waits for nothing. */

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
static void add_gpus(MeterResources *resources, arena *pool)
{
	const char *visible = text_of("CUDA_VISIBLE_DEVICES");
	g_auto(GStrv) names =
		g_strsplit(strstr(visible, "MIG-") ? visible : text_of("SLURM_JOB_GPUS"), ",", -1);
	resources->gpus = arena_array(pool, Gpu *, g_strv_length(names));
	for (char **name = names; *name; name++) {
		Gpu *gpu = resources->gpus[resources->n_gpus++] = message_new(pool, gpu);
		if (!number_parse_u32(*name, 0, UINT32_MAX, &gpu->number))
			gpu->uuid = arena_strdup(pool, *name);
	}
	message_set(resources, gpus_by_file, true);
}

static MeterResources *find_resources(const char *node, arena *pool)
{
	uint32_t cpus = cpus_on(node);
	uint32_t size = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	MeterResources *resources = message_new(pool, meter_resources);
	resources->n_socket_cpus = resources->n_socket_sizes = 1;
	resources->socket_cpus = arena_copy(pool, &cpus, sizeof(cpus));
	resources->socket_sizes = arena_copy(pool, &size, sizeof(size));
	resources->exclusive = cpus >= size;
	add_gpus(resources, pool);
	return resources;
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
	event.resources = begins ? find_resources(event.node, pool) : NULL;
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_EVENT,
			     .event = &event };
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
	EnergyBatch batch = { MESSAGE_OF(energy_batch), .ledger = ledger,
			      .node = (char *)g_get_host_name() };
	batch.start_us = batch.end_us = job.start_us;
	batch.cluster = getenv("SLURM_CLUSTER_NAME");
	batch.allocations = &(EnergyAllocation *){ &job };
	batch.n_allocations = 1;
	g_autofree char *folder = meter_paths_batches(spool);
	if (g_mkdir_with_parents(folder, 0770) < 0)
		return fail_errno(error, "cannot make %s", folder);
	return energy_spool_write(folder, &batch, error);
}

/* The steps of a stock Slurm, which has no hook for them: each is a process with the title
 * "slurmstepd: [JOB.STEP]". A step's CPU time is read from its v2 cgroup, or else from the
 * descendants of that process. */

#define PROGRAM "slurmstepd"
#define TITLE PROGRAM ": ["
#define STEP_EXTERN UINT32_C(0xfffffffc)
/* A process that is first seen between its fork and its exec has another name the second time. */
#define LOOKS 2

static GString *read_proc(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return file_read(path, ENVIRONMENT_MAX_BYTES, NULL);
}

static bool parse_title(pid_t pid, uint32_t *job, uint32_t *step)
{
	static const struct {
		const char *name;
		uint32_t id;
	} named[] = { { "batch", STEP_BATCH },
		      { "interactive", STEP_BATCH },
		      { "extern", STEP_EXTERN } };
	/* Any user can give a process that title. */
	g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
	struct stat status;
	if (stat(folder, &status) < 0 || (status.st_uid && status.st_uid != geteuid()))
		return false;
	g_autoptr(GString) title = read_proc(pid, "cmdline");
	if (!title || !g_str_has_prefix(title->str, TITLE))
		return false;
	const char *at = title->str + strlen(TITLE);
	uint64_t number = 0;
	if (!number_scan(&at, UINT32_MAX, &number) || *at++ != '.')
		return false;
	*job = (uint32_t)number;
	for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
		*step = named[i].id;
		if (g_str_has_prefix(at, named[i].name))
			return true;
	}
	bool valid = number_scan(&at, UINT32_MAX, &number);
	*step = (uint32_t)number;
	return valid;
}

static bool runs_on(pid_t task, const char *node)
{
	g_autoptr(GString) variables = read_proc(task, "environ");
	g_autofree char *wanted = g_strconcat("SLURMD_NODENAME=", node, NULL);
	return variables && memmem(variables->str, variables->len, wanted, strlen(wanted) + 1);
}

/* A host with several slurmds may have the job more than once. */
static MeteredJob *job_of(const Accumulator *acc, uint32_t id, pid_t task)
{
	MeteredJob *found = NULL;
	unsigned count = 0;
	FOR_REPEATED (MeteredJob *, job, acc, jobs) {
		if (job->id != id || job->span->has_end_us)
			continue;
		if (runs_on(task, job->node))
			return job;
		found = job;
		count++;
	}
	return count == 1 ? found : NULL;
}

static char *cpu_path_of(pid_t stepd, pid_t task)
{
	g_autoptr(GString) groups = read_proc(task, "cgroup");
	g_autoptr(GString) mounts = read_proc(getpid(), "mountinfo");
	g_autofree char *group =
		groups && mounts ? cgroup_locate(groups->str, mounts->str, NULL) : NULL;
	char *own = group ? strstr(group, "/step_") : NULL;
	if (!own)
		return g_strdup_printf("%d", stepd);
	*strchrnul(own + 1, '/') = '\0';
	return g_steal_pointer(&group);
}

/* The CPUs that its tasks are bound to. None, if they may run anywhere. */
static GArray *bound_cpus(const GArray *tasks)
{
	size_t size = CPU_ALLOC_SIZE(NODE_MAX_CPUS);
	g_autofree cpu_set_t *all = g_malloc0(size);
	g_autofree cpu_set_t *own = g_malloc0(size);
	for (guint i = 0; i < tasks->len; i++) {
		if (sched_getaffinity(g_array_index(tasks, pid_t, i), size, own) == 0)
			CPU_OR_S(size, all, all, own);
	}
	GArray *cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	bool bound = CPU_COUNT_S(size, all) < sysconf(_SC_NPROCESSORS_ONLN);
	for (uint32_t cpu = 0; bound && cpu < NODE_MAX_CPUS; cpu++) {
		if (CPU_ISSET_S(cpu, size, all))
			g_array_append_val(cpus, cpu);
	}
	return cpus;
}

static uint32_t count_cpus(const MeterResources *resources)
{
	uint32_t count = 0;
	for (size_t i = 0; i < resources->n_socket_cpus; i++)
		count += resources->socket_cpus[i];
	return count;
}

static void begin_step(meter *self, MeteredJob *job, uint32_t id, pid_t stepd, const GArray *tasks)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) cpus = bound_cpus(tasks);
	g_autofree char *cpu_path = cpu_path_of(stepd, g_array_index(tasks, pid_t, 0));
	MeterResources *resources = message_copy(pool, job->span->resources);
	resources->host_cpus = (uint32_t *)cpus->data;
	resources->n_host_cpus = cpus->len;
	sockets_resolve(self->sockets, resources, pool);
	/* A prolog is told only how many CPUs its job has. */
	if (cpus->len && cpus->len == count_cpus(job->span->resources))
		accumulator_set_resources(job->span, resources);
	MeterEvent event = {
		MESSAGE_OF(meter_event), .time_us = clock_now_us(), .node = job->node,
		.job = job->id,          .attempt = job->attempt,   PRESENT(step, id)
	};
	/* That one only keeps processes that came from outside, as through ssh. */
	event.resources = id == STEP_EXTERN ? &(MeterResources)METER_RESOURCES__INIT : resources;
	event.cpu_path = cpu_path;
	accumulator_add_event(self->acc, &event);
}

/* Returns whether there is no more to learn from it. */
static bool consider(meter *self, pid_t pid)
{
	uint32_t id = 0;
	uint32_t step = 0;
	if (!parse_title(pid, &id, &step))
		return false;
	g_autoptr(GArray) tasks = process_children(pid);
	MeteredJob *job = tasks->len ? job_of(self->acc, id, g_array_index(tasks, pid_t, 0)) : NULL;
	if (job && !accumulator_find_step(job, step))
		begin_step(self, job, step, pid, tasks);
	return job != NULL;
}

/* `before` and the result tell how often each process has been looked at in vain. */
static GHashTable *find_steps(meter *self, GHashTable *before)
{
	GHashTable *seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		uint32_t pid = 0;
		if (!number_parse_u32(name, 1, INT32_MAX, &pid))
			continue;
		void *key = GUINT_TO_POINTER(pid);
		unsigned looks = before ? GPOINTER_TO_UINT(g_hash_table_lookup(before, key)) : 0;
		if (looks < LOOKS && !process_is_named((pid_t)pid, PROGRAM))
			looks++;
		else if (looks < LOOKS && consider(self, (pid_t)pid))
			looks = LOOKS;
		g_hash_table_insert(seen, key, GUINT_TO_POINTER(looks));
	}
	return seen;
}

static bool read_step(const MeteredStep *step, uint64_t *cpu_us)
{
	uint32_t stepd = 0;
	if (!number_parse_u32(step->cpu_path, 1, INT32_MAX, &stepd))
		return method_read_cpu_us(step->cpu_path, cpu_us);
	cpu_time used;
	if (!process_is_named((pid_t)stepd, PROGRAM) || !proc_scan_cpu_time((pid_t)stepd, &used))
		return false;
	*cpu_us = used.user_us + used.system_us;
	return true;
}

/* Finds the steps of a stock Slurm, and reads their CPU time. `seen` is its own. */
static void stepds_follow(meter *self, GHashTable **seen)
{
	g_autoptr(GHashTable) before = g_steal_pointer(seen);
	if (!self->acc->n_jobs)
		return;
	*seen = find_steps(self, before);
	FOR_REPEATED (const MeteredJob *, job, self->acc, jobs) {
		FOR_REPEATED (MeteredStep *, step, job, steps) {
			uint64_t cpu_us = 0;
			if (step->span->settled)
				continue;
			if (read_step(step, &cpu_us))
				step->cpu_us = MAX(step->cpu_us, cpu_us);
			else if (!step->span->has_end_us)
				message_set(step->span, end_us, clock_now_us());
		}
	}
}

typedef struct {
	char *folder;
	loop_watch *watch;
	GPtrArray *taken; /* paths of events, which stay until the checkpoint is saved */
	GHashTable *seen;
} hooks;

static int64_t boot_time_us(void)
{
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	return clock_now_us() - (up.tv_sec + 1) * SECOND_US;
}

/* The epilog of a job that is requeued may already have the next attempt's number. */
static void match_attempt(const Accumulator *acc, MeterEvent *event)
{
	FOR_REPEATED (const MeteredJob *, job, acc, jobs) {
		if (job->id == event->job && !job->span->has_end_us &&
		    !strcmp(job->node, event->node))
			event->attempt = job->attempt;
	}
}

static void take_event(meter *self, const char *path)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const Message *message = energy_spool_get(pool, path, &error);
	if (!message) {
		log_error("meter: %s", error->message);
		return;
	}
	if (message->body_case != MESSAGE__BODY_METER_ORDER ||
	    message->meter_order->what_case != METER_ORDER__WHAT_EVENT)
		return;
	MeterEvent *event = message->meter_order->event;
	if (!event->resources)
		match_attempt(self->acc, event);
	if (event->time_us >= boot_time_us())
		meter_add_event(self, event);
}

static void take_events(meter *self)
{
	hooks *state = self->events_state;
	g_autoptr(GPtrArray) paths = sysfs_list(state->folder, "", "");
	FOR_POINTERS (const char *, path, paths) {
		if (!g_str_has_suffix(path, EVENT_SUFFIX) ||
		    g_ptr_array_find_with_equal_func(state->taken, path, g_str_equal, NULL))
			continue;
		take_event(self, path);
		g_ptr_array_add(state->taken, g_strdup(path));
	}
	meter_read_soon(self, false);
}

static void on_change(void *context)
{
	meter *self = context;
	char events[4 * KIB];
	while (read(loop_watch_fd(((hooks *)self->events_state)->watch), events, sizeof(events)) >
	       0)
		;
	take_events(self);
}

static void on_saved(meter *self)
{
	const hooks *state = self->events_state;
	for (guint i = 0; i < state->taken->len; i++)
		unlink(state->taken->pdata[i]);
	g_ptr_array_set_size(state->taken, 0);
}

static void cpu_path(meter *self)
{
	stepds_follow(self, &((hooks *)self->events_state)->seen);
}

static bool open_source(meter *self, GError **error)
{
	hooks *state = self->events_state = g_new0(hooks, 1);
	state->folder = meter_paths_events(self->options->spool);
	state->taken = g_ptr_array_new_with_free_func(g_free);
	auto_close int fd = inotify_init1(IN_CLOEXEC);
	if (fd < 0 || g_mkdir_with_parents(state->folder, 0770) < 0 ||
	    inotify_add_watch(fd, state->folder, IN_MOVED_TO) < 0)
		return fail_errno(error, "cannot watch %s", state->folder);
	state->watch = loop_watch_new(self->loop, file_steal(&fd), UV_READABLE, on_change, self);
	take_events(self);
	return true;
}

static void close_source(meter *self)
{
	loop_watch_free(((hooks *)self->events_state)->watch);
}

const event_source events_from_slurm = { open_source, cpu_path, on_saved, close_source };
