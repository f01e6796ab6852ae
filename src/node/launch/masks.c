/* Task affinity: the masks of --cpu-bind and --mem-bind.
 *
 * The step's CPUs are listed in the node's order. A unit is a thread, a core, a socket or a NUMA
 * domain, by the type of binding. The list is cut into chunks of whole units that each have room
 * for a task, tasks are dealt to the chunks in rounds, and each task is bound to all of the units
 * that its CPUs touch. A mask never has a CPU that is not the step's. */
#include "node/launch/masks.h"

/* Neighbours in a step's list of CPUs. */
typedef struct {
	uint32_t first, count;
} span;

/* The CPUs that tasks may be bound to, in the node's order: the threads of a core, and the cores of
 * a socket, are neighbours. */
typedef struct {
	const Topology *topology;
	GArray *cpus;   /* uint32_t, in the node's own numbering */
	uint32_t width; /* CPUs for each task */
	task_distribution over_sockets;
} cpu_list;

static GArray *masks_new(uint32_t tasks)
{
	GArray *masks = g_array_new(FALSE, TRUE, sizeof(bitset));
	g_array_set_clear_func(masks, (GDestroyNotify)bitset_clear);
	return g_array_set_size(masks, tasks);
}

static bitset *mask_of(const GArray *masks, uint32_t task)
{
	return &g_array_index(masks, bitset, task);
}

/* For each of the node's CPUs, a number that it shares with the others of its unit. */
static const uint32_t *units_of(const Topology *topology, bind_type level)
{
	switch (level) {
	case BIND_CORES:
		return topology->cores;
	case BIND_SOCKETS:
		return topology->sockets;
	case BIND_DOMAINS:
		return topology->domains;
	default:
		return topology->cpus;
	}
}

static uint32_t unit_at(const cpu_list *usable, bind_type level, uint32_t place)
{
	return units_of(usable->topology, level)[g_array_index(usable->cpus, uint32_t, place)];
}

static GArray *list_cpus(const masks_step *step, uint32_t threads_per_core)
{
	const Topology *topology = step->topology;
	GArray *cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t cpu = 0, taken = 0; cpu < topology->n_cpus; cpu++) {
		if (cpu > 0 && topology->cores[cpu] != topology->cores[cpu - 1])
			taken = 0;
		if (bitset_has(step->cpus, cpu) &&
		    (!threads_per_core || taken++ < threads_per_core))
			g_array_append_val(cpus, cpu);
	}
	return cpus;
}

static void add_span(const cpu_list *usable, span places, bitset *mask)
{
	for (uint32_t i = 0; i < places.count; i++)
		bitset_add(mask,
			   unit_at(usable, BIND_THREADS, (places.first + i) % usable->cpus->len));
}

static void add_units(const cpu_list *usable, bind_type level, const bitset *units, bitset *mask)
{
	for (uint32_t place = 0; place < usable->cpus->len; place++) {
		if (bitset_has(units, unit_at(usable, level, place)))
			bitset_add(mask, unit_at(usable, BIND_THREADS, place));
	}
}

static void find_units(const cpu_list *usable, bind_type level, span places, bitset *units)
{
	for (uint32_t i = 0; i < places.count; i++)
		bitset_add(units, unit_at(usable, level, (places.first + i) % usable->cpus->len));
}

static span whole(const cpu_list *usable)
{
	return (span){ 0, usable->cpus->len };
}

/* A chunk is the fewest whole units that have room for a task. */
static GArray *find_chunks(const cpu_list *usable, bind_type level)
{
	GArray *chunks = g_array_new(FALSE, FALSE, sizeof(span));
	span chunk = { 0 };
	for (uint32_t next = 1; next <= usable->cpus->len; next++) {
		bool unit_ends = next == usable->cpus->len ||
				 unit_at(usable, level, next) != unit_at(usable, level, next - 1);
		if (++chunk.count >= usable->width && unit_ends) {
			g_array_append_val(chunks, chunk);
			chunk = (span){ next, 0 };
		}
	}
	return chunks;
}

static int by_place(const void *a, const void *b)
{
	return (int)((const span *)a)->first - (int)((const span *)b)->first;
}

/* The first chunk of each socket, then the second of each, and so on. */
static GArray *alternate_sockets(const cpu_list *usable, const GArray *chunks)
{
	g_autofree uint32_t *turns = g_new0(uint32_t, chunks->len + 1);
	for (guint i = 1; i < chunks->len; i++) {
		if (unit_at(usable, BIND_SOCKETS, g_array_index(chunks, span, i).first) ==
		    unit_at(usable, BIND_SOCKETS, g_array_index(chunks, span, i - 1).first))
			turns[i] = turns[i - 1] + 1;
	}
	GArray *ordered = g_array_new(FALSE, FALSE, sizeof(span));
	for (uint32_t turn = 0; ordered->len < chunks->len; turn++) {
		for (guint i = 0; i < chunks->len; i++) {
			if (turns[i] == turn)
				g_array_append_val(ordered, g_array_index(chunks, span, i));
		}
	}
	return ordered;
}

