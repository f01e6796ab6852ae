/* A job as squeue and scontrol show it: its fields, then which of them fill the keys of --json,
 * then those in the record of `scontrol show job`. */
#include "base/text.h"
#include "core/states.h"
#include "format/common.h"
#include "format/document.h"
#include "node/launch/pattern.h"

static const Shape *shape_of(const row *at)
{
	return at->job->spec->shape;
}

static cell state(const row *at)
{
	return cell_text(job_state_name(at->job->state));
}

static cell state_code(const row *at)
{
	return cell_text(job_state_code(at->job->state));
}

static cell nodes_or_reason(const row *at)
{
	const JobRecord *job = at->job;
	static const unsigned with_reason = 1U << JOB_PENDING | 1U << JOB_FAILED |
					    1U << JOB_TIMEOUT | 1U << JOB_OUT_OF_MEMORY |
					    1U << JOB_DEADLINE;
	if (!(with_reason & (1U << MIN(job->state, 31))))
		return cell_hosts(job->nodelist);
	const char *reason = job_reason_name(job->reason);
	/* A requeued job keeps the explanation of its last attempt, which matters if it is held. */
	if (job->explanation && (job->state != JOB_PENDING || job_reason_is_hold(job->reason)))
		return cell_hosts(cell_printf(at, "(%s, %s)", reason, job->explanation).text);
	return cell_hosts(cell_take(at, g_strconcat("(", reason, ")", NULL)).text);
}

/* For a record of KEY=VALUE words. */
static cell reason_word(const row *at)
{
	char *word = arena_strdup(at->pool, job_reason_name(at->job->reason));
	return cell_text(g_strdelimit(word, " ", '_'));
}

static cell priority_fraction(const row *at)
{
	uint32_t priority = at->job->priority;
	return cell_ranked(cell_printf(at, "%.14f", (double)priority / UINT32_MAX), priority);
}

/* As in Slurm, a --begin that is still to come shows through a hold or a dependency. */
static int64_t eligible_us(const row *at)
{
	const JobRecord *job = at->job;
	bool is_early = job->state == JOB_PENDING && job->spec->begin_us > at->now_us;
	return is_early ? job->spec->begin_us : job->eligible_us;
}

static cell eligible_time(const row *at)
{
	return cell_time(at, eligible_us(at));
}

/* For a job that waits, the scheduler's plan, or failing that --begin. */
static int64_t expected_start_us(const row *at)
{
	const JobRecord *job = at->job;
	if (job->state == JOB_PENDING && job->planned_start_us)
		return MAX(job->planned_start_us, at->now_us);
	if (job->state == JOB_PENDING)
		return eligible_us(at) > at->now_us ? eligible_us(at) : 0;
	return job->start_us ? job->start_us : job->end_us;
}

static cell start_time(const row *at)
{
	return cell_time(at, expected_start_us(at));
}

static cell end_time(const row *at)
{
	int64_t start_us = expected_start_us(at);
	if (at->job->end_us || !start_us || at->job->time_limit_s < 0)
		return cell_time(at, at->job->end_us);
	return cell_time(at, start_us + (at->job->time_limit_s + row_suspended_s(at)) * SECOND_US);
}

static cell pending_time(const row *at)
{
	const JobRecord *job = at->job;
	int64_t until_us = job->state == JOB_PENDING ? at->now_us : expected_start_us(at);
	return cell_number(at, MAX(until_us - job->submit_us, 0) / SECOND_US);
}

static cell time_left(const row *at)
{
	int64_t limit_s = at->job->time_limit_s;
	return cell_duration(at, limit_s < 0 ? limit_s : MAX(limit_s - row_elapsed_s(at), 0));
}

static cell suspend_time(const row *at)
{
	return at->job->state == JOB_SUSPENDED ? cell_time(at, at->job->suspended_since_us)
					       : NO_CELL;
}

