#include "node/launch/gpu_bind.h"

#include "base/number.h"
#include "node/launch/bind.h"

static bool skip(const char **text, const char *word)
{
	bool found = g_str_has_prefix(*text, word);
	*text += found ? strlen(word) : 0;
	return found;
}

/* "3", "0x3" or "0x3*4". Only a mask is hexadecimal without its prefix. */
static bool add_item(GArray *masks, const char *item, bool is_mask)
{
	g_auto(GStrv) parts = g_strsplit(item, "*", 2);
	const char *digits = parts[0] ? parts[0] : "";
	unsigned base = skip(&digits, "0x") || skip(&digits, "0X") ? 16 : 10;
	g_auto(bitset) mask = { 0 };
	guint64 number = 0;
	uint32_t repeats = 1;
	if (!(is_mask ? bind_parse_mask(digits, NODE_MAX_GPUS, &mask)
		      : g_ascii_string_to_unsigned(digits, base, 0, NODE_MAX_GPUS - 1, &number,
						   NULL)) ||
	    (parts[1] && !number_parse_u32(parts[1], 1, NODE_MAX_TASKS, &repeats)))
		return false;
	if (!is_mask)
		bitset_add(&mask, (uint32_t)number);
	for (; repeats > 0 && masks->len < NODE_MAX_TASKS; repeats--) {
		g_array_set_size(masks, masks->len + 1);
		bitset_add_all(&g_array_index(masks, bitset, masks->len - 1), &mask);
	}
	return true;
}

static bool parse_list(gpu_bind *self, const char *text, bool is_mask, GError **error)
{
	self->type = GPU_BIND_LIST;
	self->masks = array_with_clear(sizeof(bitset), (GDestroyNotify)bitset_clear);
	g_auto(GStrv) items = g_strsplit(*text ? text : ",", ",", -1);
	for (char **item = items; *item; item++) {
		if (!add_item(self->masks, *item, is_mask))
			return fail(error, ERROR_INVALID,
				    "'%.40s' is not %s; give a list such as %s", *item,
				    is_mask ? "a mask of GPUs" : "a GPU's number",
				    is_mask ? "0x3,0xc*2" : "1,0*2");
	}
	return true;
}

static bool parse_count(gpu_bind *self, gpu_bind_type type, const char *text, uint32_t most,
			GError **error)
{
	self->type = type;
	return number_parse_u32(text, 1, most, &self->count) ||
	       fail(error, ERROR_INVALID, "give a count from 1 to %u after the ':'", most);
}

bool gpu_bind_parse(gpu_bind *self, const char *text, GError **error)
{
	*self = (gpu_bind){ .verbose = skip(&text, "verbose,") || !strcmp(text, "verbose") };
	if (skip(&text, "map_gpu:"))
		return parse_list(self, text, false, error);
	if (skip(&text, "mask_gpu:"))
		return parse_list(self, text, true, error);
	if (skip(&text, "per_task:"))
		return parse_count(self, GPU_BIND_PER_TASK, text, NODE_MAX_GPUS, error);
	if (skip(&text, "single:"))
		return parse_count(self, GPU_BIND_SINGLE, text, NODE_MAX_TASKS, error);
	if (!strcmp(text, "none"))
		self->type = GPU_BIND_NONE;
	else if (!strcmp(text, "closest"))
		self->type = GPU_BIND_CLOSEST;
	return self->type != GPU_BIND_UNSET || !strcmp(text, "verbose") ||
	       fail(error, ERROR_INVALID,
		    "give none, closest, per_task:N, single:TASKS, map_gpu:LIST or mask_gpu:LIST, "
		    "perhaps after 'verbose,'");
}

void gpu_bind_clear(gpu_bind *self)
{
	g_clear_pointer(&self->masks, g_array_unref);
}

bool gpu_bind_check(const gpu_bind *self, const bitset *held, uint32_t tasks, GError **error)
{
	uint32_t count = bitset_count(held);
	for (uint32_t i = 0; self->masks && count && i < MIN(tasks, self->masks->len); i++) {
		int beyond = bitset_next(&g_array_index(self->masks, bitset, i), (int)count);
		if (beyond >= 0)
			return fail(
				error, ERROR_INVALID,
				"--gpu-bind names GPU %d, but the step has %u here, counted from 0",
				beyond, count);
	}
	return true;
}

/* Whether a task sees the GPU at `place` among the `count` that its step holds. */
static bool sees(const gpu_bind *self, uint32_t local_id, uint32_t place, uint32_t count)
{
	if (self->type == GPU_BIND_PER_TASK)
		return (place + count - local_id * self->count % count) % count < self->count;
	if (self->type == GPU_BIND_SINGLE)
		return place == local_id / self->count % count;
	return !self->masks ||
	       bitset_has(&g_array_index(self->masks, bitset, local_id % self->masks->len), place);
}

bitset gpu_bind_choose(const gpu_bind *self, const bitset *held, uint32_t local_id,
		       const bitset *near)
{
	bitset chosen = { 0 };
	uint32_t count = bitset_count(held);
	uint32_t place = 0;
	for (int gpu = -1; count && (gpu = bitset_next(held, gpu + 1)) >= 0; place++) {
		if (self->type == GPU_BIND_CLOSEST ? bitset_has(near, (uint32_t)gpu)
						   : sees(self, local_id, place, count))
			bitset_add(&chosen, (uint32_t)gpu);
	}
	if (!chosen.word_count)
		bitset_add_all(&chosen, held);
	return chosen;
}
