/* The JSON of squeue, and of scontrol's jobs and steps. */
#include "format/common.h"
#include "format/document.h"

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
	if (!job->n_shares)
		return json_object();
	json_t *nodes = json_array();
	for (size_t i = 0; i < job->n_shares; i++) {
		const Share *share = job->shares[i];
		json_array_append_new(nodes, json_pack("{s:s,s:I,s:s,s:I}", "nodename", share->node,
						       "cpus_used", (json_int_t)share->cpu_count,
						       "cpu_ids", share->cpus, "memory_allocated",
						       (json_int_t)share->memory_mb));
	}
	return json_pack("{s:s,s:I,s:I,s:o}", "nodes", job->nodelist, "allocated_cpus",
			 (json_int_t)job->cpus, "allocated_hosts", (json_int_t)job->n_shares,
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

static const json_key step_keys[] = {
	{ "id", "StepID", as_text },
	{ "job_id", "JobID", as_count },
	{ "name", "StepName", as_text },
	{ "state", "StepState", as_text },
	{ "array_job_id", "ArrayJobID", as_count },
	{ "array_task_id", "ArrayTaskID", as_number },
	{ "cluster", "Cluster", as_text },
	{ "nodes", "Nodes", as_text },
	{ "number_cpus", "NumCPUs", as_count },
	{ "number_nodes", "NumNodes", as_count },
	{ "number_tasks", "NumTasks", as_count },
	{ "partition", "Partition", as_text },
	{ "reserved_ports", "ResvPorts", as_text },
	{ "run_time", "TimeUsed", as_count },
	{ "start_time", "StartTime", as_epoch },
	{ "time_limit", "TimeLimit", as_minutes },
	{ "tres_alloc_str", "tres-alloc", as_text },
	{ "user_id", "UserID", as_count },
	{ "user_name", "UserName", as_text },
	{ NULL },
};

const json_form job_form = { "jobs", job_fields, job_keys };
const json_form step_form = { "steps", step_fields, step_keys };
