/* sacct's fields, for the line of a job or of one of its steps. What is not measured is empty,
 * never 0. */
#include "base/number.h"
#include "core/states.h"
#include "format/common.h"

#define HOUR_US (3600 * SECOND_US)

static cell state(const row *at)
{
	const JobRecord *job = at->job;
	const StepRecord *step = at->step;
	uint32_t shown = step ? row_state(at) : job_settled_state(job);
	const char *name = job_state_name(shown == JOB_COMPLETING ? JOB_RUNNING : shown);
	if (shown != JOB_CANCELLED)
		return cell_text(name);
	/* A step that went with its job leaves it to the job's line to say by whom. */
	if (step && step->has_cancelled_by &&
	    (!job->has_cancelled_by || step->end_us < job->end_us))
		return cell_printf(at, "%s by %u", name, step->cancelled_by);
	if (!step && job->has_cancelled_by)
		return cell_printf(at, "%s by %u", name, job->cancelled_by);
	return cell_text(name);
}

static cell exit_code(const row *at)
{
	const JobRecord *job = at->job;
	if (at->step)
		return cell_exit_code(at, at->step->wait_status);
	/* The signal that ended such a job is on the lines of its steps. One that was withdrawn has
	 * none, and keeps its client's. */
	bool had_steps = job->spec->batch || job->derived_wait_status;
	uint32_t outcome = job_settled_state(job);
	bool ended_from_outside = outcome == JOB_TIMEOUT || outcome == JOB_REQUEUED ||
				  (outcome == JOB_CANCELLED && job->has_cancelled_by);
	return cell_exit_code(at, had_steps && ended_from_outside ? 0 : job->wait_status);
}

static cell submit_time(const row *at)
{
	return cell_time(at, at->step ? at->step->start_us : at->job->submit_us);
}

static cell qos_request(const row *at)
{
	const JobSpec *spec = at->job->spec;
	return cell_text(spec->qos_request ? spec->qos_request : spec->qos);
}

static cell eligible_time(const row *at)
{
	return cell_time(at, at->step ? at->step->start_us : at->job->eligible_us);
}

static cell start_time(const row *at)
{
	cell start = cell_time(at, row_start_us(at));
	if (!row_start_us(at) && row_end_us(at))
		start.text = "None";
	return start;
}

static cell end_time(const row *at)
{
	return cell_time(at, row_end_us(at));
}

static cell elapsed_raw(const row *at)
{
	return cell_number(at, row_elapsed_s(at));
}

static cell suspended(const row *at)
{
	return cell_duration(at, row_suspended_s(at));
}

static cell time_limit(const row *at)
{
	const JobRecord *job = at->job;
	cell limit = cell_duration(at, job->time_limit_s);
	if (!job->start_us && job->time_limit_s < 0 && !job->spec->time_limit_s)
		limit.text = "Partition_Limit";
	return limit;
}

static cell time_limit_raw(const row *at)
{
	if (at->job->time_limit_s < 0)
		return time_limit(at);
	return cell_number(at, (int64_t)divide_up((uint64_t)at->job->time_limit_s, 60));
}

static cell cpu_time(const row *at)
{
	return cell_duration(at, row_elapsed_s(at) * row_cpus(at));
}

static cell cpu_time_raw(const row *at)
{
	return cell_number(at, row_elapsed_s(at) * row_cpus(at));
}

static cell waited(const row *at)
{
	return cell_duration(at, row_waited_s(at));
}

static cell waited_cpu(const row *at)
{
	return cell_duration(at, row_waited_s(at) * (int64_t)row_requested(at).cpus);
}

static cell waited_cpu_raw(const row *at)
{
	return cell_number(at, row_waited_s(at) * (int64_t)row_requested(at).cpus);
}

/* Under an hour, with milliseconds: 01:02.345. */
static cell used_time(const row *at, uint64_t used_us)
{
	cell used = cell_duration(at, (int64_t)(used_us / SECOND_US));
	unsigned ms = (unsigned)(used_us % HOUR_US / 1000);
	if (used_us < HOUR_US && ms % 1000)
		used.text = cell_printf(at, "%02u:%02u.%03u", ms / 60000, ms / 1000 % 60, ms % 1000)
				    .text;
	return used;
}

static cell user_cpu(const row *at)
{
	return used_time(at, row_cpu_usage(at).user_us);
}

