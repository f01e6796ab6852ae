/* slipway report: the cluster, or a job, as one page of HTML that needs no script and no other
 * file. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/listing/target.h"
#include "cmd/common/replace.h"
#include "cmd/slipway/energy/ask.h"
#include "cmd/slipway/report/sections.h"
#include "version.h"

typedef struct {
	id_list job;
	span when;
	const char *output, *dir;
} settings;

static bool set_job(void *member, const char *value)
{
	Target target;
	if (!target_parse(value, &target) || target.has_step)
		return refuse("give one id, such as 45, 48+1, 12_3 or 12_[4-9]",
			      "invalid job id: %s", value);
	id_list_clear(member);
	id_list_add(member, &target);
	return true;
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "output", 'o', "FILE", flag_set_text, AT(output),
	  "write the page there; - is standard output" },
	{ "job", 'j', "JOB", set_job, AT(job), "this job or array, rather than the whole cluster" },
	{ "starttime", 'S', "TIME", ask_set_start, AT(when.start_us),
	  "from then, rather than the first job" },
	{ "endtime", 'E', "TIME", ask_set_end, AT(when.end_us),
	  "until then, rather than the last job or now" },
	{ "dir", 0, "DIR", flag_set_text, AT(dir),
	  "the cluster's folder, instead of $SLIPWAY_DIR" },
	{ 0 },
};

static const flag_table table = {
	"", "Draw the cluster's jobs, waits, power and energy as one page of HTML.", flags
};

static void draw(html *page, const report_data *facts)
{
	html_add(page,
		 "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
		 "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
		 "<meta http-equiv=Content-Security-Policy"
		 " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		 "<title>%s%s%s · Slipway report</title>\n<style>\n%s</style>\n",
		 html_text(page, facts->cluster->name, RUN_NAME_CHARS),
		 facts->subject ? ", job " : "",
		 html_text(page, facts->subject ? facts->subject : "", RUN_NAME_CHARS), page_style);
	section_summary(page, facts);
	section_timeline(page, facts);
	section_utilisation(page, facts);
	section_power(page, facts);
	section_steps(page, facts);
	section_energy(page, facts);
	section_waits(page, facts);
	section_problem_jobs(page, facts);
	html_add(page, "<footer>");
	if (facts->energy->totals->has_method)
		html_add(page,
			 "Energy is <b>measured</b> by a meter, <b>apportioned</b> as a part of "
			 "what a meter read, or <b>estimated</b> from CPU time and configured "
			 "watts. Gaps in the readings are never filled in.<br>");
	html_add(page, "Made by Slipway " SLIPWAY_VERSION " on %s.</footer>\n</html>\n",
		 html_clock(page, "%-d %B %Y at %H:%M:%S %Z", facts->now_us));
}

static bool write_text(int fd, const GString *text, const char *name, GError **error)
{
	return (fd >= 0 && file_write_all(fd, text->str, text->len)) ||
	       fail(error, ERROR_SYSTEM, "cannot write %s: %s", name, g_strerror(errno));
}

static mode_t mode_of_new_file(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

/* A file that may be written is replaced in one step, and keeps its mode and the links to it. */
static bool save(const char *path, const GString *text, GError **error)
{
	if (g_str_equal(path, "-"))
		return write_text(STDOUT_FILENO, text, "to standard output", error);
	struct stat old;
	if (stat(path, &old) < 0)
		return replace_file(path, text, mode_of_new_file(), error);
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || !S_ISREG(old.st_mode))
		return write_text(fd, text, path, error);
	g_autofree char *real = realpath(path, NULL);
	return replace_file(real ? real : path, text, old.st_mode & 0777, error);
}

static bool make_page(const settings *given, char **operands)
{
	if (*operands)
		return refuse("a job's id follows -j, and the file's name -o",
			      "unexpected argument: %s", *operands);
	if (!given->output || !*given->output)
		return refuse("give -o FILE.html", "the page needs a file");
	if (given->when.start_us >= MIN(given->when.end_us, clock_now_us()))
		return refuse("-S must be in the past, and before -E",
			      "the time ends before it starts");
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(client) link = client_new(given->dir, CLIENT_ASKS);
	g_autoptr(report_data) facts =
		report_data_read(link, &given->job, given->when, pool, &error);
	if (facts)
		draw(&(html){ text, pool }, facts);
	if (facts && save(given->output, text, &error))
		return true;
	report_failure(NULL, error);
	return false;
}

int report_main(int argc, char **argv)
{
	settings given = { .when = { 0, TIME_NEVER } };
	char **operands = NULL;
	int status = EXIT_SUCCESS;
	if (flags_parse(&table, argc, argv, &given, &operands, &status))
		status = make_page(&given, operands) ? EXIT_SUCCESS : EXIT_FAILURE;
	id_list_clear(&given.job);
	return status;
}
