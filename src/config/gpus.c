#include "config/gres_conf.h"
#include "config/values.h"

/* The text is kept, since gres.conf has a say in what it means. */
static bool parse_gres(const key *row, const char *text, void *field, GError **error)
{
	g_autoptr(GArray) items = gres_conf_parse_key(text, error);
	*(const char **)field = text;
	return items != NULL;
}

static const value_type gres = { parse_gres };

const key gpu_keys[] = {
	{ "Gres", NODE(gres), &gres },
	{ 0 },
};