static cell ran_before_suspension(const row *at)
{
	return cell_number(at, at->job->state == JOB_SUSPENDED ? row_elapsed_s(at) : 0);
}

static cell dependency(const row *at)
{
	const char *left = at->job->dependency;
	return cell_text(left && *left ? left : NULL);
}

static cell planned_nodes(const row *at)
{
	return cell_hosts(at->job->state == JOB_PENDING ? at->job->planned_nodelist : NULL);
}

static cell mail_user(const row *at)
{
	const JobSpec *spec = at->job->spec;
	if (!spec->mail_events)
		return NO_CELL;
	return spec->mail_user && *spec->mail_user ? cell_text(spec->mail_user) : common_user(at);
}

static cell mail_type(const row *at)
{
	uint32_t events = at->job->spec->mail_events;
	return events ? cell_take(at, mail_events_format(events)) : NO_CELL;
}

static cell array_job_or_own(const row *at)
{
	return at->job->array ? array_job(at) : common_raw_id(at);
}

static cell exit_code(const row *at)
{
	return cell_exit_code(at, at->job->wait_status);
}

static uint32_t most_nodes(const row *at)
{
	return MAX(at->job->nodes, at->job->start_us ? 0 : shape_of(at)->max_nodes);
}

static cell max_nodes(const row *at)
{
	return cell_number(at, most_nodes(at));
}

static cell node_range(const row *at)
{
	uint32_t least = at->job->nodes;
	if (most_nodes(at) == least)
		return cell_number(at, least);
	return cell_ranked(cell_printf(at, "%u-%u", least, most_nodes(at)), least);
}

static cell cpus_per_task(const row *at)
{
	return cell_number(at, MAX(shape_of(at)->cpus_per_task, 1));
}

static cell cpus_per_node(const row *at)
{
	const Shape *shape = shape_of(at);
	int64_t tasks = shape->overcommit ? 1 : MAX(shape->tasks_per_node, 1);
	tasks *= MAX(shape->cpus_per_task, 1);
	return cell_number(at, MAX(tasks, shape->min_cpus));
}

static const char *count_or_any(const row *at, uint32_t count)
{
	return count ? cell_number(at, count).text : "*";
}

static cell sockets_cores_threads(const row *at)
{
	const Shape *shape = shape_of(at);
	return cell_printf(at, "%s:%s:%s", count_or_any(at, shape->min_sockets),
			   count_or_any(at, shape->min_cores_per_socket),
			   count_or_any(at, shape->threads_per_core));
}

static cell memory(const row *at)
{
	return cell_size(at, at->job->memory_mb, 'M');
}

static cell memory_scope(const row *at)
{
	return cell_text(at->job->memory_per_cpu ? "CPU" : "Node");
}

static cell over_subscribe(const row *at)
{
	return cell_text(shape_of(at)->exclusive ? "NO" : "OK");
}

static cell batch_flag(const row *at)
{
	return cell_number(at, at->job->spec->batch != NULL);
}

static cell batch_host(const row *at)
{
	return cell_hosts(at->job->n_allocs ? at->job->allocs[0]->node : NULL);
}

static cell command(const row *at)
{
	const TaskSpec *batch = at->job->spec->batch;
	if (!batch)
		return cell_text(at->job->spec->command);
	if (!batch->n_argv || !*batch->argv[0])
		return NO_CELL;
	GString *text = g_string_new(batch->argv[0]);
	for (size_t i = 1; i < batch->n_argv; i++)
		g_string_append_printf(text, " %s", batch->argv[i]);
	return cell_take(at, g_string_free(text, FALSE));
}

static cell stream_path(const row *at, const char *pattern)
{
	if (!pattern)
		return NO_CELL;
	pattern_values values = { at->job, STEP_BATCH, batch_host(at).text };
	return cell_take(at, pattern_expand(pattern, &values, at->job->spec->batch->work_dir));
}

