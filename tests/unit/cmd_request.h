/* What the tests of sbatch's, salloc's and srun's options share. Each test runs in an empty folder,
 * with none of Slurm's variables, and sees what the command said on standard error. */
#pragma once

#include <stdio.h>

#include "cmd/common/diagnostics.h"
#include "cmd/common/job_options.h"
#include "core/states.h"
#include "unit.h"

static struct {
	char *folder;
	GString *said;
	request *last;
	int status;
} fixture;

static inline void capture_line(void *context, const char *line, size_t size)
{
	g_string_append_len(fixture.said, line, (gssize)size);
}

static inline int enter_fixture(void **state)
{
	fixture.folder = realpath(".", NULL);
	fixture.said = g_string_new(NULL);
	report_redirect(capture_line, NULL);
	g_auto(GStrv) names = g_listenv();
	for (char **name = names; *name; name++) {
		if (g_regex_match_simple("^(SLURM|SBATCH|SALLOC|SRUN|PMI)", *name, 0, 0))
			unsetenv(*name);
	}
	return 0;
}

static inline int leave_fixture(void **state)
{
	g_clear_pointer(&fixture.last, request_free);
	g_string_free(fixture.said, TRUE);
	free(fixture.folder);
	return 0;
}

#define REQUEST_TEST(name) TEST_WITH(name, void *unused, enter_fixture, leave_fixture)

/* `line` is as typed in a shell: variables, the command, its words. The variables last for this
 * call, and the result until the next. */
static inline request *try_parse(const char *line)
{
	g_auto(GStrv) words = NULL;
	assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
	char **argv = words;
	for (char *equals; (equals = strchr(*argv, '=')); argv++) {
		*equals = '\0';
		setenv(*argv, equals + 1, 1);
	}
	request_command command = !strcmp(*argv, "sbatch")   ? SBATCH
				  : !strcmp(*argv, "salloc") ? SALLOC
							     : SRUN;
	g_set_prgname(*argv);
	g_string_truncate(fixture.said, 0);
	request_free(fixture.last);
	fixture.last = request_parse(command, (int)g_strv_length(argv), argv, &fixture.status);
	for (char **name = words; name < argv; name++)
		unsetenv(*name);
	return fixture.last;
}

static inline request *parse(const char *line)
{
	if (!try_parse(line)) {
		print_error("refused: %s\n%s", line, fixture.said->str);
		_fail(__FILE__, __LINE__);
		abort();
	}
	return fixture.last;
}

static inline request_component *component_of(const char *line)
{
	return &parse(line)->components[0];
}

static inline JobSpec *job_of(const char *line)
{
	return component_of(line)->job;
}

static inline Shape *shape_of(const char *line)
{
	return job_of(line)->shape;
}

static inline TaskSpec *tasks_of(const char *line)
{
	return component_of(line)->tasks;
}

static inline char *joined(char **words, size_t count)
{
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s", i ? "|" : "", words[i]);
	return g_string_free(text, FALSE);
}

/* `pattern` is a glob for some of what the command said. Every refusal has a hint. */
static inline void assert_refused(const char *line, int status, const char *pattern)
{
	g_autofree char *anywhere = g_strconcat("*", pattern, "*", NULL);
	if (try_parse(line) || fixture.status != status || !strstr(fixture.said->str, ": hint: ") ||
	    !g_pattern_match_simple(anywhere, fixture.said->str)) {
		print_error("%s\nexpected status %d and: %s\ngot status %d and:\n%s", line, status,
			    pattern, fixture.last ? 0 : fixture.status, fixture.said->str);
		_fail(__FILE__, __LINE__);
	}
}
