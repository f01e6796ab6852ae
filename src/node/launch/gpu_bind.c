#include "node/launch/gpu_bind.h"

#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "core/resource/gpus.h"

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
	unsigned base = skip(&digits, "0x") || skip(&digits, "0X") || is_mask ? 16 : 10;
	guint64 number = 0;
	uint32_t repeats = 1;
	if (!g_ascii_string_to_unsigned(digits, base, is_mask,
					is_mask ? UINT64_MAX : NODE_MAX_GPUS - 1, &number, NULL) ||
	    (parts[1] && !number_parse_u32(parts[1], 1, NODE_MAX_TASKS, &repeats)))
		return false;
	uint64_t mask = is_mask ? number : UINT64_C(1) << number;
	for (; repeats > 0 && masks->len < NODE_MAX_TASKS; repeats--)
		g_array_append_val(masks, mask);
	return true;
}

static bool parse_list(gpu_bind *self, const char *text, bool is_mask, GError **error)
{
	self->type = GPU_BIND_LIST;
	self->masks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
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

bool gpu_bind_check(const gpu_bind *self, uint64_t held, uint32_t tasks, GError **error)
{
	uint32_t count = gpus_count(held);
	for (uint32_t i = 0; self->masks && count && i < MIN(tasks, self->masks->len); i++) {
		int last = 63 - __builtin_clzll(g_array_index(self->masks, uint64_t, i));
		if ((uint32_t)last >= count)
			return fail(
				error, ERROR_INVALID,
				"--gpu-bind names GPU %d, but the step has %u here, counted from 0",
				last, count);
	}
	return true;
}

/* From places among the GPUs that are held to the GPUs themselves. */
static uint64_t pick(uint64_t held, uint64_t places)
{
	uint64_t set = 0;
	for (; held; held &= held - 1, places >>= 1)
		set |= places & 1 ? held & -held : 0;
	return set;
}

uint64_t gpu_bind_choose(const gpu_bind *self, uint64_t held, uint32_t local_id, uint64_t near)
{
	uint32_t count = gpus_count(held);
	uint64_t places = 0;
	switch (count ? self->type : GPU_BIND_NONE) {
	case GPU_BIND_CLOSEST:
		return held & near ? held & near : held;
	case GPU_BIND_PER_TASK:
		for (uint32_t i = 0; i < self->count; i++)
			places |= UINT64_C(1) << (local_id * self->count + i) % count;
		return pick(held, places);
	case GPU_BIND_SINGLE:
		return pick(held, UINT64_C(1) << local_id / self->count % count);
	case GPU_BIND_LIST:
		return pick(held,
			    g_array_index(self->masks, uint64_t, local_id % self->masks->len));
	default:
		return held;
	}
}
