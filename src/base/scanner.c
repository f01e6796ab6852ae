#include "base/scanner.h"

#include <stdio.h>

#include "base/flags.h"

/* An option's name, for "%.*s". */
#define SHOWN(option) (int)strcspn(shown_name(option), "|"), shown_name(option)

static const char *shown_name(const scanner_option *option)
{
	return option->shown ? option->shown : option->name;
}

void scanner_add(scanner *self, scanner_option option)
{
	if (!self->options)
		self->options = g_array_new(TRUE, TRUE, sizeof(option));
	do
		g_array_append_val(self->options, option);
	while ((option.name = strchr(option.name, '|')) && option.name++);
}

void scanner_clear(scanner *self)
{
	g_clear_pointer(&self->options, g_array_unref);
	g_clear_pointer(&self->problem, g_free);
}

/* Takes over `text`. */
static scan_result problem(scanner *self, scan_result kind, char *text)
{
	self->problem = text;
	return kind;
}

static scan_result find_name(scanner *self, const char *name, size_t length)
{
	g_autoptr(GString) candidates = g_string_new(NULL);
	const scanner_option *first = NULL, *last = NULL;
	for (const scanner_option *each = (void *)self->options->data; length && each->name;
	     each++) {
		if (strncmp(each->name, name, length) || memchr(name, '|', length))
			continue;
		if (strcspn(each->name, "|") == length) {
			self->option = each;
			return SCAN_OPTION;
		}
		if (first && (each->row == first->row || (each->shown && each->row == last->row)))
			continue;
		g_string_append_printf(candidates, " '--%.*s'", SHOWN(each));
		first = first ? first : each;
		last = each;
	}
	if (!first)
		return problem(self, SCAN_UNKNOWN,
			       g_strdup_printf("unrecognized option '--%s'", name));
	if (first != last)
		return problem(self, SCAN_AMBIGUOUS,
			       g_strdup_printf("option '--%s' is ambiguous; possibilities:%s", name,
					       candidates->str));
	self->option = first;
	return SCAN_OPTION;
}

/* `attached` is the value within the option's own word, or NULL. False if one is missing. */
static bool take_value(scanner *self, const char *attached)
{
	self->value = attached;
	if (!attached && self->option->value == VALUE_REQUIRED && *self->words)
		self->value = *self->words++;
	return self->value || self->option->value != VALUE_REQUIRED;
}

static scan_result scan_name(scanner *self, const char *name)
{
	size_t length = strcspn(name, "=");
	scan_result found = find_name(self, name, length);
	if (found != SCAN_OPTION)
		return found;
	if (name[length] && self->option->value == VALUE_NONE)
		return problem(self, SCAN_EXTRA_VALUE,
			       g_strdup_printf("option '--%.*s' doesn't allow an argument",
					       SHOWN(self->option)));
	if (!take_value(self, name[length] ? name + length + 1 : NULL))
		return problem(self, SCAN_MISSING_VALUE,
			       g_strdup_printf("option '--%.*s' requires an argument",
					       SHOWN(self->option)));
	return SCAN_OPTION;
}

static scan_result scan_letter(scanner *self, const char *at)
{
	for (const scanner_option *each = (void *)self->options->data; each->name; each++) {
		if (each->letter == *at)
			self->option = each;
	}
	if (!self->option)
		return problem(self, SCAN_UNKNOWN, g_strdup_printf("invalid option -- '%c'", *at));
	const char *rest = at[1] ? at + 1 : NULL;
	self->letters = self->option->value == VALUE_NONE ? rest : NULL;
	if (!take_value(self, self->letters ? NULL : rest))
		return problem(self, SCAN_MISSING_VALUE,
			       g_strdup_printf("option requires an argument -- '%c'", *at));
	return SCAN_OPTION;
}

scan_result scanner_next(scanner *self)
{
	self->option = NULL;
	if (self->letters)
		return scan_letter(self, self->letters);
	for (bool only_operands = false; (self->word = *self->words);) {
		const char *word = self->word;
		bool is_operand = only_operands || word[0] != '-' || !word[1];
		if (is_operand && !self->operands)
			return SCAN_END;
		self->words++;
		if (is_operand)
			*self->operands++ = (char *)word;
		else if (word[1] != '-')
			return scan_letter(self, word + 1);
		else if (word[2])
			return scan_name(self, word + 2);
		else
			only_operands = true;
	}
	if (self->operands)
		*self->operands = NULL;
	return SCAN_END;
}

bool flag_set_true(void *member, const char *value)
{
	*(bool *)member = true;
	return true;
}

bool flag_set_text(void *member, const char *value)
{
	*(const char **)member = value;
	return true;
}

bool flag_add_text(void *member, const char *value)
{
	g_ptr_array_add(*(GPtrArray **)member, (char *)value);
	return true;
}

void scanner_add_flag(scanner *self, const flag *row)
{
	value_rule rule = !row->argument          ? VALUE_NONE
			  : *row->argument == '[' ? VALUE_OPTIONAL
						  : VALUE_REQUIRED;
	scanner_add(self, (scanner_option){ row->names, row->letter, rule, row });
}

char **flags_apply(const flag *table, char **argv, void *settings)
{
	g_auto(scanner) scan = { argv + 1, argv + 1 };
	const flag *each = table;
	do
		scanner_add_flag(&scan, each);
	while ((++each)->names);
	while (scanner_next(&scan) == SCAN_OPTION) {
		const flag *row = scan.option->row;
		if (!row->set((char *)settings + row->offset, scan.value))
			return NULL;
	}
	if (scan.problem)
		fprintf(stderr, "%s: %s\n", argv[0], scan.problem);
	return scan.problem ? NULL : argv + 1;
}
