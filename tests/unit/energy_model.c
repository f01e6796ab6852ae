/* Who pays for what. The random tests take their seed from $SEED, and print it. */
#include "energy_rig.h"

#include "core/states.h"
#include "energy/accumulator/attribution.h"

static rig *one_socket(rig *self, double idle_watts)
{
	plant("amd-mirrored-dies");
	self->settings.idle_watts = idle_watts;
	discover(self);
	return self;
}

static const EnergyBatch *busy_and_asleep(rig *self)
{
	start_job(self, 1, cpus(self, 8, 0));
	start_job(self, 2, cpus(self, 8, 0));
	use_cpu(self, 1, 0, 0, 8);
	add(ZONE("0"), 104 * JOULE);
	pass(self, 1);
	return close_batch(self);
}

RIG_TEST(holding_pays_the_floor_and_use_pays_the_rest)
{
	const EnergyBatch *batch = busy_and_asleep(one_socket(self, 64));
	assert_int_equal(job_uj(batch->jobs[0]), 56 * JOULE);
	assert_int_equal(job_uj(batch->jobs[1]), 16 * JOULE);
	assert_int_equal(batch->devices[0]->idle_uj, 32 * JOULE);
	assert_int_equal(batch->jobs[0]->shares[0]->method, ENERGY_METHOD__ENERGY_APPORTIONED);
	assert_false(batch->jobs[0]->shares[0]->by_allocation);
	assert_int_equal(batch->jobs[0]->samples[0]->watts, 56);
}

RIG_TEST(a_floor_that_is_too_low_favours_the_sleeper)
{
	const EnergyBatch *batch = busy_and_asleep(one_socket(self, 48));
	assert_int_equal(job_uj(batch->jobs[0]), 68 * JOULE);
	assert_int_equal(job_uj(batch->jobs[1]), 12 * JOULE);
}

RIG_TEST(until_the_floor_is_known_all_goes_by_allocation)
{
	const EnergyBatch *batch = busy_and_asleep(one_socket(self, 0));
	assert_int_equal(job_uj(batch->jobs[0]), 26 * JOULE);
	assert_int_equal(job_uj(batch->jobs[1]), 26 * JOULE);
	assert_true(batch->jobs[0]->shares[0]->by_allocation);
}

RIG_TEST(each_socket_and_its_memory_are_divided_apart)
{
	self->sockets = 2;
	self->settings.idle_watts = 64;
	plant("intel-2-socket");
	discover(self);
	MeterResources *resources = cpus(self, 0, 16);
	resources->memory_mb = 125;
	start_job(self, 1, resources);
	use_cpu(self, 1, 0, 1, 3);
	self->busy_us[0] += 9 * SECOND_US;
	self->busy_us[1] += SECOND_US;
	add(ZONE("0"), 100 * JOULE);
	add(ZONE("1"), 72 * JOULE);
	add(ZONE("0:0"), 20 * JOULE);
	add(ZONE("1:0"), 20 * JOULE);
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(job_uj(batch->jobs[0]), (16 + 30 + 5) * JOULE);
	assert_int_equal(batch->devices[0]->other_uj, 68 * JOULE);
}

RIG_TEST(an_exclusive_job_gets_the_whole_meter)
{
	plant_gpu(0, "GPU-a", 0);
	one_socket(self, 64);
	add(ZONE("0"), 7 * JOULE);
	pass(self, 1);
	start_job(self, 1, whole_node(self));
	self->busy_us[0] += SECOND_US;
	add(ZONE("0"), 90 * JOULE);
	put("gpus/0/energy_mj", "10000");
	self->now_us += SECOND_US;
	event_on(self, "n1", 1, NO_STEP, NULL);
	pass(self, 0.001);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job_uj(job), 100 * JOULE);
	assert_int_equal(job->shares[0]->method, ENERGY_METHOD__ENERGY_MEASURED);
	assert_true(job->has_end_us && job->steps[0]->ended);
	assert_int_equal(job->measurements[0]->start_uj, 7 * JOULE);
	assert_int_equal(job->measurements[0]->end_uj, 97 * JOULE);
	assert_true(job->measurements[0]->held_percent == 100);
	assert_int_equal(close_batch(self)->n_jobs, 0);
}

