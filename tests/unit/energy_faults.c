/* Faults that have been reported against other tools. Each test is named after the symptom. The
 * one of totals after a restart is in meter_files.c. */
#include <sys/stat.h>

#include "energy_rig.h"

#define PACKAGE_RANGE_UJ UINT64_C(262143328850)
#define DRAM_RANGE_UJ UINT64_C(65712999613)
#define NOBODY 65534

RIG_TEST(a_longer_run_does_not_show_less_energy)
{
	plant("intel-2-socket");
	put_number(ZONE("0"), 0);
	discover(self);
	start_job(self, 1, whole_node(self));
	for (uint64_t second = 5; second <= 1795; second += 5) {
		put_number(ZONE("0"), second * 350 * JOULE % PACKAGE_RANGE_UJ);
		pass(self, 5);
	}
	assert_int_equal(job_uj(close_batch(self)->jobs[0]), 1795 * JOULE * 350);
}

RIG_TEST(a_wrap_of_dram_alone_does_not_show_260000_watts)
{
	plant("intel-2-socket");
	put_number(ZONE("0:0"), DRAM_RANGE_UJ - 10 * JOULE);
	discover(self);
	put_number(ZONE("0:0"), 30 * JOULE);
	pass(self, 1);
	assert_int_equal(metered_uj(close_batch(self)), 40 * JOULE);
}

RIG_TEST(psys_core_and_mmio_are_not_added_to_the_package)
{
	plant("psys-and-mmio");
	assert_string_equal(discover(self), "package-0 dram-0");
	add(ZONE("0"), 20 * JOULE);
	add(ZONE("0:0"), 12 * JOULE);
	add(ZONE("0:2"), 3 * JOULE);
	add(ZONE("1"), 35 * JOULE);
	add("sys/class/powercap/intel-rapl-mmio:0/energy_uj", 20 * JOULE);
	pass(self, 1);
	assert_int_equal(metered_uj(close_batch(self)), 23 * JOULE);
}

RIG_TEST(mirrored_amd_dies_do_not_show_137_watts_for_68)
{
	plant("amd-mirrored-dies");
	discover(self);
	add(ZONE("0"), 68 * JOULE);
	add(ZONE("1"), 68 * JOULE);
	pass(self, 1);
	assert_int_equal(metered_uj(close_batch(self)), 68 * JOULE);
}

RIG_TEST(unreadable_rapl_is_explained_once_and_is_never_zero)
{
	plant("intel-2-socket");
	const char *counters[] = { ZONE("0"), ZONE("0:0"), ZONE("1"), ZONE("1:0") };
	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		assert_int_equal(chmod(counters[i], 0), 0);
	assert_int_equal(chmod(".", 0755), 0);
	self->settings.nvml_library = NULL;
	uid_t own = geteuid();
	assert_int_equal(seteuid(own ? own : NOBODY), 0);
	const char *devices = discover(self);
	assert_int_equal(seteuid(own), 0);

	assert_string_equal(devices, "");
	assert_int_equal(self->found->problems->len, 1);
	assert_non_null(strstr(self->found->problems->pdata[0], "Permission denied"));
	assert_non_null(strstr(self->found->problems->pdata[0], "slipwayd meter grant"));
	start_job(self, 1, whole_node(self));
	pass(self, 1);
	assert_int_equal(close_batch(self)->jobs[0]->n_shares, 0);
}

RIG_TEST(a_vm_without_rapl_runs_jobs_whose_energy_is_unknown)
{
	plant("empty");
	assert_string_equal(discover(self), "");
	assert_non_null(strstr(self->found->problems->pdata[0], "no RAPL counters"));
	start_job(self, 1, cpus(self, 4, 0));
	pass(self, 2);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job->n_shares, 0);
	assert_false(job->steps[0]->has_method);
	assert_int_equal(job->span_us, 2 * SECOND_US);
	assert_int_equal(job->covered_us, 0);
}

RIG_TEST(a_suspend_is_a_gap_and_not_thousands_of_watts)
{
	plant("intel-2-socket");
	put_number(ZONE("0"), 100000 * JOULE);
	discover(self);
	start_job(self, 1, whole_node(self));
	/* The counter begins again, which looks like a wrap. */
	put_number(ZONE("0"), 5 * JOULE);
	pass(self, 1);
	/* Here the jump is small enough to be true, and only the clocks tell. */
	add(ZONE("0"), 3000 * JOULE);
	self->slept_us += 60 * SECOND_US;
	pass(self, 61);
	add(ZONE("0"), 50 * JOULE);
	pass(self, 1);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job_uj(job), 50 * JOULE);
	assert_int_equal(job->span_us, 3 * SECOND_US);
	assert_int_equal(job->covered_us, SECOND_US);
}

