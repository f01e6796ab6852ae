/* The host's devices, found and read under a guard: a source that does not return ends the process,
 * which is then started again. One that does so twice running is left out for a while, if that
 * lets others be read. */
#include "energy/meter/internal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

#define READ_TIMEOUT_S 3
#define SHORTEST_BAN_S 10
#define LONGEST_BAN_S 3600

struct meter_counters {
	const energy_config *settings;
	char *claims;
	GHashTable *claimed; /* paths of the locks that it holds, which are never released */
	energy_inventory *inventory;
	device_reading *readings;
	char **failures; /* for each device: why its last reading failed, or NULL */
	bool has_ban;
};

/* For the handler. The file has a line with the source's name for each hang. */
static char *hangs_path;
static const char *volatile busy_source;

static bool say(int fd, const char *text)
{
	return write(fd, text, strlen(text)) >= 0;
}

static void on_alarm(int number)
{
	static const char words[] = "meter: a source does not answer: ";
	const char *name = busy_source ? busy_source : "";
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
	int fds[] = { STDERR_FILENO, hangs_path ? open(hangs_path, flags, 0600) : -1 };
	say(STDERR_FILENO, words);
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
		say(fds[i], name);
		say(fds[i], "\n");
	}
	_exit(EXIT_FAILURE);
}

meter_counters *counters_new(const energy_config *settings, const char *home, const char *claims)
{
	meter_counters *self = NEW(meter_counters, settings, g_strdup(claims),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
				   energy_inventory_new());
	hangs_path = home ? g_build_filename(home, "hangs", NULL) : NULL;
	signal(SIGALRM, on_alarm);
	return self;
}

static void forget_readings(meter_counters *self)
{
	for (guint i = 0; i < self->inventory->devices->len; i++)
		g_free(self->failures[i]);
	g_free((void *)self->failures);
	g_free(self->readings);
}

void counters_free(meter_counters *self)
{
	if (!self)
		return;
	forget_readings(self);
	energy_inventory_free(self->inventory);
	g_hash_table_unref(self->claimed);
	g_free(self->claims);
	g_clear_pointer(&hangs_path, g_free);
	g_free(self);
}

/* From its second hang in a row on, for twice as long with each. */
static bool is_banned(const energy_source *source)
{
	struct stat status;
	g_autoptr(GString) hangs = hangs_path ? file_read(hangs_path, MIB, NULL) : NULL;
	if (!hangs || stat(hangs_path, &status) < 0)
		return false;
	g_autofree char *line = g_strconcat(source->name, "\n", NULL);
	int64_t ban_s = 0;
	for (unsigned count = 1; g_str_has_suffix(hangs->str, line); count++) {
		g_string_truncate(hangs, hangs->len - strlen(line));
		ban_s = count < 2 ? 0 : CLAMP(2 * ban_s, SHORTEST_BAN_S, LONGEST_BAN_S);
	}
	return ban_s && clock_now_us() / SECOND_US - status.st_mtime < ban_s;
}

static bool has_counted_others(const Accumulator *acc, const energy_source *source)
{
	for (size_t i = 0; acc && i < acc->n_devices; i++) {
		if (strcmp(acc->devices[i]->batch->source, source->name))
			return true;
	}
	return false;
}

