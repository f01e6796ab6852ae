#include "config/secret.h"

#define BLANKS " \t"

bool config_line_is_secret(const config_line *line)
{
	return config_line_starts_with(line, SECRET_KEY);
}

/* A password may hold '#', so a comment starts only after a blank, outside libpq's quotes. */
static size_t length_without_comment(const char *value)
{
	bool quoted = false;
	const char *at = value;
	for (; *at && *at != '\n'; at++) {
		if (*at == '#' && !quoted && strchr(BLANKS, at[-1]))
			break;
		if (*at == '\\' && at[1] && at[1] != '\n')
			at++;
		else
			quoted ^= *at == '\'';
	}
	return (size_t)(at - value);
}

bool secret_take_line(config_lines *list, const char *origin, const char **text)
{
	const char *at = *text + strspn(*text, BLANKS);
	if (g_ascii_strncasecmp(at, SECRET_KEY, strlen(SECRET_KEY)))
		return false;
	at += strlen(SECRET_KEY);
	at += strspn(at, BLANKS);
	if (*at++ != '=')
		return false;
	g_autofree char *written = g_strstrip(g_strndup(at, length_without_comment(at)));
	size_t length = strlen(written);
	bool enclosed = length >= 2 && written[0] == '"' && written[length - 1] == '"';
	config_pair pair = { g_strdup(SECRET_KEY),
			     enclosed ? g_strndup(written + 1, length - 2) : g_strdup(written) };
	g_autofree char *whole = g_strconcat(SECRET_KEY "=", written, NULL);
	config_lines_add_pair(list, origin, whole, pair);
	*text = strchrnul(at, '\n');
	*text += **text == '\n';
	return true;
}
