/* The collector's process. It moves the meters' batches from spool folders into its store, and
 * answers questions about the ledger and the export. No job waits for it, so it uses its store on
 * the loop. */
#include "energy/collector/collector.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/loop.h"
#include "config/config.h"
#include "energy/ledger/ledger.h"
#include "energy/meter_paths.h"
#include "energy/spool.h"
#include "export/exporter.h"
#include "wire/link.h"
#include "wire/listener.h"
#include "wire/schema.h"
#include "wire/socket.h"
#include "wire/users.h"

typedef struct {
	uv_loop_t *loop;
	const char *dir;
	GPtrArray *spools;
	config *config;
	store *store;
	exporter *exporter;
	loop_timer *timer;
	char *cluster;        /* whose batches it takes; NULL until the first has told */
	GHashTable *problems; /* from a node to the GStrv of its last batch */
	GHashTable *errors;   /* from a spool to what went wrong there last time */
} collector;

/* Taking batches from spool folders. A file is deleted only after its batch is committed, and the
 * ledger knows a batch that it has, so a crash between the two counts nothing twice. */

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
	g_autofree char *folder = meter_paths_batches(spool);
	g_autoptr(GError) error = NULL;
	if (access(folder, R_OK | W_OK | X_OK) < 0) {
		fail_errno(&error, "cannot take batches from %s", folder);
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

/* The name that an earlier run has learnt, unless the config gives one. */
static bool spools_recall_cluster(collector *self, const char *configured, GError **error)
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
static bool check_cluster(collector *self, const EnergyBatch *batch, const char *path,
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

static void remember_problems(collector *self, const EnergyBatch *batch)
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
	const EnergyBatch *batch = energy_spool_read(pool, file->path, &error);
	if (batch && ledger_check_batch(batch, &error) &&
	    check_cluster(self->collector, batch, file->path, &error)) {
		ledger_put_batch(commit, batch);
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
	FOR_POINTERS (const batch_file *, file, taken) {
		if (unlink(file->path) == 0 || errno == ENOENT)
			gone++;
		else if (!error && !fail_errno(&error, "cannot delete %s", file->path))
			note_error(self, file->spool, error->message);
	}
	return gone;
}

/* Stores some of the batches that wait, and deletes their files. Returns whether there may be
 * more. */
static bool spools_collect(collector *self)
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

/* The two questions that a collector answers. Any user of its host may ask, as any may read Slurm's
 * accounting; neither changes anything. */

typedef struct {
	collector *collector;
	wire_link *link;
	uint32_t uid;
} caller;

static void add_problems(const collector *self, ledger_report *report)
{
	GHashTableIter each;
	void *name = NULL;
	void *value = NULL;
	for (g_hash_table_iter_init(&each, self->problems);
	     g_hash_table_iter_next(&each, &name, &value);) {
		for (char **problem = value; *problem && ledger_report_concerns(report, name);
		     problem++)
			ledger_report_add_problem(report, name, *problem);
	}
	for (g_hash_table_iter_init(&each, self->errors);
	     g_hash_table_iter_next(&each, NULL, &value);)
		ledger_report_add_problem(report, "collector", value);
}

static bool answer_energy(const caller *from, const EnergyQuery *query, GError **error)
{
	collector *self = from->collector;
	while (spools_collect(self))
		continue;
	g_autoptr(ledger_report) report = ledger_report_new(query);
	for (bool done = false; !done;) {
		if (!ledger_report_advance(report, self->store, &done, error))
			return false;
	}
	add_problems(self, report);
	link_send(from->link, MESSAGE(ENERGY_REPORT, energy_report,
				      ledger_report_finish(report, &self->config->accounting)));
	return true;
}

static bool answer_export(const caller *from, GError **error)
{
	collector *self = from->collector;
	ExportState state = EXPORT_STATE__INIT;
	spools_collect(self);
	if (!exporter_read_backlog(self->store, &state, error))
		return false;
	exporter_describe(self->exporter, &state);
	link_send(from->link, MESSAGE(EXPORT_STATE, export_state, &state));
	return true;
}

static void hang_up(void *context, const GError *why)
{
	g_autofree caller *who = context;
	link_close(who->link);
	users_leave_place(who->uid);
}

static bool answer(const caller *from, const Message *request, GError **error)
{
	if (!schema_check(request, "the collector", error))
		return false;
	if (request->body_case == MESSAGE__BODY_ENERGY_QUERY)
		return answer_energy(from, request->energy_query, error);
	if (request->body_case == MESSAGE__BODY_EXPORT_QUERY)
		return answer_export(from, error);
	return fail(error, ERROR_PROTOCOL, "a collector does not know '%s'", message_kind(request));
}

static void on_received(void *context, Message *request)
{
	const caller *from = context;
	g_autoptr(GError) error = NULL;
	if (!answer(from, request, &error)) {
		Failure failure = failure_from_error(error);
		link_send(from->link, MESSAGE(FAILURE, failure, &failure));
	}
	hang_up(context, NULL);
}

/* Takes over a caller's socket. `context` is the collector. */
static void answers_accept(void *context, int socket)
{
	static const link_handlers handlers = { on_received, hang_up };
	struct ucred user = { .uid = (uid_t)-1 };
	socket_peer(socket, &user, NULL);
	if (!users_admit_caller(user.uid, socket))
		return;
	caller *added = NEW(caller, .uid = user.uid, .collector = context);
	added->link = link_open(added->collector->loop, socket, &handlers, added);
	link_charge(added->link, &users_find(user.uid)->bytes);
}

/* A shared file system does not tell of what other hosts write, so the spools have to be listed. */
#define COLLECT_EVERY_MS 2000

#define USAGE                                                                                      \
	"Usage: slipwayd collector --dir DIR --spool SPOOL... [--config FILE] [--set "             \
	"KEY=VALUE]\n\n"                                                                           \
	"Takes the batches that meters beside a stock Slurm have left in SPOOL into a store in\n"  \
	"DIR, exports them to AccountingDatabase, and answers 'slipway energy --collector DIR'.\n"

static void run_now(void *context, void (*work)(void *data), void (*done)(void *data), void *data)
{
	work(data);
	done(data);
}

static void on_timer(void *context)
{
	collector *self = context;
	loop_timer_after(self->timer, spools_collect(self) ? 1 : COLLECT_EVERY_MS);
}

static bool serve(collector *self, GError **error)
{
	g_autofree char *path = g_build_filename(self->dir, COLLECTOR_SOCKET, NULL);
	g_autofree char *address = socket_address_of_path(path);
	loop_stop_on_signals(self->loop);
	int socket = socket_listen(address, SOCK_STREAM, error);
	if (socket >= 0) {
		chmod(path, 0666);
		listener *listening = listener_new(self->loop, socket, answers_accept, self);
		self->timer = loop_timer_new(self->loop, on_timer, self);
		loop_timer_after(self->timer, 0);
		log_info("collector started");
		uv_run(self->loop, UV_RUN_DEFAULT);
		unlink(path);
		listener_free(listening);
		loop_timer_free(self->timer);
		exporter_finish(self->exporter);
		log_info("collector stopped");
	}
	return socket >= 0;
}

/* The keys that matter here. Others would have no effect, and are refused. */
static config *load_config(config_lines *lines, bool *names_cluster, GError **error)
{
	static const char *const keys[] = { "accountingdatabase",
					    "clustername",
					    "purgejobafter",
					    "energyprice",
					    "energycurrency",
					    "energycarbonintensity",
					    NULL };
	FOR_POINTERS (const config_line *, line, lines->lines) {
		for (guint k = 0; k < line->pairs->len; k++) {
			const char *key = g_array_index(line->pairs, config_pair, k).key;
			g_autofree char *lower = g_ascii_strdown(key, -1);
			*names_cluster |= g_str_equal(lower, "clustername");
			if (g_strv_contains(keys, lower))
				continue;
			fail(error, ERROR_INVALID,
			     "%s: a collector has no use for %.80s; it takes "
			     "AccountingDatabase, ClusterName, EnergyPrice, "
			     "EnergyCurrency, EnergyCarbonIntensity and PurgeJobAfter",
			     line->origin, key);
			return NULL;
		}
	}
	/* A config has at least one node. */
	return config_from_text(lines, "the collector", "NodeName=collector", error);
}

/* Users may reach the socket in a new folder; the store is the owner's alone. */
static bool make_folder(const char *dir, GError **error)
{
	if (mkdir(dir, 0700) < 0)
		return errno == EEXIST || fail_errno(error, "cannot make %s", dir);
	return chmod(dir, 0755) == 0 || fail_errno(error, "cannot open %s to users", dir);
}

static bool run(collector *self, config_lines *lines, GError **error)
{
	g_autofree char *lock_path = g_build_filename(self->dir, "collector.lock", NULL);
	g_autofree char *store_path = g_build_filename(self->dir, "ledger.db", NULL);
	bool names_cluster = false;
	self->config = load_config(lines, &names_cluster, error);
	if (!self->config || !make_folder(self->dir, error))
		return false;
	auto_close int lock = file_lock(lock_path, false, error);
	g_autoptr(store) opened = lock >= 0 ? store_open(store_path, error) : NULL;
	if (!(self->store = opened))
		return false;
	self->problems =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
	self->errors = g_hash_table_new(g_str_hash, g_str_equal);
	self->exporter = exporter_new(self->loop, opened, &(exporter_owner){ run_now });
	return spools_recall_cluster(self, names_cluster ? self->config->cluster_name : NULL,
				     error) &&
	       serve(self, error);
}

typedef struct {
	collector collector;
	config_lines *lines;
	bool help;
	GError *error;
} arguments;

static bool add_config(void *settings, const char *value)
{
	arguments *given = settings;
	return config_lines_add_file(given->lines, value, &given->error);
}

static bool add_setting(void *settings, const char *value)
{
	arguments *given = settings;
	return config_lines_add_text(given->lines, "--set", value, &given->error);
}

int collector_main(int argc, char **argv)
{
	static const flag flags[] = {
		{ "dir", 0, "DIR", flag_set_text, offsetof(arguments, collector.dir) },
		{ "spool", 0, "SPOOL", flag_add_text, offsetof(arguments, collector.spools) },
		{ "config", 0, "FILE", add_config },
		{ "set", 0, "KEY=VALUE", add_setting },
		{ "help", 0, NULL, flag_set_true, offsetof(arguments, help) },
		{ 0 },
	};
	/* It lives as long as the process, as its exporter does. */
	static arguments given;
	given = (arguments){ { uv_default_loop(), .spools = g_ptr_array_new() },
			     config_lines_new() };
	collector *self = &given.collector;
	char **operands = flags_apply(flags, argv, &given);
	if (given.help ||
	    (!given.error && (!operands || *operands || !self->dir || !self->spools->len))) {
		fputs(USAGE, given.help ? stdout : stderr);
		return given.help ? 0 : 2;
	}
	if (!given.error && run(self, given.lines, &given.error))
		return 0;
	log_error("%s", given.error->message);
	return 1;
}
