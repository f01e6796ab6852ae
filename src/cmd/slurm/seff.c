/* seff: how well jobs have used what they held. The lines that Slurm's script of that name has are
 * spelt as it spells them, since people parse them. */
#include <stdio.h>
#include <sys/wait.h>

#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/output.h"
#include "cmd/slipway/energy/ask.h"
#include "core/states.h"
#include "format/common.h"
#include "format/energy_figure.h"

/* ---- How much of what it held a job has used ---- */

typedef struct {
	uint64_t wall_us; /* without suspensions */
	uint64_t cpu_us, held_cpu_us;
	/* Over all nodes. Each task counts with its peak for as long as its step ran, so with more
	 * than one the sum may never have been reached. */
	uint64_t peak_kb, held_kb;
	bool peak_is_estimate;
} efficiency;

typedef struct {
	int64_t when_us;
	int64_t kb, tasks; /* negative at a step's end */
} change;

/* At the same moment, an end comes before a start. */
static int by_time(const void *a, const void *b)
{
	const change *left = a;
	const change *right = b;
	if (left->when_us != right->when_us)
		return left->when_us < right->when_us ? -1 : 1;
	return (left->kb > right->kb) - (left->kb < right->kb);
}

static void find_peak(efficiency *found, const JobRecord *job)
{
	g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(change));
	FOR_REPEATED (const StepRecord *, step, job, steps) {
		const Usage *used = step->usage;
		int64_t kb = (int64_t)(used->rss_kb && used->rss_kb->total < UINT64_MAX
					       ? used->rss_kb->total
					       : used->max_rss_kb * step->tasks);
		int64_t end_us = step->end_us ? MAX(step->end_us, step->start_us + 1) : TIME_NEVER;
		change both[] = { { step->start_us, kb, step->tasks },
				  { end_us, -kb, -(int64_t)step->tasks } };
		g_array_append_vals(changes, both, G_N_ELEMENTS(both));
	}
	g_array_sort(changes, by_time);
	change sum = { 0 };
	for (guint i = 0; i < changes->len; i++) {
		sum.kb += g_array_index(changes, change, i).kb;
		sum.tasks += g_array_index(changes, change, i).tasks;
		if (sum.kb > (int64_t)found->peak_kb) {
			found->peak_kb = (uint64_t)sum.kb;
			found->peak_is_estimate = sum.tasks > 1;
		}
	}
}

/* For a job that has started, with its steps. */
static efficiency efficiency_of(const JobRecord *job, int64_t now_us)
{
	int64_t end_us = job->end_us               ? job->end_us
			 : job->suspended_since_us ? job->suspended_since_us
						   : now_us;
	efficiency found = { .wall_us =
				     (uint64_t)MAX(end_us - job->start_us - job->suspended_us, 0) };
	found.held_cpu_us = found.wall_us * job->cpus;
	for (size_t i = 0; i < job->n_steps; i++)
		found.cpu_us += job->steps[i]->usage->user_us + job->steps[i]->usage->system_us;
	for (size_t i = 0; i < job->n_allocs; i++)
		found.held_kb += job->allocs[i]->memory_mb * KIB;
	find_peak(&found, job);
	return found;
}

/* ---- The command ---- */

typedef struct {
	const char *clusters;
	bool only_summary;
	id_list ids;
	bool printed; /* something, so that a blank line is due before the next */
} settings;

static const flag flags[] = {
	{ "summary", 's', NULL, flag_set_true, offsetof(settings, only_summary),
	  "for an array, only the sum over its tasks" },
	{ "clusters", 'M', "LIST", flag_set_text, offsetof(settings, clusters),
	  "these clusters, or all", "SLURM_CLUSTERS" },
	{ NULL },
};

static const flag_table options = {
	"JOB...", "Show how much of their CPUs and memory jobs have used, and their energy.", flags
};

/* The records that one id stands for. */
typedef struct {
	settings *asked;
	const id_list *ids;
	client *second_link; /* the first is busy with the listing */
	unsigned records;

	/* Of the array's tasks that have run and ended. */
	uint32_t array, tasks, metered;
	efficiency sum; /* but the largest peak, with what that task held */
	uint64_t energy_uj;
} report;

