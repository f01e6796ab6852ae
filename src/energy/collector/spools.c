/* Taking batches from spool folders. A file is deleted only after its batch is committed, and the
 * ledger knows a batch that it has, so a crash between the two counts nothing twice. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "energy/collector/internal.h"
#include "energy/place.h"
#include "energy/spool.h"

#define BATCHES_IN_A_COMMIT 5000
#define CLUSTER_FILE "cluster"

typedef struct {
	const char *spool;
	char *path;
	bool is_allocation;
} batch_file;

/* One pass over the spools. */
typedef struct {
	collector *collector;
	arena *pool;
	GArray *files;      /* batch_file */
	GHashTable *errors; /* as the collector's */
} pass;

static void note_error(pass *self, const char *spool, const char *problem)
{
	if (g_hash_table_contains(self->errors, spool))
		return;
	if (g_strcmp0(problem, g_hash_table_lookup(self->collector->errors, spool)))
		log_error("%s", problem);
	g_hash_table_insert(self->errors, (void *)spool, g_strdup(problem));
}

static void list_spool(pass *self, const char *spool)
{
	g_autofree char *folder = place_batches(spool);
	g_autoptr(GError) error = NULL;
	if (access(folder, R_OK | W_OK | X_OK) < 0) {
		fail_errno(&error, "cannot take pages from %s", folder);
		note_error(self, spool, error->message);
		return;
	}
	/* How the name of a batch with no sequence number ends. */
	g_autofree char *model = energy_spool_path("", "", 0);
	g_autoptr(GPtrArray) paths = energy_spool_list(folder);
	for (guint i = 0; i < paths->len; i++) {
		batch_file file = { spool, arena_strdup(self->pool, paths->pdata[i]),
				    g_str_has_suffix(paths->pdata[i], model + strlen("/")) };
		g_array_append_val(self->files, file);
	}
}

static void export_as(collector *self, const char *cluster)
{
	self->cluster = g_strdup(cluster);
	exporter_configure(self->exporter, cluster, self->config->accounting.database);
}

bool spools_recall_cluster(collector *self, const char *configured, GError **error)
{
	g_autofree char *path = g_build_filename(self->dir, CLUSTER_FILE, NULL);
	g_autoptr(GString) learnt = NULL;
	if (!configured && access(path, F_OK) == 0 && !(learnt = file_read(path, KIB, error)))
		return false;
	if (configured || learnt)
		export_as(self, learnt ? learnt->str : configured);
	else
		exporter_configure(self->exporter, "", self->config->accounting.database);
	return true;
}

/* Job ids are a cluster's own, so a store can hold those of one only. */
static bool check_cluster(collector *self, const EnergyPage *batch, const char *path,
			  GError **error)
{
	if (!batch->cluster || !*batch->cluster)
		return true;
	if (self->cluster)
		return !g_ascii_strcasecmp(self->cluster, batch->cluster) ||
		       fail(error, ERROR_INVALID,
			    "%s is from the cluster %.80s, and this collector is for %s; run one "
			    "for each",
			    path, batch->cluster, self->cluster);
	g_autofree char *note = g_build_filename(self->dir, CLUSTER_FILE, NULL);
	g_autofree char *name = g_strndup(batch->cluster, KIB);
	if (!g_file_set_contents(note, name, -1, error))
		return false;
	export_as(self, name);
	return true;
}

static void remember_problems(collector *self, const EnergyPage *batch)
{
	if (!batch->sequence)
		return;
	char **problems = g_new0(char *, batch->n_problems + 1);
	for (size_t i = 0; i < batch->n_problems; i++)
		problems[i] = g_strdup(batch->problems[i]);
	g_hash_table_insert(self->problems, g_strdup(batch->node), problems);
}

static bool take_file(pass *self, const batch_file *file, store_batch *commit)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const EnergyPage *batch = energy_spool_read(pool, file->path, &error);
	if (batch && ledger_check_page(batch, &error) &&
	    check_cluster(self->collector, batch, file->path, &error)) {
		ledger_put_page(commit, batch);
		remember_problems(self->collector, batch);
		return true;
	}
	g_autofree char *aside = g_strconcat(file->path, ".bad", NULL);
	if (g_error_matches(error, SLIPWAY_ERROR, ERROR_PROTOCOL) && rename(file->path, aside) == 0)
		log_error("set aside %s: %s", aside, error->message);
	else
		note_error(self, file->spool, error->message);
	return false;
}

/* An allocation tells whose account pays, so it goes before the batches of its nodes. */
static int allocations_first(const void *a, const void *b)
{
	return ((const batch_file *)b)->is_allocation - ((const batch_file *)a)->is_allocation;
}

/* Returns how many files are gone. */
static guint store_files(pass *self)
{
	collector *owner = self->collector;
	g_autoptr(store_batch) commit = store_batch_new();
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	g_array_sort(self->files, allocations_first);
	for (guint i = 0; i < self->files->len && taken->len < BATCHES_IN_A_COMMIT; i++) {
		batch_file *file = &g_array_index(self->files, batch_file, i);
		if (take_file(self, file, commit))
			g_ptr_array_add(taken, file);
	}
	if (!taken->len)
		return 0;
	if (owner->config->purge_job_after_s > 0)
		ledger_purge_jobs(commit,
				  clock_now_us() - owner->config->purge_job_after_s * SECOND_US);
	g_autoptr(GError) error = NULL;
	if (!store_commit(owner->store, commit, &error)) {
		note_error(self, owner->dir, error->message);
		return 0;
	}
	exporter_poke(owner->exporter);
	guint gone = 0;
	for (guint i = 0; i < taken->len; i++) {
		const batch_file *file = taken->pdata[i];
		if (unlink(file->path) == 0 || errno == ENOENT)
			gone++;
		else if (!error && !fail_errno(&error, "cannot delete %s", file->path))
			note_error(self, file->spool, error->message);
	}
	return gone;
}

bool spools_collect(collector *self)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(batch_file));
	pass this = { self, pool, files,
		      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free) };
	for (guint i = 0; i < self->spools->len; i++)
		list_spool(&this, self->spools->pdata[i]);
	guint gone = store_files(&this);
	g_hash_table_unref(self->errors);
	self->errors = this.errors;
	return gone == BATCHES_IN_A_COMMIT;
}
