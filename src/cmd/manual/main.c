/* usage: write-manual SOURCE_FOLDER SHARE_FOLDER DATE
 *
 * Run by the build. Collects the page that each command makes from its rows, and writes the man
 * pages and completions. Those under Slurm's bare names go in a folder of their own, so that they
 * never hide a site's Slurm. */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/help.h"
#include "version.h"

/* What a shell offers for a value. It follows from the word that stands for the value in --help, or
 * from the option's name. Both completion.bash and completion.zsh read these forms:
 *
 *   none, files, folders, users
 *   words A B C
 *   ask ARGUMENTS     the words that `slipway ARGUMENTS` prints
 */

#define ASK_JOBS "ask squeue --noheader --format=%F"
#define ASK_NODES "ask sinfo --noheader --Node --format=%N"

typedef struct {
	const char *pattern, *offer;
} rule;

static const rule by_value[] = {
	{ "^JOB\\.STEP$", "ask squeue --noheader --steps --format=%i" },
	{ "\\b(JOBS?|IDS)\\b", ASK_JOBS },
	{ "\\b(FILE|PATTERN|PROGRAM|SCRIPT|SOURCE|TRACE|WHERE)\\b", "files" },
	{ "\\b(BUNDLE|DIR|FOLDER)\\b", "folders" },
	{ "\\bNODES?\\b", ASK_NODES },
	{ 0 },
};

static const rule by_name[] = {
	{ "^(jobs?|jobid)$", ASK_JOBS },
	{ "^partition$", "ask sinfo --noheader --format=%R" },
	{ "^accounts?$", "ask sacctmgr --noheader --parsable2 show account format=account" },
	{ "^qos$", "ask sacctmgr --noheader --parsable2 show qos format=name" },
	{ "^users?$", "users" },
	{ 0 },
};

static const char *apply(const rule *rules, const char *text)
{
	for (; rules->pattern; rules++) {
		if (g_regex_match_simple(rules->pattern, text, 0, 0))
			return rules->offer;
	}
	return NULL;
}

static bool has_option(const help_page *page, const char *name)
{
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (!g_strcmp0(part->name, name))
			return true;
	}
	return false;
}

/* Fields go by name in --Format where there is one, since --format then takes letters. */
static bool takes_fields(const help_page *page, const char *name)
{
	return has_option(page, "helpformat") &&
	       !strcmp(name, has_option(page, "Format") ? "Format" : "format");
}

static char *offer_for_option(const help_page *page, const help_part *option)
{
	if (g_regex_match_simple("^[a-z0-9][a-z0-9_|-]*$", option->value, 0, 0))
		return g_strdelimit(g_strconcat("words ", option->value, NULL), "|", ' ');
	if (takes_fields(page, option->name))
		return g_strdup_printf("ask %s --helpformat", page->name);
	const char *offer = apply(by_value, option->value);
	offer = offer ? offer : apply(by_name, option->name);
	return g_strdup(offer ? offer : "none");
}

/* The synopsis without its options. */
static const char *operands_of(const help_page *page)
{
	const char *rest = page->synopsis;
	if (g_str_has_prefix(rest, "[OPTION"))
		rest += strcspn(rest, " ");
	return rest + strspn(rest, " ");
}

static const char *offer_for_operands(const help_page *page)
{
	const char *offer = apply(by_value, operands_of(page));
	return offer ? offer : "none";
}

/* Whether the first operand starts a command line that is not this command's to read. */
static bool offer_passes_on(const help_page *page)
{
	return strstr(page->synopsis, "[ARGUMENT");
}

/* Whether the value of the option's letter may be the next word. That holds too for an optional one
 * that the command takes as its operand, as in `squeue -j 45`. */
static bool offer_follows_letter(const help_page *page, const help_part *option)
{
	return !option->value_is_optional || !*operands_of(page);
}

static void put_element(GString *out, const char *key, const char *mark, const char *value)
{
	g_autofree char *joined = g_strconcat(mark, value, NULL);
	g_autofree char *quoted = g_shell_quote(joined);
	g_string_append_printf(out, "\t\t['%s']=%s\n", key, quoted);
}

