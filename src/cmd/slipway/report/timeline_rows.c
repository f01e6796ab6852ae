#include "cmd/slipway/report/timeline_rows.h"

#include "base/bitset.h"
#include "base/hostlist.h"
#include "base/limits.h"

static void row_free(void *item)
{
	g_free(((timeline_row *)item)->node);
	g_free(item);
}

timeline_rows *timeline_rows_new(resource kind)
{
	timeline_rows *self = g_new0(timeline_rows, 1);
	self->kind = kind;
	self->all = g_ptr_array_new_with_free_func(row_free);
	self->by_node = g_hash_table_new(g_str_hash, g_str_equal);
	self->boxes = g_array_new(FALSE, FALSE, sizeof(timeline_box));
	return self;
}

void timeline_rows_free(timeline_rows *self)
{
	if (!self)
		return;
	timeline_rows_drop_boxes(self);
	g_hash_table_unref(self->by_node);
	g_ptr_array_unref(self->all);
	g_free(self);
}

void timeline_rows_add_node(timeline_rows *self, const char *node, uint32_t size)
{
	if (!size)
		return;
	timeline_row *found = g_hash_table_lookup(self->by_node, node);
	if (!found) {
		found = g_memdup2(&(timeline_row){ g_strdup(node) }, sizeof(timeline_row));
		g_ptr_array_add(self->all, found);
		g_hash_table_insert(self->by_node, found->node, found);
	}
	found->size = MAX(found->size, size);
}

static bitset held_of(const timeline_rows *self, const Share *share)
{
	bitset held = { 0 };
	if (self->kind == RESOURCE_CPUS)
		bitset_parse(&held, share->cpus, NODE_MAX_CPUS);
	else
		bitset_add_all(&held, message_bitset(share, gpus));
	return held;
}

void timeline_rows_add_share(timeline_rows *self, const Share *share)
{
	g_auto(bitset) held = held_of(self, share);
	int last = -1;
	for (int next = bitset_next(&held, 0); next >= 0; next = bitset_next(&held, next + 1))
		last = next;
	timeline_rows_add_node(self, share->node, (uint32_t)(last + 1));
}

static int by_node(const void *a, const void *b)
{
	return hostlist_compare((*(timeline_row *const *)a)->node,
				(*(timeline_row *const *)b)->node);
}

void timeline_rows_close(timeline_rows *self)
{
	g_ptr_array_sort(self->all, by_node);
	for (guint i = 0; i < self->all->len; i++) {
		timeline_row *each = self->all->pdata[i];
		each->index = i;
		self->size += each->size;
	}
	self->rows_in_band = MAX((self->all->len + TIMELINE_MAX_BANDS - 1) / TIMELINE_MAX_BANDS, 1);
	self->band_count = (self->all->len + self->rows_in_band - 1) / self->rows_in_band;
}

void timeline_rows_drop_boxes(timeline_rows *self)
{
	g_clear_pointer(&self->boxes, g_array_unref);
}

static void add_box(timeline_rows *self, uint32_t run, const timeline_row *in, uint32_t number)
{
	timeline_box added = { run, in->index + (double)number / in->size,
			       in->index + (double)(number + 1) / in->size };
	GArray *boxes = self->boxes;
	timeline_box *last =
		boxes->len ? &g_array_index(boxes, timeline_box, boxes->len - 1) : NULL;
	if (last && last->run == run && last->bottom == added.top)
		last->bottom = added.bottom;
	else if (boxes->len < TIMELINE_MAX_BOXES)
		g_array_append_val(boxes, added);
	else
		timeline_rows_drop_boxes(self);
}

void timeline_rows_add_job(timeline_rows *self, const JobRecord *job, uint32_t run, span window,
			   span ran)
{
	double in_band[TIMELINE_MAX_BANDS] = { 0 };
	for (size_t i = 0; i < job->n_shares; i++) {
		const timeline_row *in = g_hash_table_lookup(self->by_node, job->shares[i]->node);
		if (!in)
			continue;
		g_auto(bitset) held = held_of(self, job->shares[i]);
		in_band[in->index / self->rows_in_band] += bitset_count(&held);
		for (int next = bitset_next(&held, 0);
		     self->boxes && next >= 0 && (uint32_t)next < in->size;
		     next = bitset_next(&held, next + 1))
			add_box(self, run, in, (uint32_t)next);
	}
	for (uint32_t band = 0; band < self->band_count; band++) {
		if (in_band[band] > 0)
			series_add(&self->held[band], window, ran, in_band[band]);
	}
}

uint64_t timeline_rows_band_size(const timeline_rows *self, uint32_t band)
{
	uint64_t size = 0;
	uint32_t end = MIN((band + 1) * self->rows_in_band, self->all->len);
	for (uint32_t i = band * self->rows_in_band; i < end; i++)
		size += ((const timeline_row *)self->all->pdata[i])->size;
	return size;
}
