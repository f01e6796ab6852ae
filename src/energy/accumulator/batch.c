/* Closing a page: the amounts move from the book to a message, and begin again at 0. */
#include "energy/accumulator/internal.h"

/* Gives each device its place on the page. One that is neither read nor owed anything has none. */
static void move_devices(const Book *book, EnergyPage *page, uint32_t *places, arena *pool)
{
	page->devices = arena_array(pool, EnergyDevice *, book->n_devices);
	for (size_t i = 0; i < book->n_devices; i++) {
		EnergyDevice *open = book->devices[i]->page;
		if (!book->devices[i]->total_us && !book->devices[i]->has_last_value)
			continue;
		places[i] = (uint32_t)page->n_devices;
		page->devices[page->n_devices++] = message_copy(pool, open);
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
			book_release(step);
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
		if (share->page) {
			share->page->device = places[i];
			made->shares[made->n_shares++] = message_copy(pool, share->page);
			g_clear_pointer(&share->page, book_release);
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
		book_release(job->samples[made->n_samples]);
	}
	job->n_samples = 0;
	return made;
}

EnergyPage *book_close_page(Book *book, arena *pool)
{
	EnergyPage *page = message_new(pool, energy_page);
	page->ledger = arena_strdup(pool, book->ledger);
	page->sequence = ++book->sequence;
	page->node = arena_strdup(pool, book_name(book));
	page->cluster = arena_strdup(pool, book->cluster);
	page->start_us = book->page_start_us;
	/* The clock may have been set back. */
	page->end_us = MAX(book->read_us, book->page_start_us);
	book->page_start_us = book->read_us;

	uint32_t *places = arena_array(pool, uint32_t, book->n_devices);
	move_devices(book, page, places, pool);
	page->n_jobs = book->n_jobs;
	page->jobs = arena_array(pool, EnergyJob *, book->n_jobs);
	book->n_jobs = 0;
	for (size_t i = 0; i < page->n_jobs; i++) {
		BookJob *job = book->jobs[i];
		page->jobs[i] = move_job(job, places, pool);
		if (job->span->settled)
			book_release(job);
		else
			book->jobs[book->n_jobs++] = job;
	}
	return page;
}
