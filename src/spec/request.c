/* The sources collect settings, each for one part of the request. Then every component is built
 * from the settings that reach it, applied from the weakest to the strongest. */
#include "spec/request.h"

#include "base/bitset.h"
#include "base/number.h"
#include "mpi/wireup.h"
#include "spec/inputs.h"
#include "spec/internal.h"

#define SUBMIT_LINE_MAX_BYTES KIB

/* A component to build. A part with --het-group makes one for each group. */
typedef struct {
	unsigned part;
	int het_group; /* -1 if not given */
} component_plan;

typedef struct {
	request *request;
	draft base; /* what every draft starts from */
	command_line line;
	batch_script script;
	script_directives directives;
	GArray *plans;
	char *typed; /* the command line, for the record */
} request_parser;

static void request_parser_clear(request_parser *parser)
{
	request_free(parser->request);
	command_line_clear(&parser->line);
	g_ptr_array_unref(parser->directives.settings);
	g_ptr_array_unref(parser->directives.warnings);
	g_array_unref(parser->plans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request_parser, request_parser_clear)

static operand_list operands_of(const request_parser *parser, unsigned part)
{
	GArray *operands = parser->line.operands;
	return g_array_index(operands, operand_list, MIN(part, operands->len - 1));
}

static bool read_script(request_parser *parser, const char *wrap)
{
	request *self = parser->request;
	operand_list operands = operands_of(parser, 0);
	if (wrap && operands.count) {
		refusal_set(parser->base.why, REFUSAL_ERROR,
			    "Script arguments not permitted with --wrap option");
		return refusal_hint(parser->base.why, "put the whole command in quotes, '%s' too",
				    operands.words[0]);
	}
	if (wrap)
		parser->script = script_wrap(self->pool, wrap);
	else if (!script_read(parser->base.context, self->pool, operands.words[0], &parser->script,
			      parser->base.why) ||
		 !directives_read(self->pool, &parser->script, &parser->directives,
				  parser->base.why))
		return false;
	self->script = (ProtobufCBinaryData){ parser->script.size, (uint8_t *)parser->script.text };
	self->script_name = parser->script.name;
	return true;
}

static bool read_sources(request_parser *parser, int argc, char **argv)
{
	request *self = parser->request;
	if (!command_line_read(self->pool, self->command, argc, argv, &parser->line,
			       parser->base.why))
		return false;
	draft early = parser->base;
	FOR_POINTERS (const setting *, given, parser->line.settings) {
		if ((given->option->flags & AT_ONCE || setting_asks_for_help(given)) &&
		    !draft_apply(&early, given))
			return false;
	}
	return self->command != SBATCH || read_script(parser, early.wrap);
}

/* Appends those of `from` that belong to `part`, and whose options have all of `flags`. */
static void select_settings(GPtrArray *into, const GPtrArray *from, unsigned part, unsigned flags)
{
	FOR_POINTERS (setting *, each, from) {
		if (each->part == part && (each->option->flags & flags) == flags)
			g_ptr_array_add(into, each);
	}
}

static bool plan_part(request_parser *parser, unsigned part)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new();
	select_settings(own, parser->line.settings, part, 0);
	const setting *given = setting_find(own, "het-group");
	g_auto(bitset) groups = { 0 };
	if (given && (!*given->value || !bitset_parse(&groups, given->value, JOB_MAX_COMPONENTS))) {
		refusal_set(parser->base.why, REFUSAL_ERROR, "Invalid --het-group value: %s",
			    given->value);
		return refusal_hint(parser->base.why, "list components from 0 to %u, as in 0,2-3",
				    JOB_MAX_COMPONENTS - 1);
	}
	component_plan plan = { part, bitset_next(&groups, 0) };
	do {
		g_array_append_val(parser->plans, plan);
		plan.het_group = bitset_next(&groups, plan.het_group + 1);
	} while (plan.het_group >= 0);
	return true;
}

