#include "controller/nested.h"

#include <signal.h>
#include <string.h>

#include "base/hostlist.h"

static bool knows_partitions(const config *settings, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	guint known = 0;
	for (guint i = 0; i < settings->partitions->len; i++) {
		const partition_config *each = settings->partitions->pdata[i];
		known += g_strv_contains((const char **)names, each->name);
	}
	return known == g_strv_length(names);
}

static bool has_features(const config *settings)
{
	for (guint i = 0; i < settings->nodes->len; i++) {
		if (*((const node_config *)settings->nodes->pdata[i])->features)
			return true;
	}
	return false;
}

static char *known_nodes(const core *state, char *list, arena *pool)
{
	g_autoptr(GPtrArray) names = hostlist_expand(list, NULL);
	if (!names)
		return list;
	for (guint i = names->len; i-- > 0;) {
		if (!core_find_node(state, names->pdata[i]))
			g_ptr_array_remove_index(names, i);
	}
	return names->len
		       ? arena_adopt(pool, hostlist_fold((const char **)names->pdata, names->len))
		       : NULL;
}

/* The allocation has met the constraint and the kind of GPU already, or nothing here can. */
void nested_adapt(const controller *self, JobSpec *spec, arena *pool)
{
	const config *settings = self->config;
	if (settings->network.nested == NESTED_NO)
		return;
	if (spec->partition && !knows_partitions(settings, spec->partition))
		spec->partition = NULL;
	if (spec->constraint && !has_features(settings))
		spec->constraint = NULL;
	spec->shape->gpu_types = NULL;
	if (spec->shape->exclude)
		spec->shape->exclude = known_nodes(self->core, spec->shape->exclude, pool);
}

void nested_adapt_step(const controller *self, const CreateStep *request)
{
	for (size_t i = 0; self->config->network.nested != NESTED_NO && i < request->n_parts; i++)
		request->parts[i]->shape->gpu_types = NULL;
}

bool nested_warn_jobs(peer *from, Message *request, GError **error)
{
	core *state = from->controller->core;
	if (request->warn_jobs >= NSIG)
		return fail(error, ERROR_INVALID, "there is no signal %u", request->warn_jobs);
	g_autoptr(GList) active = g_hash_table_get_keys(core_active_jobs(state));
	for (const GList *place = active; place; place = place->next)
		core_signal(state, place->data, request->warn_jobs, true, false, NULL);
	turn_reply(from, MESSAGE_EMPTY(DONE, done));
	return true;
}
