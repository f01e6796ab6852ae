/* show node, show partition, show config, ping */
#include <stdio.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "cmd/slurm/scontrol/scontrol.h"
#include "format/common.h"

#define PING_TIMEOUT_US (10 * SECOND_US) /* also inside a job */

#define SETTING_WIDTH 23

static const record_part node_record[] = {
	{ "NodeName={NodeList} CoresPerSocket={Cores}"
	  "\nCPUAlloc={AllocCPUs} CPUEfctv={CPUs} CPUTot={CPUs} CPULoad={CPUsLoad}"
	  "\nAvailableFeatures={Features}"
	  "\nActiveFeatures={features_act}"
	  "\nGres={Gres}" },
	{ "\nGresUsed={GresUsed}", "", .detail = true },
	{ "\nNodeAddr={NodeAddr} NodeHostName={NodeHost} Version={Version}"
	  "\nRealMemory={Memory} AllocMem={AllocMem} FreeMem={FreeMem} Sockets={Sockets} Boards=1"
	  "\nState={StateFlags} ThreadsPerCore={Threads} TmpDisk={Disk} Weight={Weight} Owner=N/A"
	  " MCS_label=N/A"
	  "\nPartitions={Partitions}"
	  "\nSlurmdStartTime={SlurmdStartTime}"
	  "\nCfgTRES={TRES}"
	  "\nAllocTRES={AllocTRES}" },
	{ .append = energy_append_watts },
	{ "\nReason={Reason} [{User}@{TimeStamp}]", "" },
	{ NULL },
};

static void append_default(const row *at, GString *text)
{
	g_string_append(text, at->partition->is_default ? "YES" : "NO");
}

static void append_default_time(const row *at, GString *text)
{
	int64_t seconds = at->partition->default_time_s;
	g_string_append(text, seconds ? cell_duration(at, seconds).text : "NONE");
}

static void append_max_time(const row *at, GString *text)
{
	g_string_append(text, cell_duration(at, at->partition->max_time_s).text);
}

/* A partition with none of its own takes it from the cluster's settings. */
static void append_default_memory(const row *at, GString *text)
{
	uint64_t per_cpu = at->partition->default_memory_per_cpu_mb;
	uint64_t per_node = at->partition->default_memory_per_node_mb;
	if (per_cpu || per_node) {
		g_string_append_printf(text, "DefMemPer%s=%" PRIu64, per_cpu ? "CPU" : "Node",
				       per_cpu ? per_cpu : per_node);
		return;
	}
	FOR_REPEATED (const Setting *, each, at->cluster, settings) {
		if (g_str_has_prefix(each->key, "DefMemPer") && g_ascii_isdigit(*each->value) &&
		    *each->value != '0') {
			g_string_append_printf(text, "%s=%s", each->key, each->value);
			return;
		}
	}
	g_string_append(text, "DefMemPerNode=UNLIMITED");
}

/* As in Slurm, a list of those who are allowed makes the other list moot. */
static void append_list(GString *text, const char *noun, const char *allowed, const char *denied)
{
	bool denies = denied && !allowed;
	g_string_append_printf(text, " %s%s=", denies ? "Deny" : "Allow", noun);
	text_append_printable(text, denies ? denied : allowed ? allowed : "ALL");
}

static void append_access(const row *at, GString *text)
{
	append_list(text, "Accounts", at->partition->allow_accounts, at->partition->deny_accounts);
	append_list(text, "Qos", at->partition->allow_qos, at->partition->deny_qos);
}

static const record_part partition_record[] = {
	{ "PartitionName={PartitionName}"
	  "\nAllowGroups=ALL" },
	{ .append = append_access },
	{ "\nAllocNodes=ALL Default=" },
	{ .append = append_default },
	{ " QoS=N/A\nDefaultTime=" },
	{ .append = append_default_time },
	{ " DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO"
	  "\nMaxNodes={MaxNodes} MaxTime=" },
	{ .append = append_max_time },
	{ " MinNodes={MinNodes} LLN=NO MaxCPUsPerNode={MaxCPUsPerNode}"
	  "\nNodes={NodeList}"
	  "\nPriorityJobFactor={PriorityJobFactor} PriorityTier={PriorityTier} RootOnly=NO"
	  " ReqResv=NO OverSubscribe={OverSubscribe}"
	  "\nOverTimeLimit=NONE PreemptMode={PreemptMode}"
	  "\nState={PartitionState}"
	  " TotalCPUs={TotalCPUs} TotalNodes={Nodes} SelectTypeParameters=NONE"
	  "\nJobDefaults=(null)\n" },
	{ .append = append_default_memory },
	{ " MaxMemPerNode=UNLIMITED\nTRES={TRES}" },
	{ NULL },
};

static bool load(scontrol *self, const char *doing, row *at)
{
	g_autoptr(GError) error = NULL;
	*at = record_row(self);
	at->cluster = query_cluster(self->link, self->pool, &error);
	return at->cluster || say_bare_failure(doing, error);
}

/* Keeps the rows of the nodes in `nodelist`, in its order. */
static GArray *pick_nodes(const scontrol *self, const GArray *rows, const char *nodelist)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, &error);
	if (!names) {
		report_failure(NULL, error);
		return NULL;
	}
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < rows->len; i++) {
		row *at = &g_array_index(rows, row, i);
		g_hash_table_insert(by_name, at->cluster->nodes[i]->name, at);
	}
	g_autoptr(GArray) picked = g_array_new(FALSE, FALSE, sizeof(row));
	for (size_t i = 0; i < names->len; i++) {
		const row *at = g_hash_table_lookup(by_name, names->pdata[i]);
		if (!at) {
			record_say(self, "Node %s not found", (char *)names->pdata[i]);
			return NULL;
		}
		g_array_append_val(picked, *at);
	}
	return g_steal_pointer(&picked);
}

