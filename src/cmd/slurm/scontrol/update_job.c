/* update JobId=... */
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/gres.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/size.h"
#include "base/timestamp.h"
#include "cmd/slurm/scontrol/update.h"
#include "core/states.h"

#define DEFAULT_NICE 100

typedef struct {
	UpdateJob request; /* first, so that its offsets are the change's */
	GArray *targets;
	const char *user;
	GpusPerNode gpus;
	gres_item gpu_item;
} job_change;

static bool set_job_ids(const update_key *key, void *change, const char *value)
{
	return add_job_ids(((job_change *)change)->targets, value);
}

static bool set_time_limit(const update_key *key, void *change, const char *value)
{
	UpdateJob *request = change;
	int sign = (*value == '+') - (*value == '-');
	const char *length = value + (sign != 0);
	int64_t seconds = 0;
	bool valid = duration_parse(length, &seconds);
	/* Alone, 0 is no limit. As a change it is no change. */
	if (!valid || (sign && !g_ascii_isdigit(*length)))
		return update_refuse_value(
			key, "a limit looks like 90, 1:30:00 or 2h, and a change like +10 or -10");
	request->has_time_limit_s = !sign;
	request->has_time_limit_change_s = sign != 0;
	request->time_limit_s = seconds;
	request->time_limit_change_s = sign * MAX(seconds, 0);
	return true;
}

static bool set_moment(const update_key *key, void *change, const char *value)
{
	return timestamp_parse(value, clock_now_us(), TIMESTAMP_FUTURE,
			       update_field(key, change)) ||
	       refuse("a time looks like 2030-01-31T08:00, 16:00 or now+1hour",
		      "Invalid time specification: %s", value);
}

static bool set_memory(const update_key *key, void *change, const char *value)
{
	return size_parse_mb(value, update_field(key, change)) ||
	       update_refuse_value(key, "give an amount such as 4000 (MB) or 4G");
}

static bool set_nice(const update_key *key, void *change, const char *value)
{
	gint64 nice = 0;
	if (!g_ascii_string_to_signed(value, 10, -JOB_MAX_NICE, JOB_MAX_NICE, &nice, NULL))
		return update_refuse_value(key, "give a whole number; a higher one goes later");
	message_set((UpdateJob *)change, nice, (int32_t)nice);
	return true;
}

static bool set_mail_events(const update_key *key, void *change, const char *value)
{
	return mail_events_parse(value, update_field(key, change)) ||
	       update_refuse_value(key, "give some of " MAIL_EVENT_NAMES);
}

static bool set_node_count(const update_key *key, void *change, const char *value)
{
	UpdateJob *request = change;
	g_auto(GStrv) ends = g_strsplit(value, "-", 2);
	request->has_min_nodes = request->has_max_nodes = true;
	return (ends[0] && number_parse_u32(ends[0], 1, CLUSTER_MAX_NODES, &request->min_nodes) &&
		number_parse_u32(ends[ends[1] != NULL], request->min_nodes, CLUSTER_MAX_NODES,
				 &request->max_nodes)) ||
	       update_refuse_value(key, "give a number of nodes, or a range such as 2-4");
}

static bool set_gres(const update_key *key, void *change, const char *value)
{
	job_change *self = change;
	self->request.gpus = &self->gpus;
	value += g_str_has_prefix(value, "gres:") || g_str_has_prefix(value, "gres/") ? 5 : 0;
	g_autoptr(GArray) items = gres_parse(g_ascii_strcasecmp(value, "none") ? value : "", NULL);
	if (!items || items->len > 1)
		return update_refuse_value(key, "give gpu:2 or gpu:TYPE:2, or nothing");
	if (items->len)
		self->gpu_item = g_array_index(items, gres_item, 0);
	self->gpus.per_node = self->gpu_item.count;
	self->gpus.types = *self->gpu_item.type ? self->gpu_item.type : NULL;
	return true;
}

/* Jobs never share a CPU, so this can only say whether they share nodes. */
static bool set_sharing(const update_key *key, void *change, const char *value)
{
	UpdateJob *request = change;
	bool valid = update_set_flag(key, change, value);
	request->exclusive = !request->exclusive;
	return valid;
}

static bool set_path(const update_key *key, void *change, const char *value)
{
	return g_path_is_absolute(value) ? update_set_text(key, change, value)
					 : update_refuse_value(key, "give an absolute path");
}

#define TEXT(name) update_set_text, offsetof(job_change, name)
#define FIELD(name) UPDATE_FIELD(UpdateJob, name)