static void put_bash_option(GString *out, const help_page *page, const help_part *option)
{
	g_autofree char *offer = option->value ? offer_for_option(page, option) : NULL;
	g_autofree char *name = g_strconcat("--", option->name, NULL);
	put_element(out, name, !offer ? "" : option->value_is_optional ? "?" : "=", offer);
	if (option->letter)
		put_element(out, (char[]){ '-', option->letter, '\0' },
			    !offer                               ? ""
			    : offer_follows_letter(page, option) ? "="
								 : "?",
			    offer);
}

/* Assignments of its options and verbs, as completion.bash or completion.zsh reads them. */
static void write_bash(GString *out, const help_page *page)
{
	g_string_append(out, "\toptions=(\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (part->kind == PART_OPTION)
			put_bash_option(out, page, part);
	}
	g_string_append(out, "\t)\n\tverbs=(");
	FOR_ELEMENTS (const help_verb *, verb, page->verbs)
		g_string_append_printf(out, " %s/%s", verb->before, verb->word);
	g_string_append(out, " )\n");
}

/* Takes over `word`. */
static void put_word(GString *out, char *word)
{
	g_autofree char *quoted = g_shell_quote(word);
	g_string_append_printf(out, "\t\t%s\n", quoted);
	g_free(word);
}

/* For a field of a specification of _arguments, without the variable that an option's text ends in.
 */
static const char *escape(const char *text, arena *pool)
{
	g_autoptr(GRegex) variable = g_regex_new(" (\\(\\$\\w+\\)|\\[[A-Z_]+\\])$", 0, 0, NULL);
	g_autoptr(GRegex) special = g_regex_new("[][:\\\\]", 0, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(variable, text, -1, 0, "", 0, NULL);
	return arena_adopt(pool, g_regex_replace(special, plain, -1, 0, "\\\\\\0", 0, NULL));
}

/* Any option may be given again: the last one counts, or they add up. */
static void put_zsh_option(GString *out, const help_page *page, const help_part *option,
			   arena *pool)
{
	const char *text = escape(option->text, pool);
	const char *value = "";
	const char *after_name = "";
	const char *after_letter = "";
	if (option->value) {
		g_autofree char *offer = offer_for_option(page, option);
		/* With a blank for its action, zsh shows what the value stands for. */
		const char *action = strcmp(offer, "none") ? "_slipway_offer " : NULL;
		value = arena_adopt(pool, g_strconcat(option->value_is_optional ? "::" : ":",
						      escape(option->value, pool), ": ", action,
						      offer, NULL));
		after_name = option->value_is_optional ? "=-" : "=";
		after_letter = offer_follows_letter(page, option) ? "+" : "-";
	}
	put_word(out, g_strdup_printf("*--%s%s[%s]%s", option->name, after_name, text, value));
	if (option->letter)
		put_word(out, g_strdup_printf("*-%c%s[%s]%s", option->letter, after_letter, text,
					      value));
}

static void write_zsh(GString *out, const help_page *page)
{
	g_autoptr(arena) pool = arena_new();
	g_string_append(out, "\tspecs=(\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (part->kind == PART_OPTION)
			put_zsh_option(out, page, part, pool);
	}
	g_string_append(out, "\t)\n\tverbs=(\n");
	FOR_ELEMENTS (const help_verb *, verb, page->verbs)
		put_word(out, g_strdup_printf("%s/%s%s%s", verb->before, verb->word,
					      *verb->text ? ":" : "", verb->text));
	g_string_append(out, "\t)\n");
}

#define LONGEST_LINE 78

/* Outside prose, every hyphen is one that is typed. */
static void put(GString *out, const char *text, bool is_prose)
{
	for (const char *at = text; *at; at++) {
		bool starts_word = at == text || !g_ascii_isalnum(at[-1]);
		if (*at == '.' && (!out->len || out->str[out->len - 1] == '\n'))
			g_string_append(out, "\\&.");
		else if (*at == '-' && (!is_prose || starts_word))
			g_string_append(out, "\\-");
		else if (*at == '\\')
			g_string_append(out, "\\e");
		else if (*at == '\'')
			g_string_append(out, "\\(aq");
		else if (*at == '"')
			g_string_append(out, "\\(dq");
		else if (*at == '~')
			g_string_append(out, "\\(ti");
		else
			g_string_append_c(out, *at);
		/* The rest of an option's name. */
		is_prose = is_prose && (*at != '-' || !starts_word);
	}
}

/* Word by word, on lines that formatters do not find too long. */
static void put_prose(GString *out, const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	size_t line_start = out->len;
	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		g_autoptr(GString) escaped = g_string_new(NULL);
		put(escaped, *word, true);
		if (out->len - line_start + escaped->len >= LONGEST_LINE && out->len > line_start) {
			g_string_append_c(out, '\n');
			line_start = out->len;
		} else if (out->len > line_start) {
			g_string_append_c(out, ' ');
		}
		g_string_append(out, escaped->str);
	}
	g_string_append_c(out, '\n');
}

