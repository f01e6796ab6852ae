/* AccountingDatabase takes the rest of its line, and no message or listing repeats it. */

#include "config/config.h"
#include "config/lines.h"
#include "unit.h"

static config *load(const char *text, GError **error)
{
	g_autoptr(config_lines) first = config_lines_new();
	if (!config_lines_add_text(first, "test", text, error))
		return NULL;
	/* As `slipway up` writes it for the controller. */
	g_autofree char *written = config_lines_format(first);
	g_autoptr(config_lines) second = config_lines_new();
	assert_true(config_lines_add_text(second, "test", written, NULL));
	assert_true(config_line_is_secret(second->lines->pdata[0]));
	assert_true(config_lines_add_text(second, "test", "NodeName=n1", NULL));
	return config_from_lines(second, error);
}

TEST(the_string_arrives_as_it_was_written)
{
	static const char *const cases[][2] = {
		{ "AccountingDatabase=host=db  dbname=hpc", "host=db  dbname=hpc" },
		{ " accountingdatabase = host=db # where\r\nKillWait=3", "host=db" },
		{ "AccountingDatabase=\"host=db user=me\"", "host=db user=me" },
		{ "AccountingDatabase=password=a#b\"c\\", "password=a#b\"c\\" },
		{ "AccountingDatabase=password='a \\' #b' port=1 #c",
		  "password='a \\' #b' port=1" },
		{ "AccountingDatabase=postgresql://me:p%40@db/hpc?sslmode=require",
		  "postgresql://me:p%40@db/hpc?sslmode=require" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(config) settings = load(cases[i][0], NULL);
		assert_non_null(settings);
		assert_string_equal(settings->accounting.database, cases[i][1]);
	}
	g_autoptr(config) cleared =
		load("AccountingDatabase=host=db\nAccountingDatabase= # off", NULL);
	assert_null(cleared->accounting.database);
}

static void assert_hidden(const char *key, const char *value, void *context)
{
	assert_null(strstr(value, "hunter2"));
}

TEST(it_is_never_repeated)
{
	g_autoptr(config) settings = load("AccountingDatabase=password=hunter2", NULL);
	config_list(settings, assert_hidden, NULL);
	g_autoptr(GError) error = NULL;
	assert_null(load("KillWait=3 AccountingDatabase=password='x hunter2'", &error));
	assert_string_equal(error->message, "test: AccountingDatabase needs a line of its own");
}
