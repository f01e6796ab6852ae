/* Choosing the node's method of containment, and under cgroups keeping a group for each job and
 * step. An agent that starts in another cgroup than the one before it has a new cgroup root, and
 * looks after the old one until its last job has gone. */
#include <unistd.h>

#include "base/bitset.h"
#include "base/log.h"
#include "base/number.h"
#include "config/folder.h"
#include "node/agent/internal.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_root.h"
#include "node/contain/method.h"
#include "node/contain/proc_scan.h"

#define JOB_PREFIX "job_"
#define FIRST_SWEEP_MS 10
#define LONGEST_SWEEP_MS 10000

struct containment {
	agent *agent;
	contain_record record;
	char *root; /* for new steps; NULL under sampling */
	bool has_cpuset;
	GPtrArray
		*killed_groups; /* groups whose processes have been killed, and have yet to leave */
	loop_timer *sweep;
	uint64_t sweep_ms;
};

static char *job_group(const char *root, const node_job *job)
{
	return g_strdup_printf("%s/" JOB_PREFIX "%u.%u", root, job->key.job, job->key.attempt);
}

static char *step_group(const char *root, const node_step *step)
{
	g_autofree char *job = job_group(root, step->job);
	return step->key.step == STEP_BATCH ? g_strconcat(job, "/step_batch", NULL)
					    : g_strdup_printf("%s/step_%u", job, step->key.step);
}

static bool save_record(const containment *self, GError **error)
{
	g_autofree char *folder = folder_node(self->agent->dir, self->agent->node->name);
	return contain_record_write(&self->record, folder, error);
}

static bool parse_job_group(const char *name, JobKey *key)
{
	if (!g_str_has_prefix(name, JOB_PREFIX))
		return false;
	g_auto(GStrv) parts = g_strsplit(name + strlen(JOB_PREFIX), ".", 2);
	return g_strv_length(parts) == 2 && number_parse_u32(parts[0], 0, UINT32_MAX, &key->job) &&
	       number_parse_u32(parts[1], 0, UINT32_MAX, &key->attempt);
}

static GArray *list_jobs(const char *root)
{
	GArray *keys = g_array_new(FALSE, FALSE, sizeof(JobKey));
	g_autoptr(GDir) entries = g_dir_open(root, 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		JobKey key = JOB_KEY__INIT;
		if (parse_job_group(name, &key))
			g_array_append_val(keys, key);
	}
	return keys;
}

/* Returns whether there were any. */
static bool abandon_vacant(containment *self)
{
	GPtrArray *groups = self->record.groups;
	guint before = groups->len;
	for (guint i = groups->len; i-- > 0;) {
		if (!g_strcmp0(groups->pdata[i], self->root))
			continue;
		g_autoptr(GArray) jobs = list_jobs(groups->pdata[i]);
		if (jobs->len)
			continue;
		cgroup_root_remove(groups->pdata[i]);
		g_ptr_array_remove_index(groups, i);
	}
	return groups->len < before;
}

static void on_sweep(void *context)
{
	containment *self = context;
	for (guint i = self->killed_groups->len; i-- > 0;) {
		if (cgroup_remove(self->killed_groups->pdata[i]))
			g_ptr_array_remove_index_fast(self->killed_groups, i);
		else
			cgroup_kill(self->killed_groups->pdata[i]);
	}
	self->sweep_ms = MIN(self->sweep_ms * 2, LONGEST_SWEEP_MS);
	if (self->killed_groups->len)
		loop_timer_after(self->sweep, self->sweep_ms);
	else if (abandon_vacant(self))
		save_record(self, NULL);
}

static void remove_group(containment *self, const char *group)
{
	if (cgroup_remove(group))
		return;
	cgroup_kill(group);
	g_ptr_array_add(self->killed_groups, g_strdup(group));
	self->sweep_ms = FIRST_SWEEP_MS;
	loop_timer_after(self->sweep, self->sweep_ms);
}

static char *describe(const containment *self, const char *why_no_cgroups)
{
	const agent *owner = self->agent;
	const char *cpus = owner->hardware.is_virtual ? "virtual CPUs are not enforced"
			   : self->has_cpuset         ? "CPUs by cpuset"
						      : "CPUs by affinity";
	const char *memory = !owner->config->containment.limits_memory ? "memory is not limited"
			     : self->root                              ? "memory by the kernel"
								       : "memory by samples";
	if (!self->root)
		return g_strdup_printf("%s, %s; no cgroups, because %s", cpus, memory,
				       why_no_cgroups);
	g_autofree char *base = g_path_get_dirname(self->root);
	bool lacks_cpuset = !self->has_cpuset && !owner->hardware.is_virtual;
	return g_strdup_printf("%s, %s; in %s%s", cpus, memory, base,
			       lacks_cpuset ? ", which has no cpuset controller" : "");
}

