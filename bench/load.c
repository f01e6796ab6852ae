/* usage: load DIR nodes COUNT JOBS
 *        load DIR pending COUNT
 *
 * Load for a controller, in its own protocol over real sockets, with no process started.
 *
 * `nodes` plays the agents of sim1 to simCOUNT, whose every script ends at once. It has the config
 * read again, so the partition "sim" may be new. It times their registration, the dispatch of one
 * job on all of them, and an array of JOBS tasks. `pending` submits separate jobs there. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/number.h"
#include "config/folder.h"
#include "core/states.h"
#include "wire/link.h"
#include "wire/schema.h"
#include "wire/socket.h"

#define SUBMITTERS 64

static struct {
	uv_loop_t *loop;
	char *address;
	uint32_t nodes, allocated, awaited, to_submit;
	bool holds_scripts; /* until every node has been told of the job */
	wire_link *script_link;
	StepKey script;
} load;

static void on_broken(void *context, const GError *why)
{
	fprintf(stderr, "load: %s\n", why->message);
	exit(1);
}

static wire_link *dial(const link_handlers *handlers)
{
	g_autoptr(GError) error = NULL;
	int socket = socket_connect(load.address, SOCK_STREAM, &error);
	if (socket < 0)
		on_broken(NULL, error);
	wire_link *link = link_open(load.loop, socket, handlers, NULL);
	link_hand_over(link, handlers, link);
	return link;
}

static void end_script(wire_link *link, StepKey *key)
{
	StepResult result = STEP_RESULT__INIT;
	result.key = key;
	result.end_us = clock_now_us();
	result.usage = &(Usage)USAGE__INIT;
	link_send(link, MESSAGE(STEP_RESULT, step_result, &result));
}

static void on_order(void *context, Message *order)
{
	wire_link *link = context;
	HookOutcome outcome = HOOK_OUTCOME__INIT;
	if (order->body_case == MESSAGE__BODY_HEARTBEAT) {
		link_send(link, order);
	} else if (order->body_case == MESSAGE__BODY_RELEASE) {
		outcome.key = order->release->key;
		link_send(link, MESSAGE(RELEASED, released, &outcome));
	} else if (order->body_case == MESSAGE__BODY_ALLOCATE) {
		const Grant *batch = order->allocate->batch;
		outcome.key = order->allocate->key;
		link_send(link, MESSAGE(READY, ready, &outcome));
		load.allocated++;
		if (batch && load.holds_scripts) {
			load.script_link = link;
			load.script = *batch->key;
		} else if (batch) {
			end_script(link, batch->key);
		}
	} else if (order->body_case == MESSAGE__BODY_FAILURE) {
		on_broken(NULL, &(GError){ .message = order->failure->detail });
	}
}

static void start_agent(uint32_t number)
{
	static const link_handlers handlers = { on_order, on_broken };
	g_autofree char *name = g_strdup_printf("sim%u", number);
	Register report = REGISTER__INIT;
	report.node = report.host = report.address = name;
	report.epoch = "load";
	report.location = &(NodeLocation){ MESSAGE_OF(node_location), .machine = name };
	report.schema = (char *)schema_of_work();
	report.cpus = 4;
	report.sockets = report.threads_per_core = 1;
	report.memory_mb = 16000;
	link_send(dial(&handlers), MESSAGE(REGISTER_NODE, register_node, &report));
}

static void submit(wire_link *link, uint32_t nodes, const char *array, bool watch)
{
	g_autoptr(arena) pool = arena_new();
	JobSpec *spec = message_new(pool, job_spec);
	spec->name = "simulated";
	spec->partition = "sim";
	spec->array = (char *)array;
	spec->work_dir = spec->submit_dir = "/";
	spec->shape = message_new(pool, shape);
	spec->shape->min_nodes = spec->shape->max_nodes = nodes;
	spec->batch = message_new(pool, task_spec);
	spec->batch->streams = message_new(pool, streams);
	Submit *request = message_new(pool, submit);
	request->request_id = arena_adopt(
		pool, g_strdup_printf("%" G_GINT64_FORMAT "-%u", clock_now_us(), load.to_submit));
	request->components = &spec;
	request->n_components = 1;
	request->watch = watch;
	message_set(request, script, ((ProtobufCBinaryData){ 9, (uint8_t *)"#!/bin/sh" }));
	request->has_environment = true;
	link_send(link, MESSAGE(SUBMIT, submit, request));
}

