/* The functions of the rows --cpu-bind and --mem-bind. They refuse a value that the nodes would. */
#include "spec/draft.h"

#include "node/launch/bind.h"
#include "spec/inputs.h"

static const struct {
	const char *variable;
	refusal_kind kind;
	const char *hint;
} subjects[] = {
	[BIND_CPUS] = { "SLURM_CPU_BIND", REFUSAL_ERROR,
			"give a type such as cores, or a list such as map_cpu:0,2 or "
			"mask_cpu:0x3*2,0xc; --cpu-bind=help names them all" },
	[BIND_MEMORY] = { "SLURM_MEM_BIND", REFUSAL_VALUE,
			  "give none, local or rank, or a list such as map_mem:0,1 or "
			  "mask_mem:0x1*2,0x2; verbose and prefer may come first" },
};

static bool set_binding(draft *self, bind_subject subject, const char *value, char **text)
{
	g_auto(bind_spec) spec = { 0 };
	g_autoptr(GError) error = NULL;
	if (!bind_parse(&spec, subject, value, &error)) {
		refusal_set(self->why, subjects[subject].kind, "%s", error->message);
		return refusal_hint(self->why, "%s", subjects[subject].hint);
	}
	/* A variable that only asks for the report holds for whatever type the options name. */
	bool always_verbose =
		!g_strcmp0(inputs_get(self->context, subjects[subject].variable), "verbose");
	*text = always_verbose && spec.type != BIND_DEFAULT
			? arena_adopt(self->pool, g_strconcat("verbose,", value, NULL))
			: draft_text(self, value);
	return true;
}

bool binding_set_cpus(draft *self, const char *value)
{
	self->cpu_bind_origin = self->current->origin;
	return set_binding(self, BIND_CPUS, value, &self->tasks->cpu_bind);
}

bool binding_set_memory(draft *self, const char *value)
{
	return set_binding(self, BIND_MEMORY, value, &self->tasks->mem_bind);
}