static bool choose_method(containment *self, GError **error)
{
	const agent *owner = self->agent;
	containment_choice choice = owner->config->containment.method;
	/* The run folder's name is random, and the same for as long as the cluster is up. */
	g_autofree char *hash =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, owner->run_dir, -1);
	g_autofree char *name = g_strdup_printf("%s-%.12s", owner->node->name, hash);
	g_autoptr(GError) lack = NULL;
	char *root = choice == CONTAINMENT_SAMPLING ? NULL : cgroup_root_open(name, &lack);
	if (lack && choice == CONTAINMENT_CGROUP)
		return fail(error, ERROR_INVALID, "Containment=cgroup, but %s", lack->message);
	g_free(self->root);
	self->root = root;
	self->has_cpuset =
		self->root && !owner->hardware.is_virtual && cgroup_root_has_cpuset(self->root);

	contain_record *record = &self->record;
	g_free(record->method);
	g_free(record->detail);
	record->method = g_strdup(method_for(self->root)->name);
	record->detail = describe(self, lack ? lack->message : "Containment=sampling");
	if (self->root &&
	    !g_ptr_array_find_with_equal_func(record->groups, self->root, g_str_equal, NULL))
		g_ptr_array_add(record->groups, g_strdup(self->root));
	log_info("containment by %s: %s", record->method, record->detail);
	return true;
}

bool containment_start(agent *owner, GError **error)
{
	containment *self = owner->containment = g_new(containment, 1);
	g_autofree char *folder = folder_node(owner->dir, owner->node->name);
	*self = (containment){ owner, contain_record_read(folder),
			       .killed_groups = g_ptr_array_new_with_free_func(g_free),
			       .sweep = loop_timer_new(owner->loop, on_sweep, self) };
	if (!choose_method(self, error))
		return false;
	abandon_vacant(self);
	/* Registering names these jobs, and the controller then releases those that have ended. */
	for (guint i = 0; i < self->record.groups->len; i++) {
		g_autoptr(GArray) jobs = list_jobs(self->record.groups->pdata[i]);
		FOR_ELEMENTS (const JobKey *, key, jobs)
			jobs_ensure(owner, key->job, key->attempt);
	}
	/* A full disk is no reason to stay away from jobs that are running. */
	g_autoptr(GError) unsaved = NULL;
	if (!save_record(self, &unsaved))
		log_error("%s", unsaved->message);
	return true;
}

void containment_reload(agent *owner)
{
	g_autoptr(GError) error = NULL;
	if (choose_method(owner->containment, &error)) {
		abandon_vacant(owner->containment);
		save_record(owner->containment, &error);
	}
	if (error)
		log_error("%s", error->message);
}

void containment_stop(agent *owner)
{
	containment *self = owner->containment;
	g_clear_pointer(&self->root, g_free);
	if (abandon_vacant(self))
		save_record(self, NULL);
}

static char *kernel_cpus(const Topology *topology, const NodeAlloc *alloc)
{
	g_auto(bitset) own = { 0 };
	g_auto(bitset) real = { 0 };
	bitset_parse(&own, alloc->cpus, NODE_MAX_CPUS);
	for (int cpu = -1; (cpu = bitset_next(&own, cpu + 1)) >= 0;) {
		if ((size_t)cpu < topology->n_cpus)
			bitset_add(&real, topology->cpus[cpu]);
	}
	return bitset_format(&real);
}

static bool make_group(const containment *self, const char *group, const NodeAlloc *alloc,
		       bool for_groups, GError **error)
{
	const containment_config *settings = &self->agent->config->containment;
	g_autofree char *cpus =
		self->has_cpuset ? kernel_cpus(self->agent->hardware.topology, alloc) : NULL;
	cgroup_limits limits = { settings->limits_memory ? alloc->memory_mb : 0,
				 settings->swap_percent, cpus };
	return cgroup_root_make_group(group, &limits, for_groups, error);
}

bool containment_add_step(node_step *step, GError **error)
{
	const containment *self = step->job->agent->containment;
	if (!self->root)
		return true;
	if (!step->grant->alloc || !step->grant->job_alloc)
		return fail(error, ERROR_PROTOCOL, "the grant is malformed");
	g_autofree char *job = job_group(self->root, step->job);
	step->group = step_group(self->root, step);
	if (access(job, F_OK) < 0 && !make_group(self, job, step->grant->job_alloc, true, error))
		return false;
	return make_group(self, step->group, step->grant->alloc, false, error);
}

bool containment_check(const agent *owner, GError **error)
{
	const char *root = owner->containment->root;
	if (!root)
		return true;
	g_autofree char *group = g_build_filename(root, "check", NULL);
	bool made = cgroup_root_make_group(group, &(cgroup_limits){ 0 }, true, error);
	cgroup_remove(group);
	return made;
}

