/* The checks of the cluster: its daemons, its store and its nodes. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "cmd/common/client.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"
#include "wire/tcp.h"

/* Whether the cluster's daemons run, and its store has room. */

#define LITTLE_ROOM_MB 100

static void check_room(const check_context *self)
{
	struct statvfs disk;
	if (statvfs(self->dir, &disk) < 0 || !disk.f_blocks)
		return;
	uint64_t free_mb = (uint64_t)disk.f_bavail * disk.f_frsize / MIB;
	if (free_mb < LITTLE_ROOM_MB)
		finding(free_mb ? FINDING_WARNING : FINDING_PROBLEM,
			"free some space there; PurgeJobAfter bounds the history",
			"the disk of %s has %u MB left, and a full one takes no jobs", self->dir,
			(unsigned)free_mb);
}

static void check_export(const check_context *self)
{
	const Message *answer =
		client_ask_once(self->dir, MESSAGE_EMPTY(EXPORT_QUERY, export_query),
				MESSAGE__BODY_EXPORT_STATE, self->timeout_s, self->pool, NULL);
	if (answer && answer->export_state->error)
		finding(FINDING_WARNING,
			"start the database, or correct AccountingDatabase; nothing is lost "
			"meanwhile",
			"the export to PostgreSQL fails: %s", answer->export_state->error);
}

