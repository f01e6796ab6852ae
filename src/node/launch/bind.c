/* --cpu-bind and --mem-bind: first their text, and then the masks that each task gets from it. */
#include "node/launch/bind.h"

#include "base/number.h"

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"

typedef struct {
	const char *name; /* ends in ":" if a list follows */
	const char *alias;
	bind_type type;
} type_row;

static const type_row cpu_types[] = {
	{ "none", "no", BIND_NONE },
	{ "rank", NULL, BIND_RANK },
	{ "map_cpu:", "mapcpu", BIND_MAP },
	{ "mask_cpu:", "maskcpu", BIND_MASK },
	{ "threads", "thread", BIND_THREADS },
	{ "cores", "core", BIND_CORES },
	{ "sockets", "socket", BIND_SOCKETS },
	{ "ldoms", "ldom", BIND_DOMAINS },
	{ "spread", NULL, BIND_SPREAD },
	{ "rank_ldom", NULL, BIND_RANK_DOMAIN },
	{ "map_ldom:", "mapldom", BIND_MAP_DOMAIN },
	{ "mask_ldom:", "maskldom", BIND_MASK_DOMAIN },
	{ NULL },
};

static const type_row memory_types[] = {
	{ "none", "no", BIND_NONE },           { "rank", NULL, BIND_RANK },
	{ "local", NULL, BIND_LOCAL },         { "map_mem:", "mapmem", BIND_MAP },
	{ "mask_mem:", "maskmem", BIND_MASK }, { NULL },
};

static bool is_word(const char *word, const char *name, const char *alias)
{
	return !g_ascii_strcasecmp(word, name) || (alias && !g_ascii_strcasecmp(word, alias));
}

static const type_row *find_type(bind_subject subject, const char *word)
{
	g_autofree char *head = g_strndup(word, strcspn(word, ":="));
	for (const type_row *row = subject == BIND_CPUS ? cpu_types : memory_types; row->name;
	     row++) {
		g_autofree char *name = g_strndup(row->name, strcspn(row->name, ":"));
		if (is_word(g_str_has_suffix(row->name, ":") ? head : word, name, row->alias))
			return row;
	}
	return NULL;
}

static bool read_flag(bind_spec *spec, bind_subject subject, const char *word)
{
	if (is_word(word, "verbose", "v"))
		spec->verbose = true;
	else if (is_word(word, "quiet", "q"))
		spec->verbose = false;
	else if (subject == BIND_MEMORY && is_word(word, "prefer", "p"))
		spec->prefer = true;
	else /* Free pages are never sorted, so that one asks for what happens anyway. */
		return subject == BIND_MEMORY && is_word(word, "nosort", NULL);
	return true;
}

bool bind_parse_mask(const char *digits, uint32_t limit, bitset *numbers)
{
	size_t length = strlen(digits);
	for (size_t bit = 0; bit < length * 4; bit++) {
		if (!(g_ascii_xdigit_value(digits[length - 1 - bit / 4]) >> bit % 4 & 1))
			continue;
		if (bit >= limit)
			return false;
		bitset_add(numbers, (uint32_t)bit);
	}
	return !digits[strspn(digits, HEX_DIGITS)] && bitset_count(numbers) > 0;
}

static bool read_item(const bind_spec *spec, const char *item, bitset *numbers, GError **error)
{
	bool is_mask = spec->type == BIND_MASK || spec->type == BIND_MASK_DOMAIN;
	bool has_prefix = !g_ascii_strncasecmp(item, "0x", 2);
	const char *digits = has_prefix ? item + 2 : item;
	char stray = digits[strspn(digits, is_mask || has_prefix ? HEX_DIGITS : DECIMAL_DIGITS)];
	if (stray)
		return fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, the offending character is %c", item,
			    stray);
	if (is_mask)
		return bind_parse_mask(digits, NODE_MAX_CPUS, numbers) ||
		       fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, a mask sets some of the bits 0 to %u",
			    item, NODE_MAX_CPUS - 1);
	guint64 number = 0;
	if (!g_ascii_string_to_unsigned(digits, has_prefix ? 16 : 10, 0, NODE_MAX_CPUS - 1, &number,
					NULL))
		return fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, an id is from 0 to %u", item,
			    NODE_MAX_CPUS - 1);
	bitset_add(numbers, (uint32_t)number);
	return true;
}

