/* The options that say how large a job or a step is, and where its tasks go. */

#include "base/number.h"
#include "base/size.h"
#include "core/states.h"
#include "spec/inputs.h"
#include "spec/internal.h"

static void note_origin(draft *self, request_inherited part)
{
	if (self->current->origin == FROM_JOB)
		self->component->inherited |= part;
	else
		self->component->inherited &= ~(unsigned)part;
}

static bool scan_node_count(const char **text, uint32_t *count)
{
	uint64_t number = 0;
	if (!number_scan(text, CLUSTER_MAX_NODES, &number))
		return false;
	if (g_ascii_tolower(**text) == 'k') {
		number *= 1024;
		++*text;
	}
	*count = (uint32_t)number;
	return number > 0 && number <= CLUSTER_MAX_NODES;
}

static bool set_nodes(draft *self, const char *value)
{
	Shape *shape = self->shape;
	const char *at = value;
	bool valid = scan_node_count(&at, &shape->min_nodes);
	shape->max_nodes = shape->min_nodes;
	if (valid && *at == '-') {
		at++;
		valid = scan_node_count(&at, &shape->max_nodes);
	}
	if (!valid || *at) {
		refusal_set(self->why, REFUSAL_VALUE, "\"%s\" is not a valid node count", value);
		return refusal_hint(self->why, "give a number from 1 to %u, or a range such as 2-4",
				    CLUSTER_MAX_NODES);
	}
	if (shape->max_nodes < shape->min_nodes) {
		refusal_set(self->why, REFUSAL_VALUE,
			    "Maximum node count %u is less than minimum node count %u",
			    shape->max_nodes, shape->min_nodes);
		return refusal_hint(self->why, "write --nodes=%u-%u", shape->max_nodes,
				    shape->min_nodes);
	}
	note_origin(self, INHERITED_NODES);
	return true;
}

static bool set_tasks(draft *self, const char *value)
{
	note_origin(self, INHERITED_TASKS);
	return draft_number(self, value, 1, JOB_MAX_TASKS, &self->shape->tasks);
}

static bool set_tasks_per_node(draft *self, const char *value)
{
	note_origin(self, INHERITED_TASKS_PER_NODE);
	return draft_number(self, value, 1, NODE_MAX_TASKS, &self->shape->tasks_per_node);
}

static bool set_cpus_per_task(draft *self, const char *value)
{
	note_origin(self, INHERITED_CPUS_PER_TASK);
	return draft_number(self, value, 1, NODE_MAX_CPUS, &self->shape->cpus_per_task);
}

static void imply_cpu_bind(draft *self, const char *type)
{
	self->implied_cpu_bind = type;
	self->implied_cpu_bind_origin = self->current->origin;
}

static bool set_threads_per_core(draft *self, const char *value)
{
	imply_cpu_bind(self, "threads");
	return draft_number(self, value, 1, NODE_MAX_CPUS, &self->shape->threads_per_core);
}

static bool set_hint(draft *self, const char *value)
{
	bool all_threads = !strcmp(value, "multithread");
	bool whole_cores = !strcmp(value, "compute_bound");
	bool spread = !strcmp(value, "memory_bound");
	if (!all_threads && !whole_cores && !spread && strcmp(value, "nomultithread")) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "unrecognized --hint argument \"%s\", see --hint=help", value);
		return refusal_hint(
			self->why,
			"give compute_bound, memory_bound, multithread or nomultithread");
	}
	self->shape->threads_per_core = all_threads ? 0 : 1;
	imply_cpu_bind(self, spread ? "spread" : whole_cores ? "cores" : "threads");
	return true;
}

static bool set_memory(draft *self, const char *value, bool per_cpu)
{
	uint64_t mb = 0;
	if (!size_parse_mb(value, &mb))
		return draft_invalid(self, "'%s' is not a size such as 500M, 4G or 1.5G", value);
	if (!draft_choose_memory(self))
		return false;
	message_set(self->shape, memory_mb, mb);
	self->shape->memory_per_cpu = per_cpu && mb;
	note_origin(self, INHERITED_MEMORY);
	return true;
}

static bool set_memory_per_node(draft *self, const char *value)
{
	return set_memory(self, value, false);
}

