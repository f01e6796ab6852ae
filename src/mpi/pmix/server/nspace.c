#include "mpi/pmix/server/nspace.h"

#include <hwloc.h>
#include <pmix.h>

#include "base/number.h"
#include "mpi/pmix/channel.h"

/* Where each rank stands among those of its node and of its program. */
typedef struct {
	uint16_t *local_ranks;
	uint32_t *app_ranks;
	uint32_t *node_sizes;
	uint32_t app_count;
	uint32_t *app_sizes;
	uint32_t *app_leaders;
} rank_layout;

static rank_layout lay_out_ranks(arena *pool, const HelperSetup *setup)
{
	rank_layout all = { 0 };
	size_t tasks = setup->n_task_nodes;
	for (size_t rank = 0; rank < tasks; rank++)
		all.app_count = MAX(all.app_count, setup->task_apps[rank] + 1);
	all.local_ranks = arena_array(pool, uint16_t, tasks);
	all.app_ranks = arena_array(pool, uint32_t, tasks);
	all.node_sizes = arena_array(pool, uint32_t, setup->n_node_names);
	all.app_sizes = arena_array(pool, uint32_t, all.app_count);
	all.app_leaders = arena_array(pool, uint32_t, all.app_count);
	for (uint32_t rank = 0; rank < tasks; rank++) {
		uint32_t app = setup->task_apps[rank];
		all.local_ranks[rank] = (uint16_t)all.node_sizes[setup->task_nodes[rank]]++;
		all.app_ranks[rank] = all.app_sizes[app]++;
		if (all.app_ranks[rank] == 0)
			all.app_leaders[app] = rank;
	}
	return all;
}

static bool check(pmix_status_t status, const char *what, GError **error)
{
	return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED ||
	       fail(error, ERROR_SYSTEM, "libpmix cannot %s: %s", what, PMIx_Error_string(status));
}

/* Lists of keys and values are GArrays of pmix_info_t, which hold copies. */
static void clear_info(void *info)
{
	PMIX_INFO_DESTRUCT((pmix_info_t *)info);
}

static GArray *list_new(void)
{
	return array_with_clear(sizeof(pmix_info_t), clear_info);
}

static pmix_info_t *list_items(const GArray *list)
{
	return (pmix_info_t *)(void *)list->data;
}

static void add(GArray *list, const char *key, const void *value, pmix_data_type_t type)
{
	g_array_set_size(list, list->len + 1);
	PMIx_Info_load(&list_items(list)[list->len - 1], key, value, type);
}

static void add_number(GArray *list, const char *key, size_t number)
{
	add(list, key, &(uint32_t){ (uint32_t)number }, PMIX_UINT32);
}

static void add_flag(GArray *list, const char *key, bool flag)
{
	add(list, key, &flag, PMIX_BOOL);
}

static void add_list(GArray *list, const char *key, const GArray *inner)
{
	pmix_data_array_t array = { PMIX_INFO, inner->len, inner->data };
	add(list, key, &array, PMIX_DATA_ARRAY);
}

/* With no usable file, libpmix finds the topology by itself, more slowly. */
static void add_topology(GArray *list, const char *path)
{
	static pmix_topology_t topology = { .source = "hwloc" };
	hwloc_topology_t loaded = NULL;
	if (!path || hwloc_topology_init(&loaded) < 0)
		return;
	if (hwloc_topology_set_xml(loaded, path) < 0 ||
	    hwloc_topology_set_io_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) < 0 ||
	    hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM) < 0 ||
	    hwloc_topology_load(loaded) < 0) {
		hwloc_topology_destroy(loaded);
		return;
	}
	topology.topology = loaded;
	add(list, PMIX_TOPOLOGY2, &topology, PMIX_TOPO);
}

