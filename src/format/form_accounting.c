/* The JSON of sacct. */
#include <sys/wait.h>

#include "base/user.h"
#include "core/states.h"
#include "format/common.h"
#include "format/document.h"

static json_t *cpu_time(uint64_t used_us)
{
	return json_pack("{s:I,s:I}", "seconds", (json_int_t)(used_us / SECOND_US), "microseconds",
			 (json_int_t)(used_us % SECOND_US));
}

static json_t *user_time(const row *at, cell value)
{
	return cpu_time(row_cpu_usage(at).user_us);
}

static json_t *system_time(const row *at, cell value)
{
	return cpu_time(row_cpu_usage(at).system_us);
}

static json_t *total_time(const row *at, cell value)
{
	Usage used = row_cpu_usage(at);
	return cpu_time(used.user_us + used.system_us);
}

static json_t *exit_status(const row *at, cell value)
{
	int status = (int)value.number;
	if (WIFSIGNALED(status))
		return json_pack("{s:s,s:n,s:{s:i,s:o}}", "status", "SIGNALED", "return_code",
				 "signal", "signal_id", WTERMSIG(status), "name",
				 json_text(strsignal(WTERMSIG(status))));
	return json_pack("{s:s,s:i}", "status", status ? "ERROR" : "SUCCESS", "return_code",
			 WEXITSTATUS(status));
}

/* Without "by UID", which has a key of its own. */
static json_t *bare_state(const row *at, cell value)
{
	return json_stringn(value.text, strcspn(value.text, " "));
}

static json_t *cancelled_by(const row *at, cell value)
{
	return json_text(at->job->has_cancelled_by ? user_name(at->job->cancelled_by) : NULL);
}

static json_t *amount(const char *type, const char *name, uint64_t count)
{
	return json_pack("{s:o,s:o,s:I}", "type", json_text(type), "name", json_text(name), "count",
			 (json_int_t)count);
}

/* From "cpu=2,gres/gpu=1,mem=512M". A document's sizes keep their unit, so memory is in MB. */
static json_t *tres_list(const row *at, cell value)
{
	json_t *list = json_array();
	g_auto(GStrv) items = g_strsplit(value.text ? value.text : "", ",", -1);
	for (char **item = items; *item; item++) {
		char *count = strrchr(*item, '=');
		*count++ = '\0';
		char *name = strchr(*item, '/');
		if (name)
			*name++ = '\0';
		json_array_append_new(list, amount(*item, name, g_ascii_strtoull(count, NULL, 10)));
	}
	return list;
}

static json_t *peak_memory(const row *at, cell value)
{
	return value.text ? json_pack("[o]", amount("mem", NULL, (uint64_t)value.number * 1024))
			  : json_array();
}

static json_t *required_memory(const row *at, cell value)
{
	return json_integer((json_int_t)row_requested(at).memory_mb);
}

static json_t *node_names(const row *at, cell value)
{
	json_t *list = json_array();
	for (size_t i = 0; i < at->step->n_allocs; i++)
		json_array_append_new(list, json_text(at->step->allocs[i]->node));
	return list;
}

static json_t *own_id(const row *at, cell value)
{
	return json_integer(at->job->id);
}

static json_t *step_id(const row *at, cell value)
{
	return at->step->id == STEP_BATCH ? json_string("batch") : json_integer(at->step->id);
}

static json_t *het_leader(const row *at, cell value)
{
	return json_integer(at->job->het_leader);
}

static json_t *het_offset(const row *at, cell value)
{
	return at->job->het_leader ? json_integer(at->job->het_offset) : json_null();
}

static json_t *throttle(const row *at, cell value)
{
	return json_integer(at->job->array ? at->job->array->throttle : 0);
}

static const json_key run_keys[] = {
	{ "time.elapsed", "Elapsed", as_count },
	{ "time.start", "Start", as_epoch },
	{ "time.end", "End", as_epoch },
	{ "time.suspended", "Suspended", as_count },
	{ "time.user", NULL, user_time },
	{ "time.system", NULL, system_time },
	{ "time.total", NULL, total_time },
	{ "tres.allocated", "AllocTRES", tres_list },
	{ NULL },
};

static const json_key energy_keys[] = {
	{ "energy.joules", "ConsumedEnergyRaw", as_number },
	{ "energy.method", "EnergyMethod", as_name },
	{ "energy.coverage_percent", "EnergyCoverage", as_number },
	{ NULL },
};

static const json_key job_keys[] = {
	{ "job_id", NULL, own_id },
	{ "id", "JobID", as_text },
	{ "name", "JobName", as_text },
	{ "state.current", "State", bare_state },
	{ "state.reason", "Reason", as_text },
	{ "account", "Account", as_text },
	{ "allocation_nodes", "AllocNodes", as_count },
	{ "array.job_id", NULL, as_array_job },
	{ "array.task_id", NULL, as_single_task },
	{ "array.task", NULL, as_waiting_tasks },
	{ "array.limits.max.running.tasks", NULL, throttle },
	{ "association.account", "Account", as_text },
	{ "association.cluster", "Cluster", as_text },
	{ "association.user", "User", as_text },
	{ "cluster", "Cluster", as_text },
	{ "comment.job", "Comment", as_name },
	{ "comment.system", "SystemComment", as_name },
	{ "constraints", "Constraints", as_text },
	{ "container", "Container", as_name },
	{ "derived_exit_code", "DerivedExitCode", exit_status },
	{ "exit_code", "ExitCode", exit_status },
	{ "group", "Group", as_text },
	{ "het.job_id", NULL, het_leader },
	{ "het.job_offset", NULL, het_offset },
	{ "kill_request_user", NULL, cancelled_by },
	{ "nodes", "NodeList", as_text },
	{ "partition", "Partition", as_text },
	{ "priority", "Priority", as_count },
	{ "qos", "QOS", as_text },
	{ "required.CPUs", "ReqCPUS", as_count },
	{ "required.memory", NULL, required_memory },
	{ "restart_cnt", "Restarts", as_count },
	{ "submit_line", "SubmitLine", as_text },
	{ "time.submission", "Submit", as_epoch },
	{ "time.eligible", "Eligible", as_epoch },
	{ "time.limit", "Timelimit", as_minutes },
	{ .instead = run_keys },
	{ "tres.requested", "ReqTRES", tres_list },
	{ "user", "User", as_text },
	{ "wckey.wckey", "WCKey", as_text },
	{ "working_directory", "WorkDir", as_text },
	{ .instead = energy_keys },
	{ NULL },
};

static const json_key step_keys[] = {
	{ "step.job_id", NULL, own_id },
	{ "step.id", NULL, step_id },
	{ "step.name", "JobName", as_text },
	{ "state", "State", bare_state },
	{ "exit_code", "ExitCode", exit_status },
	{ "nodes.count", "NNodes", as_count },
	{ "nodes.range", "NodeList", as_text },
	{ "nodes.list", NULL, node_names },
	{ "task.distribution", "Layout", as_text },
	{ "tasks.count", "NTasks", as_count },
	{ .instead = run_keys },
	{ "tres.requested.max", "MaxRSS", peak_memory },
	{ "statistics.energy.consumed", "ConsumedEnergyRaw", as_number },
	{ .instead = energy_keys },
	{ NULL },
};

const json_form accounting_job_form = { "jobs", accounting_fields, job_keys };
const json_form accounting_step_form = { "steps", accounting_fields, step_keys };
