/* usage: write-manual SOURCE_FOLDER SHARE_FOLDER DATE
 *
 * Run by the build. Collects the page that each command makes from its rows, and writes the man
 * pages and completions. Those under Slurm's bare names go in a folder of their own, so that they
 * never hide a site's Slurm. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/manual/offer.h"
#include "cmd/manual/write.h"

#define SUMMARY "workload manager and MPI launcher that speaks Slurm's command line"
#define SLURM_FOLDER "slipway/slurm/"

typedef struct {
	const char *sources, *share, *date;
	arena *pool;
	GPtrArray *pages; /* the program's own is the first */
} manual;

/* A completion is `head`, the shell's own code, a function for each command, and `tail`. In all but
 * the code, NAME is the command that it completes. */
typedef struct {
	const char *code;
	void (*write)(GString *out, const help_page *page);
	const char *path, *bare_path, *head, *tail;
} shell;

static const shell shells[] = {
	{ "completion.bash", write_bash, "bash-completion/completions/NAME",
	  SLURM_FOLDER "bash-completion/NAME", "", "\ncomplete -F _slipway_complete NAME\n" },
	{ "completion.zsh", write_zsh, "zsh/site-functions/_NAME", SLURM_FOLDER "zsh/_NAME",
	  "#compdef NAME\n", "\n_slipway_complete NAME\n" },
};

static void keep_page(help_page *page, void *pages)
{
	g_ptr_array_add(pages, page);
}

static void name_last_page(GPtrArray *pages, const char *name, const char *summary, bool is_slurm)
{
	help_page *page = pages->pdata[pages->len - 1];
	page->name = name;
	page->summary = summary;
	page->is_slurm = is_slurm;
}

static bool collect_pages(GPtrArray *pages, GError **error)
{
	help_redirect(keep_page, pages);
	command_print_help();
	name_last_page(pages, "slipway", SUMMARY, false);
	for (const command_row *each = command_rows; each->name; each++) {
		guint before = pages->len;
		each->run(2, (char *[]){ (char *)each->name, "--help", NULL });
		if (pages->len == before)
			return fail(error, ERROR_INVALID, "%s has no --help", each->name);
		name_last_page(pages, each->name, each->summary, each->group == FROM_SLURM);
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

static bool save_man(const manual *self, const char *path, const help_page *page, bool bare,
		     GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	write_man(text, page, bare, self->date);
	return save(self, with_name(self, path, page->name), text, error);
}

static void describe(GString *out, const shell *language, const help_page *page)
{
	bool is_program = page->is_slurm || !strcmp(page->name, "slipway");
	g_string_append_printf(out, "\n_slipway_describe_%s%s() {\n\toperands='%s' passes_on=%s\n",
			       is_program ? "" : "slipway-", page->name, offer_for_operands(page),
			       offer_passes_on(page) ? "yes" : "");
	language->write(out, page);
	g_string_append(out, "}\n");
}

/* Each file is whole by itself. The first of `pages` is the command that it completes. */
static bool save_completions(const manual *self, const help_page *const *pages, size_t count,
			     GError **error)
{
	for (const shell *each = shells; each < shells + G_N_ELEMENTS(shells); each++) {
		g_autofree char *source = g_build_filename(self->sources, each->code, NULL);
		g_autofree char *code = NULL;
		if (!g_file_get_contents(source, &code, NULL, error))
			return false;
		g_autoptr(GString) text = g_string_new(with_name(self, each->head, (*pages)->name));
		g_string_append(text, code);
		for (size_t i = 0; i < count; i++)
			describe(text, each, pages[i]);
		g_string_append(text, with_name(self, each->tail, (*pages)->name));
		const char *path = (*pages)->is_slurm ? each->bare_path : each->path;
		if (!save(self, with_name(self, path, (*pages)->name), text, error))
			return false;
	}
	return true;
}

static bool save_all(const manual *self, GError **error)
{
	const help_page *const *pages = (void *)self->pages->pdata;
	if (!save_man(self, "man/man1/NAME.1", *pages, false, error))
		return false;
	for (guint i = 1; i < self->pages->len; i++) {
		const help_page *page = pages[i];
		if (!save_man(self, "man/man1/slipway-NAME.1", page, false, error))
			return false;
		if (page->is_slurm &&
		    !(save_man(self, SLURM_FOLDER "man/man1/NAME.1", page, true, error) &&
		      save_completions(self, &page, 1, error)))
			return false;
	}
	return save_completions(self, pages, self->pages->len, error);
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("Usage: write-manual SOURCE_FOLDER SHARE_FOLDER DATE\n", stderr);
		return 2;
	}
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func((GDestroyNotify)help_free);
	g_autoptr(GError) error = NULL;
	manual self = { argv[1], argv[2], argv[3], pool, pages };
	if (collect_pages(pages, &error) && save_all(&self, &error))
		return EXIT_SUCCESS;
	fprintf(stderr, "write-manual: %s\n", error->message);
	return EXIT_FAILURE;
}
