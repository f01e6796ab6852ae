/* The values of options. Those that are written out again read back the same. */
#include "base/duration.h"
#include "base/gres.h"
#include "base/size.h"
#include "base/timestamp.h"
#include "core/job/dependency.h"
#include "fuzz.h"
#include "node/launch/bind.h"

static void try_tasks(const char *text)
{
	g_auto(task_set) tasks = { 0 };
	g_auto(task_set) again = { 0 };
	if (!task_set_parse(&tasks, text, NULL))
		return;
	g_autofree char *written = task_set_format_short(&tasks);
	bool read_back = task_set_parse(&again, written, NULL);
	g_assert(read_back && again.count == tasks.count);
}

static void try_dependency(const char *text)
{
	g_autofree dependency *parsed = dependency_parse(text, NULL);
	g_autofree char *written = parsed ? dependency_format(parsed) : NULL;
	g_autofree dependency *again = written ? dependency_parse(written, NULL) : NULL;
	g_assert(!parsed || (again && again->count == parsed->count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	try_tasks(text);
	try_dependency(text);
	int64_t number = 0;
	if (duration_parse(text, &number))
		g_assert(number >= DURATION_UNLIMITED && number <= DURATION_MAX_S);
	uint64_t mb = 0;
	if (size_parse_mb(text, &mb))
		g_assert(mb <= SIZE_MAX_MB);
	timestamp_parse(text, INT64_C(1900000000000000), TIMESTAMP_FUTURE, &number);
	g_autoptr(GArray) gpus = gres_parse(text, NULL);
	if (gpus)
		g_free(gres_format(gpus));
	for (bind_subject subject = BIND_CPUS; subject <= BIND_MEMORY; subject++) {
		g_auto(bind_spec) spec = { 0 };
		bind_parse(&spec, subject, text, NULL);
	}
	return 0;
}
