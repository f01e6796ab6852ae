/* What a meter keeps on disk, and what it reads of its host. */
#include "energy_rig.h"

#include "energy/meter/internal.h"

static void save(const rig *self, int times)
{
	g_autoptr(Accumulator) unused = NULL;
	meter_checkpoint *checkpoint = checkpoint_open(".", self->acc->boot, &unused);
	while (times--)
		assert_true(checkpoint_save(checkpoint, self->acc, NULL));
	checkpoint_free(checkpoint);
}

static void restart(rig *self, const char *boot)
{
	accumulator_free(self->acc);
	checkpoint_free(checkpoint_open(".", boot, &self->acc));
}

RIG_TEST(totals_are_not_bad_after_a_restart)
{
	plant("amd-mirrored-dies");
	discover(self);
	start_job(self, 1, whole_node(self));
	add(ZONE("0"), 30 * JOULE);
	pass(self, 1);
	save(self, 1);
	add(ZONE("0"), 50 * JOULE);
	restart(self, "boot");
	pass(self, 4);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job_uj(job), 80 * JOULE);
	assert_int_equal(job->covered_us, 5 * SECOND_US);
}

RIG_TEST(a_reboot_begins_a_new_ledger_that_knows_the_floor)
{
	plant("amd-mirrored-dies");
	discover(self);
	for (int i = 0; i < 3; i++) {
		add(ZONE("0"), 64 * JOULE);
		pass(self, 1);
	}
	const char *ledger = close_batch(self)->ledger;
	start_job(self, 1, whole_node(self));
	save(self, 1);
	put_number(ZONE("0"), 900 * JOULE);
	restart(self, "another boot");
	start_job(self, 2, cpus(self, 8, 0));
	add(ZONE("0"), 100 * JOULE);
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_string_not_equal(batch->ledger, ledger);
	assert_int_equal(metered_uj(batch), 100 * JOULE);
	assert_int_equal(batch->n_jobs, 1);
	assert_int_equal(job_uj(batch->jobs[0]), 16 * JOULE);
}

RIG_TEST(a_save_that_was_cut_short_leaves_the_one_before)
{
	g_autofree char *ledger = g_strdup(self->acc->ledger);
	save(self, 2);
	assert_int_equal(truncate("book.0", 20), 0);
	restart(self, "boot");
	assert_string_equal(self->acc->ledger, ledger);
	write_file("book.1", "not a book, but longer than a header");
	restart(self, "boot");
	assert_string_not_equal(self->acc->ledger, ledger);
}

RIG_TEST(batches_stay_until_they_are_committed)
{
	meter_outbox *outbox = outbox_open(".", false, self->acc->ledger);
	for (int i = 0; i < 3; i++) {
		const EnergyBatch *batch = close_batch(self);
		assert_true(outbox_add(outbox, batch, NULL) && outbox_add(outbox, batch, NULL));
	}
	assert_int_equal(outbox->batches.length, 3);
	outbox_commit(outbox, &(EnergyCommitted){ .ledger = "another", .sequence = 9 });
	outbox_commit(outbox, &(EnergyCommitted){ .ledger = self->acc->ledger, .sequence = 1 });
	outbox_free(outbox);
	write_file("damaged.page", "?");
	outbox = outbox_open(".", false, self->acc->ledger);
	assert_int_equal(outbox->batches.length, 2);
	assert_int_equal(((const outbox_batch *)outbox->batches.head->data)->sequence, 2);
	outbox_free(outbox);
}

RIG_TEST(a_source_that_hung_twice_is_left_out_for_the_others_sake)
{
	plant_gpu(0, "GPU-a", 0);
	write_file("hangs", "nvml\nnvml\n");
	for (int with_rapl = 0; with_rapl < 2; with_rapl++) {
		if (with_rapl)
			plant("amd-mirrored-dies");
		g_autoptr(meter_counters) counters = counters_new(&self->settings, ".", NULL);
		assert_true(counters_search(counters, NULL));
		g_autoptr(GPtrArray) sources = counters_sources(counters);
		assert_int_equal(sources->len, 1);
		assert_string_equal(sources->pdata[0], with_rapl ? "rapl" : "nvml");
	}
}

RIG_TEST(hwloc_puts_cpus_on_their_sockets)
{
	/* As on many servers, the kernel's numbers alternate between the sockets. */
	g_setenv("HWLOC_SYNTHETIC", "package:2 core:2 pu:1(indexes=0,2,1,3)", TRUE);
	meter_sockets *sockets = sockets_find(true, true);
	MeterResources resources = { MESSAGE_OF(meter_resources),
				     .host_cpus = (uint32_t[]){ 0, 1, 3 }, .n_host_cpus = 3 };
	sockets_resolve(sockets, &resources, self->pool);
	assert_int_equal(resources.n_socket_cpus, 2);
	assert_memory_equal(resources.socket_cpus, ((uint32_t[]){ 1, 2 }), 8);
	assert_memory_equal(resources.socket_sizes, ((uint32_t[]){ 2, 2 }), 8);

	uint64_t busy_us[2] = { 0 };
	sockets_busy_us(sockets,
			"cpu  9 9 9 9 9 9 9 9\ncpu0 100 100 100 7 7 100 100 7\n"
			"cpu1 200 0 0 7 7 0 0 7\ncpu3 100 0 0 7 7 0 0 7\nintr 5\n",
			busy_us);
	assert_int_equal(busy_us[0], 5 * SECOND_US);
	assert_int_equal(busy_us[1], 3 * SECOND_US);
	sockets_free(sockets);
}
