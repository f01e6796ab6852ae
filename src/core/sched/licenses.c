/* Licences: counts in the cluster's vector, which a job holds from its start until it has ended.
 * A job that asks for one which the config has since lost, or has too few of, waits. */
#include "core/sched/policy_state.h"

void licenses_count(tres_vector *counts, const char *list)
{
	g_autoptr(GArray) items = licenses_parse(list, NULL);
	for (guint i = 0; items && i < items->len; i++) {
		const license_item *each = &g_array_index(items, license_item, i);
		tres_add(counts, tres_intern(LICENSE_PREFIX, each->name), each->count);
	}
}

static void add_to_cluster(core *self, const char *list, int sign)
{
	g_auto(tres_vector) totals = { 0 };
	licenses_count(&totals, list);
	tres_add_all(&self->capacity.cluster, &totals, sign);
	tres_add_all(&self->available.cluster, &totals, sign);
}

void licenses_configure(core *self, const char *former, const char *list)
{
	if (former == list)
		return;
	add_to_cluster(self, former, -1);
	add_to_cluster(self, list, 1);
	self->policy->changes++;
	self->must_schedule = true;
}

bool licenses_admit(const core *self, const job *target, GError **error)
{
	if (!target->spec->licenses)
		return true;
	g_autoptr(GArray) items = licenses_parse(target->spec->licenses, error);
	if (!items)
		return false;
	if (items->len && target->het_offset)
		return fail(error, ERROR_LICENSE,
			    "only the first component of a job may ask for licences");
	g_auto(tres_vector) asked = { 0 };
	FOR_ELEMENTS (const license_item *, each, items) {
		tres_id id = tres_find(LICENSE_PREFIX, each->name);
		int64_t total = tres_get(&self->capacity.cluster, id);
		if (!total)
			return fail(error, ERROR_LICENSE,
				    "this cluster has no licence '%s'; 'scontrol show licenses' "
				    "lists them",
				    each->name);
		tres_add(&asked, id, each->count);
		if (asked.of[id] > total)
			return fail(error, ERROR_LICENSE,
				    "this cluster has only %" PRId64 " of the licence '%s'", total,
				    each->name);
	}
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(LicenseRecord *const *)a)->name, (*(LicenseRecord *const *)b)->name);
}

GPtrArray *scheduler_licenses(core *self, arena *pool)
{
	policy_catch_up(self);
	GPtrArray *all = g_ptr_array_new();
	for (tres_id id = TRES_FIXED; id < self->capacity.cluster.length; id++) {
		if (!self->capacity.cluster.of[id])
			continue;
		LicenseRecord *record = message_new(pool, license_record);
		record->name = (char *)tres_name(id) + strlen(LICENSE_PREFIX);
		record->total = self->capacity.cluster.of[id];
		record->used = record->total - tres_get(&self->available.cluster, id);
		g_ptr_array_add(all, record);
	}
	g_ptr_array_sort(all, by_name);
	return all;
}