bool show_nodes(scontrol *self, char **words)
{
	row at;
	if (!load(self, "slurm_load_node error", &at))
		return false;
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(row));
	at.place_count = 1;
	for (uint32_t place = 0; place < at.cluster->n_nodes; place++) {
		at.places = arena_copy(self->pool, &place, sizeof(place));
		g_array_append_val(all, at);
	}
	g_autoptr(GArray) rows = *words ? pick_nodes(self, all, *words) : g_array_ref(all);
	if (rows)
		record_print_rows(self, &node_form, node_record, rows);
	return rows;
}

bool show_partitions(scontrol *self, char **words)
{
	row at;
	if (!load(self, "slurm_load_partitions error", &at))
		return false;
	ClusterInfo cluster = *at.cluster;
	at.cluster = &cluster;
	if (*words)
		site_names_add_partition(&cluster, *words, at.pool);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
	for (size_t i = 0; i < at.cluster->n_partitions; i++) {
		at.partition = at.cluster->partitions[i];
		at.places = at.partition->nodes;
		at.place_count = at.partition->n_nodes;
		if (!*words || !strcmp(*words, at.partition->name))
			g_array_append_val(rows, at);
	}
	if (*words && !rows->len) {
		record_say(self, "Partition %s not found", *words);
		return false;
	}
	record_print_rows(self, &partition_form, partition_record, rows);
	return true;
}

/* `cluster` is NULL if the controller has not answered. */
static const char *host_of(const ClusterInfo *cluster)
{
	return cluster && cluster->host ? cluster->host : g_get_host_name();
}

static void print_ping(const ClusterInfo *cluster)
{
	g_autofree char *host = text_printable(host_of(cluster));
	printf("Slurmctld(primary) at %s is %s\n", host, cluster ? "UP" : "DOWN");
}

static void print_document(const char *key, json_t *value)
{
	json_t *whole = json_pack("{s:o}", key, value);
	json_object_update_new(whole, document_trailer());
	json_print(whole);
}

static json_t *settings_object(const ClusterInfo *cluster, const char *only)
{
	json_t *settings = json_object();
	FOR_REPEATED (const Setting *, each, cluster, settings) {
		if (!only || !g_ascii_strcasecmp(only, each->key))
			json_object_set_new(settings, each->key, json_text(each->value));
	}
	return settings;
}

bool show_config(scontrol *self, char **words)
{
	row at;
	if (!load(self, "slurm_load_ctl_conf error", &at))
		return false;
	if (self->json) {
		print_document("config", settings_object(at.cluster, *words));
		return true;
	}
	printf("Configuration data as of %s\n", cell_time(&at, at.now_us).text);
	FOR_REPEATED (const Setting *, each, at.cluster, settings) {
		g_autofree char *value = text_printable(each->value);
		if (!*words || !g_ascii_strcasecmp(*words, each->key))
			printf("%-*s = %s\n", SETTING_WIDTH, each->key, value);
	}
	putchar('\n');
	print_ping(at.cluster);
	return true;
}

bool show_reservations(scontrol *self, char **words)
{
	if (*words)
		record_say(self, "Reservation %s not found", *words);
	else if (self->json)
		print_document("reservations", json_array());
	else
		record_say(self, "No reservations in the system");
	return !*words;
}

bool show_licenses(scontrol *self, char **words)
{
	row at;
	if (!load(self, "slurm_load_licenses error", &at))
		return false;
	json_t *all = json_array();
	FOR_REPEATED (const LicenseRecord *, each, at.cluster, licenses) {
		json_int_t total = each->total;
		json_int_t used = each->used;
		if (*words && strcmp(*words, each->name))
			continue;
		json_array_append_new(all, json_pack("{ss sI sI sI sb si}", "LicenseName",
						     each->name, "Total", total, "Used", used,
						     "Free", MAX(total - used, 0), "Remote", false,
						     "Reserved", 0));
		if (!self->json)
			printf("LicenseName=%s%sTotal=%lld Used=%lld Free=%lld Reserved=0 "
			       "Remote=no\n",
			       each->name, self->one_line ? " " : "\n    ", total, used,
			       MAX(total - used, 0));
	}
	bool is_unknown = at.cluster->n_licenses && !json_array_size(all);
	if (is_unknown)
		report_error("query \"%s\" matched zero licenses.", *words);
	else if (self->json)
		print_document("licenses", json_incref(all));
	else if (!at.cluster->n_licenses)
		record_say(self, "No licenses configured in Slurm.");
	json_decref(all);
	return !is_unknown;
}

bool ping_controller(scontrol *self, char **words)
{
	/* The question is whether it is up now, so this does not wait out an outage. */
	g_autoptr(GError) error = NULL;
	g_autoptr(client) once = client_new(client_dir(self->link), CLIENT_ASKS);
	client_limit(once, 0, PING_TIMEOUT_US);
	const ClusterInfo *up = query_cluster(once, self->pool, &error);
	if (self->json)
		print_document("pings",
			       json_pack("[{s:o,s:s,s:s}]", "hostname", json_text(host_of(up)),
					 "ping", up ? "UP" : "DOWN", "mode", "primary"));
	else
		print_ping(up);
	if (!up)
		report_hint("%s", error->message);
	return up;
}
