/* slipway metrics: the cluster's state in Prometheus's text format. It asks for sums, and never for
 * a list of jobs. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/replace.h"
#include "cmd/common/timeout.h"
#include "cmd/slipway/cluster/directory.h"
#include "cmd/slipway/metrics/families.h"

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
		timeout_call(self->dir, request, expected, self->timeout_s, self->pool, &error);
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
	EnergyQuery query = ENERGY_QUERY__INIT;
	query.groups = groups;
	query.n_groups = G_N_ELEMENTS(groups);
	query.end_us = TIME_NEVER;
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
	char **operands = NULL;
	int status = 0;
	if (!flags_parse(&table, argc, argv, &self, &operands, &status))
		return status;
	if (*operands)
		return !refuse("a file's name follows -o", "unexpected argument: %s", *operands);
	g_autoptr(GError) error = NULL;
	if (print_metrics(&self, &error))
		return EXIT_SUCCESS;
	report_failure(NULL, error);
	return EXIT_FAILURE;
}