static bool set_memory_per_cpu(draft *self, const char *value)
{
	return set_memory(self, value, true);
}

/* For a step, the job's CPUs lie on its sockets as it asked already. */
static bool set_tasks_per_socket(draft *self, const char *value)
{
	self->shape->has_tasks_per_socket = true;
	return draft_is_inherited(self, self->current) ||
	       draft_number(self, value, 1, NODE_MAX_TASKS, &self->shape->tasks_per_socket);
}

static bool set_sockets(draft *self, const char *value)
{
	self->shape->has_min_sockets = true;
	return draft_number(self, value, 1, NODE_MAX_CPUS, &self->shape->min_sockets);
}

static bool set_cores(draft *self, const char *value)
{
	self->shape->has_min_cores_per_socket = true;
	return draft_number(self, value, 1, NODE_MAX_CPUS, &self->shape->min_cores_per_socket);
}

static bool set_node_layout(draft *self, const char *value)
{
	static bool (*const setters[])(draft *, const char *) = { set_sockets, set_cores,
								  set_threads_per_core };
	g_auto(GStrv) counts = g_strsplit(value, ":", -1);
	if (!*counts || g_strv_length(counts) > G_N_ELEMENTS(setters))
		return draft_invalid(self, "give SOCKETS[:CORES[:THREADS]], with * for any number");
	for (size_t i = 0; i < G_N_ELEMENTS(setters) && counts[i]; i++) {
		if (strcmp(counts[i], "*") != 0 && !setters[i](self, counts[i]))
			return false;
	}
	return true;
}

static bool set_nodelist(draft *self, const char *value)
{
	bool is_file = strchr(value, '/');
	self->nodelist = is_file ? NULL : draft_text(self, value);
	self->nodefile = is_file ? draft_text(self, value) : NULL;
	return true;
}

static bool set_nodefile(draft *self, const char *value)
{
	self->nodelist = NULL;
	self->nodefile = draft_text(self, value);
	return true;
}

static bool set_sharing(draft *self, bool exclusive)
{
	if (draft_clashes(self, &self->sharing)) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "--exclusive and --overlap are mutually exclusive");
		return refusal_hint(self->why,
				    "a step keeps its CPUs to itself, or shares them: keep one");
	}
	self->shape->exclusive = exclusive;
	self->component->overlap = !exclusive;
	return true;
}

static bool set_exclusive(draft *self, const char *value)
{
	if (!value || !strcmp(value, "exclusive"))
		return set_sharing(self, true);
	if (!strcmp(value, "user") || !strcmp(value, "mcs"))
		return draft_unsupported(self,
					 "--exclusive alone keeps every other job off the nodes");
	if (self->current->origin != FROM_VARIABLE)
		return draft_invalid(self, "write --exclusive alone");
	return !inputs_is_on(value) || set_sharing(self, true);
}

static bool set_overlap(draft *self, const char *value)
{
	return set_sharing(self, false);
}

static bool set_plane(draft *self, const char *size)
{
	if (!size)
		size = inputs_get_for_group(self->context, "SLURM_DIST_PLANESIZE", self->het_group);
	if (!size || !number_parse_u32(size, 1, JOB_MAX_TASKS, &self->shape->plane_size))
		return draft_invalid(self, "give the number of tasks in a plane, as in plane=2");
	self->shape->distribution = DISTRIBUTION_PLANE;
	return true;
}

static bool set_node_distribution(draft *self, const char *method)
{
	static const char *const methods[] = { [DISTRIBUTION_DEFAULT] = "*",
					       [DISTRIBUTION_BLOCK] = "block",
					       [DISTRIBUTION_CYCLIC] = "cyclic",
					       [DISTRIBUTION_PLANE] = "plane",
					       [DISTRIBUTION_ARBITRARY] = "arbitrary" };
	self->shape->plane_size = 0;
	if (g_str_has_prefix(method, "plane="))
		return set_plane(self, method + strlen("plane="));
	for (uint32_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		if (!strcmp(method, methods[i])) {
			self->shape->distribution = i;
			return i != DISTRIBUTION_PLANE || set_plane(self, NULL);
		}
	}
	return draft_invalid(self, "'%s' is not block, cyclic, plane=N or arbitrary", method);
}