RIG_TEST(a_script_pays_for_what_its_steps_do_not_hold)
{
	one_socket(self, 64);
	event_on(self, "n1", 1, NO_STEP, cpus(self, 8, 0));
	event_on(self, "n1", 1, STEP_BATCH, cpus(self, 8, 0));
	event_on(self, "n1", 1, 0, cpus(self, 6, 0));
	pass(self, 0);
	use_cpu(self, 1, 0, 0, 6);
	add(ZONE("0"), 94 * JOULE);
	pass(self, 1);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(step_uj(job->steps[0]), 4 * JOULE);
	assert_int_equal(step_uj(job->steps[1]), 42 * JOULE);
}

RIG_TEST(virtual_nodes_have_their_host_between_them)
{
	one_socket(self, 60);
	char *nodes[] = { "n1", "n2", "n3" };
	for (size_t i = 0; i < 3; i++)
		accumulator_node(self->acc, nodes[i])->virtual_cpus = 32;
	for (size_t i = 0; i < 3; i++) {
		event_on(self, nodes[i], 1, NO_STEP, whole_node(self));
		pass(self, 0);
		add(ZONE("0"), 90 * JOULE);
		pass(self, 1);
		const EnergyBatch *batch = close_batch(self);
		assert_int_equal(metered_uj(batch), 90 * JOULE);
		assert_in_range(job_uj(batch->jobs[0]), (i < 2 ? 20 : 30) * JOULE - 2,
				(i < 2 ? 20 : 30) * JOULE + 2);
		assert_true((batch->devices[0]->idle_uj + batch->devices[0]->other_uj == 0) ==
			    (i == 2));
	}
}

RIG_TEST(an_exclusive_job_is_measured_though_its_nodes_are_told_in_turn)
{
	one_socket(self, 0);
	char *nodes[] = { "n1", "n2" };
	for (size_t i = 0; i < 2; i++)
		accumulator_node(self->acc, nodes[i])->virtual_cpus = 32;
	for (size_t turn = 0; turn < 4; turn++) {
		event_on(self, nodes[turn % 2], 1, NO_STEP, turn < 2 ? whole_node(self) : NULL);
		add(ZONE("0"), 1000);
		pass(self, 0.001);
		add(ZONE("0"), turn == 1 ? 100 * JOULE : 0);
		pass(self, turn == 1 ? 1 : 0);
	}
	const EnergyBatch *batch = close_batch(self);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(batch->jobs[i]->shares[0]->method, ENERGY_METHOD__ENERGY_MEASURED);
		assert_false(batch->jobs[i]->shares[0]->by_allocation);
	}
}

RIG_TEST(a_reading_that_makes_others_good_is_no_peak_of_power)
{
	one_socket(self, 0);
	start_job(self, 1, whole_node(self));
	uint64_t start_uj = 0;
	assert_true(sysfs_number(ZONE("0"), &start_uj));
	put(ZONE("0"), "");
	for (int i = 0; i < 9; i++)
		pass(self, 1);
	put_number(ZONE("0"), start_uj + 1000 * JOULE);
	pass(self, 1);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job->n_samples, 1);
	assert_int_equal(job->samples[0]->watts, 100);
}

RIG_TEST(events_that_come_late_count_from_their_own_time)
{
	one_socket(self, 0);
	self->now_us += SECOND_US;
	event_on(self, "n1", 1, NO_STEP, whole_node(self));
	event_on(self, "n1", 1, NO_STEP, cpus(self, 1, 0));
	self->now_us += 2 * SECOND_US;
	event_on(self, "n1", 1, NO_STEP, NULL);
	add(ZONE("0"), 400 * JOULE);
	pass(self, 1);
	const EnergyBatch *batch = close_batch(self);
	assert_int_equal(batch->n_jobs, 1);
	assert_int_equal(job_uj(batch->jobs[0]), 200 * JOULE);
	assert_int_equal(batch->jobs[0]->span_us, 2 * SECOND_US);
}

RIG_TEST(a_job_between_two_readings_is_covered)
{
	one_socket(self, 0);
	event_on(self, "n1", 1, NO_STEP, whole_node(self));
	self->now_us += 2000;
	event_on(self, "n1", 1, NO_STEP, NULL);
	add(ZONE("0"), JOULE);
	pass(self, 0.006);
	const EnergyJob *job = close_batch(self)->jobs[0];
	assert_int_equal(job_uj(job), JOULE / 4);
	assert_int_equal(job->covered_us, job->span_us);
}

static GRand *seeded(void)
{
	const char *given = getenv("SEED");
	guint32 seed = given ? (guint32)g_ascii_strtoull(given, NULL, 10) : 20251;
	print_message("SEED=%u\n", seed);
	return g_rand_new_with_seed(seed);
}

