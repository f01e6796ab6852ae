#include "cmd/slipway/report/timeline_rows.h"

#include "base/bitset.h"
#include "base/hostlist.h"
#include "base/limits.h"

static void lane_free(void *item)
{
	g_free(((lane *)item)->node);
	g_free(item);
}

lanes *lanes_new(resource kind)
{
	lanes *self = g_new0(lanes, 1);
	self->kind = kind;
	self->all = g_ptr_array_new_with_free_func(lane_free);
	self->by_node = g_hash_table_new(g_str_hash, g_str_equal);
	self->marks = g_array_new(FALSE, FALSE, sizeof(mark));
	return self;
}

void lanes_free(lanes *self)
{
	if (!self)
		return;
	lanes_drop_marks(self);
	g_hash_table_unref(self->by_node);
	g_ptr_array_unref(self->all);
	g_free(self);
}

void lanes_add_node(lanes *self, const char *node, uint32_t size)
{
	if (!size)
		return;
	lane *found = g_hash_table_lookup(self->by_node, node);
	if (!found) {
		found = g_memdup2(&(lane){ g_strdup(node) }, sizeof(lane));
		g_ptr_array_add(self->all, found);
		g_hash_table_insert(self->by_node, found->node, found);
	}
	found->size = MAX(found->size, size);
}

static bitset held_of(const lanes *self, const Share *share)
{
	bitset held = { 0 };
	if (self->kind == RESOURCE_CPUS)
		bitset_parse(&held, share->cpus, NODE_MAX_CPUS);
	for (uint32_t i = 0; self->kind == RESOURCE_GPUS && i < NODE_MAX_GPUS; i++) {
		if (share->gpus >> i & 1)
			bitset_add(&held, i);
	}
	return held;
}

void lanes_add_share(lanes *self, const Share *share)
{
	g_auto(bitset) held = held_of(self, share);
	int last = -1;
	for (int next = bitset_next(&held, 0); next >= 0; next = bitset_next(&held, next + 1))
		last = next;
	lanes_add_node(self, share->node, (uint32_t)(last + 1));
}

static int by_node(const void *a, const void *b)
{
	return hostlist_compare((*(lane *const *)a)->node, (*(lane *const *)b)->node);
}

void lanes_close(lanes *self)
{
	g_ptr_array_sort(self->all, by_node);
	for (guint i = 0; i < self->all->len; i++) {
		lane *each = self->all->pdata[i];
		each->index = i;
		self->size += each->size;
	}
	self->lanes_in_band = MAX((self->all->len + LANES_MAX_BANDS - 1) / LANES_MAX_BANDS, 1);
	self->band_count = (self->all->len + self->lanes_in_band - 1) / self->lanes_in_band;
}

void lanes_drop_marks(lanes *self)
{
	g_clear_pointer(&self->marks, g_array_unref);
}

static void add_mark(lanes *self, uint32_t run, const lane *in, uint32_t number)
{
	mark added = { run, in->index + (double)number / in->size,
		       in->index + (double)(number + 1) / in->size };
	GArray *marks = self->marks;
	mark *last = marks->len ? &g_array_index(marks, mark, marks->len - 1) : NULL;
	if (last && last->run == run && last->bottom == added.top)
		last->bottom = added.bottom;
	else if (marks->len < LANES_MAX_MARKS)
		g_array_append_val(marks, added);
	else
		lanes_drop_marks(self);
}

void lanes_add_job(lanes *self, const JobRecord *job, uint32_t run, span window, span ran)
{
	double in_band[LANES_MAX_BANDS] = { 0 };
	for (size_t i = 0; i < job->n_shares; i++) {
		const lane *in = g_hash_table_lookup(self->by_node, job->shares[i]->node);
		if (!in)
			continue;
		g_auto(bitset) held = held_of(self, job->shares[i]);
		in_band[in->index / self->lanes_in_band] += bitset_count(&held);
		for (int next = bitset_next(&held, 0);
		     self->marks && next >= 0 && (uint32_t)next < in->size;
		     next = bitset_next(&held, next + 1))
			add_mark(self, run, in, (uint32_t)next);
	}
	for (uint32_t band = 0; band < self->band_count; band++) {
		if (in_band[band] > 0)
			series_add(&self->held[band], window, ran, in_band[band]);
	}
}

uint64_t lanes_band_size(const lanes *self, uint32_t band)
{
	uint64_t size = 0;
	uint32_t end = MIN((band + 1) * self->lanes_in_band, self->all->len);
	for (uint32_t i = band * self->lanes_in_band; i < end; i++)
		size += ((const lane *)self->all->pdata[i])->size;
	return size;
}