static void begin_block(settings *self)
{
	if (self->printed)
		putchar('\n');
	self->printed = true;
}

static const char *spell_time(const row *at, uint64_t time_us)
{
	return cell_duration(at, (int64_t)((time_us + SECOND_US / 2) / SECOND_US)).text;
}

static const char *spell_size(const row *at, uint64_t kb)
{
	const char *unit = "MGTP";
	double amount = (double)kb / KIB;
	for (; amount >= KIB && unit[1]; unit++)
		amount /= KIB;
	return cell_printf(at, "%.2f %cB", amount, *unit).text;
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void print_cpu(const row *at, const efficiency *found)
{
	say_line("CPU Utilized: %s", spell_time(at, found->cpu_us));
	say_line("CPU Efficiency: %.2f%% of %s core-walltime",
		 percent(found->cpu_us, found->held_cpu_us), spell_time(at, found->held_cpu_us));
}

static void print_memory(const row *at, const efficiency *found, const char *of_what,
			 const char *as_asked)
{
	say_line("Memory Utilized: %s%s", spell_size(at, found->peak_kb), of_what);
	if (found->held_kb)
		say_line("Memory Efficiency: %.2f%% of %s%s",
			 percent(found->peak_kb, found->held_kb), spell_size(at, found->held_kb),
			 as_asked);
	else
		say_line("Memory Efficiency: N/A (no memory was reserved)");
}

static const char *memory_as_asked(const row *at, const efficiency *found)
{
	const JobRecord *job = at->job;
	uint32_t parts = job->memory_per_cpu ? job->cpus : job->nodes;
	if (parts < 2)
		return "";
	return cell_printf(at, " (%s/%s)", spell_size(at, found->held_kb / parts),
			   job->memory_per_cpu ? "core" : "node")
		.text;
}

static void print_identity(const row *at)
{
	const JobRecord *job = at->job;
	uint32_t state = job_settled_state(job);
	say_line("Job ID: %u", job->id);
	if (job->array)
		say_line("Array Job ID: %s", array_id(at).text);
	say_line("Cluster: %s", job->cluster);
	say_line("User/Group: %s/%s", common_user(at).text, common_group(at).text);
	if (job_state_is_final(state))
		say_line("State: %s (exit code %d)", job_state_name(state),
			 WIFEXITED(job->wait_status) ? WEXITSTATUS(job->wait_status) : 0);
	else
		say_line("State: %s", job_state_name(state));
	if (job->cpus > 1 && job->nodes) {
		say_line("Nodes: %u", job->nodes);
		say_line("Cores per node: %.4g", (double)job->cpus / job->nodes);
	} else {
		say_line("Cores: %u", job->cpus);
	}
	if (row_allocated(at).gpus)
		say_line("GPUs: %" PRIu64, row_allocated(at).gpus);
}

static void print_job(const row *at, const efficiency *found)
{
	const JobRecord *job = at->job;
	print_identity(at);
	if (!job->start_us) {
		say_line("Efficiency not available for jobs %s.",
			 job->state == JOB_PENDING ? "in the PENDING state" : "that never started");
		return;
	}
	print_cpu(at, found);
	say_line("Job Wall-clock time: %s", spell_time(at, found->wall_us));
	print_memory(at, found, found->peak_is_estimate ? " (estimated maximum)" : "",
		     memory_as_asked(at, found));
	g_autofree char *energy = energy_describe(job->energy);
	say_line("Energy Consumed: %s", energy);
	if (!job->end_us)
		say_line("WARNING: The job has not ended, and these are its figures so far.");
}

static void add_to_summary(report *self, const JobRecord *job, const efficiency *found)
{
	self->array = job->array->job;
	self->tasks++;
	self->sum.cpu_us += found->cpu_us;
	self->sum.held_cpu_us += found->held_cpu_us;
	self->sum.wall_us = MAX(self->sum.wall_us, found->wall_us);
	if (found->peak_kb >= self->sum.peak_kb) {
		self->sum.peak_kb = found->peak_kb;
		self->sum.held_kb = found->held_kb;
	}
	self->metered += job->energy != NULL;
	self->energy_uj += job->energy ? job->energy->energy_uj : 0;
}

static void print_summary(const report *self, arena *pool)
{
	const cell_style style = output_style("", "Unknown", false);
	row at = { &style, pool };
	begin_block(self->asked);
	say_line("Array Job ID: %u", self->array);
	say_line("Ended Tasks: %u", self->tasks);
	print_cpu(&at, &self->sum);
	say_line("Longest Wall-clock time: %s", spell_time(&at, self->sum.wall_us));
	print_memory(&at, &self->sum, " (the largest task)", "");
	g_autofree char *kwh = energy_format_amount((double)self->energy_uj / KWH_UJ);
	if (self->metered)
		say_line("Energy Consumed: %s kWh (%u of the tasks have a figure)", kwh,
			 self->metered);
	else
		say_line("Energy Consumed: not metered");
}

static void visit(JobRecord *job, arena *page, void *context)
{
	report *self = context;
	if (!id_list_has(self->ids, job, NULL))
		return;
	self->records++;
	bool is_shown = !job->array || !self->asked->only_summary;
	for (size_t i = 0; is_shown && i < job->n_steps; i++) {
		g_autoptr(GError) error = NULL;
		if (!job->steps[i]->end_us &&
		    !query_usage(self->second_link, job, job->steps[i], false, page, &error))
			report_failure("A running step's usage is left out", error);
	}
	const cell_style style = output_style("", "Unknown", false);
	row at = { &style, page, clock_now_us(), job };
	efficiency found = job->start_us ? efficiency_of(job, at.now_us) : (efficiency){ 0 };
	if (job->array && job->start_us && job->end_us)
		add_to_summary(self, job, &found);
	if (is_shown) {
		begin_block(self->asked);
		print_job(&at, &found);
	}
}

static void note_running(JobRecord *job, arena *page, void *context)
{
	*(bool *)context |= job->start_us && !job->end_us;
}

/* The energy in a running job's record is up to a minute old, until the ledger is asked for it.
 * Whatever fails here fails in the listing too, or leaves the older figure. */
static void have_meters_read(client *link, JobQuery query, const Target *target, arena *pool)
{
	bool runs = false;
	query.ended_after_us = TIME_NEVER;
	if (!query_each_job(link, &query, note_running, &runs, NULL) || !runs)
		return;
	EnergyJobChoice *choice = ask_job_choice(target, pool);
	EnergyQuery question = { MESSAGE_OF(energy_query), .jobs = &choice, .n_jobs = 1,
				 .end_us = TIME_NEVER };
	client_call(link, MESSAGE(ENERGY_QUERY, energy_query, &question), pool, NULL);
}

static bool show_target(settings *asked, client *link, const Target *target)
{
	g_autofree char *id = target_format(target);
	if (target->has_step)
		return refuse("sacct and sstat have the figures of steps", "%s is not a job", id);
	g_autoptr(arena) pool = arena_new();
	g_auto(job_filter) filter = { 0 };
	id_list_add(&filter.ids, target);
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&filter, &query, pool);
	have_meters_read(link, query, target, pool);
	query.with_steps = true;
	g_autoptr(client) second_link = client_new(client_dir(link), CLIENT_ASKS);
	report progress = { asked, &filter.ids, second_link };
	g_autoptr(GError) error = NULL;
	if (!query_each_job(link, &query, visit, &progress, &error))
		return report_failure(NULL, error);
	if (progress.tasks > 1 || (progress.tasks && asked->only_summary))
		print_summary(&progress, pool);
	else if (progress.records && !asked->printed)
		say_line("No task of %s has ended yet.", id);
	return progress.records || refuse("sacct lists the jobs", "Job not found: %s", id);
}

static bool show_all(client *link, void *context)
{
	settings *self = context;
	bool found = true;
	for (guint i = 0; i < self->ids.targets->len; i++)
		found &= show_target(self, link, &g_array_index(self->ids.targets, Target, i));
	return found;
}

static bool run(settings *self, char **operands)
{
	for (; *operands; operands++) {
		if (!filter_add_ids(&self->ids, *operands))
			return false;
	}
	if (!self->ids.targets || !self->ids.targets->len)
		return refuse("as in: seff 45", "name a job");
	return query_each_cluster(self->clusters, false, show_all, self);
}

int seff_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	id_list_clear(&self.ids);
	return status;
}
