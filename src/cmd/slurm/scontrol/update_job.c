/* update JobId=... */
#include "base/duration.h"
#include "base/gres.h"
#include "base/number.h"
#include "base/size.h"
#include "base/timestamp.h"
#include "cmd/slurm/scontrol/update.h"
#include "core/states.h"
#include "spec/update.h"

#define DEFAULT_NICE 100

typedef struct {
	UpdateJob *request; /* first, for update_field */
	id_list *ids;
	const char *user;
	gres_item gpus;
} job_change;

#define SET(change, path, type, value)                                                             \
	(*(type *)update_add(((job_change *)(change))->request, path) = (value))

static bool set_job_ids(const update_key *key, void *change, const char *value)
{
	return add_job_ids(((job_change *)change)->ids, value);
}

static bool set_time_limit(const update_key *key, void *change, const char *value)
{
	UpdateJob *request = ((job_change *)change)->request;
	int sign = (*value == '+') - (*value == '-');
	const char *length = value + (sign != 0);
	int64_t seconds = 0;
	bool valid = duration_parse(length, &seconds);
	/* Alone, 0 is no limit. As a change it is no change. */
	if (!valid || (sign && !g_ascii_isdigit(*length)))
		return update_refuse_value(
			key, "a limit looks like 90, 1:30:00 or 2h, and a change like +10 or -10");
	if (sign)
		update_remove(request, "time_limit_s");
	else
		SET(change, "time_limit_s", int64_t, seconds);
	request->has_time_limit_change_s = sign != 0;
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

static bool set_end(const update_key *key, void *change, const char *value)
{
	return set_moment(key, ((job_change *)change)->request, value);
}

static bool set_cpus(const update_key *key, void *change, const char *value)
{
	return update_set_count(key, ((job_change *)change)->request, value);
}

static bool set_memory(const update_key *key, void *change, const char *value)
{
	SET(change, "shape.memory_per_gpu_mb", uint64_t, 0);
	SET(change, "shape.memory_per_cpu", protobuf_c_boolean, g_str_has_suffix(key->name, "CPU"));
	return size_parse_mb(value, update_field(key, change)) ||
	       update_refuse_value(key, "give an amount such as 4000 (MB) or 4G");
}

static bool set_nice(const update_key *key, void *change, const char *value)
{
	gint64 nice = 0;
	if (!g_ascii_string_to_signed(value, 10, -JOB_MAX_NICE, JOB_MAX_NICE, &nice, NULL))
		return update_refuse_value(key, "give a whole number; a higher one goes later");
	SET(change, "nice", int32_t, (int32_t)nice);
	return true;
}

static bool set_mail_events(const update_key *key, void *change, const char *value)
{
	return mail_events_parse(value, update_field(key, change)) ||
	       update_refuse_value(key, "give some of " MAIL_EVENT_NAMES);
}

static bool set_node_count(const update_key *key, void *change, const char *value)
{
	UpdateJob *request = ((job_change *)change)->request;
	uint32_t *least = update_add(request, "shape.min_nodes");
	g_auto(GStrv) ends = g_strsplit(value, "-", 2);
	return (ends[0] && number_parse_u32(ends[0], 1, CLUSTER_MAX_NODES, least) &&
		number_parse_u32(ends[ends[1] != NULL], *least, CLUSTER_MAX_NODES,
				 update_add(request, "shape.max_nodes"))) ||
	       update_refuse_value(key, "give a number of nodes, or a range such as 2-4");
}

static bool set_gres(const update_key *key, void *change, const char *value)
{
	job_change *self = change;
	value += g_str_has_prefix(value, "gres:") || g_str_has_prefix(value, "gres/") ? 5 : 0;
	g_autoptr(GArray) items = gres_parse(g_ascii_strcasecmp(value, "none") ? value : "", NULL);
	if (!items || items->len > 1)
		return update_refuse_value(key, "give gpu:2 or gpu:TYPE:2, or nothing");
	if (items->len)
		self->gpus = g_array_index(items, gres_item, 0);
	SET(self, "shape.gpus", uint32_t, 0);
	SET(self, "shape.gpus_per_socket", uint32_t, 0);
	SET(self, "shape.gpus_per_task", uint32_t, 0);
	SET(self, "shape.gpus_per_node", uint32_t, self->gpus.count);
	SET(self, "shape.gpu_types", char *, self->gpus.type);
	SET(self, "shape.gpus_by_gres", protobuf_c_boolean, true);
	return true;
}

/* Jobs never share a CPU, so this can only say whether they share nodes. */
static bool set_sharing(const update_key *key, void *change, const char *value)
{
	Shape *needs = ((job_change *)change)->request->changes->shape;
	bool valid = update_set_flag(key, change, value);
	needs->exclusive = !needs->exclusive;
	return valid;
}

static bool set_path(const update_key *key, void *change, const char *value)
{
	return g_path_is_absolute(value) ? update_set_text(key, change, value)
					 : update_refuse_value(key, "give an absolute path");
}

#define FIELD(name) .path = #name
#define TEXT(name) update_set_text, FIELD(name)

static const update_key keys[] = {
	{ "JobId", 3, set_job_ids },
	{ "JobName", 4, TEXT(name) },
	{ "Name", 2, TEXT(name) },
	{ "UserID", 2, update_set_text, offsetof(job_change, user) },
	{ "Comment", 3, TEXT(comment) },
	{ "Extra", 3, TEXT(extra) },
	{ "AdminComment", 3, TEXT(admin_comment) },
	{ "WCKey", 1, TEXT(wckey) },
	{ "TimeLimit", 5, set_time_limit, .relative = true },
	{ "TimeMin", 5, update_set_duration, FIELD(time_min_s) },
	{ "StartTime", 2, set_moment, FIELD(begin_us) },
	{ "EligibleTime", 2, set_moment, FIELD(begin_us) },
	{ "EndTime", 2, set_end, UPDATE_FIELD(UpdateJob, end_us) },
	{ "Deadline", 3, set_moment, FIELD(deadline_us) },
	{ "Dependency", 3, TEXT(dependency) },
	{ "ArrayTaskThrottle", 10, update_set_count, FIELD(array_throttle) },
	{ "Priority", 2, update_set_count, FIELD(priority) },
	{ "Nice", 2, set_nice },
	{ "Partition", 2, TEXT(partition) },
	{ "Account", 2, TEXT(account) },
	{ "QOS", 2, TEXT(qos) },
	{ "Features", 1, TEXT(constraint) },
	{ "Licenses", 1, TEXT(licenses) },
	{ "ReqNodeList", 8, TEXT(shape.nodelist) },
	{ "ExcNodeList", 3, TEXT(shape.exclude) },
	{ "NumNodes", 4, set_node_count },
	{ "ReqNodes", 8, set_node_count },
	{ "NumTasks", 4, update_set_count, FIELD(shape.tasks) },
	{ "ReqProcs", 4, update_set_count, FIELD(shape.tasks) },
	{ "NumCPUs", 4, set_cpus, UPDATE_FIELD(UpdateJob, cpus) },
	{ "TasksPerNode", 2, update_set_count, FIELD(shape.tasks_per_node) },
	{ "CPUsPerTask", 2, update_set_count, FIELD(shape.cpus_per_task) },
	{ "MinCPUsNode", 4, update_set_count, FIELD(shape.min_cpus) },
	{ "MinMemoryNode", 10, set_memory, FIELD(shape.memory_mb) },
	{ "MinMemoryCPU", 10, set_memory, FIELD(shape.memory_mb) },
	{ "Gres", 2, set_gres },
	{ "TresPerNode", 8, set_gres },
	{ "Contiguous", 3, update_set_flag, FIELD(shape.contiguous) },
	{ "OverSubscribe", 2, set_sharing, FIELD(shape.exclusive) },
	{ "Shared", 2, set_sharing, FIELD(shape.exclusive) },
	{ "Requeue", 4, update_set_flag, FIELD(requeue) },
	{ "MailType", 5, set_mail_events, FIELD(mail_events) },
	{ "MailUser", 5, TEXT(mail_user) },
	{ "WorkDir", 2, set_path, FIELD(work_dir) },
	{ "StdOut", 4, TEXT(batch.streams.output) },
	{ "StdErr", 4, TEXT(batch.streams.error) },
	{ "StdIn", 4, TEXT(batch.streams.input) },
	{ NULL },
};

bool update_jobs(scontrol *self, char **words)
{
	for (char **word = words; *word; word++) {
		if (!g_ascii_strcasecmp(*word, "Nice"))
			*word = "Nice=" G_STRINGIFY(DEFAULT_NICE);
	}
	g_auto(job_filter) named = { 0 };
	UpdateJob *request = update_new(self->pool);
	job_change change = { request, &named.ids };
	if (!update_read_words(keys, words, self->pool, &change))
		return false;
	/* With no id, the name says which jobs are meant. */
	if (!named.ids.targets) {
		update_remove(request, "name");
		flag_add_word(&named.names, g_steal_pointer(&request->changes->name));
		if (change.user && !filter_add_users(&named.uids, change.user))
			return false;
	}
	if (!request->n_fields && !request->has_end_us && !update_needs(request)) {
		say_bare("No changes specified");
		return false;
	}
	set_targets(&named, self->pool, TARGETS_IN(request));
	return act_on_jobs(self, MESSAGE(UPDATE_JOB, update_job, request));
}