/* Nodes with meters of their own may still have a path in common. */
static bool claim(const meter_counters *self, const energy_device *device)
{
	const char *path = device->path ? device->path : self->settings->nvml_library;
	if (!self->claims || device->kind == DEVICE_ESTIMATE)
		return true;
	g_autofree char *real = realpath(path, NULL);
	g_autofree char *identity = g_strconcat(real ? real : path, "/", device->id, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
	g_autofree char *lock = g_strdup_printf("%s/device-%.16s", self->claims, hash);
	if (!g_hash_table_contains(self->claimed, lock) && file_lock(lock, false, NULL) < 0)
		return false;
	g_hash_table_add(self->claimed, g_steal_pointer(&lock));
	return true;
}

static void drop_claimed(const meter_counters *self, energy_inventory *found)
{
	for (guint i = found->devices->len; i-- > 0;) {
		const energy_device *device = found->devices->pdata[i];
		if (claim(self, device))
			continue;
		energy_inventory_complain(found,
					  "%s is counted by another node's meter; put %%n in both "
					  "EnergySysfsRoot and NvmlLibrary, or in neither",
					  device->id);
		g_ptr_array_remove_index(found->devices, i);
	}
}

static energy_inventory *ask_sources(meter_counters *self, const Accumulator *acc)
{
	energy_inventory *found = energy_inventory_new();
	self->has_ban = false;
	for (const energy_source *const *each = energy_sources; *each; each++) {
		const energy_source *source = *each;
		if (is_banned(source) && (found->devices->len || has_counted_others(acc, source))) {
			energy_inventory_complain(found, "%s does not answer, and is left out",
						  source->name);
			self->has_ban = true;
			continue;
		}
		busy_source = source->name;
		alarm(MAX(source->start_s, READ_TIMEOUT_S));
		source->find(found, self->settings);
		alarm(0);
	}
	drop_claimed(self, found);
	return found;
}

uint64_t counters_search_ms(void)
{
	uint64_t seconds = 0;
	for (const energy_source *const *each = energy_sources; *each; each++)
		seconds += MAX((*each)->start_s, READ_TIMEOUT_S);
	return seconds * 1000;
}

/* A search that finds no more than the last has only met a device that is failing just now. */
static bool is_better(const energy_inventory *found, const energy_inventory *known)
{
	return !known->devices->len || found->devices->len > known->devices->len ||
	       (energy_inventory_has(known, DEVICE_ESTIMATE) &&
		!energy_inventory_has(found, DEVICE_ESTIMATE));
}

bool counters_search(meter_counters *self, const Accumulator *acc)
{
	g_autoptr(energy_inventory) found = ask_sources(self, acc);
	if (!is_better(found, self->inventory))
		return false;
	guint count = found->devices->len;
	forget_readings(self);
	energy_inventory_free(self->inventory);
	self->inventory = g_steal_pointer(&found);
	self->readings = g_new0(device_reading, count);
	self->failures = g_new0(char *, count);
	return count > 0;
}

const GPtrArray *counters_devices(const meter_counters *self)
{
	return self->inventory->devices;
}

static gboolean has_id(const void *device, const void *id)
{
	return !strcmp(((const energy_device *)device)->id, id);
}

bool counters_lack(const meter_counters *self, const Accumulator *acc)
{
	for (size_t i = 0; i < acc->n_devices; i++) {
		if (acc->devices[i]->total_us &&
		    !g_ptr_array_find_with_equal_func(self->inventory->devices,
						      acc->devices[i]->batch->id, has_id, NULL))
			return true;
	}
	return false;
}

static void read_device(meter_counters *self, guint index)
{
	const energy_device *device = self->inventory->devices->pdata[index];
	device_reading *reading = &self->readings[index];
	g_autoptr(GError) error = NULL;
	busy_source = device->source->name;
	*reading = (device_reading){ device };
	reading->failed = !device->source->read(device, &reading->value, &error);
	if (!reading->failed) {
		g_clear_pointer(&self->failures[index], g_free);
	} else if (!self->failures[index]) {
		self->failures[index] = g_strdup_printf("%s: %s", device->id, error->message);
		log_error("meter: %s", self->failures[index]);
	}
}

const device_reading *counters_read(meter_counters *self)
{
	bool is_first = self->inventory->devices->len && !self->readings[0].device;
	alarm(READ_TIMEOUT_S);
	for (guint i = 0; i < self->inventory->devices->len; i++)
		read_device(self, i);
	alarm(0);
	if (is_first && hangs_path && !self->has_ban)
		unlink(hangs_path);
	return self->readings;
}

GPtrArray *counters_sources(const meter_counters *self)
{
	GPtrArray *names = g_ptr_array_new();
	for (guint i = 0; i < self->inventory->devices->len; i++) {
		const energy_device *device = self->inventory->devices->pdata[i];
		if (!self->failures[i] && !g_ptr_array_find(names, device->source->name, NULL))
			g_ptr_array_add(names, (char *)device->source->name);
	}
	return names;
}

GPtrArray *counters_problems(const meter_counters *self)
{
	GPtrArray *problems = g_ptr_array_new();
	g_ptr_array_extend(problems, self->inventory->problems, NULL, NULL);
	for (guint i = 0; i < self->inventory->devices->len; i++) {
		if (self->failures[i])
			g_ptr_array_add(problems, self->failures[i]);
	}
	if (!self->inventory->devices->len)
		g_ptr_array_add(problems, "no counter can be read, and EnergyCpuWatts is not set "
					  "for an estimate");
	return problems;
}
