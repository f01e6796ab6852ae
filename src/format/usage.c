/* What a step's tasks have used, for sacct and sstat. A job's line has none of these. */
#include <math.h>

#include "format/common.h"
#include "format/energy_figure.h"
#include "node/launch/usage.h"

static cell spell_time(const row *at, uint64_t used_us)
{
	return cell_duration(at, (int64_t)(used_us / SECOND_US));
}

static cell spell_kb(const row *at, uint64_t kb)
{
	return cell_size(at, kb, 'K');
}

static cell spell_count(const row *at, uint64_t count)
{
	return cell_number(at, (int64_t)count);
}

static cell spell_bytes(const row *at, uint64_t bytes)
{
	static const char units[] = "KMGTP";
	const char *unit = strchr(units, at->style->unit ? at->style->unit : 'M');
	double amount = ldexp((double)bytes, -10 * (int)(unit - units + 1));
	return cell_ranked(bytes ? cell_printf(at, "%.2f%c", amount, *unit) : cell_text("0"),
			   (int64_t)bytes);
}

static cell (*const spellers[USED_COUNT])(const row *, uint64_t) = {
	[USED_CPU_US] = spell_time,      [USED_RSS_KB] = spell_kb,
	[USED_VIRTUAL_KB] = spell_kb,    [USED_MAJOR_FAULTS] = spell_count,
	[USED_READ_BYTES] = spell_bytes, [USED_WRITTEN_BYTES] = spell_bytes,
};

static cell figure(const row *at, used_quantity what, usage_statistic which, usage_aspect shown,
		   bool in_list)
{
	if (!at->step)
		return NO_CELL;
	step_usage used = usage_from_message(at->step->usage);
	const usage_tally *tally = &used.tallies[what];
	usage_extreme end = which == OF_LEAST ? tally->least : tally->most;
	uint64_t value = which == OF_TOTAL || which == OF_AVERAGE ? tally->total : end.value;
	/* Only a sample tells the virtual size, and a short step has none. */
	if (!used.tasks || value == UINT64_MAX || (what == USED_VIRTUAL_KB && !tally->total))
		return NO_CELL;
	if (shown == SHOW_TASK)
		return end.task < UINT32_MAX ? cell_number(at, end.task) : NO_CELL;
	if (shown == SHOW_NODE)
		return end.node < at->step->n_allocs ? cell_hosts(at->step->allocs[end.node]->node)
						     : NO_CELL;
	value /= which == OF_AVERAGE ? used.tasks : 1;
	return (in_list && spellers[what] == spell_bytes ? spell_count : spellers[what])(at, value);
}

cell usage_figure(const row *at, const void *argument)
{
	const usage_choice *asked = argument;
	return figure(at, asked->what, asked->which, asked->shown, false);
}

static void append_item(GString *text, const char *name, cell value)
{
	if (value.text)
		g_string_append_printf(text, "%s%s=%s", text->len ? "," : "", name, value.text);
}

/* Energy is the step's, and cannot be put down to its tasks. */
cell usage_list_in(const row *at, const void *argument)
{
	usage_statistic which = ((const usage_choice *)argument)->which;
	usage_aspect shown = ((const usage_choice *)argument)->shown;
	GString *text = g_string_new(NULL);
	append_item(text, "cpu", figure(at, USED_CPU_US, which, shown, true));
	if (which == OF_TOTAL && at->step && at->step->energy)
		append_item(text, "energy",
			    spell_count(at, energy_joules(at->step->energy->energy_uj)));
	append_item(text, "fs/disk", figure(at, USED_READ_BYTES, which, shown, true));
	append_item(text, "mem", figure(at, USED_RSS_KB, which, shown, true));
	append_item(text, "pages", figure(at, USED_MAJOR_FAULTS, which, shown, true));
	append_item(text, "vmem", figure(at, USED_VIRTUAL_KB, which, shown, true));
	return cell_take(at, g_string_free(text, FALSE));
}

cell usage_list_out(const row *at, const void *argument)
{
	const usage_choice *asked = argument;
	GString *text = g_string_new(NULL);
	append_item(text, "fs/disk",
		    figure(at, USED_WRITTEN_BYTES, asked->which, asked->shown, true));
	return cell_take(at, g_string_free(text, FALSE));
}
