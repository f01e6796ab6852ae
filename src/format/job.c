/* A job's fields, for squeue and scontrol. */
#include "base/clock.h"
#include "core/states.h"
#include "format/array.h"
#include "format/common.h"
#include "format/gpus.h"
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
	if (job->explanation && !(job->state == JOB_PENDING && job->priority))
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

static cell submit_time(const row *at)
{
	return cell_time(at, at->job->submit_us);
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

static cell time_limit(const row *at)
{
	return cell_duration(at, at->job->time_limit_s);
}

static cell time_left(const row *at)
{
	int64_t limit_s = at->job->time_limit_s;
	return cell_duration(at, limit_s < 0 ? limit_s : MAX(limit_s - row_elapsed_s(at), 0));
}

static cell least_time(const row *at)
{
	int64_t seconds = at->job->spec->time_min_s;
	return seconds ? cell_duration(at, seconds) : NO_CELL;
}

static cell deadline(const row *at)
{
	int64_t when_us = at->job->spec->deadline_us;
	return when_us ? cell_time(at, when_us) : NO_CELL;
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

static cell niceness(const row *at)
{
	return cell_number(at, at->job->spec->nice);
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

static cell wait_status(const row *at)
{
	return cell_number(at, at->job->wait_status);
}

static cell derived_wait_status(const row *at)
{
	return cell_number(at, at->job->derived_wait_status);
}

static cell requeue(const row *at)
{
	return cell_number(at, at->job->requeue);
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

static cell tasks_per_node(const row *at)
{
	return cell_number(at, shape_of(at)->tasks_per_node);
}

static cell cpus_per_node(const row *at)
{
	const Shape *shape = shape_of(at);
	int64_t tasks = shape->overcommit ? 1 : MAX(shape->tasks_per_node, 1);
	tasks *= MAX(shape->cpus_per_task, 1);
	return cell_number(at, MAX(tasks, shape->min_cpus));
}

static cell threads(const row *at)
{
	uint32_t count = shape_of(at)->threads_per_core;
	return count ? cell_number(at, count) : NO_CELL;
}

static cell sockets_cores_threads(const row *at)
{
	const char *counts[] = { asked_sockets(at).text, asked_cores(at).text, threads(at).text };
	return cell_printf(at, "%s:%s:%s", counts[0] ? counts[0] : "*", counts[1] ? counts[1] : "*",
			   counts[2] ? counts[2] : "*");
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

static cell required_nodes(const row *at)
{
	return cell_hosts(shape_of(at)->nodelist);
}

static cell excluded_nodes(const row *at)
{
	return cell_hosts(shape_of(at)->exclude);
}

static cell submit_host(const row *at)
{
	return cell_hosts(at->job->spec->submit_host);
}

static cell batch_flag(const row *at)
{
	return cell_number(at, at->job->spec->batch != NULL);
}

static cell batch_host(const row *at)
{
	return cell_hosts(at->job->n_shares ? at->job->shares[0]->node : NULL);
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

static cell het_leader(const row *at)
{
	return at->job->het_leader ? cell_number(at, at->job->het_leader) : NO_CELL;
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

static cell origin(const row *at)
{
	return cell_text(at->job->spec->origin_cluster);
}

const field job_fields[] = {
	{ "Account", common_account, 'a', "ACCOUNT" },
	{ "AccrueTime", eligible_time, 0, "ACCRUE_TIME" },
	{ "admin_comment", NULL, 0, "ADMIN_COMMENT" },
	{ "AllocNodes", submit_host, 0, "ALLOC_NODES" },
	{ "ArrayJobID", array_job_or_own, 'F', "ARRAY_JOB_ID", .flags = FIELD_BRIEF },
	{ "ArrayTaskID", array_tasks, 'K', "ARRAY_TASK_ID", "N/A", .flags = FIELD_BRIEF },
	{ "ArrayTaskThrottle", array_throttle, 0, "ARRAY_THROTTLE", "N/A" },
	{ "BatchFlag", batch_flag, 0, "BATCH_FLAG" },
	{ "BatchHost", batch_host, 'B', "EXEC_HOST", "n/a" },
	{ "BoardsPerNode", NULL, 0, "BOARDS_PER_NODE", "0" },
	{ "BurstBuffer", NULL, 0, "BURST_BUFFER" },
	{ "BurstBufferState", NULL, 0, "BURST_BUFFER_STATE" },
	{ "Cluster", common_cluster, 0, "CLUSTER" },
	{ "ClusterFeature", NULL, 0, "CLUSTER_FEATURES" },
	{ "Command", command, 'o', "COMMAND" },
	{ "Comment", common_comment, 'k', "COMMENT" },
	{ "Container", common_container, 0, "CONTAINER" },
	{ "Contiguous", asked_contiguous, 'O', "CONTIGUOUS", "0" },
	{ "Cores", asked_cores, 'I', "CORES_PER_SOCKET", "*" },
	{ "CoreSpec", NULL, 'X', "CORE_SPEC", "N/A" },
	{ "cpus-per-task", cpus_per_task, 0, "CPUS_PER_TASK" },
	{ "cpus-per-tres", asked_cpus_per_gpu, 0, "CPUS_PER_TRES", "N/A" },
	{ "Deadline", deadline, 0, "DEADLINE", "N/A" },
	{ "DelayBoot", NULL, 0, "DELAY_BOOT", "0:00" },
	{ "Dependency", dependency, 'E', "DEPENDENCY" },
	{ "DerivedEC", derived_wait_status, 0, "DERIVED_EC" },
	{ "DerivedExitCode", common_derived_exit_code, 0, "DERIVED_EXIT_CODE" },
	{ "EligibleTime", eligible_time, 0, "ELIGIBLE_TIME" },
	{ "EndTime", end_time, 'e', "END_TIME", NULL, FIELD_PLANNED },
	{ "ExcNodes", excluded_nodes, 'x', "EXC_NODES", "" },
	{ "exit_code", wait_status, 0, "EXIT_CODE" },
	{ "ExitCode", exit_code, 0, "EXIT_CODE" },
	{ "Extra", common_extra, 0, "EXTRA" },
	{ "Feature", common_constraint, 'f', "FEATURES" },
	{ "Gres", asked_gpus_per_node, 0, "TRES_PER_NODE", "N/A" },
	{ "GroupID", common_gid, 'G', "GROUP" },
	{ "GroupName", common_group, 'g', "GROUP" },
	{ "HetJobID", het_leader, 0, "HET_JOB_ID", "N/A" },
	{ "HetJobIDSet", het_ids, 0, "HET_JOB_ID_SET", "N/A" },
	{ "HetJobOffset", het_offset, 0, "HET_JOB_OFFSET", "N/A" },
	{ "JobArrayID", common_id, 'i', "JOBID", .flags = FIELD_BRIEF },
	{ "JobID", common_raw_id, 'A', "JOBID", .flags = FIELD_BRIEF },
	{ "Licenses", NULL, 'W', "LICENSES" },
	{ "MailType", mail_type, 0, "MAIL_TYPE" },
	{ "MailUser", mail_user, 0, "MAIL_USER" },
	{ "MaxCPUs", common_cpus, 0, "MAX_CPUS" },
	{ "MaxNodes", max_nodes, 0, "MAX_NODES" },
	{ "MCSLabel", NULL, 0, "MCSLABEL" },
	{ "mem-per-tres", asked_memory_per_gpu, 0, "MEM_PER_TRES", "N/A" },
	{ "MinCpus", cpus_per_node, 'c', "MIN_CPUS" },
	{ "MinMemory", memory, 'm', "MIN_MEMORY" },
	{ "MinMemoryPer", memory_scope, 0, "MIN_MEMORY_PER" },
	{ "MinTime", least_time, 0, "TIME_MIN", "0:00" },
	{ "MinTmpDisk", NULL, 'd', "MIN_TMP_DISK", "0" },
	{ "Name", common_name, 'j', "NAME", .flags = FIELD_BRIEF },
	{ "Network", NULL, 0, "NETWORK" },
	{ "Nice", niceness, 'y', "NICE" },
	{ "NodeList", common_nodelist, 'N', "NODELIST", "", .flags = FIELD_BRIEF },
	{ "NodeRange", node_range, 0, "NODE_RANGE" },
	{ "NTPerBoard", NULL, 0, "NTASKS_PER_BOARD", "0" },
	{ "NTPerCore", asked_tasks_per_core, 0, "NTASKS_PER_CORE", "N/A" },
	{ "NTPerNode", tasks_per_node, 0, "NTASKS_PER_NODE" },
	{ "NTPerSocket", asked_tasks_per_socket, 0, "NTASKS_PER_SOCKET", "N/A" },
	{ "NumCPUs", common_cpus, 'C', "CPUS", .flags = FIELD_BRIEF },
	{ "NumNodes", common_nodes, 'D', "NODES", .flags = FIELD_BRIEF },
	{ "NumTasks", common_tasks, 0, "TASKS" },
	{ "Origin", origin, 0, "ORIGIN", "NA" },
	{ "OverSubscribe", over_subscribe, 'h', "OVER_SUBSCRIBE" },
	{ "Partition", common_partition, 'P', "PARTITION", .flags = FIELD_BRIEF },
	{ "PendingTime", pending_time, 0, "PENDING_TIME" },
	{ "PreemptTime", NULL, 0, "PREEMPT_TIME", "N/A" },
	{ "Prefer", NULL, 0, "PREFER" },
	{ "Priority", priority_fraction, 'p', "PRIORITY", .flags = FIELD_BRIEF },
	{ "PriorityLong", common_priority, 'Q', "PRIORITY", .flags = FIELD_BRIEF },
	{ "Profile", NULL, 0, "PROFILE", "NotSet" },
	{ "QOS", common_qos, 'q', "QOS" },
	{ "Reason", common_reason, 'r', "REASON", .flags = FIELD_BRIEF },
	{ "ReasonList", nodes_or_reason, 'R', "NODELIST(REASON)", .flags = FIELD_BRIEF },
	{ "ReasonWord", reason_word },
	{ "Reboot", NULL, 0, "REBOOT", "0" },
	{ "ReqNodes", required_nodes, 'n', "REQ_NODES", "" },
	{ "ReqSwitch", NULL, 0, "REQ_SWITCH", "0" },
	{ "Requeue", requeue, 0, "REQUEUE" },
	{ "Reservation", NULL, 'v', "RESERVATION" },
	{ "ResizeTime", NULL, 0, "RESIZE_TIME", "N/A" },
	{ "RestartCnt", common_restarts, 0, "RESTART_COUNT" },
	{ "SchedNodes", planned_nodes, 'Y', "SCHEDNODES", NULL, FIELD_PLANNED },
	{ "SCT", sockets_cores_threads, 'z', "S:C:T" },
	{ "SecsPreSuspend", ran_before_suspension, 0, "SECS_PRE_SUSPEND" },
	{ "SelectJobInfo", NULL, 's', "", "" },
	{ "Sockets", asked_sockets, 'H', "SOCKETS_PER_NODE", "*" },
	{ "SPerBoard", NULL, 0, "SOCKETS_PER_BOARD", "0" },
	{ "StartTime", start_time, 'S', "START_TIME", NULL, FIELD_PLANNED },
	{ "State", state, 'T', "STATE", .flags = FIELD_BRIEF },
	{ "StateCompact", state_code, 't', "ST", .flags = FIELD_BRIEF },
	{ "StdErr", standard_error, 0, "STDERR" },
	{ "StdIn", standard_input, 0, "STDIN" },
	{ "StdOut", standard_output, 0, "STDOUT" },
	{ "SubmitTime", submit_time, 'V', "SUBMIT_TIME", .flags = FIELD_BRIEF },
	{ "SuspendTime", suspend_time, 0, "SUSPEND_TIME", "None" },
	{ "system_comment", common_explanation, 0, "SYSTEM_COMMENT" },
	{ "Threads", threads, 'J', "THREADS_PER_CORE", "*" },
	{ "TimeLeft", time_left, 'L', "TIME_LEFT", .flags = FIELD_BRIEF },
	{ "TimeLimit", time_limit, 'l', "TIME_LIMIT", .flags = FIELD_BRIEF },
	{ "TimeUsed", common_elapsed, 'M', "TIME", .flags = FIELD_BRIEF },
	{ "tres", common_tres, 0, "TRES_ALLOC" },
	{ "tres-alloc", common_tres, 0, "TRES_ALLOC" },
	{ "tres-bind", asked_gpu_bind, 0, "TRES_BIND", "N/A" },
	{ "tres-freq", NULL, 0, "TRES_FREQ", "N/A" },
	{ "tres-per-job", asked_gpus, 0, "TRES_PER_JOB", "N/A" },
	{ "tres-per-node", asked_gpus_per_node, 'b', "TRES_PER_NODE", "N/A" },
	{ "tres-per-socket", asked_gpus_per_socket, 0, "TRES_PER_SOCKET", "N/A" },
	{ "tres-per-task", asked_gpus_per_task, 0, "TRES_PER_TASK", "N/A" },
	{ "UserID", common_uid, 'U', "UID", .flags = FIELD_BRIEF },
	{ "UserName", common_user, 'u', "USER", .flags = FIELD_BRIEF },
	{ "WCKey", common_wckey, 'w', "WCKEY" },
	{ "WorkDir", common_work_dir, 'Z', "WORK_DIR" },
	{ NULL },
};
