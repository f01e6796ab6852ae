#include "spec/setting.h"

#include <string.h>

const setting *setting_find(const GPtrArray *settings, const char *name)
{
	for (guint i = settings->len; i > 0; i--) {
		const setting *each = settings->pdata[i - 1];
		if (!strcmp(each->option->name, name))
			return each;
	}
	return NULL;
}

bool setting_asks_for_help(const setting *given)
{
	return given->option->flags & EXPLAINS && !g_strcmp0(given->value, "help");
}
