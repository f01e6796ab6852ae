#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "config/values.h"

static bool parse_gres(const key *row, const char *text, void *field, GError **error)
{
	const char *count = !*text ? "0" : is_word(text, "gpu") ? "1" : NULL;
	if (!g_ascii_strncasecmp(text, "gpu:", strlen("gpu:")))
		count = text + strlen("gpu:");
	return (count && number_parse_u32(count, 0, NODE_MAX_GPUS, field)) ||
	       fail(error, ERROR_INVALID, "give gpu:COUNT, with no type and at most %u",
		    NODE_MAX_GPUS);
}

static const value_type gres = { parse_gres };

const key gpu_keys[] = {
	{ "Gres", NODE(gpus), &gres },
	{ 0 },
};
