#include "cmd/slipway/nest/site.h"

#include <poll.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/number.h"
#include "base/program.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/locate.h"
#include "config/folder.h"

#define ANSWER_MS 10000

/* Slurm's salloc describes a heterogeneous job only by component. */
static const char *of_first_component(const char *variable)
{
	g_autofree char *own = g_strconcat(variable, "_HET_GROUP_0", NULL);
	return getenv(getenv(variable) ? variable : own);
}

/* srun takes the others, such as SLURM_NTASKS, for options of its step. */
static environment *naming_variables(void)
{
	static const char *const kept[] = {
		"SLURM_CONF",        "SLURM_CONF_SERVER",
		"SLURM_JWT",         "SLURM_JOB_ID",
		"SLURM_JOBID",       "SLURM_CLUSTER_NAME",
		"SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE",
		"SLURM_MEM_PER_GPU", "SLURM_WORKING_CLUSTER",
	};
	static const char *const dropped[] = { "SLURM",     "SRUN_", "SQUEUE_",      "SINFO_",
					       "SCONTROL_", "PMI",   "SLIPWAY_NEST_" };
	environment *env = environment_from_strv(environ);
	for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
		environment_unset_prefix(env, dropped[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
		environment_set(env, kept[i], of_first_component(kept[i]));
	return env;
}

static bool is_slipway(const char *program)
{
	g_autofree char *real = realpath(program, NULL);
	return real && !strcmp(basename(real), "slipway");
}

static bool is_slipways_job(void)
{
	g_autofree char *name = getenv(FOLDER_VARIABLE) ? directory_home_name() : NULL;
	return name && !g_strcmp0(name, getenv("SLURM_CLUSTER_NAME"));
}

/* Slipway's own srun may be first on PATH in a job of Slurm's too. */
static char *find_srun(GError **error)
{
	const char *path = getenv("PATH");
	g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *absolute = g_canonicalize_filename(*folder, NULL);
		g_autofree char *program = g_build_filename(absolute, "srun", NULL);
		if (g_file_test(program, G_FILE_TEST_IS_REGULAR) && access(program, X_OK) == 0 &&
		    (!is_slipway(program) || is_slipways_job()))
			return g_steal_pointer(&program);
	}
	return fail_null(error, ERROR_INVALID,
			 "the site's srun is not on PATH, and it starts the agents");
}

/* What one of the site's commands prints, or NULL. */
static char *ask(const site *self, const char *const *words)
{
	g_autofree char *folder = g_path_get_dirname(self->srun);
	g_auto(GStrv) argv = g_strdupv((char **)words);
	g_free(argv[0]);
	argv[0] = g_build_filename(folder, words[0], NULL);
	auto_close int out = -1;
	pid_t child = program_start(&(program_spec){ argv, self->env, .pipes[1] = &out }, NULL);
	if (!child)
		return NULL;
	GString *text = NULL;
	if (poll(&(struct pollfd){ out, POLLIN }, 1, ANSWER_MS) > 0)
		text = file_read_fd(out, words[0], CONFIG_MAX_BYTES, NULL);
	kill(child, SIGKILL);
	program_wait(child);
	return text ? g_strstrip(g_string_free(text, FALSE)) : NULL;
}

/* duration_parse would round this up to a minute. */
static bool parse_time_left(const char *text, int64_t *seconds)
{
	uint64_t days = 0;
	if (strchr(text, '-') && !(number_scan(&text, UINT32_MAX, &days) && *text++ == '-'))
		return false;
	*seconds = 0;
	for (uint64_t part = 0, count = 0; count < 3 && number_scan(&text, UINT32_MAX, &part);
	     count++) {
		*seconds = *seconds * 60 + (int64_t)part;
		if (!*text) {
			*seconds += (int64_t)days * 24 * 3600;
			return *seconds <= DURATION_MAX_S;
		}
		text++;
	}
	return false;
}

/* SLURM_JOB_END_TIME came with Slurm 23.02, and does not follow a limit that is changed. */
static int64_t find_end_us(const site *self)
{
	g_autofree char *filter = g_strconcat("--jobs=", getenv("SLURM_JOB_ID"), NULL);
	int64_t asked_us = clock_now_us();
	g_autofree char *left = ask(
		self, (const char *[]){ "squeue", "--noheader", filter, "--format=%A %L", NULL });
	g_autofree char *own = g_strconcat(getenv("SLURM_JOB_ID"), " ", NULL);
	/* The id of an array's last task stands for all of them. */
	g_auto(GStrv) lines = g_strsplit(left ? left : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		int64_t seconds = 0;
		if (g_str_has_prefix(*line, own))
			return parse_time_left(*line + strlen(own), &seconds)
				       ? asked_us + seconds * SECOND_US
				       : TIME_NEVER;
	}
	uint64_t end_s = 0;
	const char *said = getenv("SLURM_JOB_END_TIME");
	if (said && number_parse(said, 1, UINT32_MAX, &end_s))
		return (int64_t)end_s * SECOND_US;
	report_info("warning: the site's squeue does not say when the allocation ends");
	return TIME_NEVER;
}

/* "0-1,3" of "GRES=gpu:a100:2(IDX:0-1),gpu:v100:1(IDX:3)". */
static bitset find_gpus(const char *gres)
{
	g_autoptr(GRegex) item = g_regex_new("gpu(?::[^:(,]+)?:\\d+\\(IDX:([-,0-9]+)", 0, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;
	bitset all = { 0 };
	for (g_regex_match(item, gres, 0, &found); g_match_info_matches(found);
	     g_match_info_next(found, NULL)) {
		g_autofree char *list = g_match_info_fetch(found, 1);
		bitset_parse(&all, list, NODE_MAX_GPUS);
	}
	return all;
}

/* Where it does, a step cannot open the job's other GPUs. */
static bool confines_devices(const site *self)
{
	g_autofree char *text = ask(self, (const char *[]){ "scontrol", "show", "config", NULL });
	GRegexCompileFlags flags = G_REGEX_MULTILINE | G_REGEX_CASELESS;
	return !text || (g_regex_match_simple("^TaskPlugin *=.*cgroup", text, flags, 0) &&
			 !g_regex_match_simple("^ConstrainDevices *= *no", text, flags, 0));
}

/* The value of "KEY=VALUE" in scontrol's text, or "". `key` has the blank before it. */
static char *value_in(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	at = at ? at + strlen(key) : "";
	return g_strndup(at, strcspn(at, " \n"));
}

/* The job's own part of `scontrol --details show job`, or NULL. The id of an array's last task
 * stands for all of them. */
static char *ask_for_details(const site *self)
{
	const char *id = getenv("SLURM_JOB_ID");
	g_autofree char *text =
		ask(self, (const char *[]){ "scontrol", "--details", "show", "job", id, NULL });
	g_autofree char *all = g_strconcat("\n", text, NULL);
	g_autofree char *own = g_strconcat("\nJobId=", id, " ", NULL);
	const char *start = strstr(all, own);
	const char *end = start ? strstr(start + 1, "\nJobId=") : NULL;
	return end ? g_strndup(start, (size_t)(end - start)) : g_strdup(start);
}

/* From lines such as "Nodes=n[1-2] CPU_IDs=0-3 Mem=4000 GRES=gpu:a100:2(IDX:0-1)". */
static void read_details(GHashTable *grants, const char *details)
{
	g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *nodelist = value_in(*line, " Nodes=");
		g_autofree char *ids = value_in(*line, " CPU_IDs=");
		g_autofree char *memory = value_in(*line, " Mem=");
		g_autofree char *gres = value_in(*line, " GRES=");
		g_auto(bitset) gpus = find_gpus(gres);
		g_autoptr(GPtrArray) names = *ids ? hostlist_expand(nodelist, NULL) : NULL;
		for (guint i = 0; names && i < names->len; i++) {
			site_grant *grant = g_hash_table_lookup(grants, names->pdata[i]);
			if (!grant || grant->cpu_ids)
				continue;
			grant->cpu_ids = g_strdup(ids);
			bitset_add_all(&grant->gpus, &gpus);
			number_parse_u32(memory, 0, UINT32_MAX, &grant->memory_mb);
		}
	}
}

/* SLURM_JOB_CPUS_PER_NODE is "72(x2),36", in the order of the job's nodes. */
static void read_cpu_counts(GHashTable *grants, const char *granted)
{
	g_autoptr(GPtrArray) names = hostlist_expand(granted, NULL);
	const char *at = of_first_component("SLURM_JOB_CPUS_PER_NODE");
	guint place = 0;
	for (uint64_t cpus = 0; at && number_scan(&at, NODE_MAX_CPUS, &cpus);
	     at += strspn(at, "),")) {
		uint64_t repeats = 1;
		if (g_str_has_prefix(at, "(x")) {
			at += strlen("(x");
			number_scan(&at, UINT32_MAX, &repeats);
		}
		for (; repeats && place < names->len; repeats--) {
			site_grant *grant = g_hash_table_lookup(grants, names->pdata[place++]);
			if (grant)
				grant->cpus = (uint32_t)cpus;
		}
	}
}

/* A step that asks for some generic resources gets no others, so the job's are named again. */
static char *format_gres(uint64_t gpus, const char *details)
{
	GString *gres = g_string_new(NULL);
	g_string_printf(gres, "gpu:%" PRIu64, gpus);
	g_autofree char *asked = value_in(details, " TresPerNode=");
	g_auto(GStrv) items = g_strsplit(asked, ",", -1);
	for (char **item = items; *item; item++) {
		if (g_regex_match_simple("^gres[:/](?!gpu([:=]|$))", *item, 0, 0))
			g_string_append_printf(gres, ",%s",
					       g_strdelimit(*item + strlen("gres:"), "=", ':'));
	}
	return g_string_free(gres, FALSE);
}

/* A step that asks for no GPUs inherits the job's request, which may be for one task's, or for
 * fewer than --exclusive has brought. So the step asks by node: for as many as the node with fewest
 * has. The other nodes are told the numbers of all of theirs. */
static void plan_gpus(site *self, const char *details)
{
	g_autoptr(GString) lists = g_string_new(";");
	uint64_t fewest = UINT64_MAX;
	uint64_t most = 0;
	for (guint i = 0; i < self->nodes->len; i++) {
		uint64_t count = bitset_count(&self->grants[i].gpus);
		g_autofree char *numbers = bitset_list(&self->grants[i].gpus);
		fewest = MIN(fewest, count);
		most = MAX(most, count);
		g_string_append_printf(lists, "%s=%s;", (char *)self->nodes->pdata[i], numbers);
	}
	if (fewest < most && !confines_devices(self))
		environment_set(self->env, SITE_GPUS_VARIABLE, lists->str);
	else if (fewest < most)
		report_info(
			"here one step cannot have more GPUs on some nodes than on others, so each "
			"has %" PRIu64 "; ask the site for them with --gpus-per-node",
			fewest);
	self->gres = fewest ? format_gres(fewest, details) : NULL;
}

static void find_grants(site *self, const char *granted)
{
	self->grants = g_new0(site_grant, self->nodes->len);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < self->nodes->len; i++)
		g_hash_table_insert(by_name, self->nodes->pdata[i], &self->grants[i]);
	read_cpu_counts(by_name, granted);
	g_autofree char *details = ask_for_details(self);
	if (!details) {
		report_info("the site's scontrol does not describe the allocation, so some of "
			    "its GPUs may be left out");
		return;
	}
	read_details(by_name, details);
	self->is_heterogeneous = strstr(details, " HetJobId=") != NULL;
	/* Slipway gives a step that asks for no GPUs all of its job's. */
	if (!is_slipway(self->srun))
		plan_gpus(self, details);
}