static void explain_silence(const check_context *self)
{
	g_autofree char *config_path = folder_config(self->dir);
	g_autofree char *log = folder_log(self->dir, NULL);
	g_autofree char *run = folder_run(self->dir, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(daemons) set = daemons_load(self->dir, &error);
	const char *why = self->silence ? self->silence->message : "the controller gives no answer";
	bool is_joined = folder_is_joined(self->dir);
	if (g_error_matches(self->silence, SLIPWAY_ERROR, ERROR_DENIED)) {
		finding(FINDING_PROBLEM, "ask its owner, or unset SLIPWAY_DIR for your own", "%s",
			why);
	} else if (!set && access(config_path, R_OK) == 0) {
		finding(FINDING_PROBLEM, "correct it, or write it anew with 'slipway up'", "%s",
			error->message);
	} else if (!run) {
		finding(FINDING_NOTE, NULL, "none is running in %s; 'slipway up' starts one",
			self->dir);
	} else if (!set && access(config_path, F_OK) == 0) {
		/* Another user's: only its owner can tell which daemons run, or start them. */
		finding(FINDING_PROBLEM, "tell its owner, for whom 'slipway doctor' says more",
			"%s", why);
	} else if (is_joined && set && daemons_count_running(set)) {
		finding(FINDING_PROBLEM,
			"run 'slipway doctor' on the controller's host, and let this one reach its "
			"port",
			"%s", why);
	} else if (set && daemons_pid(set, 0)) {
		g_autofree char *cure = g_strdup_printf(
			"see %s; or kill process %d and run 'slipway up', which harms no job", log,
			daemons_pid(set, 0));
		finding(FINDING_PROBLEM, cure, "%s", why);
	} else {
		g_autofree char *cure = g_strdup_printf(
			"'slipway up' starts it again; the logs in %s/log may say why it ended",
			self->dir);
		finding(FINDING_PROBLEM, cure, "the %s of %s is not running",
			is_joined ? "agent" : "controller", self->dir);
	}
}

void check_cluster(const check_context *self)
{
	if (self->cluster) {
		finding(FINDING_OK, NULL, "the controller of %s answers, in %s",
			self->cluster->name, self->dir);
		check_export(self);
	} else {
		explain_silence(self);
	}
	check_room(self);
}

/* Whether nodes are up, and whether each host can dial the others, as srun and a step's tree do.
 * Only a process on a host can tell what that host reaches, so a small job runs on each. */

#define LONGEST_DIAL_S 3
#define DIALS_AT_ONCE 256
#define MOST_SOURCES 32
#define MOST_DRAINS_TOLD 10
#define UNREACHED "unreached "
#define FINISHED "finished\n"

#define OPEN_PORTS                                                                                 \
	"let TCP through between the hosts; AgentPort fixes the port of joined nodes for a "       \
	"firewall"

/* Fills in an errno for each node, or 0. */
static void dial_some(NodeRecord *const *nodes, size_t count, uint32_t seconds, int *causes)
{
	struct pollfd dials[DIALS_AT_ONCE];
	size_t open = 0;
	for (size_t i = 0; i < count; i++) {
		bool is_wanted = nodes[i]->up && nodes[i]->endpoint;
		dials[i] = (struct pollfd){ is_wanted ? tcp_connect(nodes[i]->endpoint, NULL) : -1,
					    POLLOUT };
		causes[i] = !is_wanted ? 0 : dials[i].fd < 0 ? errno : ETIMEDOUT;
		open += dials[i].fd >= 0;
	}
	int64_t until_us = clock_now_us() + seconds * SECOND_US;
	while (open && poll(dials, count, (int)clock_ms_until(until_us)) > 0) {
		for (size_t i = 0; i < count; i++) {
			socklen_t size = sizeof(causes[i]);
			if (!dials[i].revents)
				continue;
			getsockopt(dials[i].fd, SOL_SOCKET, SO_ERROR, &causes[i], &size);
			file_close(&dials[i].fd);
			open--;
		}
	}
	for (size_t i = 0; i < count; i++)
		file_close(&dials[i].fd);
}

/* NULL if all can be reached. Those that cannot are added to `unreached`. */
static const char *dial_all(const check_context *self, const ClusterInfo *cluster,
			    GPtrArray *unreached, void (*on_batch)(const check_context *self))
{
	const NodeRecord *first = NULL;
	int first_cause = 0;
	for (size_t done = 0; done < cluster->n_nodes; done += DIALS_AT_ONCE) {
		int causes[DIALS_AT_ONCE];
		size_t count = MIN(cluster->n_nodes - done, DIALS_AT_ONCE);
		if (on_batch)
			on_batch(self);
		dial_some(cluster->nodes + done, count, MIN(self->timeout_s, LONGEST_DIAL_S),
			  causes);
		for (size_t i = 0; i < count; i++) {
			if (causes[i])
				g_ptr_array_add(unreached, cluster->nodes[done + i]->name);
			if (causes[i] && !first) {
				first = cluster->nodes[done + i];
				first_cause = causes[i];
			}
		}
	}
	return first ? arena_adopt(self->pool,
				   g_strdup_printf("%s (%s: %s)", check_hostlist(self, unreached),
						   first->endpoint, g_strerror(first_cause)))
		     : NULL;
}

bool nodes_dial_as_task(const check_context *self)
{
	g_autoptr(GError) error = NULL;
	const Message *answer =
		client_ask_once(self->dir, MESSAGE_EMPTY(CLUSTER_QUERY, cluster_query),
				MESSAGE__BODY_CLUSTER_INFO, self->timeout_s, self->pool, &error);
	if (!answer) {
		puts(error->message);
		return false;
	}
	g_autoptr(GPtrArray) unreached = g_ptr_array_new();
	const char *failure = dial_all(self, answer->cluster_info, unreached, NULL);
	if (failure)
		printf(UNREACHED "%s\n", failure);
	printf(FINISHED);
	return true;
}

static const char *partition_of(const ClusterInfo *cluster, size_t node)
{
	const char *found = NULL;
	FOR_REPEATED (const PartitionRecord *, each, cluster, partitions) {
		for (size_t k = 0; each->up && !each->closed && k < each->n_nodes; k++) {
			if (each->nodes[k] == node && (!found || each->is_default))
				found = each->name;
		}
	}
	return found;
}

static check_program start_dial_job(const check_context *self, const char *node,
				    const char *partition)
{
	g_autofree char *program = install_path(INSTALL_COMMAND);
	g_autofree char *seconds = g_strdup_printf("%u", MAX(self->timeout_s / 2, 1));
	return check_program_start(
		self, WORDS("srun", "--quiet", "--immediate", "--job-name=doctor", "--time=1",
			    "--mpi=none", "--chdir=/", "--ntasks=1", "--partition", partition,
			    "--nodelist", node, program, "doctor", "--task", "--timeout", seconds));
}

/* Returns whether that node has reached all the others. */
static bool judge_dial_job(const check_context *self, const char *node, check_program *dial_job)
{
	check_program_finish(self, dial_job);
	char *failure = strstr(dial_job->output, UNREACHED);
	if (!strstr(dial_job->output, FINISHED)) {
		finding(FINDING_WARNING,
			"run 'slipway doctor nodes' on that host, or as a user who may run jobs",
			"no job could try the others from %s: %s", node,
			check_program_failure(self, dial_job));
		return false;
	}
	if (failure) {
		failure += strlen(UNREACHED);
		finding(FINDING_PROBLEM, OPEN_PORTS, "%s cannot reach %.*s", node,
			(int)strcspn(failure, "\n"), failure);
	}
	return !failure;
}

/* From one node of each other host. */
static void check_hosts(const check_context *self, GPtrArray *unreached)
{
	const ClusterInfo *cluster = self->cluster;
	g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_add(hosts, (char *)g_get_host_name());
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_autoptr(GPtrArray) untried = g_ptr_array_new();
	check_program jobs[MOST_SOURCES];
	for (size_t i = 0; i < cluster->n_nodes; i++) {
		NodeRecord *each = cluster->nodes[i];
		if (!each->up || !each->endpoint || !each->host ||
		    g_hash_table_contains(hosts, each->host) ||
		    g_ptr_array_find(unreached, each->name, NULL))
			continue;
		bool has_room =
			sources->len < MOST_SOURCES && !each->drain && each->used_cpus < each->cpus;
		const char *partition = has_room ? partition_of(cluster, i) : NULL;
		if (partition) {
			g_hash_table_add(hosts, each->host);
			jobs[sources->len] = start_dial_job(self, each->name, partition);
		}
		g_ptr_array_add(partition ? sources : untried, each->name);
	}
	g_autoptr(GPtrArray) sound = g_ptr_array_new();
	for (guint i = 0; i < sources->len; i++) {
		if (judge_dial_job(self, sources->pdata[i], &jobs[i]))
			g_ptr_array_add(sound, sources->pdata[i]);
	}
	if (sound->len)
		finding(FINDING_OK, NULL, "%s can reach every node that is up",
			check_hostlist(self, sound));
	if (untried->len)
		finding(FINDING_NOTE, NULL,
			"not tried from %s: it takes a free CPU, on at most %d hosts",
			check_hostlist(self, untried), MOST_SOURCES);
}

static void check_states(const check_context *self)
{
	g_autoptr(GPtrArray) up = g_ptr_array_new();
	g_autoptr(GPtrArray) down = g_ptr_array_new();
	g_autoptr(GPtrArray) drained = g_ptr_array_new();
	FOR_REPEATED (const NodeRecord *, each, self->cluster, nodes) {
		g_ptr_array_add(!each->up ? down : each->drain ? drained : up, each->name);
		if (!each->up || !each->drain || drained->len > MOST_DRAINS_TOLD)
			continue;
		g_autofree char *cure = g_strdup_printf(
			"when that is settled, scontrol update nodename=%s state=resume",
			each->name);
		finding(FINDING_WARNING,
			each->returns_by_itself
				? "make room on that node; it then returns by itself"
				: cure,
			"%s takes no jobs: %s", each->name,
			each->reason ? each->reason : "it is drained");
	}
	if (drained->len > MOST_DRAINS_TOLD)
		finding(FINDING_WARNING, "sinfo -R gives the reasons", "in all, %s take no jobs",
			check_hostlist(self, drained));
	if (down->len)
		finding(FINDING_PROBLEM,
			"on its host, 'slipway up' starts an agent, and 'slipway doctor' says what "
			"keeps it away",
			"no agent is connected for %s", check_hostlist(self, down));
	if (up->len)
		finding(FINDING_OK, NULL, "in service: %s", check_hostlist(self, up));
}

void check_nodes(const check_context *self)
{
	if (!self->cluster) {
		finding(FINDING_NOTE, NULL, "not tried, for lack of a controller");
		return;
	}
	if (self->config && self->config->network.nested == NESTED_IDLE) {
		finding(FINDING_NOTE, NULL, "none, until the next 'slipway nest' on this folder");
		return;
	}
	check_states(self);
	bool has_network = false;
	for (size_t i = 0; i < self->cluster->n_nodes; i++)
		has_network |= self->cluster->nodes[i]->up && self->cluster->nodes[i]->endpoint;
	if (!has_network)
		return;
	g_autoptr(GPtrArray) unreached = g_ptr_array_new();
	const char *failure = dial_all(self, self->cluster, unreached, check_renew_timeout);
	if (failure)
		finding(FINDING_PROBLEM, OPEN_PORTS, "this host cannot reach %s", failure);
	else
		finding(FINDING_OK, NULL, "this host can reach every node that is up");
	check_hosts(self, unreached);
}
