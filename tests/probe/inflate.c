/* Makes the records of a stopped cluster as large as an earlier release let users make them.
 *
 *   inflate STORE    each waiting job gets a name of 1 MB and an account of 20 kB; each that has
 *                    ended gets STEPS more steps, of which every hundredth has such a name
 */
#include <stdio.h>

#include "core/states.h"
#include "store/store.h"

#define HUGE_BYTES 1000000
#define STEPS 7000

static void add_steps(store_batch *batch, const JobRecord *record, char *huge)
{
	for (uint32_t id = 0; id < STEPS; id++) {
		StepRecord added = *record->steps[0];
		added.id = id;
		added.name = id % 100 ? "small" : huge;
		store_put_step(batch, record->id, record->attempt, &added);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(store) target = argc == 2 ? store_open(argv[1], &error) : NULL;
	g_autoptr(GArray) rows =
		target ? store_find_jobs(target, &(JobQuery)JOB_QUERY__INIT, &error) : NULL;
	g_autoptr(store_batch) batch = store_batch_new();
	g_autofree char *huge = g_strnfill(HUGE_BYTES, 'x');
	for (guint i = 0; rows && i < rows->len && !error; i++) {
		g_autoptr(arena) pool = arena_new();
		JobRecord *record = store_read_job(target, g_array_index(rows, int64_t, i),
						   STEPS_ALL, pool, &error);
		if (record && record->state == JOB_PENDING) {
			record->spec->name = huge;
			record->spec->account =
				arena_adopt(pool, g_strdup_printf("%u%.20000s", i, huge));
			store_put_job(batch, record, JOB_ROW_LIVE);
		} else if (record) {
			add_steps(batch, record, huge);
		}
	}
	if (rows && !error && store_commit(target, batch, &error))
		return EXIT_SUCCESS;
	fprintf(stderr, "inflate: %s\n", error ? error->message : "give the path of a store");
	return EXIT_FAILURE;
}
