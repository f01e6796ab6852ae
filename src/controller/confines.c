#include "controller/confines.h"

Confines *confines_of(const step *source, const node *where, arena *pool)
{
	for (guint i = 0; i < where->shares->len; i++) {
		const job_share *whole = where->shares->pdata[i];
		for (guint k = 0;
		     whole->job == source->job && whole->steps && k < whole->steps->len; k++) {
			const step_share *part = whole->steps->pdata[k];
			if (part->step != source)
				continue;
			Confines *made = message_new(pool, confines);
			made->job_cpus = arena_adopt(pool, bitset_format(&whole->held.cpus));
			made->step_cpus = arena_adopt(pool, bitset_format(&part->held.cpus));
			made->job_memory_mb = whole->held.memory_mb;
			made->step_memory_mb = part->held.memory_mb;
			return made;
		}
	}
	return NULL;
}