/* NODES[:SOCKETS[:CORES]][,Pack|NoPack] */
static bool set_distribution(draft *self, const char *value)
{
	static const char *const usual[] = { "*", "block", "pack", "nopack", NULL };
	static const char *const lacking[] = { "cyclic", "fcyclic", NULL };
	g_autofree char *lower = g_ascii_strdown(value, -1);
	g_auto(GStrv) parts = g_strsplit_set(lower, ":,", -1);
	self->distribution_from_variable = self->current->origin == FROM_VARIABLE;
	bool only_packing = !strcmp(lower, "pack") || !strcmp(lower, "nopack");
	if (!set_node_distribution(self, only_packing ? "*" : *parts ? *parts : ""))
		return false;
	char **part = parts + !only_packing;
	self->shape->has_socket_distribution = false;
	if (*part && (!strcmp(*part, "block") || !strcmp(*part, "cyclic"))) {
		message_set(self->shape, socket_distribution,
			    !strcmp(*part, "block") ? DISTRIBUTION_BLOCK : DISTRIBUTION_CYCLIC);
		part++;
	}
	self->shape->has_pack = self->shape->pack = g_strv_contains((const char **)part, "pack");
	for (; *part; part++) {
		if (g_strv_contains(lacking, *part))
			return draft_unsupported(
				self,
				"tasks go to sockets by block or cyclic, and to cores by block; "
				"--cpu-bind=map_cpu places them by hand");
		if (!g_strv_contains(usual, *part))
			return draft_invalid(self, "'%s' is no way to spread tasks on a node",
					     *part);
	}
	return true;
}

static bool set_relative(draft *self, const char *value)
{
	uint32_t node = 0;
	bool valid = draft_number(self, value, 0, CLUSTER_MAX_NODES - 1, &node);
	self->component->relative = (int)node;
	return valid;
}

static bool set_ports(draft *self, const char *value)
{
	uint32_t count = 0;
	if (value && !draft_number(self, value, 0, STEP_MAX_PORTS, &count))
		return false;
	self->component->ports = value && !count ? -1 : (int)count;
	return true;
}

/* request.c has read it already, to know how many components there are. */
static bool set_het_group(draft *self, const char *value)
{
	return true;
}