/* What is typed as it stands is bold, and what stands for a value is in italics. */
static void put_form(GString *out, const char *form)
{
	g_auto(GStrv) pieces = g_regex_split_simple("(-{0,2}[A-Za-z0-9][\\w-]*)", form, 0, 0);
	for (size_t i = 0; pieces[i]; i++) {
		const char *piece = pieces[i];
		if (i % 2 == 0) {
			put(out, piece, false);
			continue;
		}
		bool is_value = g_regex_match_simple("^[A-Z][A-Z_-]*$", piece, 0, 0);
		g_string_append(out, is_value ? "\\fI" : "\\fB");
		put(out, piece, false);
		g_string_append(out, "\\fR");
	}
	g_string_append_c(out, '\n');
}

static void put_title(GString *out, const char *macro, const char *title)
{
	g_string_append_printf(out, "%s \"", macro);
	put(out, title, true);
	g_string_append(out, "\"\n");
}

static bool lists_options(const help_page *page, const help_part *title)
{
	const help_part *first = title + 1;
	return first < help_end(page) &&
	       (first->kind == PART_OPTION || g_str_has_prefix(first->text, "  --"));
}

/* Lists of options are parts of one section, and any other list is a section. */
static void put_parts(GString *out, const help_page *page)
{
	bool in_options = false;
	bool at_top = true;
	g_string_append(out, ".SH DESCRIPTION\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		bool is_title = part->kind == PART_TITLE;
		bool is_option = is_title ? lists_options(page, part) : part->kind == PART_OPTION;
		if (is_option && !in_options)
			g_string_append(out, ".SH OPTIONS\n");
		in_options = is_option || (in_options && !is_title);
		if (is_title && !is_option) {
			g_autofree char *title = g_ascii_strup(part->text, -1);
			put_title(out, ".SH", title);
		} else if (is_title) {
			put_title(out, ".SS", part->text);
		} else if (part->term) {
			g_string_append(out, ".TP\n");
			put_form(out, part->term);
			put_prose(out, part->text);
		} else if (part->kind == PART_PROSE) {
			g_string_append(out, at_top ? "" : ".PP\n");
			put_prose(out, part->text);
		} else {
			g_string_append(out, at_top ? ".nf\n" : ".PP\n.nf\n");
			put(out, part->text, false);
			g_string_append(out, "\n.fi\n");
		}
		at_top = is_title;
	}
}

/* The page of `slipway COMMAND`, or with `bare`, of the command under Slurm's name for it. */
static void write_man(GString *out, const help_page *page, bool bare, const char *date)
{
	bool is_program = !strcmp(page->name, "slipway");
	g_autofree char *name = g_strconcat(bare || is_program ? "" : "slipway-", page->name, NULL);
	g_autofree char *title = g_ascii_strup(name, -1);
	g_autofree char *synopsis = g_strconcat(bare || is_program ? "" : "slipway ", page->name,
						" ", page->synopsis, NULL);
	g_string_append_printf(out,
			       ".TH %s 1 %s \"Slipway " SLIPWAY_VERSION "\" \"Slipway Manual\"\n"
			       ".nh\n.ad l\n.SH NAME\n",
			       title, date);
	put(out, name, false);
	g_string_append(out, " \\-\n");
	put_prose(out, page->summary);
	g_string_append(out, ".SH SYNOPSIS\n");
	put_form(out, synopsis);
	put_parts(out, page);
	if (!is_program)
		g_string_append(out, ".SH \"SEE ALSO\"\n.BR slipway (1)\n");
}

/* Collecting the commands' pages, and writing the files. */

#define SUMMARY "workload manager and MPI launcher that speaks Slurm's command line"
#define SLURM_FOLDER "slipway/slurm/"

typedef struct {
	const char *sources, *alloc, *date;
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
	g_autofree char *path = g_build_filename(self->alloc, name, NULL);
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
