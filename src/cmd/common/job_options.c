#include "cmd/common/job_options.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/user.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/help.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/login.h"
#include "mpi/pmix/helper.h"
#include "spec/inputs.h"

#define USAGE_STATUS 255

static void describe(help_page *page, const option_row *row, request_command command)
{
	g_auto(GStrv) variables = inputs_of(row, command);
	help_add_option(page, row->letter, row->name, row->argument, row->help,
			*variables ? help_printf(page, "[%s]", *variables) : NULL);
}

static void print_option(const option_row *row, request_command command)
{
	help_page *page = help_new("%s", "");
	describe(page, row, command);
	help_show(page);
}

/* NULL if the command has no option in that section. */
static const char *names_of(help_page *page, const option_section *section, request_command command)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < section->count; i++) {
		if (section->rows[i].commands & command)
			g_string_append_printf(names, "--%s ", section->rows[i].name);
	}
	return names->len ? help_indent(page, names->str) : NULL;
}

static help_page *new_page(request_command command, const char **summary)
{
	if (command == SBATCH) {
		*summary =
			"Submit a batch script. With no SCRIPT, it is read from standard input.\n"
			"Options also come from the #SBATCH lines before its first command.";
		return help_new("[OPTIONS [: OPTIONS]...] [SCRIPT [ARGUMENTS]]");
	}
	if (command == SALLOC) {
		*summary = "Hold an allocation while COMMAND, or a shell, runs on this host.";
		return help_new("[OPTIONS [: OPTIONS]...] [COMMAND [ARGUMENTS]]");
	}
	*summary = "Run parallel tasks: as a step of the current job, or as a job of their own.";
	return help_new("[OPTIONS] COMMAND [ARGUMENTS] [: [OPTIONS] COMMAND ...]...");
}

static bool has_effect(const option_section *section)
{
	return section != &ignored_options && section != &refused_options;
}

static void print_help(request_command command)
{
	const char *summary = NULL;
	help_page *page = new_page(command, &summary);
	help_add(page, PART_PROSE,
		 help_printf(page,
			     "%s\nA ':' starts the next component of a heterogeneous job. "
			     "The command line wins\nover the [VARIABLES]%s.",
			     summary, command == SBATCH ? ", and they win over the script" : ""));
	for (const option_section *const *each = option_sections; *each; each++) {
		const option_section *section = *each;
		const char *names = names_of(page, section, command);
		if (!names)
			continue;
		help_add(page, PART_TITLE, section->title);
		if (!has_effect(section))
			help_add(page, PART_VERBATIM, names);
		for (size_t i = 0; has_effect(section) && i < section->count; i++) {
			if (section->rows[i].commands & command)
				describe(page, &section->rows[i], command);
		}
	}
	help_show(page);
}

static void print_usage(request_command command)
{
	const char *text = NULL;
	help_page *page = new_page(command, &text);
	for (const option_section *const *section = option_sections; *section; section++) {
		const char *names = names_of(page, *section, command);
		if (names && has_effect(*section))
			text = help_printf(page, "%s\n%s", text, names);
	}
	help_add(page, PART_PROSE, text);
	help_show(page);
}

static const char *why_no_pmix(void)
{
	return helper_is_built() ? NULL : HELPER_BUILD_HINT;
}

static void print_mpi_types(void)
{
	printf("MPI plugin types are...\n%s\tpmi2\n\tmpich1_p4\n\tnone\n",
	       helper_is_built() ? "\tpmix\n" : "");
	if (!helper_is_built())
		report_info(HELPER_BUILD_HINT);
}

static void answer(request_command command, const char *question)
{
	if (!strcmp(question, "help"))
		print_help(command);
	else if (!strcmp(question, "usage"))
		print_usage(command);
	else if (!strcmp(question, "version"))
		report_version();
	else if (!strcmp(question, "mpi"))
		print_mpi_types();
	else
		print_option(table_find(command, question, strlen(question)), command);
}

int request_failure_status(void)
{
	const char *chosen = getenv("SLURM_EXIT_ERROR");
	uint32_t status = 1;
	if (chosen && !number_parse_u32(chosen, 1, 255, &status))
		report_info("SLURM_EXIT_ERROR=%s is not a number from 1 to 255; using 1", chosen);
	return (int)status;
}

static int report_refusal(const refusal *why)
{
	if (why->kind == REFUSAL_USAGE || why->kind == REFUSAL_FATAL)
		report_info("%s%s", why->kind == REFUSAL_FATAL ? "fatal: " : "", why->headline);
	else
		report_error("%s", why->headline);
	report_hint("%s%s%s", why->place ? why->place : "", why->place ? ": " : "", why->hint);
	/* Slurm's 255 does not follow SLURM_EXIT_ERROR either. */
	bool is_usage = why->kind == REFUSAL_USAGE || why->kind == REFUSAL_VALUE;
	return is_usage ? USAGE_STATUS : request_failure_status();
}

static environment *read_login(bool plain, uint32_t timeout_s, GError **error)
{
	g_autoptr(environment) basics = login_basics();
	environment *env =
		login_run_shell(basics, plain, timeout_s ? timeout_s : LOGIN_TIMEOUT_S, error);
	return env ? env : g_steal_pointer(&basics);
}

request *request_parse(request_command command, int argc, char **argv, int *exit_status)
{
	g_autofree char *work_dir = getcwd(NULL, 0);
	request_context context = { environ,
				    .work_dir = work_dir,
				    .work_dir_errno = errno,
				    .is_nested = site_names_apply_here,
				    .find_home = g_get_home_dir,
				    .why_no_pmix = why_no_pmix,
				    .read_login = read_login };
	context.user = user_name(getuid());
	context.host = g_get_host_name();
	umask(context.umask = umask(0));
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		struct rlimit current = { RLIM_INFINITY };
		getrlimit(rlimit_kinds[i].resource, &current);
		context.limits[i] = current.rlim_cur;
	}

	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_auto(refusal) why = { 0 };
	request *asked = request_build(&context, command, argc, argv, notes, &why);
	for (guint i = 0; i < notes->len; i++)
		report_info("%s", (const char *)notes->pdata[i]);
	if (!asked) {
		if (why.question)
			answer(command, why.question);
		*exit_status = why.question ? 0 : report_refusal(&why);
		return NULL;
	}
	const JobSpec *job = asked->components[0].job;
	for (size_t i = 0; !asked->quiet && i < job->n_warnings; i++)
		report_warning("%s", job->warnings[i]);
	return asked;
}