static bool plan_components(request_parser *parser)
{
	unsigned parts = MAX(parser->line.operands->len, parser->directives.part_count);
	for (unsigned part = 0; part < parts; part++) {
		if (!plan_part(parser, part))
			return false;
		if (parser->plans->len > JOB_MAX_COMPONENTS) {
			refusal_set(parser->base.why, REFUSAL_ERROR, "Too many components");
			return refusal_hint(parser->base.why, "a heterogeneous job has at most %u",
					    JOB_MAX_COMPONENTS);
		}
	}
	return true;
}

/* The variables describe the job around srun, which --jobid may not mean. */
static bool inherits_shape(const request_parser *parser)
{
	const setting *job = setting_find(parser->line.settings, "jobid");
	return parser->request->command == SRUN &&
	       (!job || !g_strcmp0(job->value, inputs_job_id(parser->base.context)));
}

/* A component that the job lacks takes the plain variables, so that the job is there to refuse it.
 */
static int het_group_of(const request_parser *parser, size_t index)
{
	int given = g_array_index(parser->plans, component_plan, index).het_group;
	int group = given >= 0 ? given : (int)index;
	const char *text = parser->request->command == SRUN
				   ? inputs_get(parser->base.context, "SLURM_HET_SIZE")
				   : NULL;
	uint32_t size = 0;
	bool exists = text && number_parse_u32(text, 0, JOB_MAX_COMPONENTS, &size) &&
		      (uint32_t)group < size;
	return exists ? group : -1;
}

/* From the weakest to the strongest. */
static GPtrArray *settings_of(const request_parser *parser, size_t index)
{
	const request *self = parser->request;
	component_plan plan = g_array_index(parser->plans, component_plan, index);
	input_scope scope = { parser->base.context, self->pool, self->command, plan.part,
			      het_group_of(parser, index) };

	GPtrArray *settings = g_ptr_array_new();
	if (inherits_shape(parser))
		inputs_read_job(&scope, settings);
	for (unsigned part = 0; part < plan.part; part++) {
		select_settings(settings, parser->directives.settings, part, CARRIES);
		select_settings(settings, parser->line.settings, part, CARRIES);
	}
	select_settings(settings, parser->directives.settings, plan.part, 0);

	g_autoptr(GPtrArray) typed = g_ptr_array_new();
	for (unsigned part = 0; part <= plan.part; part++)
		select_settings(typed, parser->line.settings, part, part < plan.part ? CARRIES : 0);
	inputs_read(&scope, typed, settings);
	select_settings(settings, parser->line.settings, plan.part, 0);
	return settings;
}

static bool apply_settings(draft *building, const GPtrArray *settings, unsigned part)
{
	/* Each component applies the -v of those before it again. */
	building->request->verbosity = 0;
	FOR_POINTERS (const setting *, given, settings) {
		if (!draft_apply(building, given))
			return false;
		if (building->request->command == SBATCH && given->option->flags & OF_SCRIPT &&
		    part > 0 && given->part == part && given->origin != FROM_VARIABLE)
			draft_warn(
				building,
				"--%s of component %u has no effect: the script runs in the first",
				given->option->name, part);
	}
	return true;
}

static void note_settings(GPtrArray *notes, const GPtrArray *settings)
{
	FOR_POINTERS (const setting *, given, settings)
		g_ptr_array_add(notes,
				g_strdup_printf("--%s%s%s, from %s", given->option->name,
						given->value ? "=" : "",
						given->value ? given->value : "",
						given->place ? given->place : "the command line"));
}

static bool set_command(request_parser *parser, draft *building, operand_list operands)
{
	const request *self = parser->request;
	if (self->command == SRUN && !operands.count && !self->test_only) {
		refusal_set(parser->base.why, REFUSAL_FATAL, "No command given to execute.");
		return refusal_hint(parser->base.why,
				    "name one after the options, as in: srun -n2 hostname");
	}
	if (self->no_shell && operands.count) {
		refusal_set(parser->base.why, REFUSAL_ERROR, "--no-shell runs no command");
		return refusal_hint(parser->base.why, "leave out --no-shell, or '%s'",
				    operands.words[0]);
	}
	TaskSpec *tasks = building->tasks;
	tasks->n_argv = self->command == SBATCH ? MAX(operands.count, 1) : operands.count;
	tasks->argv = arena_array(self->pool, char *, tasks->n_argv + 1);
	memcpy(tasks->argv, operands.words, operands.count * sizeof(char *));
	if (self->command == SBATCH)
		tasks->argv[0] = (char *)parser->script.path;
	return true;
}

