/* Starting and stopping. */
#include "energy/collector/collector.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "energy/collector/internal.h"
#include "wire/listener.h"
#include "wire/socket.h"

/* A shared file system does not tell of what other hosts write, so the spools have to be listed. */
#define COLLECT_EVERY_MS 2000

static int usage(FILE *stream, int status)
{
	fputs("Usage: slipwayd collector --dir DIR --spool SPOOL... [--config FILE] [--set "
	      "KEY=VALUE]\n"
	      "\n"
	      "Takes the pages that meters beside a stock Slurm have left in SPOOL into a store "
	      "in\n"
	      "DIR, exports them to AccountingDatabase, and answers 'slipway energy --collector "
	      "DIR'.\n",
	      stream);
	return status;
}

static void run_now(void *context, void (*work)(void *data), void (*done)(void *data), void *data)
{
	work(data);
	done(data);
}

static void on_export_changed(void *context, const char *error)
{
	if (error)
		log_error("the export waits: %s", error);
	else
		log_info("the export goes on");
}

static void on_timer(void *context)
{
	collector *self = context;
	loop_timer_after(self->timer, spools_collect(self) ? 1 : COLLECT_EVERY_MS);
}

static void on_stop_signal(void *context, int number)
{
	const collector *self = context;
	uv_stop(self->loop);
}

static bool serve(collector *self, GError **error)
{
	g_autofree char *path = g_build_filename(self->dir, COLLECTOR_SOCKET, NULL);
	g_autofree char *address = socket_address_of_path(path);
	loop_signal *terminate = loop_signal_new(self->loop, SIGTERM, on_stop_signal, self);
	loop_signal *interrupt = loop_signal_new(self->loop, SIGINT, on_stop_signal, self);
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
	loop_signal_free(terminate);
	loop_signal_free(interrupt);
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
	for (guint i = 0; i < lines->lines->len; i++) {
		const config_line *line = lines->lines->pdata[i];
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
	self->exporter =
		exporter_new(self->loop, opened, &(exporter_owner){ run_now, on_export_changed });
	return spools_recall_cluster(self, names_cluster ? self->config->cluster_name : NULL,
				     error) &&
	       serve(self, error);
}

int collector_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dir", required_argument, NULL, 'd' },
		{ "spool", required_argument, NULL, 'p' },
		{ "config", required_argument, NULL, 'c' },
		{ "set", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	/* It lives as long as the process, as its exporter does. */
	static collector self;
	self = (collector){ uv_default_loop(), .spools = g_ptr_array_new() };
	g_autoptr(config_lines) lines = config_lines_new();
	g_autoptr(GError) error = NULL;
	for (int letter = 0;
	     !error && (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (letter == 'd')
			self.dir = optarg;
		else if (letter == 'p')
			g_ptr_array_add(self.spools, optarg);
		else if (letter == 'c')
			config_lines_add_file(lines, optarg, &error);
		else if (letter == 's')
			config_lines_add_text(lines, "--set", optarg, &error);
		else
			return letter == 'h' ? usage(stdout, 0) : usage(stderr, 2);
	}
	if (!error && (optind < argc || !self.dir || !self.spools->len))
		return usage(stderr, 2);
	if (!error && run(&self, lines, &error))
		return 0;
	log_error("%s", error->message);
	return 1;
}
