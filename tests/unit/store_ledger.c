/* The energy ledger: each microjoule counts once, in every report and window, in bounded space. */
#include "unit.h"

#include "core/states.h"
#include "energy/ledger/curve.h"
#include "energy/ledger/ledger.h"
#include "store/internal.h"
#include "wire/energy_sum.h"

#define EPOCH_US (INT64_C(1500000000) * SECOND_US)
#define AT(seconds) (EPOCH_US + (int64_t)(seconds)*SECOND_US)
#define DAY_S 86400
#define DEVICES 3
#define JOBS 6

typedef struct {
	arena *pool;
	store *store;
	GRand *random;
	uint64_t metered_uj, job_uj[JOBS + 1];
} bench;

static void commit(bench *self, store_batch *changes)
{
	g_autoptr(GError) error = NULL;
	store_commit(self->store, changes, &error);
	assert_string_equal(error ? error->message : "", "");
}

static void put_job(bench *self, uint32_t id, uint32_t nodes, int64_t end_us)
{
	JobRecord *record = message_new(self->pool, job_record);
	record->id = id;
	record->uid = 1000 + id % 2;
	record->state = JOB_COMPLETED;
	record->nodes = nodes;
	record->start_us = AT(0);
	record->end_us = end_us;
	record->spec = message_new(self->pool, job_spec);
	record->spec->account = id % 3 ? "physics" : NULL;
	record->spec->shape = message_new(self->pool, shape);
	record->internal = message_new(self->pool, job_private);
	NodeAlloc *first = message_new(self->pool, node_alloc);
	record->allocs = &first;
	record->n_allocs = 1;
	g_autoptr(store_batch) changes = store_batch_new();
	store_put_job(changes, record, JOB_ROW_ENDED);
	commit(self, changes);
}

static int set_up(void **state)
{
	bench *self = *state = g_new0(bench, 1);
	unlink("ledger.db");
	self->pool = arena_new();
	self->store = store_open("ledger.db", NULL);
	self->random = g_rand_new_with_seed(5);
	store_run_script(self->store, "PRAGMA synchronous = OFF", NULL);
	for (uint32_t id = 1; id <= JOBS; id++)
		put_job(self, id, 1, 0);
	return 0;
}

static int tear_down(void **state)
{
	g_autofree bench *self = *state;
	store_close(self->store);
	arena_free(self->pool);
	g_rand_free(self->random);
	return 0;
}

static uint64_t some_uj(bench *self)
{
	return (uint64_t)g_rand_int_range(self->random, 1, 999999937);
}

static EnergyJob *add_job(bench *self, EnergyBatch *batch, uint32_t id)
{
	EnergyJob *job = batch->jobs[batch->n_jobs++] = message_new(self->pool, energy_job);
	job->job = id;
	job->node = batch->node;
	job->start_us = AT(0);
	job->span_us = job->covered_us = (uint64_t)(batch->end_us - batch->start_us);
	job->shares = arena_array(self->pool, EnergyShare *, DEVICES);
	for (; job->n_shares < DEVICES; job->n_shares++) {
		EnergyShare *share = job->shares[job->n_shares] =
			message_new(self->pool, energy_share);
		share->device = (uint32_t)job->n_shares;
		share->method = ENERGY_METHOD__ENERGY_APPORTIONED;
		share->static_uj = some_uj(self);
		share->dynamic_uj = some_uj(self);
		uint64_t share_uj = share->static_uj + share->dynamic_uj;
		batch->devices[share->device]->metered_uj += share_uj;
		self->metered_uj += share_uj;
		self->job_uj[id] += share_uj;
	}
	return job;
}

static EnergyBatch *idle_batch(bench *self, char *node, uint64_t sequence, int64_t start_us,
			       int64_t end_us)
{
	static char *const ids[DEVICES] = { "package-0", "dram-0", "GPU-1" };
	EnergyBatch *batch = message_new(self->pool, energy_batch);
	batch->ledger = batch->node = node;
	batch->sequence = sequence;
	batch->start_us = start_us;
	batch->end_us = end_us;
	batch->jobs = arena_array(self->pool, EnergyJob *, JOBS);
	batch->devices = arena_array(self->pool, EnergyDevice *, DEVICES);
	for (; batch->n_devices < DEVICES; batch->n_devices++) {
		EnergyDevice *device = message_new(self->pool, energy_device);
		device->id = device->name = ids[batch->n_devices];
		device->kind = "package";
		device->source = "rapl";
		device->idle_uj = some_uj(self);
		device->other_uj = some_uj(self);
		device->metered_uj = device->idle_uj + device->other_uj;
		device->covered_us = (uint64_t)(end_us - start_us);
		self->metered_uj += device->metered_uj;
		batch->devices[batch->n_devices] = device;
	}
	return batch;
}