static cell standard_input(const row *at)
{
	const TaskSpec *batch = at->job->spec->batch;
	if (!batch)
		return NO_CELL;
	return stream_path(at, batch->streams->input ? batch->streams->input : "/dev/null");
}

static cell standard_output(const row *at)
{
	const TaskSpec *batch = at->job->spec->batch;
	return stream_path(at, batch ? batch->streams->output : NULL);
}

static cell standard_error(const row *at)
{
	const TaskSpec *batch = at->job->spec->batch;
	if (batch && batch->streams->error)
		return stream_path(at, batch->streams->error);
	return standard_output(at);
}

static cell het_offset(const row *at)
{
	return at->job->het_leader ? cell_number(at, at->job->het_offset) : NO_CELL;
}

static cell het_ids(const row *at)
{
	uint32_t first = at->job->het_leader;
	if (!first)
		return NO_CELL;
	return cell_ranked(cell_printf(at, "%u-%u", first, first + at->job->het_size - 1), first);
}

const field job_fields[] = {
	{ "Account", SPEC(account), 'a', "ACCOUNT" },
	{ "AccrueTime", eligible_time, 0, "ACCRUE_TIME" },
	{ "admin_comment", NULL, 0, "ADMIN_COMMENT" },
	{ "AllocNodes", SPEC(submit_host, .kind = CELL_HOSTS), 0, "ALLOC_NODES" },
	{ "ArrayJobID", array_job_or_own, 'F', "ARRAY_JOB_ID", .flags = FIELD_BRIEF },
	{ "ArrayTaskID", array_tasks, 'K', "ARRAY_TASK_ID", "N/A", .flags = FIELD_BRIEF },
	{ "ArrayTaskThrottle", array_throttle, 0, "ARRAY_THROTTLE", "N/A" },
	{ "BatchFlag", batch_flag, 0, "BATCH_FLAG" },
	{ "BatchHost", batch_host, 'B', "EXEC_HOST", "n/a" },
	{ "BoardsPerNode", NULL, 0, "BOARDS_PER_NODE", "0" },
	{ "BurstBuffer", NULL, 0, "BURST_BUFFER" },
	{ "BurstBufferState", NULL, 0, "BURST_BUFFER_STATE" },
	{ "Cluster", JOB(cluster), 0, "CLUSTER" },
	{ "ClusterFeature", NULL, 0, "CLUSTER_FEATURES" },
	{ "Command", command, 'o', "COMMAND" },
	{ "Comment", common_comment, 'k', "COMMENT" },
	{ "Container", common_container, 0, "CONTAINER" },
	{ "Contiguous", SHAPE(contiguous), 'O', "CONTIGUOUS", "0" },
	{ "Cores", SHAPE(min_cores_per_socket, .zero_is_none = true), 'I', "CORES_PER_SOCKET",
	  "*" },
	{ "CoreSpec", NULL, 'X', "CORE_SPEC", "N/A" },
	{ "cpus-per-task", cpus_per_task, 0, "CPUS_PER_TASK" },
	{ "cpus-per-tres", asked_cpus_per_gpu, 0, "CPUS_PER_TRES", "N/A" },
	{ "Deadline", SPEC(deadline_us, .kind = CELL_TIME, .zero_is_none = true), 0, "DEADLINE",
	  "N/A" },
	{ "DelayBoot", NULL, 0, "DELAY_BOOT", "0:00" },
	{ "Dependency", dependency, 'E', "DEPENDENCY" },
	{ "DerivedEC", JOB(derived_wait_status), 0, "DERIVED_EC" },
	{ "DerivedExitCode", common_derived_exit_code, 0, "DERIVED_EXIT_CODE" },
	{ "EligibleTime", eligible_time, 0, "ELIGIBLE_TIME" },
	{ "EndTime", end_time, 'e', "END_TIME", NULL, FIELD_PLANNED },
	{ "ExcNodes", SHAPE(exclude, .kind = CELL_HOSTS), 'x', "EXC_NODES", "" },
	{ "exit_code", JOB(wait_status), 0, "EXIT_CODE" },
	{ "ExitCode", exit_code, 0, "EXIT_CODE" },
	{ "Extra", SPEC(extra), 0, "EXTRA" },
	{ "Feature", SPEC(constraint), 'f', "FEATURES" },
	{ "Gres", asked_gpus_per_node, 0, "TRES_PER_NODE", "N/A" },
	{ "GroupID", JOB(gid), 'G', "GROUP" },
	{ "GroupName", common_group, 'g', "GROUP" },
	{ "HetJobID", JOB(het_leader, .zero_is_none = true), 0, "HET_JOB_ID", "N/A" },
	{ "HetJobIDSet", het_ids, 0, "HET_JOB_ID_SET", "N/A" },
	{ "HetJobOffset", het_offset, 0, "HET_JOB_OFFSET", "N/A" },
	{ "JobArrayID", common_id, 'i', "JOBID", .flags = FIELD_BRIEF },
	{ "JobID", common_raw_id, 'A', "JOBID", .flags = FIELD_BRIEF },
	{ "Licenses", SPEC(licenses), 'W', "LICENSES" },
	{ "MailType", mail_type, 0, "MAIL_TYPE" },
	{ "MailUser", mail_user, 0, "MAIL_USER" },
	{ "MaxCPUs", common_cpus, 0, "MAX_CPUS" },
	{ "MaxNodes", max_nodes, 0, "MAX_NODES" },
	{ "MCSLabel", NULL, 0, "MCSLABEL" },
	{ "mem-per-tres", asked_memory_per_gpu, 0, "MEM_PER_TRES", "N/A" },
	{ "MinCpus", cpus_per_node, 'c', "MIN_CPUS" },
	{ "MinMemory", memory, 'm', "MIN_MEMORY" },
	{ "MinMemoryPer", memory_scope, 0, "MIN_MEMORY_PER" },
	{ "MinTime", SPEC(time_min_s, .kind = CELL_DURATION, .zero_is_none = true), 0, "TIME_MIN",
	  "0:00" },
	{ "MinTmpDisk", NULL, 'd', "MIN_TMP_DISK", "0" },
	{ "Name", common_name, 'j', "NAME", .flags = FIELD_BRIEF },
	{ "Network", NULL, 0, "NETWORK" },
	{ "Nice", SPEC(nice), 'y', "NICE" },
	{ "NodeList", common_nodelist, 'N', "NODELIST", "", .flags = FIELD_BRIEF },
	{ "NodeRange", node_range, 0, "NODE_RANGE" },
	{ "NTPerBoard", NULL, 0, "NTASKS_PER_BOARD", "0" },
	{ "NTPerCore", SHAPE(tasks_per_core, .zero_is_none = true), 0, "NTASKS_PER_CORE", "N/A" },
	{ "NTPerNode", SHAPE(tasks_per_node), 0, "NTASKS_PER_NODE" },
	{ "NTPerSocket", SHAPE(tasks_per_socket, .zero_is_none = true), 0, "NTASKS_PER_SOCKET",
	  "N/A" },
	{ "NumCPUs", common_cpus, 'C', "CPUS", .flags = FIELD_BRIEF },
	{ "NumNodes", common_nodes, 'D', "NODES", .flags = FIELD_BRIEF },
	{ "NumTasks", common_tasks, 0, "TASKS" },
	{ "Origin", SPEC(origin_cluster), 0, "ORIGIN", "NA" },
	{ "OverSubscribe", over_subscribe, 'h', "OVER_SUBSCRIBE" },
	{ "Partition", JOB(partition), 'P', "PARTITION", .flags = FIELD_BRIEF },
	{ "PendingTime", pending_time, 0, "PENDING_TIME" },
	{ "PreemptTime", NULL, 0, "PREEMPT_TIME", "N/A" },
	{ "Prefer", NULL, 0, "PREFER" },
	{ "Priority", priority_fraction, 'p', "PRIORITY", .flags = FIELD_BRIEF },
	{ "PriorityLong", JOB(priority), 'Q', "PRIORITY", .flags = FIELD_BRIEF },
	{ "Profile", NULL, 0, "PROFILE", "NotSet" },
	{ "QOS", SPEC(qos), 'q', "QOS" },
	{ "Reason", common_reason, 'r', "REASON", .flags = FIELD_BRIEF },
	{ "ReasonList", nodes_or_reason, 'R', "NODELIST(REASON)", .flags = FIELD_BRIEF },
	{ "ReasonWord", reason_word },
	{ "Reboot", NULL, 0, "REBOOT", "0" },
	{ "ReqNodes", SHAPE(nodelist, .kind = CELL_HOSTS), 'n', "REQ_NODES", "" },
	{ "ReqSwitch", NULL, 0, "REQ_SWITCH", "0" },
	{ "Requeue", JOB(requeue), 0, "REQUEUE" },
	{ "Reservation", NULL, 'v', "RESERVATION" },
	{ "ResizeTime", NULL, 0, "RESIZE_TIME", "N/A" },
	{ "RestartCnt", common_restarts, 0, "RESTART_COUNT" },
	{ "SchedNodes", planned_nodes, 'Y', "SCHEDNODES", NULL, FIELD_PLANNED },
	{ "SCT", sockets_cores_threads, 'z', "S:C:T" },
	{ "SecsPreSuspend", ran_before_suspension, 0, "SECS_PRE_SUSPEND" },
	{ "SelectJobInfo", NULL, 's', "", "" },
	{ "Sockets", SHAPE(min_sockets, .zero_is_none = true), 'H', "SOCKETS_PER_NODE", "*" },
	{ "SPerBoard", NULL, 0, "SOCKETS_PER_BOARD", "0" },
	{ "StartTime", start_time, 'S', "START_TIME", NULL, FIELD_PLANNED },
	{ "State", state, 'T', "STATE", .flags = FIELD_BRIEF },
	{ "StateCompact", state_code, 't', "ST", .flags = FIELD_BRIEF },
	{ "StdErr", standard_error, 0, "STDERR" },
	{ "StdIn", standard_input, 0, "STDIN" },
	{ "StdOut", standard_output, 0, "STDOUT" },
	{ "SubmitTime", JOB(submit_us, .kind = CELL_TIME), 'V', "SUBMIT_TIME",
	  .flags = FIELD_BRIEF },
	{ "SuspendTime", suspend_time, 0, "SUSPEND_TIME", "None" },
	{ "system_comment", JOB(explanation), 0, "SYSTEM_COMMENT" },
	{ "Threads", SHAPE(threads_per_core, .zero_is_none = true), 'J', "THREADS_PER_CORE", "*" },
	{ "TimeLeft", time_left, 'L', "TIME_LEFT", .flags = FIELD_BRIEF },
	{ "TimeLimit", JOB(time_limit_s, .kind = CELL_DURATION), 'l', "TIME_LIMIT",
	  .flags = FIELD_BRIEF },
	{ "TimeUsed", common_elapsed, 'M', "TIME", .flags = FIELD_BRIEF },
	{ "tres", common_tres, 0, "TRES_ALLOC" },
	{ "tres-alloc", common_tres, 0, "TRES_ALLOC" },
	{ "tres-bind", asked_gpu_bind, 0, "TRES_BIND", "N/A" },
	{ "tres-freq", NULL, 0, "TRES_FREQ", "N/A" },
	{ "tres-per-job", asked_gpus, 0, "TRES_PER_JOB", "N/A" },
	{ "tres-per-node", asked_gpus_per_node, 'b', "TRES_PER_NODE", "N/A" },
	{ "tres-per-socket", asked_gpus_per_socket, 0, "TRES_PER_SOCKET", "N/A" },
	{ "tres-per-task", asked_gpus_per_task, 0, "TRES_PER_TASK", "N/A" },
	{ "UserID", JOB(uid), 'U', "UID", .flags = FIELD_BRIEF },
	{ "UserName", common_user, 'u', "USER", .flags = FIELD_BRIEF },
	{ "WCKey", SPEC(wckey), 'w', "WCKEY" },
	{ "WorkDir", SPEC(work_dir), 'Z', "WORK_DIR" },
	{ NULL },
};

