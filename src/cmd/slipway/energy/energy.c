/* slipway energy */

#include "base/number.h"
#include "base/user.h"
#include "cmd/command.h"
#include "cmd/common/listing/target.h"
#include "cmd/slipway/energy/ask.h"
#include "cmd/slipway/energy/print.h"

const group_words energy_groups[GROUP_LAST + 1] = {
	[ENERGY_GROUP__ENERGY_BY_USER] = { "user", "users", "USER", "(unknown)" },
	[ENERGY_GROUP__ENERGY_BY_ACCOUNT] = { "account", "accounts", "ACCOUNT", "(none)" },
	[ENERGY_GROUP__ENERGY_BY_NODE] = { "node", "nodes", "NODE", "", .has_idle = true },
	[ENERGY_GROUP__ENERGY_BY_DEVICE] = { "device", "devices", "DEVICE", "", true, true },
	[ENERGY_GROUP__ENERGY_BY_JOB] = { "job", "jobs", "JOB", "", true, .needs_jobs = true },
	[ENERGY_GROUP__ENERGY_BY_STEP] = { "step", "steps", "STEP", "", true, .needs_jobs = true },
};

typedef struct {
	arena *pool;
	GPtrArray *choices; /* EnergyJobChoice */
} job_list;

typedef struct {
	job_list jobs;
	unsigned groups; /* a bit for each */
	int64_t start_us, end_us;
	bool json, csv, power;
	ledger_location ledger;
} settings;

static bool add_job(void *member, const char *word)
{
	job_list *list = member;
	Target target;
	if (!target_parse(word, &target) || target.has_step)
		return refuse(
			"an id looks like 45, 48+1, 12_3 or 12_[4-9]; its steps are shown too",
			"invalid job id: %s", word);
	g_ptr_array_add(list->choices, ask_job_choice(&target, list->pool));
	return true;
}

/* An empty list, as from a variable that is not set, must not come to mean the whole cluster. */
static bool add_jobs(void *member, const char *value)
{
	return value[strspn(value, ", ")] ? target_each_word(member, value, add_job)
					  : add_job(member, value);
}

static bool add_group(void *member, const char *word)
{
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (!g_ascii_strcasecmp(word, energy_groups[group].word)) {
			*(unsigned *)member |= 1U << group;
			return true;
		}
	}
	return refuse("give user, account, node or device; with -j also job or step",
		      "cannot group by '%s'", word);
}

static bool add_groups(void *member, const char *value)
{
	return *value ? flag_each_word(member, value, add_group) : add_group(member, value);
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs|job", 'j', "LIST", add_jobs, AT(jobs),
	  "these jobs, rather than the whole cluster" },
	{ "by", 0, "LIST", add_groups, AT(groups),
	  "user, account, node or device; with -j also job or step" },
	{ "starttime", 'S', "TIME", ask_set_start, AT(start_us),
	  "from then, rather than the beginning" },
	{ "endtime", 'E', "TIME", ask_set_end, AT(end_us), "until then, rather than now" },
	{ "power", 0, NULL, flag_set_true, AT(power), "with -j: list the power over time" },
	{ "json", 0, NULL, flag_set_true, AT(json), "print JSON" },
	{ "csv", 0, NULL, flag_set_true, AT(csv), "print CSV" },
	LEDGER_FLAGS(AT(ledger)),
	{ 0 },
};

static const flag_table table = { "", "Show the energy of jobs, or of the whole cluster.", flags };

static bool check_settings(const settings *given, char **operands)
{
	if (*operands)
		return refuse("a job's id follows -j", "unexpected argument: %s", *operands);
	if (given->json && given->csv)
		return refuse("give one of them", "--json and --csv exclude each other");
	if (given->start_us > given->end_us)
		return refuse("-S is the start, and -E the end", "the time ends before it starts");
	if (given->power && given->groups && !given->json)
		return refuse("--json has both", "--power and --by exclude each other");
	if (given->jobs.choices->len)
		return true;
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (given->groups >> group & 1 && energy_groups[group].needs_jobs)
			return refuse("sacct -o JobID,ConsumedEnergy lists all jobs",
				      "--by %s needs -j", energy_groups[group].word);
	}
	return !given->power || refuse("power over time is kept for jobs", "--power needs -j");
}

static unsigned usual_groups(const settings *given)
{
	if (!given->jobs.choices->len)
		return 1U << ENERGY_GROUP__ENERGY_BY_USER;
	return 1U << ENERGY_GROUP__ENERGY_BY_JOB | 1U << ENERGY_GROUP__ENERGY_BY_STEP |
	       1U << ENERGY_GROUP__ENERGY_BY_DEVICE;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(EnergyLine *const *)a)->name, (*(EnergyLine *const *)b)->name);
}

static void name_users(EnergyTable *users)
{
	for (size_t i = 0; i < users->n_lines; i++) {
		uint32_t uid = 0;
		if (number_parse_u32(users->lines[i]->name, 0, UINT32_MAX, &uid))
			users->lines[i]->name = (char *)user_name(uid);
	}
	if (users->n_lines)
		qsort(users->lines, users->n_lines, sizeof(EnergyLine *), by_name);
}

static EnergyReport *fetch(const settings *given, arena *pool)
{
	unsigned wanted = given->groups ? given->groups : usual_groups(given);
	EnergyGroup groups[GROUP_LAST];
	EnergyQuery query = { MESSAGE_OF(energy_query), .groups = groups };
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (wanted >> group & 1)
			groups[query.n_groups++] = group;
	}
	query.n_jobs = given->jobs.choices->len;
	query.jobs = (EnergyJobChoice **)given->jobs.choices->pdata;
	query.start_us = given->start_us;
	query.end_us = given->end_us;
	const Message *answer =
		ask_ledger(&given->ledger, MESSAGE(ENERGY_QUERY, energy_query, &query),
			   MESSAGE__BODY_ENERGY_REPORT, pool);
	if (!answer)
		return NULL;
	EnergyReport *report = answer->energy_report;
	size_t kept = 0;
	FOR_REPEATED (EnergyTable *, each, report, tables) {
		if (each->group == ENERGY_GROUP__ENERGY_BY_USER)
			name_users(each);
		if (each->group >= 1 && each->group <= GROUP_LAST)
			report->tables[kept++] = each;
	}
	report->n_tables = kept;
	return report;
}

int energy_main(int argc, char **argv)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) choices = g_ptr_array_new();
	settings given = { { pool, choices }, .end_us = TIME_NEVER };
	char **operands = NULL;
	int status = EXIT_SUCCESS;
	if (!flags_parse(&table, argc, argv, &given, &operands, &status))
		return status;
	energy_view view = { .of_jobs = choices->len, .power = given.power };
	if (!check_settings(&given, operands) || !(view.report = fetch(&given, pool)))
		return EXIT_FAILURE;
	if (given.json)
		energy_print_json(&view);
	else if (given.csv)
		energy_print_csv(&view);
	else
		energy_print_text(&view);
	return EXIT_SUCCESS;
}
