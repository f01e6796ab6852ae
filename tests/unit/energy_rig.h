/* A ledger with a clock that the test moves, over real sources that read a made-up /sys and the
 * stand-in for NVML. */
#pragma once

#include "unit.h"

#include "energy/accumulator/accumulator.h"
#include "energy/sources/sysfs.h"

#define JOULE INT64_C(1000000)
#define ZONE(id) "sys/class/powercap/intel-rapl:" id "/energy_uj"

typedef struct {
	energy_config settings;
	energy_inventory *found;
	Accumulator *acc;
	arena *pool;
	int64_t now_us, slept_us;
	uint64_t busy_us[2];
	size_t sockets;
} rig;

static inline void put(const char *path, const char *text)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_mkdir_with_parents(folder, 0755);
	write_file(path, text);
}

static inline void put_number(const char *path, uint64_t number)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64 "\n", number);
	put(path, text);
}

static inline void add(const char *path, uint64_t amount)
{
	uint64_t value = 0;
	assert_true(sysfs_number(path, &value));
	put_number(path, value + amount);
}

static inline void plant(const char *tree)
{
	g_autofree char *path = g_build_filename(PROJECT_DIR, "tests/standins/trees", tree, NULL);
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 2);
		if (!**line || **line == '#')
			continue;
		g_autofree char *file = g_build_filename("sys", words[0], NULL);
		if (g_str_has_prefix(words[1], "-> "))
			assert_int_equal(symlink(words[1] + strlen("-> "), file), 0);
		else
			put(file, words[1]);
	}
}

/* With a counter at 0, in the stand-in's folder `index`. */
static inline void plant_gpu(unsigned index, const char *uuid, unsigned minor)
{
	g_autofree char *bus = g_strdup_printf("%u", index + 1);
	g_autofree char *number = g_strdup_printf("%u", minor);
	const char *files[][2] = {
		{ "uuid", uuid }, { "bus", bus }, { "minor", number }, { "energy_mj", "0" }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_strdup_printf("gpus/%u/%s", index, files[i][0]);
		put(path, files[i][1]);
	}
}

static inline int rig_open(void **state)
{
	rig *self = *state = g_new0(rig, 1);
	self->settings = (energy_config){ 1, "sys", STANDINS_DIR "/nvml.so" };
	self->acc = accumulator_new("boot");
	self->pool = arena_new();
	self->now_us = 1000 * SECOND_US;
	self->sockets = 1;
	g_setenv("NVML_STANDIN", "gpus", TRUE);
	return 0;
}

static inline int rig_close(void **state)
{
	g_autofree rig *self = *state;
	energy_inventory_free(self->found);
	accumulator_free(self->acc);
	arena_free(self->pool);
	return 0;
}

#define RIG_TEST(name) TEST_WITH(name, rig *self, rig_open, rig_close)

/* Moves the clock on, and takes a reading. */
static inline void pass(rig *self, double seconds)
{
	const GPtrArray *devices = self->found->devices;
	device_reading *readings = arena_array(self->pool, device_reading, devices->len);
	for (guint i = 0; i < devices->len; i++) {
		const energy_device *device = readings[i].device = devices->pdata[i];
		readings[i].failed = !device->source->read(device, &readings[i].value, NULL);
	}
	self->now_us += (int64_t)(seconds * SECOND_US);
	host_reading reading = { self->now_us,   self->now_us - self->slept_us,
				 self->slept_us, readings,
				 devices->len,   self->busy_us,
				 self->sockets };
	accumulator_add_reading(self->acc, &reading, &self->settings);
}

/* Finds the devices, and returns their ids with blanks between. */
static inline const char *discover(rig *self)
{
	energy_inventory_free(self->found);
	self->found = energy_inventory_new();
	for (const energy_source *const *source = energy_sources; *source; source++)
		(*source)->find(self->found, &self->settings);
	pass(self, 0);
	GString *ids = g_string_new(NULL);
	for (guint i = 0; i < self->found->devices->len; i++)
		g_string_append_printf(ids, "%s%s", i ? " " : "",
				       ((const energy_device *)self->found->devices->pdata[i])->id);
	return arena_adopt(self->pool, g_string_free(ids, FALSE));
}