static const update_key keys[] = {
	{ "JobId", 3, set_job_ids },
	{ "JobName", 4, TEXT(request.name) },
	{ "Name", 2, TEXT(request.name) },
	{ "UserID", 2, TEXT(user) },
	{ "Comment", 3, TEXT(request.comment) },
	{ "Extra", 3, TEXT(request.extra) },
	{ "AdminComment", 3, TEXT(request.admin_comment) },
	{ "WCKey", 1, TEXT(request.wckey) },
	{ "TimeLimit", 5, set_time_limit, .relative = true },
	{ "TimeMin", 5, update_set_duration, FIELD(time_min_s) },
	{ "StartTime", 2, set_moment, FIELD(begin_us) },
	{ "EligibleTime", 2, set_moment, FIELD(begin_us) },
	{ "EndTime", 2, set_moment, FIELD(end_us) },
	{ "Deadline", 3, set_moment, FIELD(deadline_us) },
	{ "Dependency", 3, TEXT(request.dependency) },
	{ "ArrayTaskThrottle", 10, update_set_count, FIELD(array_throttle) },
	{ "Priority", 2, update_set_count, FIELD(priority) },
	{ "Nice", 2, set_nice },
	{ "Partition", 2, TEXT(request.partition) },
	{ "Account", 2, TEXT(request.account) },
	{ "QOS", 2, TEXT(request.qos) },
	{ "Features", 1, TEXT(request.constraint) },
	{ "ReqNodeList", 8, TEXT(request.nodelist) },
	{ "ExcNodeList", 3, TEXT(request.exclude) },
	{ "NumNodes", 4, set_node_count },
	{ "ReqNodes", 8, set_node_count },
	{ "NumTasks", 4, update_set_count, FIELD(tasks) },
	{ "ReqProcs", 4, update_set_count, FIELD(tasks) },
	{ "NumCPUs", 4, update_set_count, FIELD(cpus) },
	{ "TasksPerNode", 2, update_set_count, FIELD(tasks_per_node) },
	{ "CPUsPerTask", 2, update_set_count, FIELD(cpus_per_task) },
	{ "MinCPUsNode", 4, update_set_count, FIELD(min_cpus) },
	{ "MinMemoryNode", 10, set_memory, FIELD(memory_per_node_mb) },
	{ "MinMemoryCPU", 10, set_memory, FIELD(memory_per_cpu_mb) },
	{ "Gres", 2, set_gres },
	{ "TresPerNode", 8, set_gres },
	{ "Contiguous", 3, update_set_flag, FIELD(contiguous) },
	{ "OverSubscribe", 2, set_sharing, FIELD(exclusive) },
	{ "Shared", 2, set_sharing, FIELD(exclusive) },
	{ "Requeue", 4, update_set_flag, FIELD(requeue) },
	{ "MailType", 5, set_mail_events, FIELD(mail_events) },
	{ "MailUser", 5, TEXT(request.mail_user) },
	{ "WorkDir", 2, set_path, offsetof(UpdateJob, work_dir) },
	{ "StdOut", 4, TEXT(request.output) },
	{ "StdErr", 4, TEXT(request.error) },
	{ "StdIn", 4, TEXT(request.input) },
	{ NULL },
};

bool update_jobs(scontrol *self, char **words)
{
	for (char **word = words; *word; word++) {
		if (!g_ascii_strcasecmp(*word, "Nice"))
			*word = "Nice=" G_STRINGIFY(DEFAULT_NICE);
	}
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(Target));
	job_change change = { UPDATE_JOB__INIT, targets, .gpus = GPUS_PER_NODE__INIT };
	UpdateJob *request = &change.request;
	if (!update_read_words(keys, words, self->pool, &change))
		return false;
	/* With no id, the name says which jobs are meant. */
	if (!targets->len &&
	    !add_jobs_named(self, g_steal_pointer(&request->name), change.user, targets))
		return false;
	UpdateJob unchanged = UPDATE_JOB__INIT;
	unchanged.target = request->target = &g_array_index(targets, Target, 0);
	if (update_job__get_packed_size(request) == update_job__get_packed_size(&unchanged)) {
		say_bare("No changes specified");
		return false;
	}
	bool succeeded = true;
	for (size_t i = 0; i < targets->len; i++) {
		request->target = &g_array_index(targets, Target, i);
		succeeded &= act_on_jobs(self, MESSAGE(UPDATE_JOB, update_job, request));
	}
	return succeeded;
}
