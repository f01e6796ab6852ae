/* What the cluster's meters say of themselves, or else what one would find on this host. */
#include "base/clock.h"
#include "cmd/common/client.h"
#include "cmd/slipway/doctor/check.h"
#include "energy/sources/source.h"

#define ESTIMATE                                                                                   \
	"for an estimate, start the cluster with --set EnergyCpuWatts=WATTS, of one busy CPU"

/* A problem that none of these fits has its cure in its own words, or none. */
static const struct {
	const char *sign;
	finding_kind kind;
	const char *cure;
} cures[] = {
	{ "the node is down", FINDING_NOTE },
	{ "no meter has reported", FINDING_NOTE },
	{ "meter grant", FINDING_WARNING,
	  "sudo slipwayd meter grant GROUP, with a group of yours" },
	{ "no RAPL counters", FINDING_NOTE,
	  "on Intel or AMD hardware, modprobe intel_rapl_msr; a virtual machine has none" },
	{ "EnergyCpuWatts", FINDING_WARNING, ESTIMATE },
	{ "NVIDIA", FINDING_WARNING, "see 'slipway doctor gpus' on that host" },
	{ "", FINDING_WARNING, "'slipwayd meter list' on that host shows each device" },
};

static void tell_problem(const char *problem)
{
	size_t i = 0;
	while (!strstr(problem, cures[i].sign))
		i++;
	finding(cures[i].kind, cures[i].cure, "%s", problem);
}

static void ask_cluster(const check_context *self)
{
	EnergyQuery query = ENERGY_QUERY__INIT;
	query.start_us = clock_now_us();
	query.end_us = TIME_NEVER;
	g_autoptr(GError) error = NULL;
	const Message *answer =
		client_ask_once(self->dir, MESSAGE(ENERGY_QUERY, energy_query, &query),
				MESSAGE__BODY_ENERGY_REPORT, self->timeout_s, self->pool, &error);
	if (!answer) {
		finding(FINDING_PROBLEM, "see the controller's log", "%s", error->message);
		return;
	}
	const EnergyReport *report = answer->energy_report;
	g_autoptr(GPtrArray) metered = g_ptr_array_new();
	for (size_t i = 0; i < self->cluster->n_nodes; i++) {
		if (self->cluster->nodes[i]->has_current_watts)
			g_ptr_array_add(metered, self->cluster->nodes[i]->name);
	}
	if (metered->len)
		finding(FINDING_OK, NULL, "power is known for %s", check_hostlist(self, metered));
	else if (!report->n_problems)
		finding(FINDING_NOTE, NULL, "no meter has reported yet");
	for (size_t i = 0; i < report->n_problems; i++)
		tell_problem(report->problems[i]);
}

static void search_host(const check_context *self)
{
	g_autoptr(energy_inventory) found = energy_inventory_new();
	for (const energy_source *const *source = energy_sources; *source; source++) {
		guint before = found->devices->len;
		(*source)->find(found, &self->energy);
		g_autoptr(GString) ids = g_string_new(NULL);
		for (guint i = before; i < found->devices->len; i++)
			g_string_append_printf(ids, "%s%s", ids->len ? ", " : "",
					       ((energy_device *)found->devices->pdata[i])->id);
		if (ids->len)
			finding(FINDING_OK, NULL, "%s gives %s", (*source)->name, ids->str);
	}
	for (guint i = 0; i < found->problems->len; i++)
		tell_problem(found->problems->pdata[i]);
	if (!found->devices->len)
		finding(FINDING_WARNING, ESTIMATE, "no counter can be read, so jobs get no energy");
}

void check_meters(const check_context *self)
{
	if (self->cluster)
		ask_cluster(self);
	else
		search_host(self);
}