/* Gives each task CPUs of its own, so that no chunk has two tasks more than another that has room.
 * Neighbouring tasks stay neighbours, unless they are to alternate between sockets. Fails if the
 * chunks have too little room. */
static bool place_in_chunks(const cpu_list *usable, bind_type level, span *spans, uint32_t tasks)
{
	bool alternate = usable->over_sockets == DISTRIBUTION_CYCLIC;
	g_autoptr(GArray) in_order = find_chunks(usable, level);
	g_autoptr(GArray) chunks =
		alternate ? alternate_sockets(usable, in_order) : g_array_ref(in_order);
	for (uint32_t round = 0, placed = 0; placed < tasks; round++) {
		uint32_t before = placed;
		for (guint i = 0; i < chunks->len && placed < tasks; i++) {
			span chunk = g_array_index(chunks, span, i);
			if (chunk.count / usable->width > round)
				spans[placed++] = (span){ chunk.first + round * usable->width,
							  usable->width };
		}
		if (placed == before)
			return false;
	}
	if (!alternate)
		qsort(spans, tasks, sizeof(span), by_place);
	return true;
}

/* Tasks are spread over the units of one level, and bound to whole units of another. Where that
 * leaves too little room they take CPUs in order, and start over when those run out. */
static void bind_to_units(const cpu_list *usable, bind_type spread_over, bind_type level,
			  GArray *masks)
{
	g_autofree span *spans = g_new0(span, masks->len);
	/* By block, a socket is filled before the next is begun. */
	if (usable->over_sockets == DISTRIBUTION_BLOCK && spread_over != BIND_THREADS)
		spread_over = BIND_CORES;
	bool placed = place_in_chunks(usable, spread_over, spans, masks->len);
	for (uint32_t task = 0; task < masks->len; task++) {
		span own = placed ? spans[task] : (span){ task * usable->width, usable->width };
		g_auto(bitset) units = { 0 };
		find_units(usable, level, own, &units);
		add_units(usable, level, &units, mask_of(masks, task));
	}
}

/* 0 if the step has only a part of some unit. */
static uint32_t count_whole_units(const masks_step *step, const cpu_list *usable, bind_type level)
{
	g_auto(bitset) units = { 0 };
	find_units(usable, level, whole(usable), &units);
	for (uint32_t cpu = 0; cpu < step->topology->n_cpus; cpu++) {
		if (!bitset_has(step->cpus, cpu) &&
		    bitset_has(&units, units_of(step->topology, level)[cpu]))
			return 0;
	}
	return bitset_count(&units);
}

/* A lone task has nobody to keep apart from, and is often a launcher with children to place. */
static bind_type choose_type(const masks_step *step, const cpu_list *usable)
{
	static const bind_type levels[] = { BIND_SOCKETS, BIND_CORES, BIND_THREADS };
	for (size_t i = 0; step->tasks > 1 && i < G_N_ELEMENTS(levels); i++) {
		if (count_whole_units(step, usable, levels[i]) == step->tasks * usable->width)
			return levels[i];
	}
	return BIND_NONE;
}

/* The member at `index`, counting on from the first when they run out. */
static uint32_t member_at(const bitset *set, uint32_t index)
{
	int member = bitset_next(set, 0);
	for (index %= MAX(bitset_count(set), 1); index > 0; index--)
		member = bitset_next(set, member + 1);
	return (uint32_t)MAX(member, 0);
}

/* -1 if there is none. */
static int first_outside(const bitset *set, const bitset *allowed)
{
	int member = bitset_next(set, 0);
	while (member >= 0 && bitset_has(allowed, (uint32_t)member))
		member = bitset_next(set, member + 1);
	return member;
}

static bool refuse_outside(const cpu_list *usable, uint32_t task, const char *kind, int number,
			   GError **error)
{
	g_auto(bitset) own = { 0 };
	add_span(usable, whole(usable), &own);
	g_autofree char *mask = masks_format(usable->topology, &own);
	g_autofree char *list = bitset_format(&own);
	return fail(
		error, ERROR_INVALID,
		"CPU binding outside of job step allocation, allocated CPUs are: %s. The node's "
		"task %u asks for %s %d, and the step has CPUs %s; --exclusive gives a job all "
		"of a node's",
		mask, task, kind, number, list);
}

