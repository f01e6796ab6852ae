/* The accumulator's nodes, jobs and steps, and the job events that begin and end them. */

#include "energy/accumulator/accumulator.h"
#include "base/hostlist.h"
#include "base/text.h"

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema, which has no cycle
void *accumulator_alloc(const ProtobufCMessageDescriptor *type)
{
	void *message = g_malloc(type->sizeof_message);
	protobuf_c_message_init(type, message);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		if (field->label == PROTOBUF_C_LABEL_REQUIRED &&
		    field->type == PROTOBUF_C_TYPE_MESSAGE)
			G_STRUCT_MEMBER(void *, message, field->offset) =
				accumulator_alloc(field->descriptor);
	}
	return message;
}

void accumulator_release(void *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}

static void *duplicate(const void *message)
{
	g_autoptr(GBytes) packed = message_pack(message);
	ProtobufCBinaryData bytes = message_bytes(packed);
	return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
					 bytes.len, bytes.data);
}

Accumulator *accumulator_new(const char *boot)
{
	Accumulator *acc = accumulator_make(accumulator);
	acc->ledger = text_random_hex(8);
	acc->boot = g_strdup(boot);
	return acc;
}

void accumulator_free(Accumulator *acc)
{
	accumulator_release(acc);
}

Accumulator *accumulator_after_reboot(const Accumulator *old, const char *boot)
{
	Accumulator *acc = accumulator_new(boot);
	FOR_REPEATED (const MeteredDevice *, before, old, devices) {
		if (!before->has_floor_uw)
			continue;
		MeteredDevice *device = accumulator_make(metered_device);
		device->batch->id = g_strdup(before->batch->id);
		device->batch->name = g_strdup(before->batch->name);
		device->batch->kind = g_strdup(before->batch->kind);
		device->batch->source = g_strdup(before->batch->source);
		message_set(device, floor_uw, before->floor_uw);
		accumulator_append(acc, devices, device);
	}
	return acc;
}

MeteredNode *accumulator_node(Accumulator *acc, const char *name)
{
	for (size_t i = 0; i < acc->n_nodes; i++) {
		if (!strcmp(acc->nodes[i]->name, name))
			return acc->nodes[i];
	}
	MeteredNode *node = accumulator_make(metered_node);
	node->name = g_strdup(name);
	accumulator_append(acc, nodes, node);
	return node;
}

const char *accumulator_name(const Accumulator *acc)
{
	const char *first = NULL;
	for (size_t i = 0; i < acc->n_nodes; i++) {
		if (!first || hostlist_compare(acc->nodes[i]->name, first) < 0)
			first = acc->nodes[i]->name;
	}
	return first ? first : g_get_host_name();
}

MeteredJob *accumulator_find_job(const Accumulator *acc, const char *node, uint32_t id,
				 uint32_t attempt)
{
	FOR_REPEATED (MeteredJob *, job, acc, jobs) {
		if (job->id == id && job->attempt == attempt && !strcmp(job->node, node))
			return job;
	}
	return NULL;
}

MeteredStep *accumulator_find_step(const MeteredJob *job, uint32_t id)
{
	for (size_t i = 0; i < job->n_steps; i++) {
		if (job->steps[i]->id == id)
			return job->steps[i];
	}
	return NULL;
}

void accumulator_set_resources(MeteredSpan *span, const MeterResources *resources)
{
	MeterResources *copy = duplicate(resources);
	accumulator_release(span->resources);
	span->resources = copy;
}

static void begin(MeteredSpan *span, const MeterEvent *event)
{
	accumulator_set_resources(span, event->resources);
	span->start_us = event->time_us;
}

static void end(MeteredSpan *span, int64_t time_us)
{
	if (!span->has_end_us)
		message_set(span, end_us, MAX(time_us, span->start_us));
}

