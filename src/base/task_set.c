#include "base/task_set.h"

#include "base/number.h"

void task_set_clear(task_set *set)
{
	if (set->runs)
		g_free(set->runs - set->room_before);
	*set = (task_set){ 0 };
}

static void make_room(task_set *set, uint32_t run_count)
{
	if (set->runs && run_count <= set->room)
		return;
	task_set old = *set;
	set->room_before = 0;
	set->room = MAX(run_count, 2 * old.run_count);
	set->runs = g_new(task_run, set->room);
	if (old.runs)
		memcpy(set->runs, old.runs, old.run_count * sizeof(task_run));
	task_set_clear(&old);
}

static uint32_t run_length(task_run run)
{
	return (run.last - run.first) / run.step + 1;
}

/* Appends the tasks of `run` from `first`, which is one of them, up to `limit`. */
static void append_run(task_set *set, task_run run, uint32_t first, uint32_t limit)
{
	if (first > MIN(run.last, limit))
		return;
	run.last = first + (MIN(run.last, limit) - first) / run.step * run.step;
	run.first = first;
	if (run.first == run.last)
		run.step = 1;
	set->count += run_length(run);
	task_run *tail = set->run_count ? &set->runs[set->run_count - 1] : NULL;
	uint32_t gap = tail ? run.first - tail->last : 0;
	if (tail && (tail->first == tail->last || tail->step == gap) &&
	    (run.first == run.last || run.step == gap)) {
		*tail = (task_run){ tail->first, run.last, gap };
		return;
	}
	make_room(set, set->run_count + 1);
	set->runs[set->run_count++] = run;
}

void task_set_append(task_set *set, uint32_t task)
{
	append_run(set, (task_run){ task, task, 1 }, task, task);
}

/* The first run that does not end before `task`, or NULL. */
static const task_run *find_run(const task_set *set, uint32_t task)
{
	uint32_t low = 0;
	for (uint32_t high = set->run_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (set->runs[middle].last < task)
			low = middle + 1;
		else
			high = middle;
	}
	return low < set->run_count ? &set->runs[low] : NULL;
}

static uint32_t next_in_run(task_run run, uint32_t from)
{
	return from <= run.first
		       ? run.first
		       : run.first + (from - run.first + run.step - 1) / run.step * run.step;
}

int task_set_next(const task_set *set, uint32_t from)
{
	const task_run *run = find_run(set, from);
	return run ? (int)next_in_run(*run, from) : -1;
}

bool task_set_has(const task_set *set, uint32_t task)
{
	return task <= TASK_ID_MAX && task_set_next(set, task) == (int)task;
}

uint32_t task_set_last(const task_set *set)
{
	return set->runs[set->run_count - 1].last;
}

/* Goes through `set` in stretches that are all in `other`, or all out of it. */
static task_set sift(const task_set *set, const task_set *other, bool keep_common)
{
	task_set kept = { 0 };
	for (uint32_t i = 0; i < set->run_count; i++) {
		task_run run = set->runs[i];
		for (uint32_t at = run.first, limit = 0; at <= run.last;
		     at = next_in_run(run, limit + 1)) {
			const task_run *near = find_run(other, at);
			uint32_t next = near ? next_in_run(*near, at) : run.last + 1;
			bool common = near && next == at;
			if (common)
				limit = run.step % near->step == 0 ? near->last : at;
			else
				limit = next - 1;
			if (common == keep_common)
				append_run(&kept, run, at, limit);
		}
	}
	return kept;
}

/* The index of the first run that does not end before `task`. */
static uint32_t place_of(const task_set *set, uint32_t task)
{
	const task_run *run = find_run(set, task);
	return run ? (uint32_t)(run - set->runs) : set->run_count;
}

/* A view of the runs of `set` that `other` can touch, with the neighbours that a changed run can
 * merge with. `other` is not empty. */
static task_set runs_near(const task_set *set, const task_set *other)
{
	uint32_t first = MAX(place_of(set, other->runs->first), 1) - 1;
	uint32_t end = MIN(place_of(set, task_set_last(other)) + 3, set->run_count);
	task_set near = { set->runs + first, end - first };
	for (uint32_t i = 0; i < near.run_count; i++)
		near.count += run_length(near.runs[i]);
	return near;
}

/* Puts `with` in the place of a view. Tasks mostly leave at the front and come at the back, so the
 * runs on the shorter side are moved. */
static void replace_runs(task_set *set, const task_set *view, const task_set *with)
{
	uint32_t before = (uint32_t)(view->runs - set->runs);
	uint32_t after = set->run_count - before - view->run_count;
	int32_t growth = (int32_t)with->run_count - (int32_t)view->run_count;
	if (before < after && growth <= (int32_t)set->room_before) {
		set->runs = memmove(set->runs - growth, set->runs, before * sizeof(task_run));
		set->room_before -= (uint32_t)growth;
		set->room += (uint32_t)growth;
	} else if (growth) {
		make_room(set, before + with->run_count + after);
		memmove(set->runs + before + with->run_count, set->runs + before + view->run_count,
			after * sizeof(task_run));
	}
	if (with->runs)
		memcpy(set->runs + before, with->runs, with->run_count * sizeof(task_run));
	set->run_count += (uint32_t)growth;
	set->count += with->count - view->count;
}

