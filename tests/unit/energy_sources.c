/* What each source finds, and what becomes of a device that fails. */
#include "energy_rig.h"

RIG_TEST(each_tree_gives_devices_that_do_not_overlap)
{
	static const char *const cases[][2] = {
		{ "intel-2-socket", "package-0 dram-0 package-1 dram-1" },
		{ "intel-dies", "package-0-die-0 package-0-die-1" },
		{ "amd-mirrored-dies", "package-0-die-0" },
		{ "psys-and-mmio", "package-0 dram-0" },
		{ "hex-ids", "package-1 package-0 dram-0" },
		{ "grace", "node-0 grace-0" },
		{ "amdgpu", "8a1b2c3d4e5f6071 0000:43:00.0" },
		{ "empty", "" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		file_remove_tree("sys");
		plant(cases[i][0]);
		assert_string_equal(discover(self), cases[i][1]);
	}
}

RIG_TEST(mmio_serves_where_there_is_nothing_else)
{
	plant("psys-and-mmio");
	const char *zones[] = { "0", "0:0", "0:1", "0:2", "1" };
	for (size_t i = 0; i < G_N_ELEMENTS(zones); i++) {
		g_autofree char *zone =
			g_strconcat("sys/class/powercap/intel-rapl:", zones[i], NULL);
		file_remove_tree(zone);
	}
	assert_string_equal(discover(self), "package-0 dram-0");
}

RIG_TEST(a_socket_is_known_by_its_zones_name)
{
	self->sockets = 2;
	plant("hex-ids");
	discover(self);
	start_job(self, 1, cpus(self, 0, 32));
	add(ZONE("9"), 70 * JOULE);
	add(ZONE("a"), 20 * JOULE);
	pass(self, 1);
	assert_int_equal(job_uj(close_batch(self)->jobs[0]), 70 * JOULE);
}

RIG_TEST(a_grace_module_counts_only_what_its_parts_do_not)
{
	plant("grace");
	plant_gpu(0, "GPU-a", 0);
	assert_string_equal(discover(self), "GPU-a node-0 grace-0");
	/* The GPU's counter runs ahead of the module's meter, and then stands still. */
	put("gpus/0/energy_mj", "500000");
	pass(self, 1);
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(metered_uj(batch), 800 * JOULE);
	assert_int_equal(batch->devices[1]->metered_uj, 100 * JOULE);
}

RIG_TEST(an_amd_gpus_power_goes_to_its_holder)
{
	plant("amdgpu");
	discover(self);
	start_job(self, 1, one_gpu(self));
	pass(self, 2);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]), 80 * JOULE);
	assert_int_equal(batch->devices[0]->idle_uj, 180 * JOULE);
	/* Power that nobody has looked at for long is not guessed. */
	pass(self, 60);
	assert_int_equal(metered_uj(close_batch(self)), 0);
}

RIG_TEST(a_lost_gpu_leaves_only_its_holder_uncovered)
{
	plant("amd-mirrored-dies");
	plant_gpu(0, "GPU-a", 0);
	discover(self);
	start_job(self, 1, one_gpu(self));
	start_job(self, 2, cpus(self, 1, 0));
	pass(self, 1);
	put("gpus/0/energy_mj", "error 15");
	pass(self, 3);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(batch->jobs[0]->covered_us, SECOND_US);
	assert_int_equal(batch->jobs[1]->covered_us, 4 * SECOND_US);

	assert_string_equal(discover(self), "package-0-die-0");
	assert_non_null(strstr(self->found->problems->pdata[0], "GPU is lost"));
}

RIG_TEST(a_gpus_counter_that_is_reset_is_a_gap)
{
	plant_gpu(0, "GPU-a", 0);
	put("gpus/0/energy_mj", "900000");
	discover(self);
	put("gpus/0/energy_mj", "1000");
	pass(self, 1);
	put("gpus/0/energy_mj", "8000");
	pass(self, 1);
	const EnergyDevice *gpu = close_batch(self)->devices[0];
	assert_int_equal(gpu->metered_uj, 7 * JOULE);
	assert_int_equal(gpu->covered_us, SECOND_US);
}

RIG_TEST(a_failed_reading_is_made_good_by_the_next)
{
	plant("amd-mirrored-dies");
	put_number(ZONE("0"), 500 * JOULE);
	discover(self);
	start_job(self, 1, whole_node(self));
	put(ZONE("0"), "");
	pass(self, 1);
	put_number(ZONE("0"), 600 * JOULE);
	pass(self, 1);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job_uj(job), 100 * JOULE);
	assert_int_equal(step_uj(job->steps[0]), 100 * JOULE);
	assert_int_equal(job->covered_us, 2 * SECOND_US);
}

RIG_TEST(a_pause_in_which_the_counter_may_have_turned_is_a_gap)
{
	plant("amd-mirrored-dies");
	discover(self);
	const double seconds[] = { 1, 100, 200 };
	for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
		add(ZONE("0"), 500 * JOULE);
		pass(self, seconds[i]);
	}
	assert_int_equal(close_batch(self)->devices[0]->covered_us, 101 * SECOND_US);
}

RIG_TEST(an_estimate_needs_watts_and_yields_to_a_meter)
{
	self->settings.idle_watts = 32;
	assert_string_equal(discover(self), "");
	self->settings.cpu_watts = 5;
	assert_string_equal(discover(self), "estimate");
	start_job(self, 1, cpus(self, 8, 0));
	use_cpu(self, 1, 0, 0, 6);
	self->busy_us[0] += 2 * SECOND_US;
	pass(self, 2);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]), (8 * 2 + 5 * 6) * JOULE);
	assert_int_equal(batch->devices[0]->other_uj, 10 * JOULE);
	assert_int_equal(batch->jobs[0]->shares[0]->method, ENERGY_METHOD__ENERGY_ESTIMATED);
	assert_int_equal(batch->jobs[0]->steps[0]->method, ENERGY_METHOD__ENERGY_ESTIMATED);
	plant("amd-mirrored-dies");
	assert_string_equal(discover(self), "package-0-die-0");
}
