/* slipway metrics: the cluster's state in Prometheus's text format. It asks for sums, and never for
 * a list of jobs. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "base/user.h"
#include "cmd/command.h"
#include "cmd/common/client.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/replace.h"
#include "cmd/slipway/cluster/locate.h"
#include "core/states.h"
#include "format/node.h"
#include "wire/energy_sum.h"
#include "wire/message.h"

/* Prometheus's text format, version 0.0.4. Every name gets "slipway_" in front. */

typedef struct {
	GString *text;
	const char *family;
} exposition;

#define PREFIX "slipway_"

/* Begins a family, to which the samples that follow belong. It is a counter if its name ends in
 * "_total", and otherwise a gauge. */
static void exposition_family(exposition *self, const char *name, const char *help)
{
	self->family = name;
	g_string_append_printf(self->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name,
			       help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* The format has no way to write most control characters, or bytes that are not UTF-8. */
static void append_value(GString *text, const char *value)
{
	g_autofree char *printable = text_printable(value);
	for (const char *each = printable; *each; each++) {
		if (*each == '\\' || *each == '"')
			g_string_append_c(text, '\\');
		g_string_append_c(text, *each);
	}
}

/* The value is followed by pairs of a label's name and any text, and then NULL. */
G_GNUC_NULL_TERMINATED
static void exposition_sample(exposition *self, double value, ...)
{
	g_string_append_printf(self->text, PREFIX "%s", self->family);
	va_list labels;
	va_start(labels, value);
	char before = '{';
	for (const char *name = NULL; (name = va_arg(labels, const char *)); before = ',') {
		g_string_append_printf(self->text, "%c%s=\"", before, name);
		append_value(self->text, va_arg(labels, const char *));
		g_string_append_c(self->text, '"');
	}
	va_end(labels);
	g_string_append_printf(self->text, "%s %.15g\n", before == ',' ? "}" : "", value);
}

/* A family of one sample with no labels. */
static void exposition_single(exposition *self, const char *name, const char *help, double value)
{
	exposition_family(self, name, help);
	exposition_sample(self, value, NULL);
}

/* The controller's answers as metrics. docs/watching.md lists them. */

#define JOULE_UJ 1e6

static double seconds(int64_t time_us)
{
	return (double)time_us / SECOND_US;
}

/* ---- Nodes ---- */

/* The first that applies is the one word for a node. */
static const struct {
	unsigned bit;
	const char *word;
} node_words[] = {
	{ NODE_DOWN, "down" },           { NODE_DRAINING, "draining" },
	{ NODE_DRAINED, "drained" },     { NODE_COMPLETING, "completing" },
	{ NODE_ALLOCATED, "allocated" }, { NODE_MIXED, "mixed" },
	{ NODE_IDLE, "idle" },
};

static void count_nodes(exposition *out, const ClusterInfo *cluster)
{
	unsigned counts[G_N_ELEMENTS(node_words)] = { 0 };
	for (size_t i = 0; i < cluster->n_nodes; i++) {
		size_t word = 0;
		while (word + 1 < G_N_ELEMENTS(node_words) &&
		       !(node_state(cluster->nodes[i]) & node_words[word].bit))
			word++;
		counts[word]++;
	}
	exposition_family(out, "nodes", "Nodes by state.");
	for (size_t word = 0; word < G_N_ELEMENTS(node_words); word++)
		exposition_sample(out, counts[word], "state", node_words[word].word, NULL);
}

typedef struct {
	double all, used;
} amount;

static amount cpus_of(const NodeRecord *node)
{
	return (amount){ node->cpus, node->used_cpus };
}

static amount memory_of(const NodeRecord *node)
{
	return (amount){ (double)node->memory_mb * MIB, (double)node->used_memory_mb * MIB };
}

static amount gpus_of(const NodeRecord *node)
{
	return (amount){ node->gpus, bitset_count(message_bitset(node, used_gpus)) };
}

static const struct {
	const char *name, *help;
	amount (*of)(const NodeRecord *node);
} resources[] = {
	{ "cpus", "CPUs of all nodes, by state.", cpus_of },
	{ "memory_bytes", "Memory of all nodes, by state.", memory_of },
	{ "gpus", "GPUs of all nodes, by state.", gpus_of },
};

static void sum_resources(exposition *out, const ClusterInfo *cluster)
{
	for (size_t kind = 0; kind < G_N_ELEMENTS(resources); kind++) {
		double allocated = 0;
		double idle = 0;
		double unavailable = 0;
		FOR_REPEATED (const NodeRecord *, node, cluster, nodes) {
			amount has = resources[kind].of(node);
			allocated += has.used;
			*(node->up && !node->drain ? &idle : &unavailable) +=
				MAX(has.all - has.used, 0);
		}
		exposition_family(out, resources[kind].name, resources[kind].help);
		exposition_sample(out, allocated, "state", "allocated", NULL);
		exposition_sample(out, idle, "state", "idle", NULL);
		exposition_sample(out, unavailable, "state", "unavailable", NULL);
	}
}

static void families_of_nodes(exposition *out, const ClusterInfo *cluster)
{
	count_nodes(out, cluster);
	sum_resources(out, cluster);
	exposition_family(out, "node_up", "Whether the node's agent is connected.");
	for (size_t i = 0; i < cluster->n_nodes; i++)
		exposition_sample(out, cluster->nodes[i]->up, "node", cluster->nodes[i]->name,
				  NULL);
	exposition_family(out, "node_power_watts", "What a node with a meter draws now.");
	FOR_REPEATED (const NodeRecord *, node, cluster, nodes) {
		if (node->has_current_watts)
			exposition_sample(out, node->current_watts, "node", node->name, "method",
					  node->watts_estimated ? "estimated" : "measured", NULL);
	}
}

/* ---- The queue ---- */

static const job_state queue_states[] = { JOB_PENDING, JOB_RUNNING, JOB_SUSPENDED, JOB_COMPLETING };

typedef struct {
	uint64_t jobs[JOB_STATE_COUNT], cpus[JOB_STATE_COUNT];
} partition_sums;

static int by_text(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

static partition_sums *sums_of(GTree *partitions, char *name)
{
	partition_sums *sums = g_tree_lookup(partitions, name);
	if (!sums) {
		sums = g_new0(partition_sums, 1);
		g_tree_insert(partitions, name, sums);
	}
	return sums;
}

static void list_partitions(exposition *out, GTree *partitions, bool of_cpus)
{
	for (GTreeNode *at = g_tree_node_first(partitions); at; at = g_tree_node_next(at)) {
		const partition_sums *sums = g_tree_node_value(at);
		for (size_t i = 0; i < G_N_ELEMENTS(queue_states); i++) {
			job_state state = queue_states[i];
			g_autofree char *word = g_ascii_strdown(job_state_name(state), -1);
			exposition_sample(out, (double)(of_cpus ? sums->cpus : sums->jobs)[state],
					  "partition", g_tree_node_key(at), "state", word, NULL);
		}
	}
}

static const char *wait_word(uint32_t reason)
{
	static const char *const words[REASON_COUNT] = {
		[REASON_HELD_USER] = "held",
		[REASON_HELD_ADMIN] = "held",
		[REASON_HELD_REQUEUED] = "held",
		[REASON_DEPENDENCY] = "dependency",
		[REASON_DEPENDENCY_NEVER] = "dependency_never_satisfied",
		[REASON_BEGIN_TIME] = "begin_time",
		[REASON_ARRAY_TASK_LIMIT] = "array_task_limit",
	};
	return reason < REASON_COUNT && words[reason] ? words[reason] : "queued";
}

static void list_waits(exposition *out, const SchedulerReport *report)
{
	static const job_reason kinds[] = { REASON_PRIORITY,   REASON_HELD_USER,
					    REASON_DEPENDENCY, REASON_DEPENDENCY_NEVER,
					    REASON_BEGIN_TIME, REASON_ARRAY_TASK_LIMIT };
	exposition_family(out, "pending_jobs", "Pending jobs by what they wait for.");
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
		const char *word = wait_word(kinds[kind]);
		uint64_t jobs = 0;
		FOR_REPEATED (const QueueCount *, each, report, queue) {
			if (each->state == JOB_PENDING &&
			    g_str_equal(wait_word(each->reason), word))
				jobs += each->jobs;
		}
		exposition_sample(out, (double)jobs, "reason", word, NULL);
	}
}

/* Each partition has each state, so that an empty queue is 0 rather than no series. */
static void families_of_queue(exposition *out, const ClusterInfo *cluster,
			      const SchedulerReport *report)
{
	g_autoptr(GTree) partitions = g_tree_new_full(by_text, NULL, NULL, g_free);
	for (size_t i = 0; i < cluster->n_partitions; i++)
		sums_of(partitions, cluster->partitions[i]->name);
	FOR_REPEATED (const QueueCount *, each, report, queue) {
		partition_sums *sums = sums_of(partitions, each->partition);
		if (each->state < JOB_STATE_COUNT) {
			sums->jobs[each->state] += each->jobs;
			sums->cpus[each->state] += each->cpus;
		}
	}
	exposition_family(out, "jobs", "Jobs and array tasks in the queue.");
	list_partitions(out, partitions, false);
	exposition_family(out, "job_cpus", "CPUs that those jobs have, or need at least.");
	list_partitions(out, partitions, true);
	list_waits(out, report);
}

static void families_of_scheduler(exposition *out, const SchedulerStatistics *stats)
{
	exposition_single(out, "jobs_submitted_total", "Jobs submitted.", (double)stats->submitted);
	exposition_single(out, "jobs_started_total", "Jobs started.", (double)stats->started);
	exposition_single(out, "jobs_backfilled_total", "Jobs started out of turn.",
			  (double)stats->backfilled);
	exposition_family(out, "jobs_ended_total", "Jobs that have ended, by outcome.");
	exposition_sample(out, (double)stats->completed, "outcome", "completed", NULL);
	exposition_sample(out, (double)stats->failed, "outcome", "failed", NULL);
	exposition_sample(out, (double)stats->cancelled, "outcome", "cancelled", NULL);
	exposition_single(out, "scheduler_passes_total", "Passes of the scheduler.",
			  (double)stats->passes);
	exposition_single(out, "scheduler_seconds_total", "Time in those passes.",
			  seconds(stats->all_passes_us));
	exposition_single(out, "scheduler_longest_pass_seconds", "The longest of them.",
			  seconds(stats->longest_pass_us));
	exposition_single(out, "scheduler_start_time_seconds",
			  "Since when jobs and passes are counted, from the epoch.",
			  (double)(int64_t)seconds(stats->since_us));
}

/* ---- Energy, and the export ---- */

static void list_nodes(exposition *out, const EnergyTable *nodes)
{
	exposition_family(out, "node_energy_joules_total", "Metered energy, by what used it.");
	FOR_REPEATED (const EnergyLine *, line, nodes, lines) {
		if (!line->has_method)
			continue;
		const struct {
			const char *word;
			energy_sum uj;
		} uses[] = { { "jobs", energy_sum_get(line, jobs) },
			     { "idle", energy_sum_get(line, idle) },
			     { "other", energy_sum_get(line, other) } };
		for (size_t k = 0; k < G_N_ELEMENTS(uses); k++)
			exposition_sample(out, (double)uses[k].uj / JOULE_UJ, "node", line->name,
					  "use", uses[k].word, NULL);
	}
}

/* Two uids may have one name, so both are labels. */
static void list_users(exposition *out, const EnergyTable *users)
{
	exposition_family(out, "user_energy_joules_total", "Energy of each user's jobs.");
	FOR_REPEATED (const EnergyLine *, line, users, lines) {
		uint32_t uid = 0;
		if (line->has_method && number_parse_u32(line->name, 0, UINT32_MAX, &uid))
			exposition_sample(out, (double)energy_sum_get(line, jobs) / JOULE_UJ, "uid",
					  line->name, "user", user_name(uid), NULL);
	}
}

static void list_accounts(exposition *out, const EnergyTable *accounts)
{
	exposition_family(out, "account_energy_joules_total", "Energy of each account's jobs.");
	FOR_REPEATED (const EnergyLine *, line, accounts, lines) {
		if (line->has_method)
			exposition_sample(out, (double)energy_sum_get(line, jobs) / JOULE_UJ,
					  "account", line->name, NULL);
	}
}

static void families_of_energy(exposition *out, const EnergyReport *report)
{
	FOR_REPEATED (const EnergyTable *, each, report, tables) {
		if (each->group == ENERGY_GROUP__ENERGY_BY_NODE)
			list_nodes(out, each);
		else if (each->group == ENERGY_GROUP__ENERGY_BY_USER)
			list_users(out, each);
		else if (each->group == ENERGY_GROUP__ENERGY_BY_ACCOUNT)
			list_accounts(out, each);
	}
}

static void families_of_export(exposition *out, const ExportState *state)
{
	exposition_single(out, "export_configured", "Whether AccountingDatabase is set.",
			  state->configured);
	exposition_single(out, "export_failing", "Whether the last attempt to export failed.",
			  state->error != NULL);
	exposition_single(out, "export_backlog", "Changes that wait to be exported.",
			  (double)state->backlog);
	exposition_single(out, "export_backlog_age_seconds", "How long the oldest has waited.",
			  state->backlog ? seconds(MAX(clock_now_us() - state->oldest_us, 0)) : 0);
}

#define USUAL_TIMEOUT_S 10
#define FILE_MODE 0644 /* the exporter runs as a user of its own */

typedef struct {
	const char *dir, *cluster, *output;
	uint32_t timeout_s;
	bool no_energy;
	arena *pool;
	exposition out;
} settings;

static const flag flags[] = {
	{ "output", 'o', "FILE", flag_set_text, offsetof(settings, output),
	  "replace FILE in one step, for node_exporter's textfile collector" },
	{ "no-energy", 0, NULL, flag_set_true, offsetof(settings, no_energy),
	  "leave out the energy counters, which are summed from the ledger" },
	{ "timeout", 0, "SECONDS", flag_set_count, offsetof(settings, timeout_s),
	  "how long to wait for each answer (" G_STRINGIFY(USUAL_TIMEOUT_S) ")" },
	{ "dir", 0, "DIR", flag_set_text, offsetof(settings, dir),
	  "the cluster's folder, instead of $SLIPWAY_DIR or -M" },
	{ "clusters", 'M', "NAME", flag_set_text, offsetof(settings, cluster), "this cluster",
	  "SLURM_CLUSTERS" },
	{ NULL },
};

static const flag_table table = { "", "Print the cluster's metrics in Prometheus's text format.",
				  flags };

/* A refusal is no fault: only an administrator may see the export. */
static const Message *ask(const settings *self, const Message *request, Message__BodyCase expected,
			  bool *complete)
{
	g_autoptr(GError) error = NULL;
	const Message *answer =
		client_ask_once(self->dir, request, expected, self->timeout_s, self->pool, &error);
	if (!answer && (error->code != ERROR_DENIED || expected != MESSAGE__BODY_EXPORT_STATE)) {
		report_info("%s", error->message);
		*complete = false;
	}
	return answer;
}

static void add_scheduler(settings *self, const ClusterInfo *cluster, bool *complete)
{
	SchedulerQuery query = SCHEDULER_QUERY__INIT;
	query.topic = SCHEDULER_QUERY__TOPIC__STATISTICS;
	message_set(&query, with_queue, true);
	const Message *answer = ask(self, MESSAGE(SCHEDULER_QUERY, scheduler_query, &query),
				    MESSAGE__BODY_SCHEDULER_REPORT, complete);
	const SchedulerReport *report = answer ? answer->scheduler_report : NULL;
	if (!report || !report->statistics)
		return;
	families_of_queue(&self->out, cluster, report);
	families_of_scheduler(&self->out, report->statistics);
}

static void add_energy(settings *self, bool *complete)
{
	EnergyGroup groups[] = { ENERGY_GROUP__ENERGY_BY_NODE, ENERGY_GROUP__ENERGY_BY_USER,
				 ENERGY_GROUP__ENERGY_BY_ACCOUNT };
	EnergyQuery query = { MESSAGE_OF(energy_query), .groups = groups,
			      .n_groups = G_N_ELEMENTS(groups), .end_us = TIME_NEVER };
	const Message *answer = ask(self, MESSAGE(ENERGY_QUERY, energy_query, &query),
				    MESSAGE__BODY_ENERGY_REPORT, complete);
	if (answer)
		families_of_energy(&self->out, answer->energy_report);
}

static void scrape(settings *self)
{
	bool complete = true;
	const Message *answer = ask(self, MESSAGE_EMPTY(CLUSTER_QUERY, cluster_query),
				    MESSAGE__BODY_CLUSTER_INFO, &complete);
	exposition_single(&self->out, "up", "Whether the controller answers.", answer != NULL);
	if (!answer)
		return;
	const ClusterInfo *cluster = answer->cluster_info;
	exposition_family(&self->out, "cluster_info", "The cluster's name.");
	exposition_sample(&self->out, 1, "cluster", cluster->name, NULL);
	families_of_nodes(&self->out, cluster);
	add_scheduler(self, cluster, &complete);
	answer = ask(self, MESSAGE_EMPTY(EXPORT_QUERY, export_query), MESSAGE__BODY_EXPORT_STATE,
		     &complete);
	if (answer)
		families_of_export(&self->out, answer->export_state);
	if (!self->no_energy)
		add_energy(self, &complete);
	exposition_single(&self->out, "scrape_complete", "Whether every question was answered.",
			  complete);
}

static bool save(const char *path, const GString *text, GError **error)
{
	struct stat old;
	if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
		return fail(error, ERROR_INVALID, "cannot replace %s: it is not a plain file",
			    path);
	return replace_file(path, text, FILE_MODE, error);
}

static bool choose_cluster(settings *self, GError **error)
{
	if (self->dir || !self->cluster)
		return true;
	g_autoptr(GArray) found = directory_find(self->cluster, error);
	if (found && found->len > 1)
		return fail(error, ERROR_INVALID, "metrics are of one cluster; run it for each");
	if (found)
		self->dir = arena_strdup(self->pool, g_array_index(found, named_cluster, 0).dir);
	return found;
}

static bool print_metrics(settings *self, GError **error)
{
	if (!choose_cluster(self, error))
		return false;
	scrape(self);
	const GString *text = self->out.text;
	if (self->output)
		return save(self->output, text, error);
	return file_write_all(STDOUT_FILENO, text->str, text->len) ||
	       fail_errno(error, "cannot write the metrics");
}

int metrics_main(int argc, char **argv)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GString) text = g_string_new(NULL);
	settings self = { .timeout_s = USUAL_TIMEOUT_S, .pool = pool, .out = { text } };
	int status = 0;
	char **operands = flags_parse(&table, argv, &self, &status);
	if (!operands)
		return status;
	if (*operands)
		return !refuse("a file's name follows -o", "unexpected argument: %s", *operands);
	g_autoptr(GError) error = NULL;
	if (print_metrics(&self, &error))
		return EXIT_SUCCESS;
	report_failure(NULL, error);
	return EXIT_FAILURE;
}
