/* --nodelist, --nodefile, --exclude and SLURM_HOSTFILE, into the host lists of a shape.
 *
 * A list, and each line of a host file, holds names or bracket forms that commas or blanks set
 * apart. "n1*3" is n1 three times, and in a file "#" starts a comment. Order and repeats matter
 * only to the arbitrary distribution, where the list also gives the counts of tasks and nodes. */
#include "base/hostlist.h"
#include "base/number.h"
#include "core/states.h"
#include "spec/inputs.h"
#include "spec/internal.h"

/* Leaves `text` with no "*COUNT" at its end. */
static bool take_repeats(char *text, uint32_t *repeats, GError **error)
{
	char *star = strchr(text, '*');
	*repeats = 1;
	if (!star)
		return true;
	*star = '\0';
	return (*text && number_parse_u32(star + 1, 1, HOSTLIST_MAX_NAMES, repeats)) ||
	       fail(error, ERROR_INVALID, "a '*' stands between a name and a count, as in n1*4");
}

static bool add_item(GPtrArray *names, char *item, GError **error)
{
	uint32_t repeats = 0;
	if (!take_repeats(item, &repeats, error))
		return false;
	/* mpirun's host files would otherwise turn into nodes that do not exist. */
	if (strpbrk(item, "=:"))
		return fail(error, ERROR_INVALID,
			    "'%s' is not a node's name; for 4 tasks on n1, write n1*4", item);
	g_autoptr(GPtrArray) expanded = hostlist_expand(item, error);
	if (!expanded)
		return false;
	if (names->len + (uint64_t)expanded->len * repeats > HOSTLIST_MAX_NAMES)
		return fail(error, ERROR_INVALID, "there are more than %u names",
			    HOSTLIST_MAX_NAMES);
	for (guint i = 0; i < expanded->len * repeats; i++)
		g_ptr_array_add(names, g_strdup(expanded->pdata[i / repeats]));
	return true;
}

static bool add_list(GPtrArray *names, const char *list, GError **error)
{
	while (*list) {
		size_t length = 0;
		for (bool in_brackets = false; list[length]; length++) {
			char next = list[length];
			if (!in_brackets && (next == ',' || g_ascii_isspace(next)))
				break;
			in_brackets = next == '[' || (in_brackets && next != ']');
		}
		g_autofree char *item = g_strndup(list, length);
		if (length && !add_item(names, item, error))
			return false;
		list += MAX(length, 1);
	}
	return true;
}

static bool add_file(GPtrArray *names, const char *path, GError **error)
{
	g_auto(GStrv) lines = lines_read(path, error);
	if (!lines)
		return false;
	for (size_t i = 0; lines[i]; i++) {
		*strchrnul(lines[i], '#') = '\0';
		if (!add_list(names, lines[i], error)) {
			g_prefix_error(error, "%s:%zu: ", path, i + 1);
			return false;
		}
	}
	return true;
}

static GPtrArray *read_names(draft *self, const char *text, bool is_file)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	bool valid = is_file ? add_file(names, text, &error) : add_list(names, text, &error);
	if (valid && names->len)
		return g_steal_pointer(&names);
	if (is_file)
		refusal_set(self->why, REFUSAL_VALUE, "Invalid --nodefile node file");
	else
		draft_reject(self, error_slurm_text(ERROR_NODE_NAME));
	if (valid)
		refusal_hint(self->why, "'%s' names no node", text);
	else if (is_file)
		refusal_hint(self->why, "%s", error->message);
	else
		refusal_hint(self->why, "in '%s', %s", text, error->message);
	return NULL;
}

/* The first of each name. The array does not own them. */
static GPtrArray *distinct_names(const GPtrArray *names)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *distinct = g_ptr_array_new();
	for (guint i = 0; i < names->len; i++) {
		if (g_hash_table_add(seen, names->pdata[i]))
			g_ptr_array_add(distinct, names->pdata[i]);
	}
	return distinct;
}

static char *fold(draft *self, const GPtrArray *names)
{
	return arena_adopt(self->pool,
			   hostlist_fold((const char *const *)names->pdata, names->len));
}

static bool was_asked(const draft *self, uint32_t count, request_inherited part)
{
	return count && !(self->component->inherited & part);
}

static bool refuse_node_count(draft *self, uint32_t named)
{
	refusal_set(self->why, REFUSAL_ERROR, "invalid number of nodes (-N %u-%u)", named,
		    self->shape->max_nodes);
	return refusal_hint(self->why, "the host list names %u nodes, which --nodes does not allow",
			    named);
}

