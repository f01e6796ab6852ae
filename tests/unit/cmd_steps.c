/* srun inside a job, and requests of several components. */
#include "cmd_request.h"

#define IN_JOB                                                                                     \
	"SLURM_JOB_ID=7 SLURM_JOB_NAME=outer SLURM_JOB_NUM_NODES=2 SLURM_NTASKS=4 "                \
	"SLURM_NTASKS_PER_NODE=2 SLURM_CPUS_PER_TASK=3 SLURM_MEM_PER_NODE=100 "
#define IN_HET_JOB                                                                                 \
	"SLURM_JOB_ID=7 SLURM_HET_SIZE=3 SLURM_NTASKS=1 SLURM_CPUS_PER_TASK=2 "                    \
	"SLURM_NTASKS_HET_GROUP_0=1 SLURM_NTASKS_HET_GROUP_1=8 SLURM_NTASKS_HET_GROUP_2=5 "
#define EVERYTHING                                                                                 \
	(INHERITED_NODES | INHERITED_TASKS | INHERITED_TASKS_PER_NODE | INHERITED_CPUS_PER_TASK |  \
	 INHERITED_MEMORY)

REQUEST_TEST(a_step_inherits_its_jobs_shape)
{
	request *asked = parse(IN_JOB "srun x");
	request_component *step = &asked->components[0];
	Shape *shape = step->job->shape;
	assert_true(asked->job_id == 7 && asked->job_id_from_environment);
	assert_true(shape->min_nodes == 2 && shape->tasks == 4 && shape->tasks_per_node == 2);
	assert_true(shape->cpus_per_task == 3 && shape->memory_mb == 100);
	assert_int_equal(step->inherited, EVERYTHING);
	assert_false(step->name_given);
	assert_false(step->exact);
}

REQUEST_TEST(what_the_user_gives_is_not_marked_inherited)
{
	request_component *step = component_of(IN_JOB "srun -n1 --mem-per-cpu=5 -J inner x");
	assert_int_equal(step->inherited, EVERYTHING & ~(INHERITED_TASKS | INHERITED_MEMORY));
	assert_true(step->job->shape->memory_per_cpu && step->name_given);
	assert_int_equal(step->job->n_warnings, 0);
}

REQUEST_TEST(a_step_in_another_job_inherits_nothing)
{
	request *asked = parse(IN_JOB "srun --jobid=8 x");
	assert_true(asked->job_id == 8 && !asked->job_id_from_environment);
	assert_int_equal(asked->components[0].job->shape->tasks, 0);
	assert_int_equal(shape_of(IN_JOB "srun --jobid=7 x")->tasks, 4);
}

REQUEST_TEST(exclusive_and_an_explicit_cpu_count_imply_exact)
{
	assert_true(component_of(IN_JOB "srun -c2 x")->exact);
	assert_true(component_of(IN_JOB "SRUN_CPUS_PER_TASK=2 srun x")->exact);
	assert_true(component_of(IN_JOB "srun --exclusive x")->exact);
	assert_false(component_of("srun --exclusive x")->exact);
}

REQUEST_TEST(an_external_launcher_gets_the_whole_job)
{
	request *asked = parse(IN_JOB "SLURM_EXTERNAL_LAUNCHER=1 srun -N2 -n2 proxy");
	request_component *step = &asked->components[0];
	assert_true(step->overlap && !step->exact && asked->protocols == 0);
	assert_true(step->job->shape->cpus_per_task == 0 && !step->job->shape->has_memory_mb);
	assert_null(environment_get(step->exported, "SLURM_EXTERNAL_LAUNCHER"));
}

REQUEST_TEST(the_outer_steps_layout_does_not_bind_a_nested_srun)
{
	request_component *step = component_of(
		IN_JOB
		"SLURM_STEP_ID=0 SLURM_DISTRIBUTION=plane SLURM_CPU_BIND=quiet,mask_cpu:0x3 "
		"SLURM_CPU_BIND_TYPE=mask_cpu: SLURM_MEM_BIND=map_mem:1 SLURM_LABELIO=1 srun x");
	assert_int_equal(step->job->shape->distribution, DISTRIBUTION_DEFAULT);
	assert_true(!step->tasks->cpu_bind && !step->tasks->mem_bind &&
		    !step->tasks->streams->label);
	assert_string_equal(tasks_of(IN_JOB "SLURM_STEP_ID=0 SLURM_CPU_BIND=none srun x")->cpu_bind,
			    "none");
}

/* Enters the environment that the request's script or command would start from. */
static void enter_job(const char *line)
{
	for (char *const *each = environment_strv(component_of(line)->exported); *each; each++) {
		g_auto(GStrv) parts = g_strsplit(*each, "=", 2);
		setenv(parts[0], parts[1], 1);
	}
	setenv("SLURM_JOB_ID", "7", 1);
}

