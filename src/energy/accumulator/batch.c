/* Closing a batch: the amounts move from the accumulator to a message, and begin again at 0. */
#include "energy/accumulator/internal.h"

/* Gives each device its place in the batch. One that is neither read nor owed anything has none. */
static void move_devices(const Book *acc, EnergyPage *batch, uint32_t *places, arena *pool)
{
	batch->devices = arena_array(pool, EnergyDevice *, acc->n_devices);
	for (size_t i = 0; i < acc->n_devices; i++) {
		EnergyDevice *open = acc->devices[i]->batch;
		if (!acc->devices[i]->total_us && !acc->devices[i]->has_last_value)
			continue;
		places[i] = (uint32_t)batch->n_devices;
		batch->devices[batch->n_devices++] = message_copy(pool, open);
		open->metered_uj = open->idle_uj = open->other_uj = open->covered_us = 0;
	}
}

static EnergyStep *move_step(BookStep *step, arena *pool)
{
	EnergyStep *made = message_new(pool, energy_step);
	made->step = step->id;
	made->static_uj = step->static_uj;
	made->dynamic_uj = step->dynamic_uj;
	made->has_method = step->has_method;
	made->method = step->method;
	made->span_us = step->span->span_us;
	made->covered_us = step->span->covered_us;
	made->ended = step->span->settled;
	step->static_uj = step->dynamic_uj = step->span->span_us = step->span->covered_us = 0;
	step->has_method = false;
	step->method = ENERGY_METHOD__ENERGY_MEASURED;
	return made;
}

static void move_steps(BookJob *job, EnergyJob *made, arena *pool)
{
	made->n_steps = job->n_steps;
	made->steps = arena_array(pool, EnergyStep *, job->n_steps);
	job->n_steps = 0;
	for (size_t i = 0; i < made->n_steps; i++) {
		BookStep *step = job->steps[i];
		made->steps[i] = move_step(step, pool);
		if (step->span->settled)
			accumulator_release(step);
		else
			job->steps[job->n_steps++] = step;
	}
}

static void move_shares(const BookJob *job, EnergyJob *made, const uint32_t *places, arena *pool)
{
	made->shares = arena_array(pool, EnergyShare *, job->n_shares);
	made->measurements = arena_array(pool, EnergyMeasurement *, job->n_shares);
	for (size_t i = 0; i < job->n_shares; i++) {
		BookShare *share = job->shares[i];
		if (share->batch) {
			share->batch->device = places[i];
			made->shares[made->n_shares++] = message_copy(pool, share->batch);
			g_clear_pointer(&share->batch, accumulator_release);
		}
		if (share->whole && job->span->settled) {
			share->whole->device = places[i];
			made->measurements[made->n_measurements++] =
				message_copy(pool, share->whole);
		}
	}
}

static EnergyJob *move_job(BookJob *job, const uint32_t *places, arena *pool)
{
	EnergyJob *made = message_new(pool, energy_job);
	made->job = job->id;
	made->attempt = job->attempt;
	made->node = arena_strdup(pool, job->node);
	made->has_uid = job->has_uid;
	made->uid = job->uid;
	made->start_us = job->span->start_us;
	if (job->span->settled)
		message_set(made, end_us, job->span->end_us);
	made->span_us = job->span->span_us;
	made->covered_us = job->span->covered_us;
	job->span->span_us = job->span->covered_us = 0;
	move_shares(job, made, places, pool);
	move_steps(job, made, pool);
	made->samples = arena_array(pool, EnergySample *, job->n_samples);
	for (; made->n_samples < job->n_samples; made->n_samples++) {
		made->samples[made->n_samples] = message_copy(pool, job->samples[made->n_samples]);
		accumulator_release(job->samples[made->n_samples]);
	}
	job->n_samples = 0;
	return made;
}

EnergyPage *accumulator_close_batch(Book *acc, arena *pool)
{
	EnergyPage *batch = message_new(pool, energy_page);
	batch->ledger = arena_strdup(pool, acc->ledger);
	batch->sequence = ++acc->sequence;
	batch->node = arena_strdup(pool, accumulator_name(acc));
	batch->cluster = arena_strdup(pool, acc->cluster);
	batch->start_us = acc->batch_start_us;
	/* The clock may have been set back. */
	batch->end_us = MAX(acc->read_us, acc->batch_start_us);
	acc->batch_start_us = acc->read_us;

	uint32_t *places = arena_array(pool, uint32_t, acc->n_devices);
	move_devices(acc, batch, places, pool);
	batch->n_jobs = acc->n_jobs;
	batch->jobs = arena_array(pool, EnergyJob *, acc->n_jobs);
	acc->n_jobs = 0;
	for (size_t i = 0; i < batch->n_jobs; i++) {
		BookJob *job = acc->jobs[i];
		batch->jobs[i] = move_job(job, places, pool);
		if (job->span->settled)
			accumulator_release(job);
		else
			acc->jobs[acc->n_jobs++] = job;
	}
	return batch;
}
