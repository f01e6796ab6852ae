/* What a task writes to its PMI_FD, in both dialects. */
#include "mpi/pmi/pmi.h"

#include "fuzz.h"

static void read_all(const pmi_dialect *dialect, const char *data, size_t size)
{
	for (size_t used = 1; used && size; data += used, size -= used) {
		g_autoptr(GHashTable) fields =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_autoptr(GError) error = NULL;
		used = 0;
		if (!dialect->parse(data, size, &used, fields, &error)) {
			g_assert(error);
			return;
		}
		g_assert(used <= size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_all(&pmi1_dialect, (const char *)data, size);
	read_all(&pmi2_dialect, (const char *)data, size);
	return 0;
}
