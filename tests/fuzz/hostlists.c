/* A list that is folded again names the same hosts. */
#include "base/hostlist.h"
#include "fuzz.h"

#define MOST_COMPARED 2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(text, &error);
	g_assert(!names != !error);
	if (!names || names->len > MOST_COMPARED)
		return 0;
	g_autofree char *folded = hostlist_fold((const char *const *)names->pdata, names->len);
	g_autoptr(GPtrArray) again = hostlist_expand(folded, NULL);
	g_assert(again && again->len == names->len);
	for (guint i = 0; i < names->len; i++)
		g_assert_cmpstr(names->pdata[i], ==, again->pdata[i]);
	return 0;
}
