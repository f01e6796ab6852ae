/* A report from the cluster's tables. Slots are merged within a device only, so reading each device
 * in one piece counts every amount once, whatever is committed between the pieces. */
#include "base/clock.h"
#include "energy/ledger/internal.h"

#define SLOTS_IN_A_PIECE 10000

typedef struct {
	amounts sum;
	period span;
} device_sum;

static void add_power(ledger_report *self, period span, uint64_t jobs_uj, uint64_t rest_uj)
{
	if (!self->query->with_power || span.start_us >= span.end_us)
		return;
	curve_add(&self->power, span, jobs_uj + rest_uj);
	curve_add(&self->jobs_power, span, jobs_uj);
}

static void add_slot(ledger_report *self, statement *slot, device_sum *device)
{
	period span = { sqlite3_column_int64(slot, 0), sqlite3_column_int64(slot, 1) };
	period within = { MAX(span.start_us, self->window.start_us),
			  MIN(span.end_us, self->window.end_us) };
	uint64_t used_uj = period_share(column_amount(slot, 2), span, self->window);
	amounts part = {
		.method = sqlite3_column_int(slot, 4),
		.span_us = (double)period_share(column_amount(slot, 5), span, self->window),
		.covered_us = (double)period_share(column_amount(slot, 6), span, self->window),
	};
	if (sqlite3_column_type(slot, 7) != SQLITE_NULL) {
		part.jobs_uj = used_uj;
		report_add_association(self, sqlite3_column_int64(slot, 7), column_text(slot, 8),
				       &part);
		device->sum.jobs_uj += used_uj;
		add_power(self, within, used_uj, 0);
		/* However it was divided, the device's own total was measured. */
		if (part.method && part.method != ENERGY_METHOD__ENERGY_ESTIMATED)
			part.method = ENERGY_METHOD__ENERGY_MEASURED;
	} else {
		uint64_t other_uj = period_share(column_amount(slot, 3), span, self->window);
		device->sum.idle_uj += used_uj;
		device->sum.other_uj += other_uj;
		add_power(self, within, 0, used_uj + other_uj);
		device->sum.covered_us += part.covered_us;
	}
	device->sum.method = MAX(device->sum.method, part.method);
	device->span.start_us = MIN(device->span.start_us, within.start_us);
	device->span.end_us = MAX(device->span.end_us, within.end_us);
}

/* Returns the number of slots. */
static size_t add_device(ledger_report *self, store *source, statement *device, GError **why)
{
	g_autoptr(statement) slot = store_prepare(
		source, why,
		"SELECT start_us, end_us, used_uj, other_uj, method, span_us, covered_us, uid,"
		" account FROM energy_slots LEFT JOIN energy_payers ON id = payer"
		" WHERE device = ?1 AND slot_us > ?2 AND end_us > ?2"
		" AND (start_us < ?3 OR end_us <= ?3)",
		"iii", self->last_device, self->window.start_us, self->window.end_us);
	device_sum total = { .span = { TIME_NEVER, 0 } };
	size_t count = 0;
	for (; store_next_row(source, slot, why); count++)
		add_slot(self, slot, &total);
	if (!count)
		return 0;
	/* From first to last, so that time with no batch at all counts as not covered. */
	total.sum.span_us = (double)(total.span.end_us - total.span.start_us);
	report_add_totals(self, &total.sum, total.span);
	report_add_device(self, column_text(device, 1), column_text(device, 1),
			  column_text(device, 2), column_text(device, 3), &total.sum);
	return count;
}

bool report_advance_cluster(ledger_report *self, store *source, bool *done, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) device = store_prepare(
		source, &why,
		"SELECT id, node, uid, detail FROM energy_devices WHERE id > ? ORDER BY id", "i",
		self->last_device);
	size_t slots = 0;
	while (!why && slots < SLOTS_IN_A_PIECE && store_next_row(source, device, &why)) {
		self->last_device = sqlite3_column_int64(device, 0);
		slots += 1 + add_device(self, source, device, &why);
	}
	*done = slots < SLOTS_IN_A_PIECE;
	return no_failure(why, error);
}