/* A script for PBS or LSF alone would run with none of the resources that it asks for. */
static bool check_foreign_directives(request_parser *parser, draft *building)
{
	const script_directives *directives = &parser->directives;
	if (!directives->foreign || building->ignore_pbs)
		return true;
	if (directives->settings->len) {
		draft_warn(building, "%s: #PBS and #BSUB lines are ignored", directives->foreign);
		return true;
	}
	refusal_set(parser->base.why, REFUSAL_VALUE, "#PBS and #BSUB directives are not supported");
	refusal_hint(parser->base.why, "rewrite them as #SBATCH lines, or give --ignore-pbs");
	return refusal_locate(parser->base.why, directives->foreign);
}

static bool build_component(request_parser *parser, size_t index)
{
	request *self = parser->request;
	component_plan plan = g_array_index(parser->plans, component_plan, index);
	draft building = parser->base;
	draft_begin(&building, &self->components[index]);
	building.het_group = het_group_of(parser, index);
	if (plan.het_group >= 0)
		building.component->het_group =
			arena_adopt(self->pool, g_strdup_printf("%d", plan.het_group));
	g_autoptr(GPtrArray) settings = settings_of(parser, index);
	if (!apply_settings(&building, settings, plan.part))
		return false;
	if (self->verbosity)
		note_settings(building.notes, settings);
	return (index > 0 || check_foreign_directives(parser, &building)) &&
	       set_command(parser, &building, operands_of(parser, plan.part)) &&
	       finish_component(&building);
}

static bool build_components(request_parser *parser)
{
	request *self = parser->request;
	self->component_count = parser->plans->len;
	self->components = arena_array(self->pool, request_component, self->component_count);
	for (size_t i = 0; i < self->component_count; i++) {
		if (!build_component(parser, i))
			return false;
	}
	const GPtrArray *warnings = parser->directives.warnings;
	JobSpec *job = self->components[0].job;
	job->submit_line = parser->typed;
	job->warnings = arena_array(self->pool, char *, warnings->len + 1);
	for (guint i = 0; i < warnings->len; i++)
		job->warnings[job->n_warnings++] = warnings->pdata[i];
	return true;
}

static char *join_words(arena *pool, int argc, char **argv)
{
	GString *line = g_string_new(NULL);
	for (int i = 0; i < argc; i++)
		g_string_append_printf(line, "%s%s", i ? " " : "", argv[i]);
	g_string_truncate(line, SUBMIT_LINE_MAX_BYTES);
	return arena_adopt(pool, g_string_free(line, FALSE));
}

request *request_build(const request_context *context, request_command command, int argc,
		       char **argv, GPtrArray *notes, refusal *why)
{
	arena *pool = arena_new();
	request *self = arena_alloc(pool, sizeof(request));
	*self = (request){
		.pool = pool, .command = command, .immediate_s = -1, .protocols = WIREUP_DEFAULT
	};
	g_auto(request_parser) parser = {
		.request = self,
		.typed = join_words(pool, argc, argv),
		.directives = { .settings = g_ptr_array_new(), .warnings = g_ptr_array_new() },
		.plans = g_array_new(FALSE, FALSE, sizeof(component_plan)),
	};
	parser.base = (draft){
		context,       pool, self, .why = why, .warnings = parser.directives.warnings,
		.notes = notes
	};
	if (read_sources(&parser, argc, argv) && plan_components(&parser) &&
	    build_components(&parser))
		return g_steal_pointer(&parser.request);
	return NULL;
}

void request_free(request *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->component_count; i++)
		environment_free(self->components[i].exported);
	arena_free(self->pool);
}
