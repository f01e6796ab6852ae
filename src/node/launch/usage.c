#include "node/launch/usage.h"

static const size_t tally_offsets[USED_COUNT] = {
	[USED_CPU_US] = offsetof(Usage, cpu_us),
	[USED_RSS_KB] = offsetof(Usage, rss_kb),
	[USED_VIRTUAL_KB] = offsetof(Usage, virtual_kb),
	[USED_MAJOR_FAULTS] = offsetof(Usage, major_faults),
	[USED_READ_BYTES] = offsetof(Usage, read_bytes),
	[USED_WRITTEN_BYTES] = offsetof(Usage, written_bytes),
};

static Extreme *extreme_to_message(const usage_extreme *source, arena *pool)
{
	Extreme *made = message_new(pool, extreme);
	made->value = source->value;
	made->node = source->node;
	made->task = source->task;
	return made;
}

Usage *usage_to_message(const step_usage *used, arena *pool)
{
	Usage *made = message_new(pool, usage);
	made->user_us = used->user_us;
	made->system_us = used->system_us;
	made->max_rss_kb = used->max_rss_kb;
	if (!used->tasks)
		return made;
	message_set(made, tasks, used->tasks);
	for (int i = 0; i < USED_COUNT; i++) {
		Tally *tally = message_new(pool, tally);
		tally->total = used->tallies[i].total;
		tally->most = extreme_to_message(&used->tallies[i].most, pool);
		tally->least = extreme_to_message(&used->tallies[i].least, pool);
		G_STRUCT_MEMBER(Tally *, made, tally_offsets[i]) = tally;
	}
	return made;
}

static usage_extreme extreme_from_message(const Extreme *said)
{
	return (usage_extreme){ said->value, said->node, said->task };
}

step_usage usage_from_message(const Usage *said)
{
	step_usage used = { said->user_us, said->system_us, said->max_rss_kb, said->tasks };
	for (int i = 0; i < USED_COUNT; i++) {
		const Tally *tally = G_STRUCT_MEMBER(Tally *, said, tally_offsets[i]);
		if (tally)
			used.tallies[i] =
				(usage_tally){ tally->total, extreme_from_message(tally->most),
					       extreme_from_message(tally->least) };
	}
	return used;
}
