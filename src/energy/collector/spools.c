/* Taking pages from spool folders. A file is deleted only after its page is committed, and the
 * ledger knows a page that it has, so a crash between the two counts nothing twice. */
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

#define PAGES_IN_A_COMMIT 5000
#define CLUSTER_FILE "cluster"

typedef struct {
	const char *spool;
	char *path;
	bool is_allocation;
} page_file;

/* One pass over the spools. */
typedef struct {
	collector *collector;
	arena *pool;
	GArray *files;        /* page_file */
	GHashTable *troubles; /* as the collector's */
} pass;

static void note_trouble(pass *self, const char *spool, const char *trouble)
{
	if (g_hash_table_contains(self->troubles, spool))
		return;
	if (g_strcmp0(trouble, g_hash_table_lookup(self->collector->troubles, spool)))
		log_error("%s", trouble);
	g_hash_table_insert(self->troubles, (void *)spool, g_strdup(trouble));
}

static void list_spool(pass *self, const char *spool)
{
	g_autofree char *folder = place_pages(spool);
	g_autoptr(GError) error = NULL;
	if (access(folder, R_OK | W_OK | X_OK) < 0) {
		fail_errno(&error, "cannot take pages from %s", folder);
		note_trouble(self, spool, error->message);
		return;
	}
	/* How the name of a page with no sequence number ends. */
	g_autofree char *model = energy_spool_path("", "", 0);
	g_autoptr(GPtrArray) paths = energy_spool_list(folder);
	for (guint i = 0; i < paths->len; i++) {
		page_file file = { spool, arena_strdup(self->pool, paths->pdata[i]),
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
static bool check_cluster(collector *self, const EnergyPage *page, const char *path, GError **error)
{
	if (!page->cluster || !*page->cluster)
		return true;
	if (self->cluster)
		return !g_ascii_strcasecmp(self->cluster, page->cluster) ||
		       fail(error, ERROR_INVALID,
			    "%s is from the cluster %.80s, and this collector is for %s; run one "
			    "for each",
			    path, page->cluster, self->cluster);
	g_autofree char *note = g_build_filename(self->dir, CLUSTER_FILE, NULL);
	g_autofree char *name = g_strndup(page->cluster, KIB);
	if (!g_file_set_contents(note, name, -1, error))
		return false;
	export_as(self, name);
	return true;
}

static void remember_problems(collector *self, const EnergyPage *page)
{
	if (!page->sequence)
		return;
	char **problems = g_new0(char *, page->n_problems + 1);
	for (size_t i = 0; i < page->n_problems; i++)
		problems[i] = g_strdup(page->problems[i]);
	g_hash_table_insert(self->problems, g_strdup(page->node), problems);
}

static bool take_file(pass *self, const page_file *file, store_batch *batch)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const EnergyPage *page = energy_spool_read(pool, file->path, &error);
	if (page && ledger_check_page(page, &error) &&
	    check_cluster(self->collector, page, file->path, &error)) {
		ledger_put_page(batch, page);
		remember_problems(self->collector, page);
		return true;
	}
	g_autofree char *aside = g_strconcat(file->path, ".bad", NULL);
	if (g_error_matches(error, SLIPWAY_ERROR, ERROR_PROTOCOL) && rename(file->path, aside) == 0)
		log_error("set aside %s: %s", aside, error->message);
	else
		note_trouble(self, file->spool, error->message);
	return false;
}

/* An allocation tells whose account pays, so it goes before the pages of its nodes. */
static int allocations_first(const void *a, const void *b)
{
	return ((const page_file *)b)->is_allocation - ((const page_file *)a)->is_allocation;
}

/* Returns how many files are gone. */
static guint store_files(pass *self)
{
	collector *owner = self->collector;
	g_autoptr(store_batch) batch = store_batch_new();
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	g_array_sort(self->files, allocations_first);
	for (guint i = 0; i < self->files->len && taken->len < PAGES_IN_A_COMMIT; i++) {
		page_file *file = &g_array_index(self->files, page_file, i);
		if (take_file(self, file, batch))
			g_ptr_array_add(taken, file);
	}
	if (!taken->len)
		return 0;
	if (owner->config->purge_job_after_s > 0)
		ledger_purge_jobs(batch,
				  clock_now_us() - owner->config->purge_job_after_s * SECOND_US);
	g_autoptr(GError) error = NULL;
	if (!store_commit(owner->store, batch, &error)) {
		note_trouble(self, owner->dir, error->message);
		return 0;
	}
	exporter_poke(owner->exporter);
	guint gone = 0;
	for (guint i = 0; i < taken->len; i++) {
		const page_file *file = taken->pdata[i];
		if (unlink(file->path) == 0 || errno == ENOENT)
			gone++;
		else if (!error && !fail_errno(&error, "cannot delete %s", file->path))
			note_trouble(self, file->spool, error->message);
	}
	return gone;
}

bool spools_collect(collector *self)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(page_file));
	pass this = { self, pool, files,
		      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free) };
	for (guint i = 0; i < self->spools->len; i++)
		list_spool(&this, self->spools->pdata[i]);
	guint gone = store_files(&this);
	g_hash_table_unref(self->troubles);
	self->troubles = this.troubles;
	return gone == PAGES_IN_A_COMMIT;
}