static void list_given_variables(environment *env)
{
	g_autoptr(GString) names = g_string_new(" ");
	for (char *const *each = environment_strv(env); *each; each++)
		g_string_append_printf(names, "%.*s ", (int)strcspn(*each, "="), *each);
	environment_set(env, SITE_GIVEN_VARIABLE, names->str);
}

static GPtrArray *pick_nodes(const char *granted, const char *nodelist, GError **error)
{
	g_autoptr(GPtrArray) all = hostlist_expand(granted, error);
	g_autoptr(GPtrArray) wanted =
		all ? hostlist_expand(nodelist ? nodelist : granted, error) : NULL;
	if (!wanted)
		return NULL;
	g_autoptr(GHashTable) unused = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < all->len; i++)
		g_hash_table_add(unused, all->pdata[i]);
	for (guint i = 0; i < wanted->len; i++) {
		if (!g_hash_table_remove(unused, wanted->pdata[i]))
			return fail_null(
				error, ERROR_NODE_NAME,
				"--nodelist: %s is named twice, or is not in the allocation, %s",
				(const char *)wanted->pdata[i], granted);
	}
	if (wanted->len)
		return g_steal_pointer(&wanted);
	return fail_null(error, ERROR_NODE_NAME, "--nodelist names no node");
}

site *site_find(const char *nodelist, GError **error)
{
	const char *granted = of_first_component("SLURM_JOB_NODELIST");
	if (!getenv("SLURM_JOB_ID") || !granted) {
		fail(error, ERROR_INVALID,
		     "this is not inside an allocation; run it from sbatch or salloc, or use "
		     "'slipway with' on this host");
		return NULL;
	}
	g_autoptr(site) self = g_new0(site, 1);
	self->env = naming_variables();
	if (!(self->nodes = pick_nodes(granted, nodelist, error)) ||
	    !(self->srun = find_srun(error)))
		return NULL;
	self->end_us = find_end_us(self);
	find_grants(self, granted);
	list_given_variables(self->env);
	return g_steal_pointer(&self);
}

