/* A step as squeue and scontrol show it: its fields, its JSON and its record. */
#include "base/duration.h"
#include "core/states.h"
#include "format/common.h"
#include "format/document.h"

static cell state(const row *at)
{
	return cell_text(job_state_name(row_state(at)));
}

static cell start_time(const row *at)
{
	return cell_time(at, at->step->start_us);
}

static cell time_limit(const row *at)
{
	int64_t limit_s = at->step->time_limit_s;
	return cell_duration(at, limit_s ? limit_s : DURATION_UNLIMITED);
}

static cell ports(const row *at)
{
	return cell_text(at->step->ports);
}

const field step_fields[] = {
	{ "ArrayJobID", array_job, 0, "ARRAY_JOB_ID", "0" },
	{ "ArrayTaskID", array_tasks, 0, "ARRAY_TASK_ID", "N/A" },
	{ "Cluster", JOB(cluster), 0, "CLUSTER" },
	{ "cpus-per-tres", asked_cpus_per_gpu, 0, "CPUS_PER_TRES" },
	{ "Distribution", common_distribution, 0, "DISTRIBUTION" },
	{ "JobID", JOB(id), 0, "JOB_ID" },
	{ "mem-per-tres", asked_memory_per_gpu, 0, "MEM_PER_TRES" },
	{ "Network", NULL, 0, "NETWORK" },
	{ "Nodes", common_nodelist, 'N', "NODELIST" },
	{ "NumCPUs", common_cpus, 0, "NUM_CPUS" },
	{ "NumNodes", common_nodes, 0, "NODES" },
	{ "NumTasks", common_tasks, 'A', "TASKS" },
	{ "Partition", JOB(partition), 'P', "PARTITION" },
	{ "ResvPorts", ports, 0, "RESERVED_PORTS" },
	{ "StartTime", start_time, 'S', "START_TIME" },
	{ "StepID", common_id, 'i', "STEPID" },
	{ "StepName", common_name, 'j', "NAME" },
	{ "StepState", state, 0, "STATE" },
	{ "TimeLimit", time_limit, 'l', "TIME_LIMIT" },
	{ "TimeUsed", common_elapsed, 'M', "TIME" },
	{ "tres-alloc", common_tres, 0, "TRES_ALLOC" },
	{ "tres-bind", asked_gpu_bind, 0, "TRES_BIND" },
	{ "tres-per-node", asked_gpus_per_node, 'b', "TRES_PER_NODE" },
	{ "tres-per-socket", asked_gpus_per_socket, 0, "TRES_PER_SOCKET" },
	{ "tres-per-step", asked_gpus, 0, "TRES_PER_STEP" },
	{ "tres-per-task", asked_gpus_per_task, 0, "TRES_PER_TASK" },
	{ "UserID", JOB(uid), 'U', "UID" },
	{ "UserName", common_user, 'u', "USER" },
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

const json_form step_form = { "steps", step_fields, step_keys };

const record_part step_record[] = {
	{ "StepId={StepID} UserId={UserID} StartTime={StartTime} TimeLimit={TimeLimit}"
	  "\nState={StepState} Partition={Partition} NodeList={Nodes}"
	  "\nNodes={NumNodes} CPUs={NumCPUs} Tasks={NumTasks} Name={StepName} Network={Network}"
	  "\nTRES={tres-alloc}"
	  "\nResvPorts={ResvPorts}"
	  "\nCPUFreqReq=Default Dist={Distribution}" },
	{ "\nCpusPerTres={cpus-per-tres}", "" },
	{ "\nMemPerTres={mem-per-tres}", "" },
	{ "\nTresBind={tres-bind}", "" },
	{ "\nTresPerStep={tres-per-step}", "" },
	{ "\nTresPerNode={tres-per-node}", "" },
	{ "\nTresPerSocket={tres-per-socket}", "" },
	{ "\nTresPerTask={tres-per-task}", "" },
	{ NULL },
};