static void put_batch(bench *self, const EnergyBatch *batch)
{
	assert_true(ledger_check_batch(batch, NULL));
	g_autoptr(store_batch) changes = store_batch_new();
	ledger_put_batch(changes, batch);
	commit(self, changes);
}

/* Batches of two nodes, each `step_s` or so long, with some of the jobs. */
static GPtrArray *history(bench *self, int count, int step_s)
{
	GPtrArray *batches = g_ptr_array_new();
	int64_t now_us[2] = { AT(0), AT(0) };
	for (int i = 0; i < count; i++) {
		int64_t start_us = now_us[i % 2];
		now_us[i % 2] +=
			(int64_t)(g_rand_double_range(self->random, 0.5, 1.5) * step_s * 1e6);
		EnergyBatch *batch = idle_batch(self, i % 2 ? "n2" : "n1", (uint64_t)i / 2 + 1,
						start_us, now_us[i % 2]);
		for (uint32_t id = 1; id <= JOBS; id++) {
			if (g_rand_int_range(self->random, 0, 3) == 0)
				add_job(self, batch, id);
		}
		g_ptr_array_add(batches, batch);
	}
	return batches;
}

static uint64_t metered(const EnergyLine *line)
{
	return line->jobs_uj + line->idle_uj + line->other_uj;
}

/* Of the cluster if `job` is 0. Checks that each table adds up to the totals. */
static const EnergyReport *report(bench *self, uint32_t job, int64_t start_us, int64_t end_us)
{
	EnergyGroup groups[] = { ENERGY_GROUP__ENERGY_BY_USER, ENERGY_GROUP__ENERGY_BY_ACCOUNT,
				 ENERGY_GROUP__ENERGY_BY_NODE, ENERGY_GROUP__ENERGY_BY_DEVICE };
	EnergyJobChoice *choice = message_new(self->pool, energy_job_choice);
	choice->job = job;
	EnergyQuery query = ENERGY_QUERY__INIT;
	query.jobs = &choice;
	query.n_jobs = job != 0;
	query.groups = groups;
	query.n_groups = G_N_ELEMENTS(groups);
	query.start_us = start_us;
	query.end_us = end_us;
	message_set(&query, with_power, true);
	g_autoptr(ledger_report) reading = ledger_report_new(&query);
	for (bool done = false; !done;)
		assert_true(ledger_report_advance(reading, self->store, &done, NULL));
	const EnergyReport *made =
		message_copy(self->pool, ledger_report_finish(reading, &(accounting_config){ 0 }));
	assert_int_equal(made->n_tables, G_N_ELEMENTS(groups));
	for (size_t i = 0; i < made->n_tables; i++) {
		uint64_t jobs_uj = 0;
		uint64_t all_uj = 0;
		for (size_t k = 0; k < made->tables[i]->n_lines; k++) {
			jobs_uj += made->tables[i]->lines[k]->jobs_uj;
			all_uj += metered(made->tables[i]->lines[k]);
		}
		assert_int_equal(jobs_uj, made->totals->jobs_uj);
		assert_int_equal(all_uj, i < 2 ? jobs_uj : metered(made->totals));
	}
	return made;
}

static void assert_windows_add_up(bench *self, int span_s)
{
	for (uint32_t job = 0; job <= JOBS; job++) {
		uint64_t sum_uj = 0;
		int64_t start_us = 0;
		for (int64_t end_us = AT(0); end_us < AT(span_s); start_us = end_us) {
			end_us += (int64_t)(g_rand_double(self->random) * span_s * 2e5);
			sum_uj += metered(report(self, job, start_us, end_us)->totals);
		}
		sum_uj += metered(report(self, job, start_us, TIME_NEVER)->totals);
		assert_int_equal(sum_uj, job ? self->job_uj[job] : self->metered_uj);
	}
}

static int64_t number(bench *self, const char *sql)
{
	g_autoptr(statement) query = store_prepare(self->store, NULL, sql, "");
	assert_true(store_next_row(self->store, query, NULL));
	return sqlite3_column_int64(query, 0);
}