void containment_find_step(node_step *step)
{
	const GPtrArray *roots = step->job->agent->containment->record.groups;
	for (guint i = 0; !step->group && i < roots->len; i++) {
		g_autofree char *group = step_group(roots->pdata[i], step);
		if (access(group, F_OK) == 0)
			step->group = g_steal_pointer(&group);
	}
}

void containment_remove_step(node_step *step)
{
	g_autofree char *group = g_steal_pointer(&step->group);
	if (group)
		remove_group(step->job->agent->containment, group);
}

void containment_remove_job(const node_job *job)
{
	containment *self = job->agent->containment;
	for (guint i = 0; i < self->record.groups->len; i++) {
		g_autofree char *group = job_group(self->record.groups->pdata[i], job);
		remove_group(self, group);
	}
	if (abandon_vacant(self))
		save_record(self, NULL);
}

/* Memory limits for steps that have no cgroup. It is the agent that samples, because only it sees
 * all of a job's steps. No timer runs for a job without a limit. */

#define CHECK_MS 500
/* Weighing is slow for large processes. The pause is at least so many times the last check. */
#define PAUSE_FACTOR 20

typedef struct {
	node_step *step;
	GArray *processes;
	uint64_t rss_kb; /* quick to read, and counts shared pages again and again */
	uint64_t held_kb;
} step_load;

static void step_load_clear(void *data)
{
	g_array_unref(((step_load *)data)->processes);
}

static uint64_t limit_mb(const node_step *step)
{
	return step->memory_mb ? step->memory_mb : step->job->memory_mb;
}

static bool is_watched(const node_step *step)
{
	return step->phase == STEP_RUNNING && !step->group && limit_mb(step) &&
	       step->told != CAUSE_OUT_OF_MEMORY &&
	       step->job->agent->config->containment.limits_memory;
}

static step_load count(node_step *step, pid_t shepherd)
{
	step_load load = { step, proc_scan_descendants(shepherd) };
	for (guint i = 0; i < load.processes->len; i++)
		load.rss_kb += g_array_index(load.processes, proc_entry, i).rss_kb;
	return load;
}

static void weigh(step_load *load)
{
	for (guint i = 0; i < load->processes->len; i++)
		load->held_kb +=
			proc_scan_memory(&g_array_index(load->processes, proc_entry, i)).held_kb;
}

/* Returns whether it has ended the step. */
static bool enforce(node_step *step, uint64_t held_kb, uint64_t memory_mb)
{
	uint32_t swap_percent = step->job->agent->config->containment.swap_percent;
	uint64_t limit_kb = memory_mb * KIB + memory_mb * KIB / 100 * swap_percent;
	if (!memory_mb || held_kb <= limit_kb)
		return false;
	g_autofree char *figures =
		g_strdup_printf("%" PRIu64 " > %" PRIu64, held_kb * KIB, limit_kb * KIB);
	steps_end_for_memory(step, figures);
	return true;
}

/* Of a job that is over its limit, the largest step goes, as the kernel would have it. */
static void check(const node_job *job, GArray *loads)
{
	uint64_t rss_kb = 0;
	for (guint i = 0; i < loads->len; i++)
		rss_kb += g_array_index(loads, step_load, i).rss_kb;
	bool job_in_doubt = job->memory_mb && rss_kb > job->memory_mb * KIB;
	uint64_t held_kb = 0;
	const step_load *largest = NULL;
	FOR_ELEMENTS (step_load *, load, loads) {
		if (!job_in_doubt && load->rss_kb <= limit_mb(load->step) * KIB)
			continue;
		weigh(load);
		if (enforce(load->step, load->held_kb, load->step->memory_mb))
			continue;
		held_kb += load->held_kb;
		largest = !largest || load->held_kb > largest->held_kb ? load : largest;
	}
	if (largest)
		enforce(largest->step, held_kb, job->memory_mb);
}

static void on_check_due(void *context)
{
	node_job *job = context;
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GArray) loads = array_with_clear(sizeof(step_load), step_load_clear);
	bool watching = false;
	for (guint i = 0; !job->suspended && i < job->steps->len; i++) {
		node_step *step = job->steps->pdata[i];
		watching |= is_watched(step);
		pid_t shepherd = is_watched(step) ? shepherd_pid(step) : 0;
		if (shepherd > 0)
			g_array_append_vals(loads, (step_load[]){ count(step, shepherd) }, 1);
	}
	check(job, loads);
	uint64_t cost_ms = (uint64_t)(g_get_monotonic_time() - start_us) / 1000;
	if (watching)
		loop_timer_after(job->memory_check, MAX(CHECK_MS, cost_ms * PAUSE_FACTOR));
	else
		g_clear_pointer(&job->memory_check, loop_timer_free);
}

void memory_watch(node_step *step)
{
	node_job *job = step->job;
	if (job->memory_check || !is_watched(step))
		return;
	job->memory_check = loop_timer_new(job->agent->loop, on_check_due, job);
	loop_timer_after(job->memory_check, CHECK_MS);
}