/* ---- --json ---- */

static json_t *memory_for(const JobRecord *job, bool per_cpu)
{
	bool applies = job->has_memory_mb && !job->memory_per_cpu == !per_cpu;
	return applies ? json_integer((json_int_t)job->memory_mb) : json_null();
}

static json_t *memory_per_node(const row *at, cell value)
{
	return memory_for(at->job, false);
}

static json_t *memory_per_cpu(const row *at, cell value)
{
	return memory_for(at->job, true);
}

static json_t *once_started(const row *at, cell value)
{
	return as_text(at, at->job->start_us ? value : NO_CELL);
}

static json_t *requested_tres(const row *at, cell value)
{
	return as_text(at, resources_cell(at, row_requested(at), true));
}

static json_t *job_resources(const row *at, cell value)
{
	const JobRecord *job = at->job;
	if (!job->n_allocs)
		return json_object();
	json_t *nodes = json_array();
	FOR_REPEATED (const NodeAlloc *, alloc, job, allocs) {
		json_array_append_new(nodes, json_pack("{s:s,s:I,s:s,s:I}", "nodename", alloc->node,
						       "cpus_used", (json_int_t)alloc->cpu_count,
						       "cpu_ids", alloc->cpus, "memory_allocated",
						       (json_int_t)alloc->memory_mb));
	}
	return json_pack("{s:s,s:I,s:I,s:o}", "nodes", job->nodelist, "allocated_cpus",
			 (json_int_t)job->cpus, "allocated_hosts", (json_int_t)job->n_allocs,
			 "allocated_nodes", nodes);
}

