#include "base/environment.h"

struct environment {
	GPtrArray *variables;  /* "NAME=VALUE" in the order set, then NULL */
	GHashTable *positions; /* from those same strings, by name, to their index */
};

static guint hash_name(gconstpointer key)
{
	guint hash = 5381;
	for (const char *at = key; *at && *at != '='; at++)
		hash = hash * 33 + (guchar)*at;
	return hash;
}

static gboolean same_name(gconstpointer a, gconstpointer b)
{
	size_t length = strcspn(a, "=");
	return length == strcspn(b, "=") && !memcmp(a, b, length);
}

static bool find(const environment *env, const char *name, guint *index)
{
	void *position = NULL;
	bool found = g_hash_table_lookup_extended(env->positions, name, NULL, &position);
	*index = GPOINTER_TO_UINT(position);
	return found;
}

static void place(environment *env, guint index, char *variable)
{
	env->variables->pdata[index] = variable;
	g_hash_table_replace(env->positions, variable, GUINT_TO_POINTER(index));
}

static void adopt(environment *env, char *variable)
{
	guint index = 0;
	if (!find(env, variable, &index)) {
		index = env->variables->len - 1;
		g_ptr_array_add(env->variables, NULL);
	}
	char *replaced = env->variables->pdata[index];
	place(env, index, variable);
	g_free(replaced);
}

/* The last variable fills the gap. */
static void remove_at(environment *env, guint index)
{
	guint last = env->variables->len - 2;
	g_autofree char *removed = env->variables->pdata[index];
	g_hash_table_remove(env->positions, removed);
	if (index < last)
		place(env, index, env->variables->pdata[last]);
	env->variables->pdata[last] = NULL;
	g_ptr_array_set_size(env->variables, (int)last + 1);
}

environment *environment_new(void)
{
	environment *env = NEW(environment, .variables = g_ptr_array_new_with_free_func(g_free),
			       .positions = g_hash_table_new(hash_name, same_name));
	g_ptr_array_add(env->variables, NULL);
	return env;
}

environment *environment_from_strv(char *const *variables)
{
	environment *env = environment_new();
	for (; variables && *variables; variables++)
		environment_put(env, *variables);
	return env;
}

environment *environment_unpack(const void *data, size_t size)
{
	environment *env = environment_new();
	const char *at = data;
	for (const char *end = NULL; size && (end = memchr(at, 0, size)); at = end + 1) {
		environment_put(env, at);
		size -= (size_t)(end + 1 - at);
	}
	return env;
}

environment *environment_copy(const environment *env)
{
	return environment_from_strv(environment_strv(env));
}

void environment_free(environment *env)
{
	if (!env)
		return;
	g_hash_table_unref(env->positions);
	g_ptr_array_unref(env->variables);
	g_free(env);
}

const char *environment_get(const environment *env, const char *name)
{
	guint index = 0;
	return find(env, name, &index) ? strchr(env->variables->pdata[index], '=') + 1 : NULL;
}

void environment_set(environment *env, const char *name, const char *value)
{
	guint index = 0;
	if (value)
		adopt(env, g_strconcat(name, "=", value, NULL));
	else if (find(env, name, &index))
		remove_at(env, index);
}

void environment_setf(environment *env, const char *name, const char *format, ...)
{
	g_autofree char *value = FORMATTED(format);
	environment_set(env, name, value);
}

void environment_default(environment *env, const char *name, const char *value)
{
	if (!environment_get(env, name))
		environment_set(env, name, value);
}

void environment_put(environment *env, const char *variable)
{
	if (*variable != '=' && strchr(variable, '='))
		adopt(env, g_strdup(variable));
}

void environment_unset_prefix(environment *env, const char *prefix)
{
	for (guint index = env->variables->len - 1; index-- > 0;) {
		if (g_str_has_prefix(env->variables->pdata[index], prefix))
			remove_at(env, index);
	}
}

char *const *environment_strv(const environment *env)
{
	return (char *const *)env->variables->pdata;
}

GBytes *environment_pack(const environment *env)
{
	GString *packed = g_string_new(NULL);
	for (char *const *variable = environment_strv(env); *variable; variable++)
		g_string_append_len(packed, *variable, (gssize)strlen(*variable) + 1);
	return g_string_free_to_bytes(packed);
}