static bool start_server(const HelperSetup *setup, pmix_server_module_t *module, GError **error)
{
	/* Never freed, because libpmix goes on using the topology in it. */
	GArray *list = list_new();
	add(list, PMIX_SERVER_NSPACE, CHANNEL_SERVER_NSPACE, PMIX_STRING);
	add(list, PMIX_SERVER_RANK, &setup->node, PMIX_PROC_RANK);
	add(list, PMIX_HOSTNAME, setup->node_names[setup->node], PMIX_STRING);
	add_flag(list, PMIX_HOSTNAME_KEEP_FQDN, true);
	add(list, PMIX_SERVER_TMPDIR, setup->folder, PMIX_STRING);
	add(list, PMIX_SYSTEM_TMPDIR, setup->folder, PMIX_STRING);
	add_topology(list, setup->topology_path);
	add_flag(list, PMIX_SERVER_SHARE_TOPOLOGY, true);
	return check(PMIx_server_init(module, list_items(list), list->len), "start", error);
}

/* The ranks of each node: "0,1;2,3". */
static char *format_ranks_by_node(const HelperSetup *setup)
{
	size_t nodes = setup->n_node_names;
	g_autofree GString **lists = g_new(GString *, nodes);
	for (size_t node = 0; node < nodes; node++)
		lists[node] = g_string_new(NULL);
	for (size_t rank = 0; rank < setup->n_task_nodes; rank++) {
		GString *list = lists[setup->task_nodes[rank]];
		g_string_append_printf(list, "%s%zu", list->len ? "," : "", rank);
	}
	GString *all = g_string_new(NULL);
	for (size_t node = 0; node < nodes; node++) {
		g_string_append_printf(all, "%s%s", node ? ";" : "", lists[node]->str);
		g_string_free(lists[node], TRUE);
	}
	return g_string_free(all, FALSE);
}

static bool add_maps(GArray *list, const HelperSetup *setup, GError **error)
{
	g_autoptr(GString) names = g_string_new(setup->node_names[0]);
	for (size_t node = 1; node < setup->n_node_names; node++)
		g_string_append_printf(names, ",%s", setup->node_names[node]);
	g_autofree char *ranks = format_ranks_by_node(setup);
	g_autofree char *node_map = NULL;
	g_autofree char *rank_map = NULL;
	if (!check(PMIx_generate_regex(names->str, &node_map), "encode the nodes", error) ||
	    !check(PMIx_generate_ppn(ranks, &rank_map), "encode the ranks", error))
		return false;
	add(list, PMIX_NODE_MAP, node_map, PMIX_REGEX);
	add(list, PMIX_PROC_MAP, rank_map, PMIX_REGEX);
	return true;
}

static void add_apps(GArray *list, const rank_layout *all)
{
	add_number(list, PMIX_JOB_NUM_APPS, all->app_count);
	for (uint32_t app = 0; app < all->app_count; app++) {
		g_autoptr(GArray) about = list_new();
		add_number(about, PMIX_APPNUM, app);
		add_number(about, PMIX_APP_SIZE, all->app_sizes[app]);
		add(about, PMIX_APPLDR, &all->app_leaders[app], PMIX_PROC_RANK);
		add_list(list, PMIX_APP_INFO_ARRAY, about);
	}
}

/* Given any of these, libpmix works out none of the others from the maps. */
static void add_rank(GArray *list, const HelperSetup *setup, const rank_layout *all,
		     pmix_rank_t rank)
{
	uint32_t node = setup->task_nodes[rank];
	g_autoptr(GArray) about = list_new();
	add(about, PMIX_RANK, &rank, PMIX_PROC_RANK);
	add(about, PMIX_GLOBAL_RANK, &rank, PMIX_PROC_RANK);
	add_number(about, PMIX_APPNUM, setup->task_apps[rank]);
	add(about, PMIX_APP_RANK, &all->app_ranks[rank], PMIX_PROC_RANK);
	add(about, PMIX_LOCAL_RANK, &all->local_ranks[rank], PMIX_UINT16);
	add(about, PMIX_NODE_RANK, &all->local_ranks[rank], PMIX_UINT16);
	add_number(about, PMIX_NODEID, node);
	add(about, PMIX_HOSTNAME, setup->node_names[node], PMIX_STRING);
	add_list(list, PMIX_PROC_DATA, about);
}