static json_t *warnings(const row *at, cell value)
{
	json_t *list = json_array();
	for (size_t i = 0; i < at->job->spec->n_warnings; i++)
		json_array_append_new(list, json_text(at->job->spec->warnings[i]));
	return list;
}

static const json_key job_keys[] = {
	{ "job_id", "JobID", as_count },
	{ "id", "JobArrayID", as_text },
	{ "name", "Name", as_text },
	{ "job_state", "State", as_text },
	{ "state_reason", "Reason", as_text },
	{ "state_description", "system_comment", as_text },
	{ "account", "Account", as_text },
	{ "accrue_time", "AccrueTime", as_epoch },
	{ "array_job_id", NULL, as_array_job },
	{ "array_max_tasks", "ArrayTaskThrottle", as_count },
	{ "array_task_id", NULL, as_single_task },
	{ "array_task_string", NULL, as_waiting_tasks },
	{ "batch_flag", "BatchFlag", as_flag },
	{ "batch_host", "BatchHost", as_text },
	{ "cluster", "Cluster", as_text },
	{ "command", "Command", as_text },
	{ "comment", "Comment", as_text },
	{ "container", "Container", as_text },
	{ "contiguous", "Contiguous", as_flag },
	{ "cpus", "NumCPUs", as_count },
	{ "cpus_per_task", "cpus-per-task", as_count },
	{ "cpus_per_tres", "cpus-per-tres", as_text },
	{ "current_working_directory", "WorkDir", as_text },
	{ "deadline", "Deadline", as_epoch },
	{ "dependency", "Dependency", as_text },
	{ "derived_exit_code", "DerivedEC", as_count },
	{ "eligible_time", "EligibleTime", as_epoch },
	{ "end_time", "EndTime", as_epoch },
	{ "excluded_nodes", "ExcNodes", as_text },
	{ "exit_code", "exit_code", as_count },
	{ "extra", "Extra", as_text },
	{ "features", "Feature", as_text },
	{ "licenses", "Licenses", as_text },
	{ "group_id", "GroupID", as_count },
	{ "group_name", "GroupName", as_text },
	{ "het_job_id", "HetJobID", as_count },
	{ "het_job_id_set", "HetJobIDSet", as_text },
	{ "het_job_offset", "HetJobOffset", as_count },
	{ "job_resources", NULL, job_resources },
	{ "mail_type", "MailType", as_words },
	{ "mail_user", "MailUser", as_text },
	{ "max_nodes", "MaxNodes", as_count },
	{ "memory_per_cpu", NULL, memory_per_cpu },
	{ "memory_per_node", NULL, memory_per_node },
	{ "memory_per_tres", "mem-per-tres", as_text },
	{ "minimum_cpus_per_node", "MinCpus", as_count },
	{ "nice", "Nice", as_count },
	{ "node_count", "NumNodes", as_count },
	{ "nodes", "NodeList", as_text },
	{ "partition", "Partition", as_text },
	{ "pre_sus_time", "SecsPreSuspend", as_count },
	{ "priority", "PriorityLong", as_count },
	{ "qos", "QOS", as_text },
	{ "requeue", "Requeue", as_flag },
	{ "required_nodes", "ReqNodes", as_text },
	{ "restart_cnt", "RestartCnt", as_count },
	{ "scheduled_nodes", "SchedNodes", as_text },
	{ "standard_error", "StdErr", as_text },
	{ "standard_input", "StdIn", as_text },
	{ "standard_output", "StdOut", as_text },
	{ "start_time", "StartTime", as_epoch },
	{ "submit_time", "SubmitTime", as_epoch },
	{ "suspend_time", "SuspendTime", as_epoch },
	{ "system_comment", "system_comment", as_text },
	{ "tasks", "NumTasks", as_count },
	{ "tasks_per_node", "NTPerNode", as_count },
	{ "threads_per_core", "Threads", as_number },
	{ "time_limit", "TimeLimit", as_minutes },
	{ "time_minimum", "MinTime", as_minutes },
	{ "tres_alloc_str", "tres-alloc", once_started },
	{ "tres_req_str", NULL, requested_tres },
	{ "tres_per_job", "tres-per-job", as_text },
	{ "tres_per_node", "tres-per-node", as_text },
	{ "tres_per_socket", "tres-per-socket", as_text },
	{ "tres_per_task", "tres-per-task", as_text },
	{ "user_id", "UserID", as_count },
	{ "user_name", "UserName", as_text },
	{ "warnings", NULL, warnings },
	{ "wckey", "WCKey", as_text },
	{ NULL },
};

