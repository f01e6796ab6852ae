/* What commit 0d37bf8 sent and spooled means today what it meant then. tests/fixtures/record-wire
 * has the commands, and tests/e2e/upgrade.bats plays the frames to today's daemons. */
#include "core/states.h"
#include "unit.h"
#include "wire/frame.h"

#define FOLDER PROJECT_DIR "/tests/fixtures/wire-1"

static Message *load(arena *pool, const char *name)
{
	g_autofree char *path = g_build_filename(FOLDER, name, NULL);
	g_autofree char *bytes = NULL;
	size_t size = 0;
	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	Message *message = frame_decode(pool, bytes, size, NULL);
	assert_non_null(message);
	return message;
}

static Message *load_kind(arena *pool, const char *name, const char *kind)
{
	Message *message = load(pool, name);
	assert_string_equal(message_kind(message), kind);
	return message;
}

POOL_TEST(every_frame_is_read)
{
	g_autoptr(GDir) folder = g_dir_open(FOLDER, 0, NULL);
	int count = 0;
	for (const char *name; (name = g_dir_read_name(folder)); count++)
		assert_int_not_equal(load(pool, name)->body_case, MESSAGE__BODY__NOT_SET);
	assert_int_equal(count, 24);
}

POOL_TEST(a_result_is_the_same_in_the_spool_and_on_the_wire)
{
	const char *const names[] = { "spool", "agent-up-3" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const StepResult *result = load_kind(pool, names[i], "step_result")->step_result;
		assert_int_equal(result->key->job, 1);
		assert_int_equal(result->key->step, STEP_BATCH);
		assert_int_equal(result->wait_status, 7 << 8);
		assert_int_equal(result->cause, CAUSE_NONE);
		assert_int_equal(result->end_us, 1798228047929058);
		assert_int_equal(result->usage->user_us, 2799);
		assert_int_equal(result->usage->system_us, 0);
		assert_int_equal(result->usage->max_rss_kb, 2604);
	}
}

POOL_TEST(a_listing_has_its_jobs_and_steps)
{
	const JobRecord *job = load_kind(pool, "squeue-down-1", "job_page")->job_page->jobs[0];
	assert_string_equal(job->spec->name, "old");
	assert_int_equal(job->state, JOB_PENDING);
	assert_int_equal(job->reason, REASON_HELD_USER);
	assert_int_equal(job->time_limit_s, 90 * 60);

	const JobQuery *query = load_kind(pool, "sacct-up-1", "job_query")->job_query;
	assert_true(query->n_jobs == 1 && query->jobs[0] == 1 && query->with_steps);
	job = load_kind(pool, "sacct-down-1", "job_page")->job_page->jobs[0];
	assert_int_equal(job->state, JOB_FAILED);
	assert_int_equal(job->reason, REASON_NON_ZERO_EXIT);
	assert_int_equal(job->time_limit_s, -1);
	assert_int_equal(job->end_us, 1798228047929058);
	assert_string_equal(job->allocs[0]->cpus, "0-1");
	assert_int_equal(job->allocs[0]->memory_mb, 300);
	assert_int_equal(job->steps[0]->wait_status, 7 << 8);
	assert_null(job->energy);
}

POOL_TEST(a_cluster_has_its_nodes_and_partitions)
{
	const ClusterInfo *cluster = load_kind(pool, "sinfo-down-1", "cluster_info")->cluster_info;
	const NodeRecord *node = cluster->nodes[0];
	assert_string_equal(node->name, "n1");
	assert_true(node->up && !node->drain && node->cpus == 2 && node->memory_mb == 1000);
	assert_string_equal(cluster->partitions[0]->name, "main");
	assert_true(cluster->partitions[0]->is_default && cluster->partitions[0]->up);
}

POOL_TEST(an_allocation_holds_its_launch)
{
	const Allocate *order = load_kind(pool, "agent-down-1", "allocate")->allocate;
	assert_int_equal(order->deadline_us, TIME_NEVER);
	ProtobufCBinaryData inner = order->batch->launch;
	const Message *launch = frame_decode(pool, inner.data, inner.len, NULL);
	assert_string_equal(message_kind(launch), "launch");
	const LaunchPart *part = launch->launch->parts[0];
	assert_string_equal(part->granted->job->spec->comment, "changed");
	assert_string_equal(part->tasks->streams->output, "/dev/null");
	assert_int_equal(part->tasks->umask, 022);
}