static void begin_job(Accumulator *acc, const MeterEvent *event)
{
	MeteredJob *job = accumulator_make(metered_job);
	job->node = g_strdup(accumulator_node(acc, event->node)->name);
	job->id = event->job;
	job->attempt = event->attempt;
	job->has_uid = event->has_uid;
	job->uid = event->uid;
	begin(job->span, event);
	accumulator_append(acc, jobs, job);
	if (event->cluster)
		text_replace(&acc->cluster, event->cluster);
}

void accumulator_end_job(MeteredJob *job, int64_t time_us)
{
	end(job->span, time_us);
	for (size_t i = 0; i < job->n_steps; i++)
		end(job->steps[i]->span, time_us);
}

static void apply_step_event(MeteredJob *job, const MeterEvent *event)
{
	MeteredStep *step = accumulator_find_step(job, event->step);
	if (!step && event->resources) {
		step = accumulator_make(metered_step);
		step->id = event->step;
		step->cpu_path = g_strdup(event->cpu_path ? event->cpu_path : "");
		begin(step->span, event);
		accumulator_append(job, steps, step);
	} else if (step && !event->resources) {
		step->cpu_us = MAX(step->cpu_us, event->cpu_us);
		end(step->span, event->time_us);
	}
}

void accumulator_add_event(Accumulator *acc, const MeterEvent *event)
{
	MeteredJob *job = accumulator_find_job(acc, event->node, event->job, event->attempt);
	if (!job && event->resources && !event->has_step)
		begin_job(acc, event);
	if (!job || job->span->has_end_us)
		return;
	if (event->has_step)
		apply_step_event(job, event);
	else if (!event->resources)
		accumulator_end_job(job, event->time_us);
}

void accumulator_pause(Accumulator *acc)
{
	acc->read_us = 0;
	while (acc->n_nodes)
		accumulator_release(acc->nodes[--acc->n_nodes]);
	for (size_t i = 0; i < acc->n_devices; i++)
		acc->devices[i]->has_last_value = false;
}

bool accumulator_watts(const Accumulator *acc, double *current, double *average)
{
	bool known = false;
	*current = *average = 0;
	FOR_REPEATED (const MeteredDevice *, device, acc, devices) {
		if (!device->has_watts)
			continue;
		known = true;
		*current += device->watts;
		*average += (double)device->total_uj / (double)device->total_us;
	}
	return known;
}

/* Closing a batch: the amounts move from the accumulator to a message, and begin again at 0. */

/* Gives each device its place in the batch. One that is neither read nor owed anything has none. */
static void move_devices(const Accumulator *acc, EnergyBatch *batch, uint32_t *places, arena *pool)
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

static EnergyStep *move_step(MeteredStep *step, arena *pool)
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

static void move_steps(MeteredJob *job, EnergyJob *made, arena *pool)
{
	made->n_steps = job->n_steps;
	made->steps = arena_array(pool, EnergyStep *, job->n_steps);
	job->n_steps = 0;
	for (size_t i = 0; i < made->n_steps; i++) {
		MeteredStep *step = job->steps[i];
		made->steps[i] = move_step(step, pool);
		if (step->span->settled)
			accumulator_release(step);
		else
			job->steps[job->n_steps++] = step;
	}
}

static void move_shares(const MeteredJob *job, EnergyJob *made, const uint32_t *places, arena *pool)
{
	made->shares = arena_array(pool, EnergyShare *, job->n_shares);
	made->measurements = arena_array(pool, EnergyMeasurement *, job->n_shares);
	for (size_t i = 0; i < job->n_shares; i++) {
		JobDevice *share = job->shares[i];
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

static EnergyJob *move_job(MeteredJob *job, const uint32_t *places, arena *pool)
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

EnergyBatch *accumulator_close_batch(Accumulator *acc, arena *pool)
{
	EnergyBatch *batch = message_new(pool, energy_batch);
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
		MeteredJob *job = acc->jobs[i];
		batch->jobs[i] = move_job(job, places, pool);
		if (job->span->settled)
			accumulator_release(job);
		else
			acc->jobs[acc->n_jobs++] = job;
	}
	return batch;
}
