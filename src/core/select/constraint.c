#include "core/select/constraint.h"

#include "base/number.h"
#include "core/model.h"

#define OPERATORS "&,|*()[]"
#define MOST_DEPTH 16
#define MOST_FEATURES 1024

typedef struct {
	const char *text, *at;
	const GPtrArray *nodes;
	constraint *made;
	uint32_t depth, features;
	bool has_brackets;
	GError **error;
} parser;

static bool refuse(const parser *self, const char *why)
{
	return fail(self->error, ERROR_FEATURE, "the constraint '%.200s' %s, at character %td",
		    self->text, why, self->at - self->text + 1);
}

static bool accept_any(parser *self, const char *characters)
{
	bool found = *self->at && strchr(characters, *self->at);
	self->at += found;
	return found;
}

static void add_group(GArray *groups, const bitset *nodes, uint32_t count)
{
	node_group added = { .count = count };
	bitset_add_all(&added.nodes, nodes);
	g_array_append_val(groups, added);
}

static bool read_feature(parser *self, bitset *found)
{
	g_autofree char *name = g_strndup(self->at, strcspn(self->at, OPERATORS));
	if (!*name)
		return refuse(self, "lacks a feature");
	if (++self->features > MOST_FEATURES)
		return refuse(self, "names too many features");
	self->at += strlen(name);
	for (guint i = 0; i < self->nodes->len; i++) {
		const node *each = self->nodes->pdata[i];
		if (g_strv_contains((const char **)each->features, name))
			bitset_add(found, i);
	}
	return true;
}

/* A count says nothing of the job's other nodes, so it leaves all of them. */
static bool read_count(parser *self, bitset *found)
{
	uint64_t count = 0;
	if (!number_scan(&self->at, CLUSTER_MAX_NODES, &count) || !count)
		return refuse(self, "needs a number of nodes after '*'");
	if (self->depth)
		return refuse(self, "has a count inside parentheses; write (a&b)*2");
	add_group(self->made->counts, found, (uint32_t)count);
	bitset_add_range(found, 0, self->nodes->len);
	return true;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it. */
static bool read_any(parser *self, bitset *found, bool in_brackets);

static bool read_term(parser *self, bitset *found)
{
	if (accept_any(self, "[")) {
		if (self->has_brackets || self->depth)
			return refuse(self, "may have one pair of brackets, outside parentheses");
		self->has_brackets = true;
		return read_any(self, found, true) &&
		       (accept_any(self, "]") || refuse(self, "lacks a ']'"));
	}
	if (accept_any(self, "(")) {
		if (++self->depth > MOST_DEPTH)
			return refuse(self, "has too many parentheses");
		if (!read_any(self, found, false))
			return false;
		self->depth--;
		if (!accept_any(self, ")"))
			return refuse(self, "lacks a ')'");
	} else if (!read_feature(self, found)) {
		return false;
	}
	return !accept_any(self, "*") || read_count(self, found);
}

static bool read_all(parser *self, bitset *found)
{
	if (!read_term(self, found))
		return false;
	while (accept_any(self, "&,")) {
		g_auto(bitset) next = { 0 };
		if (!read_term(self, &next))
			return false;
		bitset_intersect(found, &next);
	}
	return true;
}

/* In brackets, each of several alternatives is a choice too. */
static bool read_any(parser *self, bitset *found, bool in_brackets)
{
	const constraint *made = self->made;
	guint groups_before = made->counts->len + (in_brackets ? 0 : made->choices->len);
	bool several = false;
	do {
		g_auto(bitset) next = { 0 };
		if (!read_all(self, &next))
			return false;
		several |= *self->at == '|';
		bitset_add_all(found, &next);
		if (in_brackets && several)
			add_group(made->choices, &next, 0);
	} while (accept_any(self, "|"));
	return !several ||
	       made->counts->len + (in_brackets ? 0 : made->choices->len) == groups_before ||
	       refuse(self, "has a count or brackets beside '|'; write (a|b)*2 or [a|b]");
}
/* NOLINTEND(misc-no-recursion) */

static void clear_group(void *group)
{
	bitset_clear(&((node_group *)group)->nodes);
}

bool constraint_parse(constraint *self, const char *text, const GPtrArray *nodes, GError **error)
{
	*self = (constraint){ .choices = array_with_clear(sizeof(node_group), clear_group),
			      .counts = array_with_clear(sizeof(node_group), clear_group) };
	parser state = { text, text, nodes, self, .error = error };
	return read_any(&state, &self->nodes, false) &&
	       (!*state.at || refuse(&state, "needs '&' or '|'"));
}

void constraint_clear(constraint *self)
{
	bitset_clear(&self->nodes);
	g_clear_pointer(&self->choices, g_array_unref);
	g_clear_pointer(&self->counts, g_array_unref);
}