static const option_row rows[] = {
	{ "nodes", 'N', "=MIN[-MAX]", ALL_COMMANDS, 0, set_nodes, NULL, "number of nodes" },
	{ "use-min-nodes", 0, "", ALL_COMMANDS, 0, draft_set_flag, "*_USE_MIN_NODES",
	  "take the lower end of a range of nodes", INTO_DRAFT(use_min_nodes) },
	{ "ntasks", 'n', "=N", ALL_COMMANDS, 0, set_tasks, NULL, "number of tasks" },
	{ "ntasks-per-node", 0, "=N", ALL_COMMANDS, 0, set_tasks_per_node, NULL,
	  "tasks on each node; with --ntasks, the most", "tasks-per-node" },
	{ "cpus-per-task", 'c', "=N", ALL_COMMANDS, 0, set_cpus_per_task, "SRUN_CPUS_PER_TASK",
	  "CPUs for each task" },
	{ "hint", 0, "=compute_bound|memory_bound|multithread|nomultithread", ALL_COMMANDS,
	  SHARED_VARIABLE | EXPLAINS, set_hint, "SBATCH_HINT SALLOC_HINT SLURM_HINT",
	  "compute_bound or nomultithread for one thread of each core, memory_bound to spread "
	  "those over the sockets too, multithread for all threads" },
	{ "threads-per-core", 0, "=N", ALL_COMMANDS, 0, set_threads_per_core, "*_THREADS_PER_CORE",
	  "use at most N hardware threads of each core" },
	{ "mem", 0, "=SIZE", ALL_COMMANDS, CARRIES, set_memory_per_node,
	  "SBATCH_MEM_PER_NODE SALLOC_MEM_PER_NODE",
	  "memory on each node, such as 500M or 1.5G; 0 for all of it" },
	{ "mem-per-cpu", 0, "=SIZE", ALL_COMMANDS, 0, set_memory_per_cpu,
	  "SBATCH_MEM_PER_CPU SALLOC_MEM_PER_CPU", "memory for each CPU" },
	{ "ntasks-per-socket", 0, "=N", ALL_COMMANDS, 0, set_tasks_per_socket,
	  "SLURM_NTASKS_PER_SOCKET", "at most N tasks on each socket" },
	{ "ntasks-per-core", 0, "=N", ALL_COMMANDS, 0, draft_set_count, "SLURM_NTASKS_PER_CORE",
	  "at most N tasks on each core", INTO_OPTIONAL(shape, tasks_per_core),
	  .most = NODE_MAX_TASKS },
	{ "mincpus", 0, "=N", ALL_COMMANDS, 0, draft_set_count, NULL,
	  "at least N CPUs on each node", INTO_OPTIONAL(shape, min_cpus), .most = NODE_MAX_CPUS },
	{ "sockets-per-node", 0, "=N", ALL_COMMANDS, 0, set_sockets, NULL,
	  "only nodes with at least N sockets" },
	{ "cores-per-socket", 0, "=N", ALL_COMMANDS, 0, set_cores, NULL,
	  "only nodes with at least N cores in a socket" },
	{ "extra-node-info", 'B', "=S[:C[:T]]", ALL_COMMANDS, 0, set_node_layout, NULL,
	  "those two and --threads-per-core at once; * is any number" },
	{ "contiguous", 0, "", ALL_COMMANDS, 0, draft_set_flag, NULL,
	  "take nodes that are neighbours in the config", INTO_OPTIONAL(shape, contiguous) },
	{ "spread-job", 0, "", ALL_COMMANDS, 0, draft_set_flag, "*_SPREAD_JOB",
	  "spread the tasks over as many nodes as there is room on", INTO_OPTIONAL(shape, spread) },
	{ "nodelist", 'w', "=NODES", ALL_COMMANDS, IS_PATH, set_nodelist, NULL,
	  "nodes that must be used, such as n[1-4]; with a '/', a file that lists them" },
	{ "nodefile", 'F', "=FILE", ALL_COMMANDS, IS_PATH, set_nodefile, NULL,
	  "a file that lists nodes that must be used" },
	{ "exclude", 'x', "=NODES", ALL_COMMANDS, CARRIES | IS_PATH, draft_set_text, NULL,
	  "nodes that must not be used; with a '/', a file that lists them", INTO_DRAFT(exclude) },
	{ "exclusive", 0, "[=MODE]", ALL_COMMANDS, 0, set_exclusive, "*_EXCLUSIVE",
	  "share no node with another job; on a step, the same as --exact" },
	{ "exact", 0, "", SRUN, 0, draft_set_flag, "SLURM_EXACT",
	  "give the step only the CPUs that its tasks ask for", INTO(component, exact) },
	{ "overlap", 0, "", SRUN, 0, set_overlap, "SLURM_OVERLAP",
	  "share CPUs, memory and GPUs with the job's other steps" },
	{ "overcommit", 'O', "", ALL_COMMANDS, 0, draft_set_flag, "*_OVERCOMMIT",
	  "allow more tasks than CPUs", INTO(shape, overcommit) },
	{ "distribution", 'm', "=METHOD", ALL_COMMANDS, SET_BY_STEP, set_distribution,
	  "SBATCH_DISTRIBUTION SLURM_DISTRIBUTION",
	  "how ranks go to nodes: block, cyclic, plane=N, or arbitrary for the order of "
	  "--nodelist; then :block or :cyclic for sockets, and ,Pack to fill a step's first nodes "
	  "first" },
	{ "relative", 'r', "=N", SRUN, 0, set_relative, NULL,
	  "start the step on the job's node N, counted from 0" },
	{ "het-group", 0, "=LIST", SRUN, 0, set_het_group, NULL,
	  "run in these components of a heterogeneous job, such as 0,2-3", "pack-group" },
	{ "resv-ports", 0, "[=N]", SRUN, 0, set_ports, "SLURM_RESV_PORTS",
	  "reserve ports for the step, and name them in SLURM_STEP_RESV_PORTS" },
};

const option_section shape_options = OPTION_SECTION("Size and place", rows);