static bool register_nspace(const HelperSetup *setup, const pmix_nspace_t nspace, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	rank_layout all = lay_out_ranks(pool, setup);
	g_autofree char *own_folder = g_build_filename(setup->folder, "nspace", NULL);
	if (g_mkdir_with_parents(own_folder, 0700) < 0)
		return fail_errno(error, "cannot make %s", own_folder);

	size_t universe_size = MAX(setup->universe_size, setup->n_task_nodes);
	g_autoptr(GArray) list = list_new();
	add(list, PMIX_JOBID, setup->job_id, PMIX_STRING);
	add_number(list, PMIX_JOB_SIZE, setup->n_task_nodes);
	add_number(list, PMIX_UNIV_SIZE, universe_size);
	add_number(list, PMIX_MAX_PROCS, universe_size);
	add(list, PMIX_TMPDIR, setup->folder, PMIX_STRING);
	add(list, PMIX_NSDIR, own_folder, PMIX_STRING);
	add_flag(list, PMIX_TDIR_RMCLEAN, true);
	add_flag(list, PMIX_NODE_OVERSUBSCRIBED, setup->oversubscribed);
	if (!add_maps(list, setup, error))
		return false;
	add_apps(list, &all);
	for (pmix_rank_t rank = 0; rank < setup->n_task_nodes; rank++)
		add_rank(list, setup, &all, rank);
	return check(PMIx_server_register_nspace(nspace, (int)all.node_sizes[setup->node],
						 list_items(list), list->len, NULL, NULL),
		     "register the step", error);
}

/* libpmix tells its port only in the variables that it would give a task. */
static bool find_port(const pmix_proc_t *task, uint16_t *port, GError **error)
{
	g_auto(GStrv) variables = NULL;
	if (!check(PMIx_server_setup_fork(task, &variables), "describe a task", error))
		return false;
	const char *uri = g_environ_getenv(variables, "PMIX_SERVER_URI2");
	static const char host[] = ";tcp4://127.0.0.1:";
	const char *address = uri ? strstr(uri, host) : NULL;
	uint32_t number = 0;
	if (!address || !number_parse_u32(address + strlen(host), 1, UINT16_MAX, &number))
		return fail(error, ERROR_SYSTEM, "libpmix does not listen on 127.0.0.1 but at %s",
			    uri ? uri : "no known address");
	*port = (uint16_t)number;
	return true;
}

bool nspace_serve(const HelperSetup *setup, pmix_server_module_t *module, uint16_t *port,
		  GError **error)
{
	pmix_proc_t task = { 0 };
	g_strlcpy(task.nspace, setup->nspace, sizeof(task.nspace));
	if (!start_server(setup, module, error) || !register_nspace(setup, task.nspace, error))
		return false;
	for (pmix_rank_t rank = 0; rank < setup->n_task_nodes; rank++) {
		if (setup->task_nodes[rank] != setup->node)
			continue;
		task.rank = rank;
		if (!check(PMIx_server_register_client(&task, setup->tasks_are_root ? 0 : geteuid(),
						       setup->tasks_are_root ? 0 : getegid(), NULL,
						       NULL, NULL),
			   "register a task", error))
			return false;
	}
	return find_port(&task, port, error);
}

pmix_status_t nspace_introduce(const Namespace *other)
{
	static GHashTable *known;
	if (!known)
		known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!g_hash_table_add(known, g_strdup(other->name)))
		return PMIX_SUCCESS;
	pmix_nspace_t name = "";
	g_strlcpy(name, other->name, sizeof(name));
	g_autoptr(GArray) list = list_new();
	add_number(list, PMIX_JOB_SIZE, other->size);
	pmix_status_t status =
		PMIx_server_register_nspace(name, 0, list_items(list), list->len, NULL, NULL);
	return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
}