/* ITEM[*REPEATS]. Entries that no node has a task for are checked, but not kept. */
static bool add_items(bind_spec *spec, const char *word, GError **error)
{
	const char *star = strchrnul(word, '*');
	uint32_t repeats = 1;
	if (*star && !number_parse_u32(star + 1, 1, UINT32_MAX, &repeats))
		return fail(error, ERROR_INVALID, "Invalid %.*s multiplier: %s",
			    (int)strlen(spec->name) - 1, spec->name, star + 1);
	g_autofree char *item = g_strndup(word, (size_t)(star - word));
	g_auto(bitset) numbers = { 0 };
	if (!read_item(spec, item, &numbers, error))
		return false;
	g_autoptr(GRefString) shared = g_ref_string_new(item);
	while (repeats-- > 0 && spec->items->len < NODE_MAX_TASKS)
		g_ptr_array_add(spec->items, g_ref_string_acquire(shared));
	return true;
}

static bool read_word(bind_spec *spec, bind_subject subject, const char *word, GError **error)
{
	const char *option = subject == BIND_CPUS ? "--cpu-bind" : "--mem-bind";
	if (read_flag(spec, subject, word))
		return true;
	const type_row *row = find_type(subject, word);
	if (!row && spec->items)
		return add_items(spec, word, error);
	if (!row)
		return fail(error, ERROR_INVALID, "unrecognized %s argument \"%s\"", option, word);

	/* As in Slurm, the last type counts. */
	spec->type = row->type;
	spec->name = row->name;
	g_clear_pointer(&spec->items, g_ptr_array_unref);
	if (!g_str_has_suffix(row->name, ":"))
		return true;
	const char *separator = strpbrk(word, ":=");
	if (!separator || !separator[1])
		return fail(error, ERROR_INVALID, "missing list for \"%s=%s<list>\"", option,
			    row->name);
	spec->items = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	return add_items(spec, separator + 1, error);
}

bool bind_parse(bind_spec *spec, bind_subject subject, const char *text, GError **error)
{
	*spec = (bind_spec){ .type = BIND_DEFAULT, .name = "" };
	g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
	for (char **word = words; *word; word++) {
		if (**word && !read_word(spec, subject, *word, error))
			return false;
	}
	if (spec->prefer && spec->type == BIND_DEFAULT)
		return read_word(spec, subject, "local", error);
	return true;
}

void bind_spec_clear(bind_spec *spec)
{
	g_clear_pointer(&spec->items, g_ptr_array_unref);
}

/* Adds the numbers that the list names for a node's task. A short list starts over. */
static void bind_listed(const bind_spec *spec, uint32_t local_id, bitset *numbers)
{
	read_item(spec, spec->items->pdata[local_id % spec->items->len], numbers, NULL);
}

char *bind_format_mask(const bitset *numbers, uint32_t digits)
{
	for (int bit = -1; (bit = bitset_next(numbers, bit + 1)) >= 0;)
		digits = MAX(digits, (uint32_t)bit / 4 + 1);
	char *text = g_strnfill(digits, '0');
	for (int bit = -1; (bit = bitset_next(numbers, bit + 1)) >= 0;) {
		char *digit = &text[digits - 1 - (uint32_t)bit / 4];
		*digit = HEX_DIGITS[g_ascii_xdigit_value(*digit) | 1 << bit % 4];
	}
	return text;
}

/* The masks.
 *
 * The step's CPUs are listed in the node's order. A unit is a thread, a core, a socket or a NUMA
 * domain, by the type of binding. The list is cut into chunks of whole units that each have room
 * for a task, tasks are dealt to the chunks in rounds, and each task is bound to all of the units
 * that its CPUs touch. A mask never has a CPU that is not the step's. */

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
	GArray *masks = array_with_clear(sizeof(bitset), (GDestroyNotify)bitset_clear);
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