static cell system_cpu(const row *at)
{
	return used_time(at, row_cpu_usage(at).system_us);
}

static cell total_cpu(const row *at)
{
	Usage used = row_cpu_usage(at);
	return used_time(at, used.user_us + used.system_us);
}

static cell allocated_nodes(const row *at)
{
	return row_start_us(at) ? common_nodes(at) : cell_number(at, 0);
}

static cell requested_cpus(const row *at)
{
	return cell_number(at, (int64_t)row_requested(at).cpus);
}

static cell requested_nodes(const row *at)
{
	uint32_t least = at->step ? 0 : at->job->spec->shape->min_nodes;
	return least ? cell_number(at, least) : common_nodes(at);
}

static cell requested_memory(const row *at)
{
	return cell_size(at, row_requested(at).memory_mb, 'M');
}

/* Accounting lists resources by the alphabet, unlike the other commands. */
static cell tres(const row *at, row_totals amounts, bool with_energy)
{
	GString *text = g_string_new(NULL);
	if (!at->step)
		g_string_append_printf(text, "billing=%" PRIu64 ",", amounts.cpus);
	g_string_append_printf(text, "cpu=%" PRIu64, amounts.cpus);
	if (with_energy)
		energy_append_tres(at, text);
	if (amounts.gpus)
		g_string_append_printf(text, "%s,gres/gpu=%" PRIu64, amounts.gpu_types,
				       amounts.gpus);
	if (amounts.memory_mb || at->step)
		g_string_append_printf(text, ",mem=%s", cell_size(at, amounts.memory_mb, 'M').text);
	g_string_append_printf(text, ",node=%" PRIu64, amounts.nodes);
	return cell_take(at, g_string_free(text, FALSE));
}

static cell allocated_tres(const row *at)
{
	return row_start_us(at) ? tres(at, row_allocated(at), true) : NO_CELL;
}

static cell requested_tres(const row *at)
{
	return tres(at, row_requested(at), false);
}

