/* What MPI libraries are told through their variables: the folder behind their shared memory,
 * and defaults that suit the step. */
#include "mpi/variables.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

bool backing_is_needed(const wireup_step *step)
{
	return step->protocols & WIREUP_PMIX || step->shares_host;
}

/* Only one that may move to memory needs to be a folder of its own. */
static char *backing_path(const wireup_step *step)
{
	return g_build_filename(step->scratch_dir, step->shares_host ? NULL : "shm", NULL);
}

bool backing_prepare(const wireup_step *step, GError **error)
{
	g_autofree char *path = backing_path(step);
	return g_mkdir_with_parents(path, 0700) == 0 || fail_errno(error, "cannot make %s", path);
}

char *backing_move_to_memory(const wireup_step *step)
{
	if (step->shares_host)
		return NULL;
	g_autofree char *path = backing_path(step);
	g_autofree char *memory =
		g_strdup_printf("/dev/shm/slipway-%u.%u-XXXXXX", step->job, step->step);
	if (!g_mkdtemp(memory))
		return NULL;
	if (rmdir(path) == 0 && symlink(memory, path) == 0)
		return g_steal_pointer(&memory);
	rmdir(memory);
	mkdir(path, 0700);
	return NULL;
}

/* The defaults that a task was given, as NAME=HASH words. By it a step inside this one tells them
 * from the user's settings, also where the user has since changed one. */
#define RECORD "SLIPWAY_MPI_DEFAULTS"

static const char *const identities[] = {
	"PMI_FD",
	"PMI_PORT",
	"PMI_ID",
	"PMI_RANK",
	"PMI_SIZE",
	"PMI_JOBID",
	"PMI_SPAWNED",
	"PMIX_ID",
	"PMIX_NAMESPACE",
	"PMIX_RANK",
	"PMIX_HOSTNAME",
	"PMIX_VERSION",
	"PMIX_SECURITY_MODE",
	"PMIX_GDS_MODULE",
	"PMIX_PTL_MODULE",
	"PMIX_BFROP_BUFFER_TYPE",
	"PMIX_SYSTEM_TMPDIR",
};

static char *record_word(const char *name, const char *value)
{
	return g_strdup_printf("%s=%x", name, g_str_hash(value));
}

static void forget_defaults(environment *env)
{
	const char *record = environment_get(env, RECORD);
	g_auto(GStrv) words = g_strsplit(record ? record : "", " ", -1);
	for (char **word = words; *word; word++) {
		g_autofree char *name = g_strndup(*word, strcspn(*word, "="));
		const char *value = environment_get(env, name);
		g_autofree char *current = value ? record_word(name, value) : NULL;
		if (!g_strcmp0(current, *word))
			environment_set(env, name, NULL);
	}
	environment_set(env, RECORD, NULL);
}

void variables_forget_enclosing_step(environment *env)
{
	for (size_t i = 0; i < G_N_ELEMENTS(identities); i++)
		environment_set(env, identities[i], NULL);
	environment_unset_prefix(env, "PMIX_SERVER_");
	environment_unset_prefix(env, "PMIX_DSTORE_");
	forget_defaults(env);
}

static void add_default(environment *env, const char *name, const char *value)
{
	if (environment_get(env, name))
		return;
	environment_set(env, name, value);
	const char *record = environment_get(env, RECORD);
	g_autofree char *word = record_word(name, value);
	environment_setf(env, RECORD, "%s%s%s", record ? record : "", record ? " " : "", word);
}

static void add_backing_folder(environment *env, const wireup_step *step)
{
	static const char *const names[] = {
		"OMPI_MCA_btl_vader_backing_directory",
		"OMPI_MCA_btl_sm_backing_directory",
		"OMPI_MCA_osc_sm_backing_directory",
		"OMPI_MCA_osc_rdma_backing_directory",
	};
	g_autofree char *folder = backing_path(step);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		add_default(env, names[i], folder);
}

void variables_keep_to_loopback(environment *env)
{
	add_default(env, "UCX_NET_DEVICES", "lo");
	/* Open MPI refuses to have both lists. */
	if (!environment_get(env, "OMPI_MCA_btl_tcp_if_exclude"))
		add_default(env, "OMPI_MCA_btl_tcp_if_include", "lo");
}

void variables_add_from_site(environment *env)
{
	const char *list = getenv(VARIABLES_OF_SITE);
	if (!list)
		return;
	forget_defaults(env);
	environment_unset_prefix(env, VARIABLES_SLINGSHOT);
	g_auto(GStrv) names = g_strsplit(list, " ", -1);
	for (char **name = names; *name; name++) {
		const char *value = getenv(*name);
		if (value)
			add_default(env, *name, value);
	}
}

/* Slurm's libpmi speaks Slurm's own protocol to its srun. Without it, Intel MPI speaks PMI-1. */
static void drop_slurms_pmi(environment *env)
{
	const char *library = environment_get(env, "I_MPI_PMI_LIBRARY");
	if (library && g_str_has_prefix(basename(library), "libpmi.so"))
		environment_set(env, "I_MPI_PMI_LIBRARY", NULL);
}

void variables_add_defaults(environment *env, const wireup_step *step)
{
	variables_add_from_site(env);
	if (step->protocols & WIREUP_PMI)
		drop_slurms_pmi(env);
	/* MPICH 5 aborts if it is offered two protocols and not told which to take. */
	if (step->protocols & WIREUP_PMI)
		add_default(env, "MPIR_CVAR_PMI_VERSION", "1");
	/* libpmix crashes in a task for which it can find no home. */
	if (step->protocols & WIREUP_PMIX && !environment_get(env, "HOME") && !getpwuid(geteuid()))
		add_default(env, "HOME", "/");
	if (backing_is_needed(step)) {
		add_backing_folder(env, step);
		if (step->oversubscribed)
			add_default(env, "OMPI_MCA_mpi_yield_when_idle", "1");
	}
	/* Also with no protocol on offer: the ranks of mpirun's daemons inherit these. */
	if (step->shares_host && !step->spans_hosts)
		variables_keep_to_loopback(env);
}

size_t variables_drop_defaults(char **variables, size_t count, const wireup_step *step)
{
	g_autoptr(environment) given = environment_copy(step->user_environment);
	variables_forget_enclosing_step(given);
	variables_add_defaults(given, step);
	g_autoptr(environment) others = environment_new();
	for (size_t i = 0; i < count; i++)
		environment_put(others, variables[i]);
	environment_set(others, RECORD, environment_get(given, RECORD));
	forget_defaults(others);
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		if (g_strv_contains((const char *const *)environment_strv(others), variables[i]))
			variables[kept++] = variables[i];
	}
	return kept;
}
