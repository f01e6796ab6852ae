#include "cmd/common/options/scan.h"

#include <string.h>
#include <unistd.h>

#include "cmd/common/options/typography.h"

static bool point_to_help(const option_scanner *scanner)
{
	return refusal_hint(scanner->why, "'%s --help' lists the options",
			    request_command_name(scanner->command));
}

static bool explain_unknown(const option_scanner *scanner, const char *name, size_t length)
{
	refusal_set(scanner->why, REFUSAL_USAGE, "unrecognized option '--%s'", name);
	if (typography_hint(scanner->why, name - 2))
		return false;
	g_autofree char *usual = g_strdelimit(g_ascii_strdown(name, (gssize)length), "_", '-');
	if (table_find(scanner->command, usual, length))
		return refusal_hint(scanner->why, "write --%s%s", usual, name + length);
	for (request_command other = SBATCH; other <= SRUN; other <<= 1) {
		if (table_find(other, name, length))
			return refusal_hint(scanner->why, "--%.*s is an option of %s", (int)length,
					    name, request_command_name(other));
	}
	return point_to_help(scanner);
}

static const option_row *find_long(const option_scanner *scanner, const char *name, size_t length)
{
	const option_row *found = table_find(scanner->command, name, length);
	if (found)
		return found;
	g_autoptr(GPtrArray) rows = table_rows(scanner->command);
	g_autoptr(GString) candidates = g_string_new(NULL);
	unsigned count = 0;
	for (guint i = 0; length && i < rows->len; i++) {
		const option_row *row = rows->pdata[i];
		if (!strncmp(row->name, name, length) ||
		    (row->alias && !strncmp(row->alias, name, length))) {
			g_string_append_printf(candidates, " '--%s'", row->name);
			found = row;
			count++;
		}
	}
	if (count == 1)
		return found;
	if (count == 0) {
		explain_unknown(scanner, name, length);
		return NULL;
	}
	refusal_set(scanner->why, REFUSAL_USAGE, "option '--%s' is ambiguous; possibilities:%s",
		    name, candidates->str);
	refusal_hint(scanner->why, "write more of the name");
	return NULL;
}

static void add_setting(const option_scanner *scanner, const option_row *row, const char *value)
{
	setting *added = arena_copy(scanner->pool, &scanner->model, sizeof(setting));
	added->option = row;
	added->value = value;
	g_ptr_array_add(scanner->settings, added);
}

/* In "--nice 100", the number would be taken for the script or the command. */
static bool check_detached_value(const option_scanner *scanner, const option_row *row,
				 const char *next)
{
	if (!option_takes_value(row) || !next || !*next)
		return true;
	const char *digits = next + (*next == '-');
	bool is_number = *digits && !digits[strspn(digits, "0123456789")];
	bool is_stray = scanner->model.origin == FROM_SCRIPT ? is_number || *next != '-'
							     : is_number && access(next, F_OK) != 0;
	if (!is_stray)
		return true;
	refusal_set(scanner->why, REFUSAL_USAGE, "option '--%s' takes its value after '='",
		    row->name);
	return refusal_hint(scanner->why, "write --%s=%s", row->name, next);
}

/* `attached` is the value within the option's own word, or NULL. */
static bool take_value(const option_scanner *scanner, const option_row *row, const char *attached,
		       char *const **words)
{
	const char *value = attached;
	if (!value && option_needs_value(row))
		value = *(*words)++;
	if (!value && !check_detached_value(scanner, row, **words))
		return false;
	add_setting(scanner, row, value);
	return true;
}

static bool scan_long(const option_scanner *scanner, const char *name, char *const **words)
{
	size_t length = strcspn(name, "=");
	const char *attached = name[length] ? name + length + 1 : NULL;
	const option_row *row = find_long(scanner, name, length);
	if (!row)
		return false;
	if (attached && !option_takes_value(row)) {
		refusal_set(scanner->why, REFUSAL_USAGE, "option '--%s' doesn't allow an argument",
			    row->name);
		return refusal_hint(scanner->why, "write --%s alone", row->name);
	}
	if (!attached && option_needs_value(row) && !**words) {
		refusal_set(scanner->why, REFUSAL_USAGE, "option '--%s' requires an argument",
			    row->name);
		return refusal_hint(scanner->why, "write --%s%s", row->name, row->argument);
	}
	return take_value(scanner, row, attached, words);
}

static bool scan_letters(const option_scanner *scanner, const char *letters, char *const **words)
{
	/* Otherwise "-output=a" would quietly write to the file "utput=a". */
	if (table_find(scanner->command, letters, strcspn(letters, "="))) {
		refusal_set(scanner->why, REFUSAL_USAGE, "unrecognized option '-%s'", letters);
		return refusal_hint(scanner->why, "a long option has two dashes: write --%s",
				    letters);
	}
	for (const char *at = letters; *at; at++) {
		const option_row *row = table_find_letter(scanner->command, *at);
		if (!row) {
			refusal_set(scanner->why, REFUSAL_USAGE, "invalid option -- '%c'", *at);
			if (typography_hint(scanner->why, letters - 1))
				return false;
			return point_to_help(scanner);
		}
		if (option_needs_value(row) && !at[1] && !**words) {
			refusal_set(scanner->why, REFUSAL_USAGE,
				    "option requires an argument -- '%c'", *at);
			return refusal_hint(scanner->why, "write -%c %s", *at, row->argument + 1);
		}
		if (option_takes_value(row))
			return take_value(scanner, row, at[1] ? at + 1 : NULL, words);
		add_setting(scanner, row, NULL);
	}
	return true;
}

bool scan_options(const option_scanner *scanner, char *const **words)
{
	while (**words && (**words)[0] == '-' && (**words)[1]) {
		const char *word = *(*words)++;
		if (!strcmp(word, "--"))
			return true;
		bool scanned = word[1] == '-' ? scan_long(scanner, word + 2, words)
					      : scan_letters(scanner, word + 1, words);
		if (!scanned)
			return false;
	}
	if (!**words || !typography_starts_with_dash(**words))
		return true;
	refusal_set(scanner->why, REFUSAL_USAGE, "unrecognized option '%s'", **words);
	typography_hint(scanner->why, **words);
	return false;
}
