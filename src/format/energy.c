/* The cells about energy. Where nothing was metered they have no value, rather than one of 0. */
#include "format/common.h"
#include "format/energy_figure.h"

static const EnergyFigure *figure_of(const row *at)
{
	return at->step ? at->step->energy : at->job->energy;
}

cell energy_consumed_raw(const row *at)
{
	const EnergyFigure *figure = figure_of(at);
	return figure ? cell_number(at, (int64_t)energy_joules(figure->energy_uj)) : NO_CELL;
}

cell energy_consumed(const row *at)
{
	const EnergyFigure *figure = figure_of(at);
	if (!figure || at->style->keep_units)
		return energy_consumed_raw(at);
	return cell_ranked(cell_take(at, energy_format_joules(figure->energy_uj)),
			   (int64_t)energy_joules(figure->energy_uj));
}

cell energy_method(const row *at)
{
	const EnergyFigure *figure = figure_of(at);
	return figure ? cell_text(energy_method_name(figure->method)) : NO_CELL;
}

cell energy_coverage(const row *at)
{
	const EnergyFigure *figure = figure_of(at);
	if (!figure)
		return NO_CELL;
	unsigned percent = energy_percent(figure->coverage);
	return cell_ranked(cell_printf(at, "%u%%", percent), percent);
}

void energy_append_tres(const row *at, GString *text)
{
	const EnergyFigure *figure = figure_of(at);
	if (figure)
		g_string_append_printf(text, ",energy=%" PRIu64, energy_joules(figure->energy_uj));
}

/* "n/s" is Slurm's word for a reading that a node does not support. */
static void append_reading(GString *text, const char *label, bool known, uint32_t watts)
{
	if (known)
		g_string_append_printf(text, "%s%u", label, watts);
	else
		g_string_append_printf(text, "%sn/s", label);
}

void energy_append_watts(const row *at, GString *text)
{
	const NodeRecord *node = at->cluster->nodes[at->places[0]];
	append_reading(text, "\nCurrentWatts=", node->has_current_watts, node->current_watts);
	append_reading(text, " AveWatts=", node->has_average_watts, node->average_watts);
	if (node->watts_estimated)
		g_string_append(text, " WattsMethod=estimated");
}
