/* One component of a request while its settings are applied: what the table's functions write to.
 * An option whose meaning depends on others leaves a note here, for finish.c. */
#include "base/number.h"
#include "base/timestamp.h"
#include "spec/inputs.h"
#include "spec/internal.h"

void draft_begin(draft *self, request_component *component)
{
	*component = (request_component){ .job = message_new(self->pool, job_spec),
					  .tasks = message_new(self->pool, task_spec),
					  .relative = -1,
					  .ports = -1 };
	self->component = component;
	self->job = component->job;
	self->tasks = component->tasks;
	self->shape = self->job->shape = message_new(self->pool, shape);
	self->streams = self->tasks->streams = message_new(self->pool, streams);
}

bool draft_ask(draft *self, const char *value)
{
	self->why->question = self->current->option->name;
	return false;
}

static bool apply(draft *self, const option_row *row, const char *value)
{
	if (!row->set && !(row->flags & IGNORED)) {
		refusal_set(self->why, REFUSAL_VALUE, "--%s is not supported", row->name);
		return refusal_hint(self->why, "%s", row->help);
	}
	if (setting_asks_for_help(self->current))
		return draft_ask(self, value);
	if (row->flags & IS_PATH && value)
		value = paths_expand_home(self->context, self->pool, value,
					  row->flags & IS_PATTERN);
	if (!row->set || row->set(self, value))
		return true;
	if (value && typography_hint(self->why, value) && self->current->line)
		typography_hint(self->why, self->current->line);
	return false;
}

bool draft_apply(draft *self, const setting *given)
{
	self->current = given;
	return apply(self, given->option, given->value) || refusal_locate(self->why, given->place);
}

bool draft_invalid(draft *self, const char *format, ...)
{
	refusal_set(self->why, REFUSAL_VALUE, "Invalid --%s specification",
		    self->current->option->name);
	g_autofree char *hint = FORMATTED(format);
	return refusal_hint(self->why, "%s", hint);
}

bool draft_unsupported(draft *self, const char *hint)
{
	refusal_set(self->why, REFUSAL_VALUE, "--%s=%s is not supported",
		    self->current->option->name, self->current->value);
	return refusal_hint(self->why, "%s", hint);
}

void draft_reject(draft *self, const char *sentence)
{
	request_command command = self->request->command;
	const char *doing = command == SBATCH   ? "Batch job submission failed"
			    : command == SALLOC ? "Job submit/allocate failed"
						: "Unable to allocate resources";
	if (draft_is_step(self))
		refusal_set(self->why, REFUSAL_ERROR, "Unable to create step for job %u: %s",
			    self->request->job_id, sentence);
	else
		refusal_set(self->why, REFUSAL_ERROR, "%s: %s",
			    self->request->test_only ? "allocation failure" : doing, sentence);
}

void draft_warn(draft *self, const char *format, ...)
{
	g_ptr_array_add(self->warnings, arena_adopt(self->pool, FORMATTED(format)));
}

bool draft_number(draft *self, const char *value, uint32_t min, uint32_t max, uint32_t *number)
{
	if (number_parse_u32(value, min, max, number))
		return true;
	refusal_set(self->why, REFUSAL_ERROR, "Invalid numeric value \"%s\" for --%s.", value,
		    self->current->option->name);
	return refusal_hint(self->why, "give a whole number from %u to %u", min, max);
}

/* Marks the field as present. */
static void *field_of_row(draft *self)
{
	const option_row *row = self->current->option;
	void *owner = row->into.owner ? G_STRUCT_MEMBER(void *, self, row->into.owner) : self;
	if (row->into.presence)
		G_STRUCT_MEMBER(protobuf_c_boolean, owner, row->into.presence) = true;
	return G_STRUCT_MEMBER_P(owner, row->into.member);
}

bool draft_set_text(draft *self, const char *value)
{
	*(char **)field_of_row(self) = draft_text(self, value);
	return true;
}

bool draft_set_flag(draft *self, const char *value)
{
	if (self->current->option->into.size == sizeof(bool))
		*(bool *)field_of_row(self) = true;
	else
		*(protobuf_c_boolean *)field_of_row(self) = true;
	return true;
}

bool draft_set_count(draft *self, const char *value)
{
	return draft_number(self, value, 1, self->current->option->most, field_of_row(self));
}

bool draft_time(draft *self, const char *value, int64_t *when_us)
{
	return timestamp_parse(value, clock_now_us(), TIMESTAMP_FUTURE, when_us) ||
	       draft_invalid(self,
			     "'%s' is not a time such as 16:00, now+1hour or 2035-01-02T03:04",
			     value);
}

char *draft_text(draft *self, const char *value)
{
	return *value ? arena_strdup(self->pool, value) : NULL;
}

bool draft_clashes(draft *self, const setting **last)
{
	const setting *before = *last;
	const setting *now = *last = self->current;
	return before && before->option != now->option && before->origin == now->origin &&
	       before->part == now->part && now->origin != FROM_JOB;
}

bool draft_choose_memory(draft *self)
{
	if (draft_clashes(self, &self->memory)) {
		refusal_set(self->why, REFUSAL_FATAL,
			    "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
		return refusal_hint(self->why, "keep one of them");
	}
	Shape *shape = self->shape;
	shape->has_memory_mb = shape->memory_per_cpu = shape->has_memory_per_gpu_mb = false;
	shape->memory_mb = shape->memory_per_gpu_mb = 0;
	self->component->inherited &= ~(unsigned)INHERITED_MEMORY;
	return true;
}

bool draft_is_inherited(const draft *self, const setting *given)
{
	/* No job sets the variables of --gres. */
	return given && given->origin == FROM_VARIABLE && self->request->command == SRUN &&
	       inputs_job_id(self->context) && strcmp(given->option->name, "gres") != 0;
}
