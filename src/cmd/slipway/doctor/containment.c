/* How this host's nodes hold their jobs, or how one that was started from here would. */
#include <unistd.h>

#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"
#include "node/contain/cgroup_root.h"
#include "node/contain/method.h"
#include "node/contain/record.h"

#define LOSS "a short peak of memory gets past a limit, and a task can leave its CPUs"

static const char *cure_for(const char *lack)
{
	if (strstr(lack, "shared with") || strstr(lack, "not delegated"))
		return "start the cluster in a group of its own: systemd-run --user --scope -p "
		       "Delegate=yes slipway up";
	if (strstr(lack, "a job's step"))
		return "none is needed inside a job, whose own limits hold for all that it starts";
	return "boot with cgroup v2 alone (systemd.unified_cgroup_hierarchy=1), and start the "
	       "cluster in a unit with Delegate=yes";
}

static bool wants(const check_context *self, containment_choice method)
{
	return self->config && self->config->containment.method == method;
}

/* The agents of a folder were started alike, so the first that runs speaks for all. */
static bool tell_of_agents(const check_context *self)
{
	g_autoptr(daemons) set = daemons_load(self->dir, NULL);
	for (size_t i = 0; set && i < set->count; i++) {
		const char *node = set->entries[i].node;
		if (!node || !daemons_pid(set, i))
			continue;
		g_autofree char *folder = folder_node(self->dir, node);
		g_auto(contain_record) record = contain_record_read(folder);
		if (!record.method || !record.detail)
			continue;
		if (g_str_equal(record.method, cgroup_method.name) ||
		    wants(self, CONTAINMENT_SAMPLING))
			finding(FINDING_OK, NULL, "%s uses %s: %s", node, record.method,
				record.detail);
		else
			finding(FINDING_WARNING, cure_for(record.detail),
				"%s samples, so " LOSS ": %s", node, record.detail);
		return true;
	}
	return false;
}

/* It does what an agent would, and undoes it. */
static void try_cgroups(const check_context *self)
{
	g_autoptr(GError) lack = NULL;
	g_autofree char *name = g_strdup_printf("doctor-%d", getpid());
	g_autofree char *group = cgroup_root_open(name, &lack);
	if (group) {
		bool has_cpuset = cgroup_root_has_cpuset(group);
		cgroup_root_remove(group);
		finding(FINDING_OK, NULL, "a cluster started from here gets cgroups, %s",
			has_cpuset ? "with cpusets" : "and keeps CPUs by affinity");
	} else if (wants(self, CONTAINMENT_CGROUP)) {
		finding(FINDING_PROBLEM, cure_for(lack->message),
			"with Containment=cgroup no agent would start from here: %s",
			lack->message);
	} else {
		finding(FINDING_WARNING, cure_for(lack->message),
			"a cluster started from here would sample, so " LOSS ": %s", lack->message);
	}
}

void check_containment(const check_context *self)
{
	if (tell_of_agents(self))
		return;
	if (self->cluster)
		finding(FINDING_NOTE, NULL,
			"not tried: only the cluster's owner can see it, on a node's own host");
	else if (wants(self, CONTAINMENT_SAMPLING))
		finding(FINDING_OK, NULL, "by sampling, as Containment says");
	else
		try_cgroups(self);
}