static uint32_t below(GRand *random, int32_t limit)
{
	return (uint32_t)g_rand_int_range(random, 0, limit);
}

/* Of every size, and often 0. */
static uint64_t amount(GRand *random, int32_t bits)
{
	uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
	return below(random, 8) ? any >> (63 - below(random, bits)) : 0;
}

TEST(a_division_is_exact_whatever_the_order)
{
	g_autoptr(GRand) random = seeded();
	for (int round = 0; round < 50000; round++) {
		energy_claim claims[8];
		energy_claim reversed[8];
		size_t count = below(random, 9);
		for (size_t i = 0; i < count; i++)
			reversed[count - 1 - i] = claims[i] =
				(energy_claim){ i, amount(random, 30), amount(random, 40),
						!below(random, 6) };
		energy_interval whole = { amount(random, 60), amount(random, 60), below(random, 2),
					  amount(random, 40) };
		energy_interval again = whole;
		energy_attribute(&whole, claims, count);
		energy_attribute(&again, reversed, count);
		uint64_t left_uj = whole.static_uj + whole.dynamic_uj;
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(claims[i].static_uj, reversed[count - 1 - i].static_uj);
			assert_int_equal(claims[i].dynamic_uj, reversed[count - 1 - i].dynamic_uj);
			assert_true(claims[i].static_uj <= whole.static_uj &&
				    claims[i].dynamic_uj <= whole.dynamic_uj);
			left_uj -= claims[i].static_uj + claims[i].dynamic_uj;
		}
		assert_true(whole.idle_uj <= left_uj);
		assert_int_equal(whole.idle_uj + whole.other_uj, left_uj);
	}
}

static void do_something(rig *self, GRand *random)
{
	uint32_t job = 1 + below(random, 5);
	uint32_t ids[] = { NO_STEP, NO_STEP, STEP_BATCH, 0, 1 };
	uint32_t step = ids[below(random, 5)];
	MeterResources *resources =
		below(random, 3) ? cpus(self, below(random, 33), below(random, 33)) : one_gpu(self);
	resources->exclusive = !below(random, 5);
	resources->memory_mb = below(random, 1000);
	event_on(self, "n1", job, step, below(random, 3) ? resources : NULL);
	const MeteredJob *known = accumulator_find_job(self->acc, "n1", job, 0);
	if (known && known->n_steps)
		use_cpu(self, job, known->steps[below(random, (int32_t)known->n_steps)]->id,
			below(random, 2), g_rand_double(random));
	self->busy_us[below(random, 2)] += below(random, 100000);
}

/* close_batch checks each batch. Here the batches also add up to what the counters have moved. */
RIG_TEST(a_random_history_conserves_energy)
{
	const char *counters[] = { ZONE("0"), ZONE("0:0"), ZONE("1"), ZONE("1:0") };
	const uint64_t range_uj = UINT64_C(65712999613);
	g_autoptr(GRand) random = seeded();
	uint64_t value_uj = range_uj - 5000 * JOULE;
	uint64_t expected_uj = 0;
	uint64_t paged_uj = 0;
	self->sockets = 2;
	plant("intel-2-socket");
	put_number("sys/class/powercap/intel-rapl:0/max_energy_range_uj", range_uj);
	put_number("sys/class/powercap/intel-rapl:1/max_energy_range_uj", range_uj);
	plant_gpu(0, "GPU-a", 0);
	for (size_t i = 0; i < 4; i++)
		put_number(counters[i], value_uj);
	discover(self);
	for (int round = 1000; round >= 0; round--) {
		for (uint32_t n = round < 990 ? below(random, 4) : 0; n > 0; n--)
			do_something(self, random);
		uint64_t step_uj = below(random, 100 * JOULE);
		value_uj = (value_uj + step_uj) % range_uj;
		expected_uj += 4 * step_uj + step_uj / 1000 * 1000;
		add("gpus/0/energy_mj", step_uj / 1000);
		for (size_t i = 0; i < 4; i++)
			put_number(counters[i], value_uj);
		if (round && !below(random, 5))
			put(counters[below(random, 4)], "");
		pass(self, g_rand_double_range(random, 0.1, 1));
		if (!round || !below(random, 4))
			paged_uj += metered_uj(close_batch(self));
	}
	assert_int_equal(paged_uj, expected_uj);
}