static const EnergyFigure *figure(bench *self, uint32_t job)
{
	return store_read_job(self->store, job_row(job, 0), STEPS_NONE, self->pool, NULL)->energy;
}

#define LEDGER_TEST(name) TEST_WITH(name, bench *self, set_up, tear_down)

LEDGER_TEST(batches_count_once_in_any_order_and_any_window)
{
	g_autoptr(GPtrArray) batches = history(self, 200, 60);
	for (guint i = 0; i < 2 * batches->len; i++)
		put_batch(self,
			  batches->pdata[g_rand_int_range(self->random, 0, (int)batches->len)]);
	for (guint i = 0; i < batches->len; i++)
		put_batch(self, batches->pdata[i]);
	assert_windows_add_up(self, 6000);
	assert_int_equal(number(self, "SELECT count(*) FROM energy_pages"), 2);
	for (uint32_t job = 1; job <= JOBS; job++)
		assert_int_equal(figure(self, job)->energy_uj, self->job_uj[job]);
}

LEDGER_TEST(years_of_batches_take_bounded_space_and_lose_nothing)
{
	g_autoptr(GPtrArray) batches = history(self, 600, 10 * DAY_S);
	for (guint i = 0; i < batches->len; i++)
		put_batch(self, batches->pdata[i]);
	assert_windows_add_up(self, 3000 * DAY_S);
	/* Of 300 batches a node, those of the last 400 days or so, and a slot for each 30
	 * before. */
	assert_in_range(
		number(self, "SELECT count(*) FROM energy_slots WHERE device = 1 AND NOT payer"),
		100, 140);
	assert_in_range(report(self, 1, 0, TIME_NEVER)->n_power, 32, CURVE_MAX_BINS);
}

LEDGER_TEST(a_window_has_what_lies_within_it)
{
	for (uint32_t id = 1; id <= 2; id++) {
		EnergyBatch *batch = idle_batch(self, "n1", id, AT(10 * id - 10), AT(10 * id));
		add_job(self, batch, id);
		put_batch(self, batch);
	}
	assert_int_equal(report(self, 0, AT(0), AT(10))->totals->jobs_uj, self->job_uj[1]);
	assert_int_equal(report(self, 0, AT(10), AT(99))->totals->jobs_uj, self->job_uj[2]);
	assert_in_range(report(self, 2, AT(0), AT(15))->totals->jobs_uj, self->job_uj[2] / 2 - 9,
			self->job_uj[2] / 2 + 9);
	assert_false(report(self, 0, AT(20), AT(99))->totals->has_method);
	assert_false(report(self, 1, AT(10), AT(99))->totals->has_method);
}

LEDGER_TEST(the_clusters_power_adds_up_to_its_energy)
{
	g_autoptr(GPtrArray) batches = history(self, 40, 2);
	for (guint i = 0; i < batches->len; i++)
		put_batch(self, batches->pdata[i]);
	const EnergyReport *made = report(self, 0, AT(3), AT(23));
	assert_int_equal(made->n_power, 20);
	double all_uj = 0;
	double jobs_uj = 0;
	for (size_t i = 0; i < made->n_power; i++) {
		assert_int_equal(made->power[i]->start_us, AT(3 + i));
		all_uj += made->power[i]->watts * SECOND_US;
		jobs_uj += made->power[i]->jobs_watts * SECOND_US;
	}
	/* Each second is rounded to a watt. */
	assert_in_range((uint64_t)all_uj + 10000000 - metered(made->totals), 0, 20000000);
	assert_in_range((uint64_t)jobs_uj + 10000000 - made->totals->jobs_uj, 0, 20000000);
}

LEDGER_TEST(samples_give_a_jobs_power_its_shape)
{
	EnergyBatch *batch = idle_batch(self, "n1", 1, AT(0), AT(4));
	EnergyJob *job = add_job(self, batch, 1);
	EnergySample *samples[2];
	for (int i = 0; i < 2; i++) {
		samples[i] = message_new(self->pool, energy_sample);
		samples[i]->start_us = AT(2 * i);
		samples[i]->end_us = AT(2 * i + 2);
		samples[i]->watts = i ? 300 : 100;
	}
	job->samples = samples;
	job->n_samples = 2;
	put_batch(self, batch);
	const EnergyReport *made = report(self, 1, 0, TIME_NEVER);
	assert_int_equal(made->n_power, 4);
	assert_float_equal(made->power[1]->watts, (double)self->job_uj[1] / 8e6, 1);
	assert_float_equal(made->power[2]->watts, (double)self->job_uj[1] * 3 / 8e6, 1);
}

