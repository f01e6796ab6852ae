/* The cluster's tables. An entry goes to the slot in which it ends, and keeps the times from its
 * first amount to its last, so a window has to divide only what really lies across its edge. */
#include "base/clock.h"
#include "energy/ledger/internal.h"

#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
#define TIDY_EVERY_US (20 * MINUTE_US)

/* New slots are a second wide. Each width is a multiple of the one before. */
static const struct {
	int64_t age_us, width_us;
} tiers[] = {
	{ HOUR_US, 5 * MINUTE_US },
	{ DAY_US, HOUR_US },
	{ 14 * DAY_US, DAY_US },
	{ 400 * DAY_US, 30 * DAY_US },
};

#define ADD_TO_SLOT                                                                                \
	" ON CONFLICT (device, slot_us, payer) DO UPDATE SET"                                      \
	" start_us = min(start_us, excluded.start_us), end_us = max(end_us, excluded.end_us),"     \
	" used_uj = used_uj + excluded.used_uj, other_uj = other_uj + excluded.other_uj,"          \
	" method = max(method, excluded.method), span_us = span_us + excluded.span_us,"            \
	" covered_us = covered_us + excluded.covered_us"
#define TOO_NARROW " FROM energy_slots WHERE device = ?1 AND slot_us < ?2 AND slot_us % ?3"

bool slots_add(store *self, const slot_entry *entry, GError **error)
{
	int64_t end_us = MAX(entry->span.end_us, 1);
	int64_t slot_us = (end_us + SECOND_US - 1) / SECOND_US * SECOND_US;
	return store_execute(
		self, error,
		"INSERT INTO energy_slots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)" ADD_TO_SLOT,
		"iiiiiiiiii", entry->device, slot_us, entry->association, entry->span.start_us,
		end_us, (int64_t)entry->used_uj, (int64_t)entry->other_uj, entry->method,
		(int64_t)entry->span_us, (int64_t)entry->covered_us);
}

static bool tidy(store *self, int64_t device, int64_t now_us, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
		int64_t width_us = tiers[i].width_us;
		int64_t before_us = (now_us - tiers[i].age_us) / width_us * width_us;
		if (!store_execute(
			    self, error,
			    "INSERT INTO energy_slots SELECT device, (slot_us / ?3 + 1) * ?3,"
			    " payer, start_us, end_us, used_uj, other_uj, method, span_us,"
			    " covered_us" TOO_NARROW ADD_TO_SLOT,
			    "iii", device, before_us, width_us) ||
		    !store_execute(self, error, "DELETE" TOO_NARROW, "iii", device, before_us,
				   width_us))
			return false;
	}
	return true;
}

static char *describe(const EnergyDevice *device)
{
	if (g_str_equal(device->source, "estimate"))
		return g_strdup_printf("%.255s", device->name);
	return g_strdup_printf("%.255s (%.32s%s)", device->name, device->source,
			       device->integrated ? ", from power samples" : "");
}

bool slots_open_device(store *self, const EnergyBatch *batch, const EnergyDevice *device,
		       int64_t *id, GError **error)
{
	GError *why = NULL;
	statement *query =
		store_prepare(self, &why,
			      "SELECT id FROM energy_devices WHERE node = ? AND uid = ?"
			      " AND abs(tidied_us - ?) < ?",
			      "ttii", batch->node, device->id, batch->end_us, TIDY_EVERY_US);
	*id = 0;
	if (!ledger_read_number(self, query, &why, id) || *id)
		return no_failure(why, error);
	g_autofree char *detail = describe(device);
	if (!store_execute(self, error,
			   "INSERT INTO energy_devices VALUES (NULL, ?1, ?2, ?3, ?4)"
			   " ON CONFLICT (node, uid) DO UPDATE SET detail = ?3, tidied_us = ?4",
			   "ttti", batch->node, device->id, detail, batch->end_us))
		return false;
	query = store_prepare(self, &why,
			      "SELECT id FROM energy_devices WHERE node = ? AND uid = ?", "tt",
			      batch->node, device->id);
	/* A node's clock may be far ahead, and must not make all slots old. */
	if (ledger_read_number(self, query, &why, id))
		tidy(self, *id, MIN(batch->end_us, clock_now_us()), &why);
	return no_failure(why, error);
}

bool slots_find_association(store *self, uint32_t uid, const char *account, int64_t *id,
			    GError **error)
{
	GError *why = NULL;
	const char *name = account ? account : "";
	statement *query = store_prepare(
		self, &why, "SELECT id FROM energy_payers WHERE uid = ? AND account = ?", "it",
		(int64_t)uid, name);
	*id = 0;
	if (ledger_read_number(self, query, &why, id) && !*id &&
	    store_execute(self, &why, "INSERT INTO energy_payers VALUES (NULL, ?, ?)", "it",
			  (int64_t)uid, name))
		*id = sqlite3_last_insert_rowid(self->db);
	return no_failure(why, error);
}