static bool has_completed(const JobUpdate *update)
{
	if (update->stage != JOB_UPDATE__STAGE__ENDED)
		return false;
	if (update->array_wait_status || update->components[0]->state != JOB_COMPLETED)
		on_broken(NULL, &(GError){ .message = "a job has not completed" });
	return true;
}

static void on_answer(void *context, Message *answer)
{
	Message__BodyCase kind = answer->body_case;
	if (kind == MESSAGE__BODY_FAILURE)
		on_broken(NULL, &(GError){ .message = answer->failure->detail });
	if (kind == MESSAGE__BODY_DONE || (kind == MESSAGE__BODY_SUBMITTED && !load.nodes) ||
	    (kind == MESSAGE__BODY_JOB_UPDATE && has_completed(answer->job_update)))
		load.awaited--;
	if (kind == MESSAGE__BODY_SUBMITTED && load.to_submit) {
		load.to_submit--;
		submit(context, 1, NULL, false);
	}
}

static const link_handlers client = { on_answer, on_broken };

static void await_answers(uint32_t count)
{
	for (load.awaited = count; load.awaited;)
		uv_run(load.loop, UV_RUN_ONCE);
}

static double seconds_since(int64_t start_us)
{
	return (double)(g_get_monotonic_time() - start_us) / SECOND_US;
}

static void play_nodes(uint32_t jobs)
{
	wire_link *user = dial(&client);
	link_send(user, MESSAGE_EMPTY(RECONFIGURE, reconfigure));
	await_answers(1);
	int64_t start_us = g_get_monotonic_time();
	for (uint32_t number = 1; number <= load.nodes; number++)
		start_agent(number);
	link_send(user, MESSAGE_EMPTY(AWAIT_NODES, await_nodes));
	await_answers(1);
	printf("register_s %.3f\n", seconds_since(start_us));

	start_us = g_get_monotonic_time();
	load.holds_scripts = true;
	submit(user, load.nodes, NULL, true);
	while (load.allocated < load.nodes)
		uv_run(load.loop, UV_RUN_ONCE);
	printf("dispatch_s %.3f\n", seconds_since(start_us));
	load.holds_scripts = false;
	end_script(load.script_link, &load.script);
	await_answers(1);

	start_us = g_get_monotonic_time();
	g_autofree char *tasks = g_strdup_printf("1-%u", jobs);
	submit(user, 1, tasks, true);
	await_answers(1);
	printf("jobs_per_s %.0f\n", jobs / seconds_since(start_us));
}

static void submit_pending(uint32_t count)
{
	load.to_submit = count;
	for (int i = 0; i < SUBMITTERS && load.to_submit; i++) {
		load.to_submit--;
		submit(dial(&client), 1, NULL, false);
	}
	await_answers(count);
}

int main(int argc, char **argv)
{
	uint32_t count = 0;
	uint32_t jobs = 0;
	bool plays = argc == 5 && !strcmp(argv[2], "nodes") &&
		     number_parse_u32(argv[4], 1, INT32_MAX, &jobs);
	if ((!plays && (argc != 4 || strcmp(argv[2], "pending"))) ||
	    !number_parse_u32(argv[3], 1, INT32_MAX, &count)) {
		fprintf(stderr,
			"usage: load DIR nodes COUNT JOBS\n       load DIR pending COUNT\n");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	g_autoptr(GError) error = NULL;
	g_autofree char *path = folder_controller_socket(argv[1], &error);
	if (!path)
		on_broken(NULL, error);
	load.loop = uv_default_loop();
	load.address = socket_address_of_path(path);
	load.nodes = plays ? count : 0;
	if (plays)
		play_nodes(jobs);
	else
		submit_pending(count);
	return 0;
}