task_set task_set_common(const task_set *set, const task_set *other)
{
	if (!set->count || !other->count)
		return (task_set){ 0 };
	task_set near = runs_near(set, other);
	return sift(&near, other, true);
}

task_set task_set_without(const task_set *set, const task_set *other)
{
	return sift(set, other, false);
}

task_set task_set_copy(const task_set *set)
{
	return sift(set, &(task_set){ 0 }, false);
}

void task_set_remove_all(task_set *set, const task_set *other)
{
	if (!set->count || !other->count)
		return;
	task_set near = runs_near(set, other);
	g_auto(task_set) left = task_set_without(&near, other);
	replace_runs(set, &near, &left);
}

/* Takes from each set in turn, up to where the other's next task is. */
static task_set unite(const task_set *set, const task_set *other)
{
	g_auto(task_set) added = task_set_without(other, set);
	task_set both = { 0 };
	for (uint32_t from = 0; both.count < set->count + added.count;) {
		uint32_t in_set = (uint32_t)task_set_next(set, from);
		uint32_t in_added = (uint32_t)task_set_next(&added, from);
		const task_run *run = find_run(in_set < in_added ? set : &added, from);
		uint32_t limit = MIN(MAX(in_set, in_added) - 1, run->last);
		append_run(&both, *run, MIN(in_set, in_added), limit);
		from = limit + 1;
	}
	return both;
}

void task_set_add_all(task_set *set, const task_set *other)
{
	if (!other->count)
		return;
	make_room(set, 1);
	task_set near = runs_near(set, other);
	g_auto(task_set) both = unite(&near, other);
	replace_runs(set, &near, &both);
}

static bool parse_run(char *text, task_run *run)
{
	char *step = strchr(text, ':');
	if (step)
		*step++ = '\0';
	char *last = strchr(text, '-');
	if (last)
		*last++ = '\0';
	run->step = 1;
	return number_parse_u32(text, 0, TASK_ID_MAX, &run->first) &&
	       number_parse_u32(last ? last : text, run->first, TASK_ID_MAX, &run->last) &&
	       (!step || (last && number_parse_u32(step, 1, TASK_ID_MAX, &run->step)));
}

/* Runs that are out of order are merged task by task. */
static void append_tangled(task_set *set, const task_run *runs, size_t count, uint32_t highest)
{
	g_autofree bool *named = g_new0(bool, highest + 1);
	for (size_t i = 0; i < count; i++) {
		for (uint32_t task = runs[i].first; task <= runs[i].last; task += runs[i].step)
			named[task] = true;
	}
	for (uint32_t task = 0; task <= highest; task++) {
		if (named[task])
			task_set_append(set, task);
	}
}

bool task_set_parse(task_set *set, const char *text, GError **error)
{
	bool enclosed = *text == '[' && g_str_has_suffix(text, "]");
	g_autofree char *inner = enclosed ? g_strndup(text + 1, strlen(text) - 2) : g_strdup(text);
	g_auto(GStrv) parts = g_strsplit(inner, ",", -1);
	size_t count = g_strv_length(parts);
	g_autofree task_run *runs = g_new0(task_run, count);
	bool valid = count > 0;
	bool rising = true;
	uint32_t highest = 0;
	uint64_t named = 0;
	for (size_t i = 0; valid && i < count && (valid = parse_run(parts[i], &runs[i])); i++) {
		rising &= i == 0 || runs[i].first > highest;
		highest = MAX(highest, runs[i].last);
		named += run_length(runs[i]);
	}
	if (!valid || named > 2 * (uint64_t)TASK_ID_MAX)
		return fail(error, ERROR_INVALID,
			    "give task ids from 0 to %u, as in 1,4,6-8 or 0-100:5", TASK_ID_MAX);
	for (size_t i = 0; rising && i < count; i++)
		append_run(set, runs[i], runs[i].first, runs[i].last);
	if (!rising)
		append_tangled(set, runs, count, highest);
	return true;
}

static void write_run(GString *text, task_run run)
{
	g_string_append_printf(text, "%s%u", text->len ? "," : "", run.first);
	if (run.step > 1 && run_length(run) == 2)
		g_string_append_printf(text, ",%u", run.last);
	else if (run.step > 1)
		g_string_append_printf(text, "-%u:%u", run.last, run.step);
	else if (run.last > run.first)
		g_string_append_printf(text, "-%u", run.last);
}

char *task_set_format_short(const task_set *set)
{
	GString *text = g_string_new(NULL);
	for (uint32_t i = 0; i < set->run_count; i++)
		write_run(text, set->runs[i]);
	return g_string_free(text, FALSE);
}

char *task_set_format(const task_set *set)
{
	if (set->run_count == 1 && set->count > 5 && task_set_last(set) - set->runs->first > 10)
		return task_set_format_short(set);
	GString *text = g_string_new(NULL);
	for (int first = task_set_next(set, 0); first >= 0;) {
		uint32_t last = (uint32_t)first;
		while (task_set_has(set, last + 1)) {
			const task_run *run = find_run(set, ++last);
			if (run->step == 1)
				last = run->last;
		}
		write_run(text, (task_run){ (uint32_t)first, last, 1 });
		first = task_set_next(set, last + 1);
	}
	return g_string_free(text, FALSE);
}