/* In Slurm's order, which decides what an abbreviation means. */
const field accounting_fields[] = {
	{ "Account", SPEC(account), .width = 10 },
	{ "AdminComment", .width = 15 },
	{ "AllocCPUS", common_cpus, .width = 10 },
	{ "AllocNodes", allocated_nodes, .width = 10 },
	{ "AllocTRES", allocated_tres, .width = 10 },
	{ "AssocID", .width = 7 },
	{ "AveCPU", USAGE(OF_AVERAGE, SHOW_VALUE, USED_CPU_US), .width = 10 },
	{ "AveCPUFreq", .width = 10 },
	{ "AveDiskRead", USAGE(OF_AVERAGE, SHOW_VALUE, USED_READ_BYTES), .width = 14 },
	{ "AveDiskWrite", USAGE(OF_AVERAGE, SHOW_VALUE, USED_WRITTEN_BYTES), .width = 14 },
	{ "AvePages", USAGE(OF_AVERAGE, SHOW_VALUE, USED_MAJOR_FAULTS), .width = 10 },
	{ "AveRSS", USAGE(OF_AVERAGE, SHOW_VALUE, USED_RSS_KB), .width = 10 },
	{ "AveVMSize", USAGE(OF_AVERAGE, SHOW_VALUE, USED_VIRTUAL_KB), .width = 10 },
	{ "BlockID", .width = 16 },
	{ "Cluster", JOB(cluster), .width = 10 },
	{ "Comment", common_comment, .width = 14, .flags = FIELD_OF_JOB },
	{ "Constraints", SPEC(constraint), .width = 19, .flags = FIELD_OF_JOB },
	{ "ConsumedEnergy", energy_consumed, .width = 14 },
	{ "ConsumedEnergyRaw", energy_consumed_raw, .width = 17 },
	{ "Container", common_container, .width = 19, .flags = FIELD_OF_JOB },
	{ "CPUTime", cpu_time, .width = 10 },
	{ "CPUTimeRAW", cpu_time_raw, .width = 10 },
	{ "DBIndex", .width = -10 },
	{ "DerivedExitCode", common_derived_exit_code, .width = 15, .flags = FIELD_OF_JOB },
	{ "Elapsed", common_elapsed, .width = 10 },
	{ "ElapsedRaw", elapsed_raw, .width = 10 },
	{ "Eligible", eligible_time, .width = 19 },
	{ "End", end_time, .width = 19 },
	{ "EnergyCoverage", energy_coverage, .width = 14 },
	{ "EnergyMethod", energy_method, .width = 12 },
	{ "ExitCode", exit_code, .width = 8 },
	{ "Extra", SPEC(extra), .width = 14, .flags = FIELD_OF_JOB },
	{ "Flags", .width = 19 },
	{ "GID", JOB(gid), .width = 6, .flags = FIELD_OF_JOB },
	{ "Group", common_group, .width = 9, .flags = FIELD_OF_JOB },
	{ "JobID", common_id, .width = -12 },
	{ "JobIDRaw", common_raw_id, .width = -12 },
	{ "JobName", common_name, .width = 10 },
	{ "Layout", common_distribution, .width = 9, .flags = FIELD_OF_STEP },
	{ "MaxDiskRead", USAGE(OF_MOST, SHOW_VALUE, USED_READ_BYTES), .width = 12 },
	{ "MaxDiskReadNode", USAGE(OF_MOST, SHOW_NODE, USED_READ_BYTES), .width = 15 },
	{ "MaxDiskReadTask", USAGE(OF_MOST, SHOW_TASK, USED_READ_BYTES), .width = 15 },
	{ "MaxDiskWrite", USAGE(OF_MOST, SHOW_VALUE, USED_WRITTEN_BYTES), .width = 12 },
	{ "MaxDiskWriteNode", USAGE(OF_MOST, SHOW_NODE, USED_WRITTEN_BYTES), .width = 16 },
	{ "MaxDiskWriteTask", USAGE(OF_MOST, SHOW_TASK, USED_WRITTEN_BYTES), .width = 16 },
	{ "MaxPages", USAGE(OF_MOST, SHOW_VALUE, USED_MAJOR_FAULTS), .width = 8 },
	{ "MaxPagesNode", USAGE(OF_MOST, SHOW_NODE, USED_MAJOR_FAULTS), .width = 12 },
	{ "MaxPagesTask", USAGE(OF_MOST, SHOW_TASK, USED_MAJOR_FAULTS), .width = 14 },
	{ "MaxRSS", USAGE(OF_MOST, SHOW_VALUE, USED_RSS_KB), .width = 10 },
	{ "MaxRSSNode", USAGE(OF_MOST, SHOW_NODE, USED_RSS_KB), .width = 10 },
	{ "MaxRSSTask", USAGE(OF_MOST, SHOW_TASK, USED_RSS_KB), .width = 10 },
	{ "MaxVMSize", USAGE(OF_MOST, SHOW_VALUE, USED_VIRTUAL_KB), .width = 10 },
	{ "MaxVMSizeNode", USAGE(OF_MOST, SHOW_NODE, USED_VIRTUAL_KB), .width = 14 },
	{ "MaxVMSizeTask", USAGE(OF_MOST, SHOW_TASK, USED_VIRTUAL_KB), .width = 14 },
	{ "McsLabel", .width = 12 },
	{ "MinCPU", USAGE(OF_LEAST, SHOW_VALUE, USED_CPU_US), .width = 10 },
	{ "MinCPUNode", USAGE(OF_LEAST, SHOW_NODE, USED_CPU_US), .width = 10 },
	{ "MinCPUTask", USAGE(OF_LEAST, SHOW_TASK, USED_CPU_US), .width = 10 },
	{ "NCPUS", common_cpus, .width = 10 },
	{ "NNodes", common_nodes, .width = 8 },
	{ "NodeList", common_nodelist, .width = 15, .absent = "None assigned" },
	{ "NTasks", common_tasks, .width = 8, .flags = FIELD_OF_STEP },
	{ "Partition", JOB(partition), .width = 10, .flags = FIELD_OF_JOB },
	{ "Priority", JOB(priority), .width = 10, .flags = FIELD_OF_JOB },
	{ "QOS", SPEC(qos), .width = 10, .flags = FIELD_OF_JOB },
	{ "QOSRAW", .width = 6 },
	{ "QOSREQ", qos_request, .width = 10, .flags = FIELD_OF_JOB },
	{ "Reason", common_reason, .width = 22, .flags = FIELD_OF_JOB },
	{ "ReqCPUFreq", .width = 10, .absent = "Unknown" },
	{ "ReqCPUFreqGov", .width = 13, .absent = "Unknown" },
	{ "ReqCPUFreqMax", .width = 13, .absent = "Unknown" },
	{ "ReqCPUFreqMin", .width = 13, .absent = "Unknown" },
	{ "ReqCPUS", requested_cpus, .width = 8 },
	{ "ReqMem", requested_memory, .width = 10, .flags = FIELD_OF_JOB },
	{ "ReqNodes", requested_nodes, .width = 8 },
	{ "ReqTRES", requested_tres, .width = 10, .flags = FIELD_OF_JOB },
	{ "Reservation", .width = 20 },
	{ "ReservationId", .width = 8 },
	{ "Reserved", waited, .width = 10, .flags = FIELD_OF_JOB },
	{ "Restarts", common_restarts, .width = 8, .flags = FIELD_OF_JOB },
	{ "ResvCPU", waited_cpu, .width = 10, .flags = FIELD_OF_JOB },
	{ "ResvCPURAW", waited_cpu_raw, .width = 10, .flags = FIELD_OF_JOB },
	{ "Start", start_time, .width = 19 },
	{ "State", state, .width = 10 },
	{ "Submit", submit_time, .width = 19 },
	{ "SubmitLine", SPEC(submit_line), .width = 20, .flags = FIELD_OF_JOB },
	{ "Suspended", suspended, .width = 10 },
	{ "SystemComment", JOB(explanation), .width = 15, .flags = FIELD_OF_JOB },
	{ "SystemCPU", system_cpu, .width = 10, .flags = FIELD_SUMS_STEPS },
	{ "Timelimit", time_limit, .width = 10, .flags = FIELD_OF_JOB },
	{ "TimelimitRaw", time_limit_raw, .width = 10, .flags = FIELD_OF_JOB },
	{ "TotalCPU", total_cpu, .width = 10, .flags = FIELD_SUMS_STEPS },
	{ "TRESUsageInAve", USAGE_IN(OF_AVERAGE, SHOW_VALUE), .width = 14 },
	{ "TRESUsageInMax", USAGE_IN(OF_MOST, SHOW_VALUE), .width = 14 },
	{ "TRESUsageInMaxNode", USAGE_IN(OF_MOST, SHOW_NODE), .width = 18 },
	{ "TRESUsageInMaxTask", USAGE_IN(OF_MOST, SHOW_TASK), .width = 18 },
	{ "TRESUsageInMin", USAGE_IN(OF_LEAST, SHOW_VALUE), .width = 14 },
	{ "TRESUsageInMinNode", USAGE_IN(OF_LEAST, SHOW_NODE), .width = 18 },
	{ "TRESUsageInMinTask", USAGE_IN(OF_LEAST, SHOW_TASK), .width = 18 },
	{ "TRESUsageInTot", USAGE_IN(OF_TOTAL, SHOW_VALUE), .width = 14 },
	{ "TRESUsageOutAve", USAGE_OUT(OF_AVERAGE, SHOW_VALUE), .width = 15 },
	{ "TRESUsageOutMax", USAGE_OUT(OF_MOST, SHOW_VALUE), .width = 15 },
	{ "TRESUsageOutMaxNode", USAGE_OUT(OF_MOST, SHOW_NODE), .width = 19 },
	{ "TRESUsageOutMaxTask", USAGE_OUT(OF_MOST, SHOW_TASK), .width = 19 },
	{ "TRESUsageOutMin", USAGE_OUT(OF_LEAST, SHOW_VALUE), .width = 15 },
	{ "TRESUsageOutMinNode", USAGE_OUT(OF_LEAST, SHOW_NODE), .width = 19 },
	{ "TRESUsageOutMinTask", USAGE_OUT(OF_LEAST, SHOW_TASK), .width = 19 },
	{ "TRESUsageOutTot", USAGE_OUT(OF_TOTAL, SHOW_VALUE), .width = 15 },
	{ "UID", JOB(uid), .width = 6, .flags = FIELD_OF_JOB },
	{ "User", common_user, .width = 9, .flags = FIELD_OF_JOB },
	{ "UserCPU", user_cpu, .width = 10, .flags = FIELD_SUMS_STEPS },
	{ "WCKey", SPEC(wckey), .width = 10, .flags = FIELD_OF_JOB },
	{ "WCKeyID", .width = 10 },
	{ "WorkDir", SPEC(work_dir), .width = 20, .flags = FIELD_OF_JOB },
	{ NULL },
};