const json_form job_form = { "jobs", job_fields, job_keys };

/* ---- scontrol show job ---- */

static void append_allocs(const row *at, GString *text)
{
	uint64_t gpus = row_allocated(at).gpus;
	if (gpus && at->job->n_allocs)
		g_string_append_printf(text, "\nJOB_GRES=gpu:%" PRIu64, gpus);
	FOR_REPEATED (const NodeAlloc *, alloc, at->job, allocs) {
		g_string_append_printf(text,
				       "\n  Nodes=%s CPU_IDs=%s Mem=%" PRIu64 " GRES=", alloc->node,
				       alloc->cpus, alloc->memory_mb);
		gpus_append_held(text, alloc);
	}
}

static void append_warnings(const row *at, GString *text)
{
	for (size_t i = 0; i < at->job->spec->n_warnings; i++)
		text_append_printable(g_string_append(text, "\nWarning="),
				      at->job->spec->warnings[i]);
}

const record_part job_record[] = {
	{ "JobId={JobID}" },
	{ " ArrayJobId={ArrayJobID} ArrayTaskId={ArrayTaskID}", "" },
	{ " ArrayTaskThrottle={ArrayTaskThrottle}", "" },
	{ " HetJobId={HetJobID} HetJobOffset={HetJobOffset}", "" },
	{ " JobName={Name}" },
	{ "\nHetJobIdSet={HetJobIDSet}", "" },
	{ "\nUserId={UserName}({UserID}) GroupId={GroupName}({GroupID}) MCS_label=N/A"
	  "\nPriority={PriorityLong} Nice={Nice} Account={Account} QOS={QOS}" },
	{ " WCKey={WCKey}", "" },
	{ "\nJobState={State} Reason={ReasonWord} Dependency={Dependency}"
	  "\nRequeue={Requeue} Restarts={RestartCnt} BatchFlag={BatchFlag} Reboot={Reboot}"
	  " ExitCode={ExitCode}" },
	{ "\nDerivedExitCode={DerivedExitCode}", .detail = true },
	{ "\nRunTime={TimeUsed} TimeLimit={TimeLimit}" },
	{ " TimeMin={MinTime}", " TimeMin=N/A" },
	{ "\nSubmitTime={SubmitTime} EligibleTime={EligibleTime}"
	  "\nAccrueTime={AccrueTime}"
	  "\nStartTime={StartTime} EndTime={EndTime} Deadline={Deadline}"
	  "\nSuspendTime={SuspendTime} SecsPreSuspend={SecsPreSuspend}"
	  "\nPartition={Partition} AllocNode:Sid={AllocNodes}:0" },
	{ "\nReqNodeList={ReqNodes}", "\nReqNodeList=(null)" },
	{ " ExcNodeList={ExcNodes}", " ExcNodeList=(null)" },
	{ "\nNodeList={NodeList}" },
	{ " SchedNodeList={SchedNodes}", "" },
	{ "\nBatchHost={BatchHost}", "" },
	{ "\nNumNodes={NodeRange} NumCPUs={NumCPUs} NumTasks={NumTasks} CPUs/Task={cpus-per-task}"
	  " ReqB:S:C:T=0:0:{Cores}:{Threads}"
	  "\nTRES={tres-alloc}"
	  "\nSocks/Node={Sockets} NtasksPerN:B:S:C={NTPerNode}:0" },
	{ ":{NTPerSocket}", ":*" },
	{ ":{NTPerCore} CoreSpec=*", ":* CoreSpec=*" },
	{ .append = append_allocs, .detail = true },
	{ "\nMinCPUsNode={MinCpus} MinMemory{MinMemoryPer}={MinMemory} MinTmpDiskNode={MinTmpDisk}"
	  "\nFeatures={Feature} DelayBoot=00:00:00"
	  "\nOverSubscribe={OverSubscribe} Contiguous={Contiguous} Licenses={Licenses}"
	  " Network={Network}"
	  "\nCommand={Command}"
	  "\nWorkDir={WorkDir}" },
	{ "\nSystemComment={system_comment}", "" },
	{ "\nComment={Comment}", "" },
	{ "\nExtra={Extra}", "" },
	{ "\nStdErr={StdErr}\nStdIn={StdIn}\nStdOut={StdOut}", "" },
	{ "\nCpusPerTres={cpus-per-tres}", "" },
	{ "\nMemPerTres={mem-per-tres}", "" },
	{ "\nTresBind={tres-bind}", "" },
	{ "\nTresPerJob={tres-per-job}", "" },
	{ "\nTresPerNode={tres-per-node}", "" },
	{ "\nTresPerSocket={tres-per-socket}", "" },
	{ "\nTresPerTask={tres-per-task}", "" },
	{ "\nMailUser={MailUser} MailType={MailType}", "" },
	{ "\nContainer={Container}", "" },
	{ .append = append_warnings },
	{ NULL },
};
