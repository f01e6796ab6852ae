/* Builds a program with each MPI on PATH, and sees whether srun makes one world of it. That happens
 * on a throw-away cluster, so it needs no free node and leaves no job in the history. */
#include <unistd.h>

#include "base/install.h"
#include "cmd/slipway/doctor/check.h"
#include "energy/sources/sysfs.h"

#define SOURCE_NAME "world.c"
#define ONE_WORLD "world of 2, sum 1\n"
#define OWN_WORLD "world of 1, sum 0\n"
#define VERSION_TAG "library "

static const char source[] = "#include <mpi.h>\n"
			     "#include <stdio.h>\n"
			     "int main(int argc, char **argv)\n"
			     "{\n"
			     "	static char version[MPI_MAX_LIBRARY_VERSION_STRING];\n"
			     "	int rank, size, sum, length;\n"
			     "	MPI_Init(&argc, &argv);\n"
			     "	MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n"
			     "	MPI_Comm_size(MPI_COMM_WORLD, &size);\n"
			     "	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);\n"
			     "	MPI_Get_library_version(version, &length);\n"
			     "	if (rank == 0)\n"
			     "		printf(\"world of %d, sum %d\\n" VERSION_TAG
			     "%.80s\\n\", size, sum, version);\n"
			     "	return MPI_Finalize();\n"
			     "}\n";

/* Debian adds the library's name after a dot. */
static bool is_named(const char *path, const char *const *names)
{
	const char *name = strrchr(path, '/') + 1;
	g_autofree char *stem = g_strndup(name, strcspn(name, "."));
	return g_strv_contains(names, stem) && access(path, X_OK) == 0 &&
	       g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Each once, however many links lead to it. */
static GPtrArray *find_programs(const char *const *names)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	g_auto(GStrv) folders = g_strsplit(getenv("PATH") ? getenv("PATH") : "", ":", -1);
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *absolute = g_canonicalize_filename(*folder, NULL);
		g_autoptr(GPtrArray) paths = sysfs_list(absolute, "", "mpi");
		for (guint i = 0; i < paths->len; i++) {
			char *real = is_named(paths->pdata[i], names)
					     ? realpath(paths->pdata[i], NULL)
					     : NULL;
			if (real && g_hash_table_add(seen, real))
				g_ptr_array_add(found, g_strdup(paths->pdata[i]));
		}
	}
	return found;
}

/* "Open MPI v4.1.4", "MPICH Version: 4.0.2" */
static char *library_in(const char *output)
{
	const char *tag = strstr(output, VERSION_TAG);
	const char *start = tag ? tag + strlen(VERSION_TAG) : "";
	return g_strdelimit(g_strndup(start, strcspn(start, ",\n")), "\t", ' ');
}

static void judge_launch(const check_context *self, const char *compiler,
			 const check_program *launch)
{
	g_autofree char *library = library_in(launch->output);
	if (!launch->status && strstr(launch->output, ONE_WORLD)) {
		finding(FINDING_OK, NULL, "%s (%s): 2 ranks on 2 virtual nodes are one world",
			compiler, library);
		return;
	}
	const char *cure =
		getenv("SLURM_MPI_TYPE")
			? "unset SLURM_MPI_TYPE, which hides a protocol from the library"
			: "use a build of it that speaks PMIx or PMI, and see 'slipway doctor "
			  "libraries'; or start it with its own mpirun inside an allocation";
	if (strstr(launch->output, OWN_WORLD))
		finding(FINDING_PROBLEM, cure, "%s (%s): each rank is a world of its own", compiler,
			library);
	else
		finding(FINDING_PROBLEM, cure, "%s: its program fails under srun: %s", compiler,
			check_program_failure(self, launch));
}

static void try_compiler(const check_context *self, const char *compiler, guint number)
{
	g_autofree char *program = g_strdup_printf("%s/world%u", self->scratch, number);
	check_program build = check_program_run(self, WORDS(compiler, "-o", program, SOURCE_NAME));
	if (build.status) {
		finding(FINDING_WARNING,
			"install a C compiler and the library's development package, or load its "
			"module",
			"%s cannot build a program, so it is not tried: %s", compiler,
			check_program_failure(self, &build));
		return;
	}
	g_autofree char *slipway = install_path(INSTALL_COMMAND);
	/* The user's own srun would follow the variable, which a throw-away cluster drops. */
	const char *type = getenv("SLURM_MPI_TYPE");
	g_autofree char *last_option = type ? g_strconcat("--mpi=", type, NULL) : g_strdup("--");
	check_program launch = check_program_run(
		self, WORDS(slipway, "with", "--nodes=2", "--cpus=1", "--set=Containment=sampling",
			    "--set=NvmlLibrary=", "--", "srun", "--nodes=2", "--ntasks=2",
			    last_option, program));
	judge_launch(self, compiler, &launch);
}

void check_mpi(const check_context *self)
{
	g_autoptr(GPtrArray) compilers = find_programs(WORDS("mpicc", "mpiicc", "mpiicx"));
	g_autoptr(GPtrArray) launchers = find_programs(WORDS("mpirun", "mpiexec"));
	g_autofree char *path = g_build_filename(self->scratch, SOURCE_NAME, NULL);
	g_autoptr(GError) error = NULL;
	if (!compilers->len && launchers->len)
		finding(FINDING_NOTE, "install the library's development package, which has mpicc",
			"%s has no compiler on PATH, so it is not tried",
			(const char *)launchers->pdata[0]);
	else if (!compilers->len)
		finding(FINDING_NOTE, NULL, "none is on PATH");
	else if (!g_file_set_contents(path, source, -1, &error))
		finding(FINDING_PROBLEM, "point TMPDIR at a folder with room", "%s",
			error->message);
	for (guint i = 0; !error && i < compilers->len; i++)
		try_compiler(self, compilers->pdata[i], i);
}
