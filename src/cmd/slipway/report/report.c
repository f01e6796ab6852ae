/* slipway report: the cluster, or a job, as one page of HTML that needs no script and no other
 * file. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/replace.h"
#include "cmd/slipway/energy/ask.h"
#include "cmd/slipway/report/sections.h"
#include "version.h"

/* The page's style sheet. A class that stands for a colour sets --c, and shapes use that. */

const char page_style[] =
	/* Colours. Red is kept for failure. */
	":root{color-scheme:light dark;--ground:#f4f5f7;--card:#fff;--ink:#18202b;--soft:#5d6877;\n"
	" --edge:#e0e3e9;--grid:#e8ebf0;--lane:#f5f6f9;--red:#d1242f;--gutter:72px}\n"
	"@media (prefers-color-scheme:dark){:root{--ground:#0e1116;--card:#171b22;--ink:#e7eaf0;\n"
	" --soft:#98a2b1;--edge:#2b323d;--grid:#282f3a;--lane:#1e232c;--red:#ff6369}}\n"
	".c0{--c:#6c9ff2}.c1{--c:#4fc3ad}.c2{--c:#f2b950}.c3{--c:#b295f0}.c4{--c:#a3cc62}\n"
	".c5{--c:#ee9ac6}.c6{--c:#78cdea}.rest,.cancelled,.requeued{--c:#a7b0bd}\n"
	".cpus,.running{--c:#4583ea}.gpus,.completed{--c:#1fa78f}.power{--c:#e8971e}\n"
	".pending{--c:#9673e6}.failed{--c:var(--red)}\n"

	/* The page. */
	"*{box-sizing:border-box;margin:0}\n"
	"body{background:var(--ground);color:var(--ink);max-width:1200px;margin:auto;\n"
	" padding:28px 24px;font:14px/1.45 Inter,system-ui,'Segoe UI',sans-serif}\n"
	"header{margin-bottom:18px;overflow-wrap:anywhere}\n"
	"h1{font-size:30px;line-height:1.25;letter-spacing:-.02em;font-weight:650}\n"
	"h1 span{font-weight:400}\n"
	"h2{font-size:16px;font-weight:600;letter-spacing:-.01em}\n"
	"h3,.brand{font-size:11px;font-weight:600;letter-spacing:.06em}\n"
	"h3{margin:12px 0 -8px;width:calc(var(--gutter) - 8px);text-align:right}\n"
	".brand{text-transform:uppercase}\n"
	"header p,h1 span,h3,dt,dd,th,small,footer,.note,.legend,.empty,.tick,.label\n"
	" {color:var(--soft)}\n"
	"a{color:inherit}\n"
	"small,dd,footer,.note,.legend{font-size:12.5px}\n"
	"section,#summary>div{background:var(--card);border:1px solid var(--edge);\n"
	" border-radius:10px;padding:14px 20px 16px;min-width:0;break-inside:avoid}\n"
	"section,#summary{margin-bottom:14px}\n"
	"h2+p:not([class]),ul{margin-top:6px}ul{padding-left:18px;overflow-wrap:anywhere}\n"
	".empty{padding:36px;text-align:center}\n"
	".pair{display:flex;flex-wrap:wrap;column-gap:14px}.pair>*{flex:1 1 420px}\n"

	/* The large figures. */
	"#summary{display:flex;flex-wrap:wrap;gap:14px}\n"
	"#summary>div{flex:1 1 150px;overflow-wrap:anywhere}\n"
	"#summary>div:has(.split){flex:1 1 300px}#summary>div:last-child{flex-basis:200px}\n"
	"dd span{display:inline-block}\n"
	"dt{font-size:13px;font-weight:500}\n"
	"strong{display:block;font-size:26px;line-height:1.35;font-weight:600;\n"
	" letter-spacing:-.02em;color:var(--ink)}\n"
	"dd .split{display:flex;gap:2px;height:6px;margin:2px 0 6px}\n"
	".split i{background:var(--c);border-radius:3px;min-width:4px}\n"
	".dot{white-space:nowrap;margin-right:6px}\n"
	"strong .dot{white-space:normal;font-size:.85em}\n"
	".dot::before{content:'';display:inline-block;width:.55em;height:.55em;border-radius:50%;\n"
	" margin:0 .35em .08em 0;background:var(--c)}\n"

	/* Charts. */
	".legend{display:flex;flex-wrap:wrap;gap:2px 14px;margin-top:4px}\n"
	".key{display:inline-flex;align-items:center;gap:5px;overflow-wrap:anywhere}\n"
	".key i{flex:none;width:11px;height:11px;border-radius:2px;background:var(--c)}\n"
	".key .ramp{width:80px;background:linear-gradient(90deg,var(--lane),#4583ea)}\n"
	".plot{position:relative;margin:16px 14px 24px var(--gutter);font-size:11px;\n"
	" border-bottom:1px solid var(--edge);font-variant-numeric:tabular-nums}\n"
	".plot>svg,.tick,.tick span,.rule,.seam,.label,.failure,.run i,.probe::before,.tip\n"
	" {position:absolute}\n"
	".plot>svg{width:100%;height:100%;overflow:visible}\n"
	".tick{height:calc(100% + 5px);border-left:1px solid var(--grid)}\n"
	".tick span{top:100%;transform:translateX(-50%);white-space:nowrap}\n"
	".rule{width:100%;border-top:1px solid var(--grid)}\n"
	".label{right:calc(100% + 8px);max-width:calc(var(--gutter) + 4px);white-space:nowrap;\n"
	" transform:translateY(-50%);overflow:hidden;text-overflow:ellipsis;direction:rtl}\n"
	".fill{fill:var(--c);opacity:.2}.power .fill{opacity:.4}.bare .fill{display:none}\n"
	".line{fill:none;stroke:var(--c);stroke-width:1.5;stroke-linejoin:round;\n"
	" vector-effect:non-scaling-stroke}\n"
	".lanes{background:var(--lane);border:0}\n"
	".seam{width:100%;margin-top:-3px;border-top:3px solid var(--card)}\n"
	".map{fill:var(--c);shape-rendering:crispEdges}\n"
	".failure{top:-7px;width:.42%;min-width:2px;height:5px;background:var(--red)}\n"

	/* Jobs and steps. */
	".run{outline:0}\n"
	".run i{left:var(--x);width:max(var(--w) - 1px,1.5px);height:max(var(--h) - 1px,1.5px);\n"
	" background:var(--c);border-radius:2px;overflow:hidden;white-space:nowrap;\n"
	" text-overflow:ellipsis;text-indent:4px;font:500 10.5px/15px Inter,system-ui,sans-serif;\n"
	" color:#101722;cursor:default}\n"
	".struck i{box-shadow:inset 0 0 0 1.5px var(--red);background:\n"
	" repeating-linear-gradient(135deg,#e5484d99 0 2px,#0000 2px 6px),var(--c)}\n"
	".hollow i,.dashed i{background:none;color:var(--ink);outline:1.5px solid var(--c);\n"
	" outline-offset:-1.5px}\n"
	".dashed i{outline-style:dashed}\n"
	".open i{background:linear-gradient(270deg,#0000,var(--c) min(40px,100%))}\n"
	".run:is(:hover,:focus) i{outline:1.5px solid var(--ink);outline-offset:0;z-index:1}\n"

	/* Tooltips slide from left to right with their place, so they never leave the chart. */
	".probe::before{content:'';left:var(--x);width:var(--w);height:100%}\n"
	".probe:hover::before{background:var(--ink);opacity:.15}\n"
	".tip{display:none;z-index:2;left:var(--x);top:100%;width:max-content;max-width:100%;\n"
	" transform:translate(calc(0% - var(--x)),6px);padding:7px 10px;border-radius:7px;\n"
	" background:var(--ink);color:var(--card);font-size:12px;pointer-events:none;\n"
	" box-shadow:0 4px 14px #0004;overflow-wrap:anywhere}\n"
	".tip b{display:block;font-weight:600}\n"
	":is(.run,.probe):hover .tip,.run:focus .tip{display:block}\n"

	/* Lists. */
	".bars{display:grid;grid-template-columns:fit-content(40%) minmax(24px,1fr) auto auto;\n"
	" gap:5px 12px;align-items:center;margin-top:10px}\n"
	".bars>div{display:contents}\n"
	".bars span{overflow:hidden;white-space:nowrap;text-overflow:ellipsis}\n"
	".bars b{font-weight:500;white-space:nowrap}\n"
	".bars b,.n{text-align:right;font-variant-numeric:tabular-nums}\n"
	".track i{display:block;height:10px;min-width:2px;border-radius:2px;background:var(--c)}\n"
	".scroll{overflow-x:auto;margin-top:6px}\n"
	"table{width:100%;border-collapse:collapse;font-size:13px;text-align:left}\n"
	"th{font-weight:500;font-size:12px}\n"
	"th,td{padding:5px 16px 5px 0;white-space:nowrap}td{border-top:1px solid var(--grid)}\n"
	".n+:not(.n){padding-left:16px}.prose{white-space:normal;min-width:200px}\n"

	"@media (max-width:700px){:root{--gutter:40px}body{padding:16px 10px}\n"
	" section,#summary>div{padding:12px}.spare span{display:none}.run i{font-size:0}}\n"
	".pair .spare span{display:none}\n"
	"@media print{*{print-color-adjust:exact}}\n";

/* The command. */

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
	int status = EXIT_SUCCESS;
	char **operands = flags_parse(&table, argv, &given, &status);
	if (operands)
		status = make_page(&given, operands) ? EXIT_SUCCESS : EXIT_FAILURE;
	id_list_clear(&given.job);
	return status;
}
