/* What a controller does differently inside an allocation of a site's. */
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "config/folder.h"
#include "controller/commit.h"
#include "controller/internal.h"

/* A lock that another host takes sends no event. */
#define IDLE_LOOK_MS 500
#define IDLE_LOOKS 20

struct idle_watch {
	controller *owner;
	loop_timer *timer;
	unsigned looks; /* in a row, that have found no client */
};

/* A job that names only the site's keeps the first of them as a label, because whoever has
 * submitted it will look for it under that name. */
static void adapt_partitions(const config *settings, JobSpec *spec, arena *pool)
{
	g_auto(GStrv) names = g_strsplit(spec->partition, ",", -1);
	g_autoptr(GString) known = g_string_new(NULL);
	for (char **name = names; *name; name++) {
		if (config_find_partition(settings, *name))
			g_string_append_printf(known, "%s%s", known->len ? "," : "", *name);
	}
	spec->partition = known->len ? arena_strdup(pool, known->str) : NULL;
	spec->site_partition = !known->len && *names && **names ? arena_strdup(pool, *names) : NULL;
}

static bool has_features(const config *settings)
{
	for (guint i = 0; i < settings->nodes->len; i++) {
		if (*((const node_config *)settings->nodes->pdata[i])->features)
			return true;
	}
	return false;
}

/* The allocation has met the constraint, the licences and the kind of GPU already, or nothing here
 * can. */
void nested_adapt(const controller *self, JobSpec *spec, arena *pool)
{
	const config *settings = self->config;
	if (settings->network.nested == NESTED_NO) {
		spec->site_partition = NULL;
		return;
	}
	if (spec->partition)
		adapt_partitions(settings, spec, pool);
	if (spec->constraint && !has_features(settings))
		spec->constraint = NULL;
	if (!settings->scheduling.licenses)
		spec->licenses = NULL;
	spec->shape->gpu_types = NULL;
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

bool nested_check_submit(const controller *self, const Submit *request, GError **error)
{
	return self->config->network.nested != NESTED_IDLE || request->owner == OWNER_SCRIPT ||
	       fail(error, ERROR_NODES_DOWN,
		    "%s holds a nest's queue, which has no nodes between allocations; submit with "
		    "sbatch, and the next 'slipway nest' runs the job",
		    self->dir);
}

/* It leaves the folder as `slipway down` would, and keeps that command's lock until it has gone. */
static bool leave(controller *self)
{
	g_autofree char *lock = folder_command_lock(self->dir);
	if (file_lock(lock, false, NULL) < 0)
		return false;
	g_autofree char *run = folder_run(self->dir, NULL);
	g_autofree char *link = folder_run_link(self->dir);
	unlink(link);
	if (run)
		file_remove_tree(run);
	uv_stop(self->loop);
	return true;
}

static void on_look(void *context)
{
	idle_watch *watch = context;
	controller *self = watch->owner;
	watch->looks = g_hash_table_size(self->peers) ? 0 : watch->looks + 1;
	bool is_wanted = nest_lock_is_held(self->dir);
	if ((is_wanted || watch->looks >= IDLE_LOOKS) && leave(self))
		log_info("%s",
			 is_wanted ? "a nest takes the queue over" : "the queue is not in use");
	else
		loop_timer_after(watch->timer, IDLE_LOOK_MS);
}

idle_watch *nested_watch_idle(controller *self)
{
	if (self->config->network.nested != NESTED_IDLE)
		return NULL;
	idle_watch *watch = g_new(idle_watch, 1);
	*watch = (idle_watch){ self, loop_timer_new(self->loop, on_look, watch) };
	loop_timer_after(watch->timer, IDLE_LOOK_MS);
	return watch;
}

void nested_stop_watching(idle_watch *watch)
{
	if (watch)
		loop_timer_free(watch->timer);
	g_free(watch);
}