LEDGER_TEST(coverage_counts_failed_readings_and_silent_nodes)
{
	put_job(self, 1, 2, AT(10));
	EnergyBatch *batch = idle_batch(self, "n1", 1, AT(0), AT(10));
	for (uint32_t id = 1; id <= 3; id++) {
		EnergyJob *job = add_job(self, batch, id);
		message_set(job, end_us, AT(10));
	}
	batch->jobs[1]->covered_us /= 4;
	for (; batch->jobs[2]->n_shares; batch->jobs[2]->n_shares--) {
		const EnergyShare *share = batch->jobs[2]->shares[batch->jobs[2]->n_shares - 1];
		batch->devices[share->device]->other_uj += share->static_uj + share->dynamic_uj;
	}
	put_batch(self, batch);
	assert_float_equal(figure(self, 1)->coverage, 0.5, 1e-6);
	assert_float_equal(figure(self, 2)->coverage, 0.25, 1e-6);
	assert_null(figure(self, 3));
	assert_null(figure(self, 4));
}

LEDGER_TEST(a_short_job_is_covered_though_its_readings_lag)
{
	put_job(self, 1, 1, AT(0) + 10000);
	EnergyBatch *batch = idle_batch(self, "n1", 1, AT(0), AT(0) + 10000);
	EnergyJob *job = add_job(self, batch, 1);
	message_set(job, end_us, batch->end_us);
	job->span_us = job->covered_us = 7000;
	put_batch(self, batch);
	assert_float_equal(figure(self, 1)->coverage, 1, 1e-6);
}

LEDGER_TEST(energy_after_the_last_sample_does_not_raise_the_samples)
{
	EnergyBatch *batch = idle_batch(self, "n1", 1, AT(0), AT(10));
	EnergyJob *job = add_job(self, batch, 1);
	job->covered_us = SECOND_US;
	EnergySample *sample = message_new(self->pool, energy_sample);
	sample->start_us = AT(0);
	sample->end_us = AT(1);
	sample->watts = (uint32_t)(self->job_uj[1] / 5 / SECOND_US);
	job->samples = &sample;
	job->n_samples = 1;
	put_batch(self, batch);
	assert_float_equal(report(self, 1, 0, TIME_NEVER)->power[0]->watts, sample->watts, 1);
}

LEDGER_TEST(a_report_counts_beyond_64_bits)
{
	energy_sum whole_uj = 0;
	for (int i = 0; i < 300; i++) {
		EnergyBatch *batch = idle_batch(self, "n1", (uint64_t)i + 1, AT(i), AT(i + 1));
		for (size_t k = 0; k < DEVICES; k++) {
			batch->devices[k]->idle_uj += UINT64_C(1) << 55;
			batch->devices[k]->metered_uj += UINT64_C(1) << 55;
			whole_uj += batch->devices[k]->metered_uj;
		}
		put_batch(self, batch);
	}
	assert_true(whole_uj > UINT64_MAX);
	assert_true(line_metered_uj(report(self, 0, 0, TIME_NEVER)->totals) == whole_uj);
}

LEDGER_TEST(purging_a_job_leaves_the_clusters_totals_whole)
{
	g_autoptr(GPtrArray) batches = history(self, 40, 60);
	for (guint i = 0; i < batches->len; i++) {
		put_batch(self, batches->pdata[i]);
		if (i == batches->len / 2)
			assert_true(store_run_script(self->store, "DELETE FROM jobs", NULL));
	}
	assert_int_equal(metered(report(self, 0, 0, TIME_NEVER)->totals), self->metered_uj);
	assert_int_equal(number(self, "SELECT (SELECT count(*) FROM energy_jobs) +"
				      " (SELECT count(*) FROM energy_shares)"),
			 0);
}

LEDGER_TEST(a_batch_that_does_not_balance_is_refused)
{
	EnergyBatch *batch = idle_batch(self, "n1", 1, AT(0), AT(10));
	EnergyShare *share = add_job(self, batch, 1)->shares[0];
	assert_true(ledger_check_batch(batch, NULL));
	share->static_uj++;
	assert_false(ledger_check_batch(batch, NULL));
	share->static_uj -= 2;
	assert_false(ledger_check_batch(batch, NULL));
	share->static_uj++;
	share->device = DEVICES;
	assert_false(ledger_check_batch(batch, NULL));
}