/* So many CPUs of each of the rig's sockets, which have 32. */
static inline MeterResources *cpus(rig *self, uint32_t first, uint32_t second)
{
	MeterResources *resources = message_new(self->pool, meter_resources);
	resources->n_socket_cpus = resources->n_socket_sizes = self->sockets;
	resources->socket_cpus = arena_copy(self->pool, (uint32_t[]){ first, second }, 8);
	resources->socket_sizes = arena_copy(self->pool, (uint32_t[]){ 32, 32 }, 8);
	resources->node_memory_mb = 1000;
	return resources;
}

static inline MeterResources *whole_node(rig *self)
{
	MeterResources *resources = cpus(self, 32, 32);
	resources->exclusive = true;
	return resources;
}

/* The caller says which, in gpus[0]. */
static inline MeterResources *one_gpu(rig *self)
{
	MeterResources *resources = cpus(self, 1, 0);
	resources->n_gpus = 1;
	resources->gpus = arena_array(self->pool, Gpu *, 1);
	resources->gpus[0] = message_new(self->pool, gpu);
	return resources;
}

#define NO_STEP UINT32_MAX

/* With no resources, an end. */
static inline void event_on(rig *self, const char *node, uint32_t job, uint32_t step,
			    MeterResources *resources)
{
	MeterEvent event = METER_EVENT__INIT;
	event.time_us = self->now_us;
	event.node = (char *)node;
	event.job = job;
	event.has_step = step != NO_STEP;
	event.step = step;
	event.resources = resources;
	accumulator_add_event(self->acc, &event);
}

/* A job and its step 0. */
static inline void start_job(rig *self, uint32_t job, MeterResources *resources)
{
	event_on(self, "n1", job, NO_STEP, resources);
	event_on(self, "n1", job, 0, resources);
	pass(self, 0);
}

static inline void use_cpu(rig *self, uint32_t job, uint32_t step, size_t socket, double seconds)
{
	uint64_t cpu_us = (uint64_t)(seconds * SECOND_US);
	accumulator_find_step(accumulator_find_job(self->acc, "n1", job, 0), step)->cpu_us +=
		cpu_us;
	self->busy_us[socket] += cpu_us;
}

/* Every batch that a test closes is checked for conservation. */
static inline const EnergyBatch *close_batch(rig *self)
{
	const EnergyBatch *batch = accumulator_close_batch(self->acc, self->pool);
	uint64_t *jobs_uj = arena_array(self->pool, uint64_t, batch->n_devices);
	for (size_t i = 0; i < batch->n_jobs; i++) {
		const EnergyJob *job = batch->jobs[i];
		uint64_t left_uj = 0;
		for (size_t k = 0; k < job->n_shares; k++) {
			uint64_t energy_uj = job->shares[k]->static_uj + job->shares[k]->dynamic_uj;
			assert_true(job->shares[k]->device < batch->n_devices);
			assert_true(energy_uj <=
				    batch->devices[job->shares[k]->device]->metered_uj);
			jobs_uj[job->shares[k]->device] += energy_uj;
			left_uj += energy_uj;
		}
		for (size_t k = 0; k < job->n_steps; k++) {
			uint64_t energy_uj = job->steps[k]->static_uj + job->steps[k]->dynamic_uj;
			assert_true(energy_uj <= left_uj);
			left_uj -= energy_uj;
		}
	}
	for (size_t i = 0; i < batch->n_devices; i++) {
		const EnergyDevice *device = batch->devices[i];
		assert_true(MAX(device->idle_uj, device->other_uj) <= device->metered_uj);
		assert_int_equal(jobs_uj[i] + device->idle_uj + device->other_uj,
				 device->metered_uj);
	}
	return batch;
}

static inline uint64_t metered_uj(const EnergyBatch *batch)
{
	uint64_t total_uj = 0;
	for (size_t i = 0; i < batch->n_devices; i++)
		total_uj += batch->devices[i]->metered_uj;
	return total_uj;
}

static inline uint64_t job_uj(const EnergyJob *job)
{
	uint64_t total_uj = 0;
	for (size_t i = 0; i < job->n_shares; i++)
		total_uj += job->shares[i]->static_uj + job->shares[i]->dynamic_uj;
	return total_uj;
}

static inline uint64_t step_uj(const EnergyStep *step)
{
	return step->static_uj + step->dynamic_uj;
}