/* `level` says what the list's numbers are: CPUs or domains. */
static bool bind_as_told(const cpu_list *usable, const bind_spec *spec, bind_type level,
			 GArray *masks, GError **error)
{
	g_auto(bitset) own = { 0 };
	find_units(usable, level, whole(usable), &own);
	for (uint32_t task = 0; task < masks->len; task++) {
		g_auto(bitset) units = { 0 };
		if (spec->items)
			bind_listed(spec, task, &units);
		else
			bitset_add(&units, member_at(&own, task));
		int stray = first_outside(&units, &own);
		if (stray >= 0)
			return refuse_outside(usable, task, level == BIND_DOMAINS ? "ldom" : "CPU",
					      stray, error);
		add_units(usable, level, &units, mask_of(masks, task));
	}
	return true;
}

static bool bind_cpus(const masks_step *step, const cpu_list *usable, const bind_spec *spec,
		      GArray *masks, GError **error)
{
	bind_type type = spec->type == BIND_DEFAULT ? choose_type(step, usable) : spec->type;
	switch (type) {
	case BIND_MAP:
	case BIND_MASK:
		return bind_as_told(usable, spec, BIND_THREADS, masks, error);
	case BIND_RANK_DOMAIN:
	case BIND_MAP_DOMAIN:
	case BIND_MASK_DOMAIN:
		return bind_as_told(usable, spec, BIND_DOMAINS, masks, error);
	case BIND_NONE:
	case BIND_RANK:
		for (uint32_t task = 0; task < masks->len; task++)
			add_span(usable, type == BIND_RANK ? (span){ task, 1 } : whole(usable),
				 mask_of(masks, task));
		return true;
	case BIND_SPREAD:
		bind_to_units(usable, BIND_SOCKETS, BIND_CORES, masks);
		return true;
	default:
		bind_to_units(usable, type, type, masks);
		return true;
	}
}

GArray *masks_for_cpus(const masks_step *step, const bind_spec *spec, GError **error)
{
	/* The limit on threads guides our choice, and is no bar to the user's own. */
	bool all_threads =
		spec->type == BIND_NONE || spec->type == BIND_MAP || spec->type == BIND_MASK;
	g_autoptr(GArray) cpus = list_cpus(step, all_threads ? 0 : step->threads_per_core);
	if (!cpus->len)
		return fail_null(error, ERROR_NODE_CONFIG,
				 "the node no longer has the step's CPUs");
	cpu_list usable = { step->topology, cpus, CLAMP(step->cpus_per_task, 1, cpus->len),
			    step->over_sockets };
	g_autoptr(GArray) masks = masks_new(step->tasks);
	return bind_cpus(step, &usable, spec, masks, error) ? g_steal_pointer(&masks) : NULL;
}

static void add_local_domains(const Topology *topology, const bitset *cpus, bitset *domains)
{
	for (size_t cpu = 0; cpu < topology->n_cpus; cpu++) {
		if (bitset_has(cpus, topology->cpus[cpu]))
			bitset_add(domains, topology->domains[cpu]);
	}
}

GArray *masks_for_memory(const Topology *topology, const GArray *cpu_masks, const bind_spec *spec,
			 GError **error)
{
	g_auto(bitset) all = { 0 };
	for (size_t i = 0; i < topology->n_memories; i++)
		bitset_add(&all, topology->memories[i]);
	g_autoptr(GArray) masks = masks_new(cpu_masks->len);
	for (uint32_t task = 0; task < masks->len; task++) {
		bitset *mask = mask_of(masks, task);
		if (spec->items)
			bind_listed(spec, task, mask);
		else if (spec->type == BIND_LOCAL)
			add_local_domains(topology, mask_of(cpu_masks, task), mask);
		else if (spec->type == BIND_RANK)
			bitset_add(mask, member_at(&all, task));
		else
			bitset_add_all(mask, &all);
		int stray = first_outside(mask, &all);
		if (stray >= 0) {
			g_autofree char *list = bitset_format(&all);
			return fail_null(error, ERROR_INVALID,
					 "--mem-bind: the node's task %u asks for NUMA node %d, "
					 "and the node "
					 "has "
					 "only %s",
					 task, stray, list);
		}
	}
	return g_steal_pointer(&masks);
}

char *masks_format(const Topology *topology, const bitset *cpus)
{
	g_autofree char *lower = bind_format_mask(cpus, ((uint32_t)topology->n_cpus + 3) / 4);
	g_autofree char *upper = g_ascii_strup(lower, -1);
	return g_strconcat("0x", upper, NULL);
}