RIG_TEST(a_gpu_before_volta_does_not_report_zero)
{
	plant_gpu(0, "GPU-old", 0);
	put("gpus/0/energy_mj", "error 3");
	put("gpus/0/power_mw", "100000");
	discover(self);
	put("gpus/0/power_mw", "200000");
	pass(self, 2);
	const EnergyDevice *gpu = close_batch(self)->devices[0];
	assert_true(gpu->integrated);
	assert_int_equal(gpu->metered_uj, 300 * JOULE);
}

RIG_TEST(a_minor_is_not_taken_for_nvmls_index)
{
	plant_gpu(0, "GPU-a", 2);
	plant_gpu(1, "GPU-b", 0);
	plant_gpu(2, "GPU-c", 1);
	discover(self);
	MeterResources *by_minor = one_gpu(self);
	message_set(by_minor->gpus[0], minor, 0);
	MeterResources *by_file = one_gpu(self);
	message_set(by_file, gpus_by_file, true);
	by_file->gpus[0]->number = 1;
	start_job(self, 1, by_minor);
	start_job(self, 2, by_file);
	start_job(self, 3, one_gpu(self));
	put("gpus/0/energy_mj", "10000");
	put("gpus/1/energy_mj", "20000");
	put("gpus/2/energy_mj", "30000");
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]), 20 * JOULE);
	assert_int_equal(job_uj(batch->jobs[1]), 30 * JOULE);
	assert_int_equal(job_uj(batch->jobs[2]), 10 * JOULE);
	assert_int_equal(batch->jobs[0]->shares[0]->method, ENERGY_METHOD__ENERGY_MEASURED);
}

RIG_TEST(a_mig_slice_does_not_show_the_whole_gpu)
{
	plant_gpu(0, "GPU-a", 0);
	put("gpus/0/0/uuid", "MIG-large");
	put("gpus/0/0/slices", "4");
	put("gpus/0/1/uuid", "MIG-small");
	put("gpus/0/1/slices", "1");
	put("gpus/0/2/uuid", "MIG-free");
	put("gpus/0/2/slices", "3");
	assert_string_equal(discover(self), "GPU-a");
	char *names[] = { "MIG-large", "MIG-small" };
	for (uint32_t i = 0; i < 2; i++) {
		MeterResources *resources = one_gpu(self);
		resources->gpus[0]->uuid = names[i];
		start_job(self, i + 1, resources);
	}
	put("gpus/0/energy_mj", "80000");
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]), 40 * JOULE);
	assert_int_equal(job_uj(batch->jobs[1]), 10 * JOULE);
	assert_int_equal(batch->jobs[0]->shares[0]->method, ENERGY_METHOD__ENERGY_APPORTIONED);
}

RIG_TEST(processes_do_not_add_up_to_more_than_the_host)
{
	plant("amd-mirrored-dies");
	self->settings.idle_watts = 10;
	discover(self);
	/* They hold more CPUs than there are, and have used more time than the kernel has counted.
	 */
	for (uint32_t job = 1; job <= 3; job++)
		start_job(self, job, cpus(self, 32, 0));
	for (uint32_t job = 1; job <= 3; job++)
		use_cpu(self, job, 0, 0, 1);
	self->busy_us[0] /= 2;
	add(ZONE("0"), 100 * JOULE + 1);
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]) + job_uj(batch->jobs[1]) + job_uj(batch->jobs[2]),
			 100 * JOULE + 1);
}

static void draw(rig *self, uint64_t watts, int seconds)
{
	for (int i = 0; i < seconds; i++) {
		add(ZONE("0"), watts * JOULE);
		pass(self, 1);
	}
}

RIG_TEST(idle_power_neither_sticks_at_the_peak_nor_falls_to_zero_under_load)
{
	plant("amd-mirrored-dies");
	discover(self);
	draw(self, 300, 3); /* the boot */
	draw(self, 0, 1);   /* a counter that stalls */
	draw(self, 64, 10);
	start_job(self, 1, cpus(self, 32, 0));
	use_cpu(self, 1, 0, 0, 32);
	draw(self, 250, 100);
	close_batch(self);
	use_cpu(self, 1, 0, 0, 32);
	draw(self, 250, 1);
	const EnergyShare *share = close_batch(self)->jobs[0]->shares[0];
	assert_int_equal(share->static_uj, 64 * JOULE);
	assert_int_equal(share->dynamic_uj, 186 * JOULE);
}

RIG_TEST(dram_is_in_the_kernels_unit)
{
	plant("intel-2-socket");
	discover(self);
	add(ZONE("1:0"), 15300);
	pass(self, 1);
	assert_int_equal(metered_uj(close_batch(self)), 15300);
}
