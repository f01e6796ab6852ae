/* A batch script, as sbatch reads it. Its options are found but not applied, since some open files.
 */
#include "spec/internal.h"

#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = memfd_create("script", MFD_CLOEXEC);
	bool written = file_write_all(fd, data, size);
	g_assert(written);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autoptr(GPtrArray) warnings = g_ptr_array_new();
	g_auto(refusal) why = { 0 };
	batch_script script;
	if (!script_read(&(request_context){ 0 }, pool, path, &script, &why))
		return 0;
	g_assert(g_str_has_prefix(script.text, "#!"));
	directives_read(pool, &script, &(script_directives){ settings, warnings }, &why);
	return 0;
}