REQUEST_TEST(a_jobs_options_are_its_steps_defaults)
{
	enter_job("sbatch --hint=compute_bound --mem-bind=local --open-mode=append --wrap x");
	request_component *step = component_of("SLURM_THREADS_PER_CORE=1 srun x");
	assert_int_equal(step->job->shape->threads_per_core, 1);
	assert_string_equal(step->tasks->cpu_bind, "cores");
	assert_string_equal(step->tasks->mem_bind, "local");
	assert_true(step->tasks->streams->append);
}

REQUEST_TEST(a_jobs_arbitrary_order_holds_for_steps_of_its_size)
{
	enter_job("salloc -m arbitrary -w n2,n1,n2");
	assert_string_equal(shape_of("srun x")->nodelist, "n[2,1-2]");
	assert_int_equal(shape_of("srun -N2 -n2 x")->distribution, DISTRIBUTION_DEFAULT);
	assert_int_equal(shape_of("srun -w n1 x")->distribution, DISTRIBUTION_DEFAULT);
}

REQUEST_TEST(each_component_has_its_own_size_and_command)
{
	request *asked = parse("srun -n1 -c2 -p a left 1 : -n3 : -n4 right");
	assert_int_equal(asked->component_count, 3);
	request_component *parts = asked->components;
	assert_text(joined(parts[0].tasks->argv, parts[0].tasks->n_argv), "left|1");
	assert_string_equal(parts[1].tasks->argv[0], "right");
	assert_true(parts[1].job->shape->tasks == 3 && parts[2].job->shape->tasks == 4);
	assert_true(!parts[1].job->shape->cpus_per_task && !parts[1].job->partition);
	assert_refused("srun x :", 1, "No command given");
}

REQUEST_TEST(some_options_carry_on_to_later_components)
{
	request *asked =
		parse("SALLOC_TIMELIMIT=9 salloc -v -J a -t5 --mem=10 : -J b : --mem-per-cpu=1");
	JobSpec *second = asked->components[1].job;
	JobSpec *third = asked->components[2].job;
	assert_true(second->shape->memory_mb == 10 && third->shape->memory_per_cpu);
	assert_true(second->time_limit_s == 300 && third->time_limit_s == 300);
	assert_string_equal(asked->components[0].job->name, "a");
	assert_string_equal(third->name, "b");
	assert_int_equal(asked->verbosity, 1);
}

REQUEST_TEST(each_het_group_inherits_its_own_shape)
{
	request *asked = parse(IN_HET_JOB "srun --het-group=1-2 x");
	assert_int_equal(asked->component_count, 2);
	assert_string_equal(asked->components[1].het_group, "2");
	assert_int_equal(asked->components[0].job->shape->tasks, 8);
	assert_int_equal(asked->components[1].job->shape->tasks, 5);
	assert_int_equal(asked->components[0].job->shape->cpus_per_task, 0);
	assert_int_equal(parse(IN_HET_JOB "srun a : b")->components[1].job->shape->tasks, 8);
}

REQUEST_TEST(each_het_group_has_its_own_defaults)
{
	enter_job("salloc --mem-bind=local : --hint=compute_bound");
	request_component *parts = parse("SLURM_HET_SIZE=2 srun a : b")->components;
	assert_true(parts[0].tasks->mem_bind && !parts[0].tasks->cpu_bind);
	assert_true(!parts[1].tasks->mem_bind && parts[1].tasks->cpu_bind);
}

REQUEST_TEST(the_first_components_options_stay_its_own)
{
	enter_job("salloc -n1 : -m arbitrary -w n3,n2");
	request_component *parts =
		parse("SLURM_HET_SIZE=3 SLURM_OVERCOMMIT=1 SLURM_OVERCOMMIT_HET_GROUP_0=1 "
		      "SLURM_DISTRIBUTION=plane SLURM_DISTRIBUTION_HET_GROUP_0=plane "
		      "SLURM_DIST_PLANESIZE=2 SLURM_DIST_PLANESIZE_HET_GROUP_0=2 "
		      "SLURM_THREADS_PER_CORE=1 srun a : b : c")
			->components;
	assert_true(parts[0].job->shape->overcommit && !parts[1].job->shape->overcommit);
	assert_int_equal(parts[0].job->shape->plane_size, 2);
	assert_string_equal(parts[1].job->shape->nodelist, "n[3,2]");
	assert_int_equal(parts[2].job->shape->distribution, DISTRIBUTION_DEFAULT);
	/* What the user has exported holds for all of them. */
	assert_int_equal(parts[2].job->shape->threads_per_core, 1);
}

REQUEST_TEST(the_number_of_components_is_bounded)
{
	g_autoptr(GString) line = g_string_new("salloc");
	for (int i = 1; i < 128; i++)
		g_string_append(line, " :");
	assert_int_equal(parse(line->str)->component_count, 128);
	assert_refused(g_string_append(line, " :")->str, 1, "at most 128");
}
