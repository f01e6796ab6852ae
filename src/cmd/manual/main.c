/* usage: write-manual SLIPWAY SOURCE_FOLDER SHARE_FOLDER DATE
 *
 * Run by the build. Asks SLIPWAY for its commands and each command for its --help, and writes their
 * man pages and completions. Those under Slurm's bare names go in a folder of their own, so that
 * they never hide a site's Slurm. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cmd/manual/offer.h"
#include "cmd/manual/write.h"

#define SUMMARY "workload manager and MPI launcher that speaks Slurm's command line"
#define SLURM_FOLDER "slipway/slurm/"

typedef struct {
	const char *program, *sources, *share, *date;
	arena *pool;
	GArray *topics; /* the program's own is the first */
} manual;

/* A completion is `head`, the shell's own code, a function for each command, and `tail`. In all but
 * the code, NAME is the command that it completes. */
typedef struct {
	const char *code;
	void (*write)(GString *out, const topic *page);
	const char *path, *bare_path, *head, *tail;
} shell;

static const shell shells[] = {
	{ "completion.bash", write_bash, "bash-completion/completions/NAME",
	  SLURM_FOLDER "bash-completion/NAME", "", "\ncomplete -F _slipway_complete NAME\n" },
	{ "completion.zsh", write_zsh, "zsh/site-functions/_NAME", SLURM_FOLDER "zsh/_NAME",
	  "#compdef NAME\n", "\n_slipway_complete NAME\n" },
};

/* A command that has no help yet is left out, so that it can be built and run. */
static void add_topic(manual *self, topic page)
{
	const char *argv[] = { self->program, self->topics->len ? page.name : "help", "--help",
			       NULL };
	g_autofree char *help = NULL;
	g_autoptr(GError) error = NULL;
	int status = 0;
	if (g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &help, NULL,
			 &status, &error) &&
	    g_spawn_check_exit_status(status, &error) && topic_read(&page, help, self->pool))
		g_array_append_val(self->topics, page);
	else
		fprintf(stderr, "write-manual: %s has no page: %s\n", page.name,
			error ? error->message : "its --help starts with no usage line");
}

static bool read_topics(manual *self, GError **error)
{
	add_topic(self, (topic){ "slipway", SUMMARY });
	if (!self->topics->len)
		return fail(error, ERROR_INVALID, "%s does not list its commands", self->program);
	g_autoptr(GArray) commands =
		topic_verbs(&g_array_index(self->topics, topic, 0), self->pool);
	for (guint i = 0; i < commands->len; i++) {
		const topic_verb *command = &g_array_index(commands, topic_verb, i);
		add_topic(self, (topic){ command->word, command->text,
					 g_str_has_prefix(command->title, "Slurm") });
	}
	return true;
}

static const char *with_name(const manual *self, const char *pattern, const char *name)
{
	GString *text = g_string_new(pattern);
	g_string_replace(text, "NAME", name, 0);
	return arena_adopt(self->pool, g_string_free(text, FALSE));
}

static bool save(const manual *self, const char *name, const GString *text, GError **error)
{
	g_autofree char *path = g_build_filename(self->share, name, NULL);
	g_autofree char *folder = g_path_get_dirname(path);
	if (g_mkdir_with_parents(folder, 0777) < 0)
		return fail_errno(error, "cannot make %s", folder);
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return (fd >= 0 && file_write_all(fd, text->str, text->len)) ||
	       fail_errno(error, "cannot write %s", path);
}

static bool save_man(const manual *self, const char *path, const topic *page, bool bare,
		     GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	write_man(text, page, bare, self->date);
	return save(self, with_name(self, path, page->name), text, error);
}

static void describe(GString *out, const shell *language, const topic *page)
{
	bool is_program = page->is_slurm || !strcmp(page->name, "slipway");
	g_string_append_printf(out, "\n_slipway_describe_%s%s() {\n\toperands='%s' passes_on=%s\n",
			       is_program ? "" : "slipway-", page->name, offer_for_operands(page),
			       offer_passes_on(page) ? "yes" : "");
	language->write(out, page);
	g_string_append(out, "}\n");
}

/* Each file is whole by itself. The first of `pages` is the command that it completes. */
static bool save_completions(const manual *self, const topic *pages, size_t count, GError **error)
{
	for (const shell *each = shells; each < shells + G_N_ELEMENTS(shells); each++) {
		g_autofree char *source = g_build_filename(self->sources, each->code, NULL);
		g_autofree char *code = NULL;
		if (!g_file_get_contents(source, &code, NULL, error))
			return false;
		g_autoptr(GString) text = g_string_new(with_name(self, each->head, pages->name));
		g_string_append(text, code);
		for (size_t i = 0; i < count; i++)
			describe(text, each, &pages[i]);
		g_string_append(text, with_name(self, each->tail, pages->name));
		const char *path = pages->is_slurm ? each->bare_path : each->path;
		if (!save(self, with_name(self, path, pages->name), text, error))
			return false;
	}
	return true;
}

static bool save_all(const manual *self, GError **error)
{
	const topic *pages = &g_array_index(self->topics, topic, 0);
	if (!save_man(self, "man/man1/NAME.1", pages, false, error))
		return false;
	for (const topic *page = pages + 1; page < pages + self->topics->len; page++) {
		if (!save_man(self, "man/man1/slipway-NAME.1", page, false, error))
			return false;
		if (page->is_slurm &&
		    !(save_man(self, SLURM_FOLDER "man/man1/NAME.1", page, true, error) &&
		      save_completions(self, page, 1, error)))
			return false;
	}
	return save_completions(self, pages, self->topics->len, error);
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("Usage: write-manual SLIPWAY SOURCE_FOLDER SHARE_FOLDER DATE\n", stderr);
		return 2;
	}
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) topics = g_array_new(FALSE, FALSE, sizeof(topic));
	g_autoptr(GError) error = NULL;
	manual self = { argv[1], argv[2], argv[3], argv[4], pool, topics };
	if (read_topics(&self, &error) && save_all(&self, &error))
		return EXIT_SUCCESS;
	fprintf(stderr, "write-manual: %s\n", error->message);
	return EXIT_FAILURE;
}