void site_free(site *self)
{
	if (!self)
		return;
	for (guint i = 0; self->grants && i < self->nodes->len; i++) {
		g_free(self->grants[i].cpu_ids);
		bitset_clear(&self->grants[i].gpus);
	}
	g_free(self->grants);
	g_free(self->gres);
	g_clear_pointer(&self->nodes, g_ptr_array_unref);
	environment_free(self->env);
	g_free(self->srun);
	g_free(self);
}

GHashTable *site_node_memory(const site *self)
{
	g_autofree char *names = hostlist_fold((const char **)self->nodes->pdata, self->nodes->len);
	g_autofree char *filter = g_strconcat("--nodes=", names, NULL);
	g_autofree char *text = ask(self, (const char *[]){ "sinfo", "--noheader", "--exact",
							    filter, "--format=%m %N", NULL });
	GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		const char *rest = *line;
		uint64_t mb = 0;
		g_autoptr(GPtrArray) group = number_scan(&rest, UINT32_MAX, &mb) && *rest == ' '
						     ? hostlist_expand(rest, NULL)
						     : NULL;
		for (guint i = 0; group && i < group->len; i++)
			g_hash_table_insert(sizes, g_strdup(group->pdata[i]), GUINT_TO_POINTER(mb));
	}
	return sizes;
}
