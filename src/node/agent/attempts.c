/* Two attempts at a job never run at once on one host.
 *
 * The controller gives up a node's jobs without being able to end them, and their next attempts may
 * come to another node of the same host. It then names the folders of records of the nodes that it
 * has given up there. This agent ends what still runs of the job in those, and starts no step of
 * the new attempt until that has gone. */
#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "node/agent/internal.h"

/* The shepherds are not this process's children, and nothing tells of their end. */
#define LOOK_EVERY_MS 20

struct earlier_attempt {
	GPtrArray *records; /* of its steps that still run */
	loop_timer *look;
	int64_t kill_us; /* by the monotonic clock */
};

void attempts_forget_earlier(node_job *job)
{
	if (!job->earlier)
		return;
	g_ptr_array_unref(job->earlier->records);
	loop_timer_free(job->earlier->look);
	g_clear_pointer(&job->earlier, g_free);
}

static void on_look(void *context)
{
	node_job *job = context;
	earlier_attempt *earlier = job->earlier;
	for (guint i = earlier->records->len; i-- > 0;) {
		pid_t shepherd = file_lock_holder(earlier->records->pdata[i]);
		if (shepherd <= 0)
			g_ptr_array_remove_index_fast(earlier->records, i);
		else if (g_get_monotonic_time() >= earlier->kill_us)
			process_signal_descendants(shepherd, SIGKILL);
	}
	if (earlier->records->len) {
		loop_timer_after(earlier->look, LOOK_EVERY_MS);
		return;
	}
	attempts_forget_earlier(job);
	for (guint i = 0; i < job->steps->len; i++)
		steps_start_if_ready(job->steps->pdata[i]);
}

/* What a shepherd has left that was killed with its spawner and its agent. */
static void kill_orphans(const GivenUpNode *other, const StepKey *key)
{
	g_autofree char *link = g_build_filename(other->steps_dir, "..", "epoch", NULL);
	g_autofree char *folder_name = g_file_read_link(link, NULL);
	g_autofree char *marker = folder_name ? shepherd_marker(folder_name, key) : NULL;
	if (marker)
		process_kill_marked(marker);
}

static void end_steps_of(const node_job *job, const GivenUpNode *other, GPtrArray *records)
{
	g_autoptr(GDir) names = g_dir_open(other->steps_dir, 0, NULL);
	for (const char *name = NULL; names && (name = g_dir_read_name(names));) {
		StepKey key;
		if (!shepherd_parse_name(name, &key) || key.job != job->key.job ||
		    key.attempt >= job->key.attempt)
			continue;
		g_autofree char *record = g_build_filename(other->steps_dir, name, NULL);
		pid_t shepherd = spool_revoke(record) ? 0 : file_lock_holder(record);
		if (shepherd <= 0) {
			kill_orphans(other, &key);
			continue;
		}
		if (!other->has_agent)
			process_terminate_descendants(shepherd, SIGTERM);
		g_ptr_array_add(records, g_steal_pointer(&record));
	}
}

void attempts_end_earlier(node_job *job, const Allocate *order)
{
	if (job->earlier || !order->n_given_up)
		return;
	g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < order->n_given_up; i++)
		end_steps_of(job, order->given_up[i], records);
	if (!records->len)
		return;
	log_info("job %u waits for its earlier attempt on this host to end", job->key.job);
	const agent *self = job->agent;
	job->earlier = g_new(earlier_attempt, 1);
	*job->earlier =
		(earlier_attempt){ g_steal_pointer(&records),
				   loop_timer_new(self->loop, on_look, job),
				   g_get_monotonic_time() + self->config->kill_wait_s * SECOND_US };
	loop_timer_after(job->earlier->look, LOOK_EVERY_MS);
}
