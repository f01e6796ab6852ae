#include "node/agent/job_events.h"

#include "base/bitset.h"
#include "base/clock.h"
#include "base/limits.h"
#include "node/agent/meter.h"

static void hold_cpus(const hardware *node, const bitset *cpus, MeterResources *holding,
		      arena *pool)
{
	const Topology *topology = node->topology;
	size_t count = topology->n_cpus;
	if (!node->is_virtual) {
		holding->host_cpus = arena_array(pool, uint32_t, count);
		for (int cpu = -1; (cpu = bitset_next(cpus, cpu + 1)) >= 0 && (size_t)cpu < count;)
			holding->host_cpus[holding->n_host_cpus++] = topology->cpus[cpu];
		return;
	}
	size_t sockets = topology->sockets[count - 1] + 1;
	holding->n_socket_cpus = holding->n_socket_sizes = sockets;
	holding->socket_cpus = arena_array(pool, uint32_t, sockets);
	holding->socket_sizes = arena_array(pool, uint32_t, sockets);
	for (uint32_t cpu = 0; cpu < count; cpu++) {
		holding->socket_sizes[topology->sockets[cpu]]++;
		holding->socket_cpus[topology->sockets[cpu]] += bitset_has(cpus, cpu);
	}
}

static MeterResources *holding_of(const hardware *node, const Share *share, arena *pool)
{
	MeterResources *holding = message_new(pool, meter_resources);
	holding->node_memory_mb = node->memory_mb;
	if (!share)
		return holding;
	g_auto(bitset) cpus = { 0 };
	bitset_parse(&cpus, share->cpus, NODE_MAX_CPUS);
	hold_cpus(node, &cpus, holding, pool);
	holding->memory_mb = share->memory_mb;
	holding->gpus = arena_array(pool, Gpu *, node->gpu_count);
	for (uint32_t i = 0; i < node->gpu_count; i++) {
		if (bitset_has(message_bitset(share, gpus), i))
			holding->gpus[holding->n_gpus++] = node->gpus[i];
	}
	return holding;
}

static MeterEvent event_of(const node_job *job)
{
	MeterEvent event = { MESSAGE_OF(meter_event), .time_us = clock_now_us(),
			     .node = job->agent->node->name, .job = job->key.job,
			     .attempt = job->key.attempt };
	return event;
}

void job_events_job_began(node_job *job, const Allocate *order)
{
	if (!meter_may_want_events(job->agent))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterEvent event = event_of(job);
	event.holding = holding_of(&job->agent->hardware, order->share, pool);
	event.holding->exclusive = order->exclusive;
	meter_send_event(job->agent, &event);
}

bool job_events_job_ended(node_job *job)
{
	const agent *self = job->agent;
	if (!job->end_event && meter_may_want_events(self)) {
		MeterEvent event = event_of(job);
		job->end_event = meter_send_event(self, &event);
		meter_await_event(job);
	}
	return meter_has_passed(self, job->end_event);
}

void job_events_step_began(node_step *step)
{
	const agent *self = step->job->agent;
	if (!meter_may_want_events(self))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterEvent event = event_of(step->job);
	message_set(&event, step, step->key.step);
	event.holding = holding_of(&self->hardware, step->grant->share, pool);
	event.cpu_path = arena_adopt(pool, shepherd_cpu_path(step));
	meter_send_event(self, &event);
}

void job_events_step_ended(node_step *step)
{
	const Usage *used = step->result->usage;
	if (!meter_may_want_events(step->job->agent))
		return;
	MeterEvent event = event_of(step->job);
	event.time_us = step->result->end_us;
	message_set(&event, step, step->key.step);
	message_set(&event, cpu_us, used->user_us + used->system_us);
	meter_send_event(step->job->agent, &event);
}
