#include "cmd/slurm/srun/p4.h"

#include "core/states.h"
#include "node/launch/plan.h"

/* The library reads neither ranges of names nor run lengths. */
static void describe_ranks(environment *env, const StepRecord *step)
{
	g_autoptr(GString) nodes = g_string_new(NULL);
	g_autoptr(GString) tasks = g_string_new(NULL);
	for (size_t i = 0; i < step->n_shares; i++) {
		g_string_append_printf(nodes, "%s%s", i ? "," : "", step->shares[i]->node);
		g_string_append_printf(tasks, "%s%u", i ? "," : "", step->shares[i]->tasks);
	}
	environment_set(env, "SLURM_MPICH_NODELIST", nodes->str);
	environment_set(env, "SLURM_MPICH_TASKS", tasks->str);
}

static void keep_one_task_a_node(StepRecord *step)
{
	for (size_t i = 0; i < step->n_shares; i++)
		step->shares[i]->tasks = 1;
	step->tasks = (uint32_t)step->n_shares;
	step->shape->distribution = DISTRIBUTION_BLOCK;
}

p4_rendezvous *p4_prepare(uv_loop_t *loop, request_component *component, StepPart *granted,
			  GError **error)
{
	StepRecord *step = granted->step;
	const char *first_host = granted->spread ? granted->spread->first_host : NULL;
	p4_rendezvous *rendezvous = p4_rendezvous_open(
		loop, plan_launch_host(granted), first_host ? first_host : step->shares[0]->node,
		granted->job->uid, error);
	if (!rendezvous)
		return NULL;
	environment *env = component->exported;
	environment_setf(env, "SLURM_MPICH_PORT1", "%u", p4_rendezvous_udp_port(rendezvous));
	environment_setf(env, "SLURM_MPICH_PORT2", "%u", p4_rendezvous_tcp_port(rendezvous));
	describe_ranks(env, step);
	keep_one_task_a_node(step);
	return rendezvous;
}
