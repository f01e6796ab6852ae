#include "node/agent/job_events.h"

#include "base/bitset.h"
#include "base/clock.h"
#include "base/limits.h"
#include "node/agent/meter.h"

static void hold_cpus(const hardware *node, const bitset *cpus, MeterHolding *holding, arena *pool)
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

static MeterHolding *holding_of(const hardware *node, const Share *share, arena *pool)
{
	MeterHolding *holding = message_new(pool, meter_holding);
	holding->node_memory_mb = node->memory_mb;
	if (!share)
		return holding;
	g_auto(bitset) cpus = { 0 };
	bitset_parse(&cpus, share->cpus, NODE_MAX_CPUS);
	hold_cpus(node, &cpus, holding, pool);
	holding->memory_mb = share->memory_mb;
	holding->gpus = arena_array(pool, Gpu *, node->gpu_count);
	for (size_t i = 0; i < node->gpu_count; i++) {
		if (share->gpus >> i & 1)
			holding->gpus[holding->n_gpus++] = node->gpus[i];
	}
	return holding;
}

static MeterMark mark_of(const node_job *job)
{
	MeterMark mark = METER_MARK__INIT;
	mark.time_us = clock_now_us();
	mark.node = job->agent->node->name;
	mark.job = job->key.job;
	mark.attempt = job->key.attempt;
	return mark;
}

void marks_job_began(node_job *job, const Allocate *order)
{
	if (!meter_may_want_marks(job->agent))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterMark mark = mark_of(job);
	mark.holding = holding_of(&job->agent->hardware, order->share, pool);
	mark.holding->exclusive = order->exclusive;
	meter_send_mark(job->agent, &mark);
}

bool marks_job_ended(node_job *job)
{
	const agent *self = job->agent;
	if (!job->last_mark && meter_may_want_marks(self)) {
		MeterMark mark = mark_of(job);
		job->last_mark = meter_send_mark(self, &mark);
		meter_await_mark(job);
	}
	return meter_has_passed(self, job->last_mark);
}

void marks_step_began(node_step *step)
{
	const agent *self = step->job->agent;
	if (!meter_may_want_marks(self))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterMark mark = mark_of(step->job);
	message_set(&mark, step, step->key.step);
	mark.holding = holding_of(&self->hardware, step->grant->share, pool);
	mark.gauge = arena_adopt(pool, shepherd_gauge(step));
	meter_send_mark(self, &mark);
}

void marks_step_ended(node_step *step)
{
	const Usage *used = step->result->usage;
	if (!meter_may_want_marks(step->job->agent))
		return;
	MeterMark mark = mark_of(step->job);
	mark.time_us = step->result->end_us;
	message_set(&mark, step, step->key.step);
	message_set(&mark, cpu_us, used->user_us + used->system_us);
	meter_send_mark(step->job->agent, &mark);
}