static bool use_in_order(draft *self, GPtrArray *names)
{
	Shape *shape = self->shape;
	if (!was_asked(self, shape->tasks, INHERITED_TASKS))
		shape->tasks = names->len;
	if (shape->tasks > names->len) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "Too few hosts for the arbitrary distribution");
		return refusal_hint(self->why,
				    "it takes a name for each of the %u tasks, and there are %u",
				    shape->tasks, names->len);
	}
	g_ptr_array_set_size(names, (int)shape->tasks);
	g_autoptr(GPtrArray) distinct = distinct_names(names);
	if (was_asked(self, shape->min_nodes, INHERITED_NODES) &&
	    (distinct->len < shape->min_nodes || distinct->len > shape->max_nodes))
		return refuse_node_count(self, distinct->len);
	shape->min_nodes = shape->max_nodes = distinct->len;
	shape->nodelist = fold(self, names);
	if (self->component->inherited & INHERITED_TASKS_PER_NODE)
		shape->tasks_per_node = 0;
	self->component->inherited &=
		~(unsigned)(INHERITED_NODES | INHERITED_TASKS | INHERITED_TASKS_PER_NODE);
	return true;
}

static bool use_as_set(draft *self, const GPtrArray *names)
{
	g_autoptr(GPtrArray) distinct = distinct_names(names);
	const Shape *shape = self->shape;
	bool has_nodes = was_asked(self, shape->max_nodes, INHERITED_NODES);
	/* srun may name more nodes than it needs, and gets the first of them. */
	if (self->request->command == SRUN) {
		guint needed = has_nodes ? MIN(distinct->len, shape->max_nodes) : distinct->len;
		if (was_asked(self, shape->tasks, INHERITED_TASKS))
			needed = MIN(needed, shape->tasks);
		if (has_nodes && distinct->len > shape->max_nodes)
			g_ptr_array_add(
				self->notes,
				g_strdup_printf(
					"error: Required nodelist includes more nodes than "
					"permitted by max-node "
					"count (%u > %u). Eliminating nodes from the nodelist.",
					distinct->len, shape->max_nodes));
		g_ptr_array_set_size(distinct, (int)needed);
	}
	self->shape->nodelist = fold(self, distinct);
	if (has_nodes && distinct->len > shape->max_nodes)
		return refuse_node_count(self, distinct->len);
	return true;
}

/* Without a list of its own, a request takes that of SLURM_HOSTFILE, or of its job. */
static void choose_source(draft *self)
{
	Shape *shape = self->shape;
	bool inherits_order =
		shape->distribution == DISTRIBUTION_ARBITRARY && self->distribution_from_variable;
	const char *jobs_order =
		inputs_get_for_group(self->context, NODELIST_VARIABLE, self->het_group);
	if (self->nodelist || self->nodefile) {
		if (inherits_order && jobs_order)
			shape->distribution = DISTRIBUTION_DEFAULT;
		return;
	}
	self->nodefile = inputs_get(self->context, "SLURM_HOSTFILE");
	if (self->nodefile) {
		shape->distribution = DISTRIBUTION_ARBITRARY;
		shape->plane_size = 0;
	} else if (inherits_order) {
		/* A step that says how large it is, as mpirun's does, is not the job's layout. */
		if (!was_asked(self, shape->min_nodes, INHERITED_NODES) &&
		    !was_asked(self, shape->tasks, INHERITED_TASKS))
			self->nodelist = jobs_order;
		if (!self->nodelist)
			shape->distribution = DISTRIBUTION_DEFAULT;
	}
}

static bool resolve_required(draft *self)
{
	choose_source(self);
	bool is_arbitrary = self->shape->distribution == DISTRIBUTION_ARBITRARY;
	if (!self->nodelist && !self->nodefile) {
		if (!is_arbitrary)
			return true;
		refusal_set(
			self->why, REFUSAL_ERROR,
			"With Arbitrary distribution you need to specify a nodelist or hostfile "
			"with the -w option");
		return refusal_hint(self->why, "name a node for each task, as in -w n1,n1,n2");
	}
	g_autoptr(GPtrArray) names = self->nodefile ? read_names(self, self->nodefile, true)
						    : read_names(self, self->nodelist, false);
	return names && (is_arbitrary ? use_in_order(self, names) : use_as_set(self, names));
}

static bool resolve_excluded(draft *self)
{
	if (!self->exclude)
		return true;
	g_autoptr(GPtrArray) names = read_names(self, self->exclude, strchr(self->exclude, '/'));
	if (!names)
		return false;
	g_autoptr(GPtrArray) distinct = distinct_names(names);
	self->shape->exclude = fold(self, distinct);
	return true;
}

bool hosts_resolve(draft *self)
{
	return resolve_required(self) && resolve_excluded(self);
}
