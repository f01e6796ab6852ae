#include "cmd_request.h"

#define BAD_GRES "error: Invalid generic resource (gres) specification"
#define IN_JOB "SLURM_JOB_ID=1 SLURM_NNODES=2 SLURM_NTASKS=4 SLURM_GPUS_ON_NODE=2 "

static char *describe(const Shape *s)
{
	const struct {
		const char *name;
		uint64_t value;
	} parts[] = { { "N", s->min_nodes },
		      { "n", s->tasks },
		      { "n/node", s->tasks_per_node },
		      { "n/gpu", s->tasks_per_gpu },
		      { "G", s->gpus },
		      { "G/node", s->gpus_per_node },
		      { "G/socket", s->gpus_per_socket },
		      { "G/task", s->gpus_per_task },
		      { "c", s->cpus_per_task },
		      { "c/gpu", s->cpus_per_gpu },
		      { "mem", s->memory_mb },
		      { "mem/gpu", s->memory_per_gpu_mb },
		      { "none", (uint64_t)s->no_gpus } };
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (parts[i].value)
			g_string_append_printf(text, "%s=%u ", parts[i].name,
					       (unsigned)parts[i].value);
	}
	g_string_append_printf(text, "%s%s", s->gpu_types ? s->gpu_types : "",
			       s->gpu_bind ? s->gpu_bind : "");
	return g_strchomp(g_string_free(text, FALSE));
}

/* As the controller gets it, since an optional field travels only if it is marked as set. */
static void assert_shapes(const char *const cases[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		g_autoptr(arena) pool = arena_new();
		assert_text(describe(message_copy(pool, shape_of(cases[i][0]))), cases[i][1]);
	}
}

REQUEST_TEST(gpus_are_counted_in_every_way)
{
	static const char *const cases[][2] = {
		{ "salloc --gres=gpu", "G/node=1" },
		{ "salloc --gres=gres:gpu:A100:2", "G/node=2 a100" },
		{ "salloc --gres=gpu:2080ti", "G/node=1 2080ti" },
		{ "salloc --gres=gpu:a100:2,gpu:v100", "G/node=3 a100:2,v100:1" },
		{ "salloc -G a100:6", "G=6 a100" },
		{ "SALLOC_GPUS=2 salloc --gpus=0", "none=1" },
		{ "salloc -G4 --gpus-per-node=2", "N=2 G=4 G/node=2" },
		{ "salloc -G4 --gpus-per-task=2", "n=2 G=4 G/task=2" },
		{ "salloc -G2 --ntasks-per-gpu=3", "n=6 n/gpu=3 G=2" },
		{ "salloc --gres=gpu:2 --ntasks-per-gpu=3", "n/node=6 n/gpu=3 G/node=2" },
		{ "salloc --gpus-per-socket=1 --sockets-per-node=2", "G/socket=1" },
		{ "salloc -G1 --cpus-per-gpu=4 --mem-per-gpu=1G", "G=1 c/gpu=4 mem/gpu=1024" },
		{ "SALLOC_MEM_PER_NODE=5 salloc -G1 --mem-per-gpu=7", "G=1 mem/gpu=7" },
		{ "SALLOC_MEM_PER_GPU=5 salloc -G1 --mem=7", "G=1 mem=7" },
	};
	assert_shapes(cases, G_N_ELEMENTS(cases));
}

REQUEST_TEST(a_step_takes_of_its_job_what_concerns_tasks)
{
	static const char *const cases[][2] = {
		{ IN_JOB "SLURM_GPUS=4 SLURM_GPUS_PER_NODE=2 SLURM_MEM_PER_GPU=9 srun x",
		  "N=2 n=4" },
		{ IN_JOB "SLURM_GPUS_PER_NODE=1 srun x", "N=2 n=4 G/node=1" },
		{ IN_JOB "SLURM_GRES=gpu:2 SLURM_GPUS_PER_NODE=2 srun x", "N=2 n=4 G/node=2" },
		{ IN_JOB "SLURM_GPUS=4 SLURM_GPUS_PER_TASK=1 srun -n1 x", "N=2 n=1 G/task=1" },
		{ IN_JOB "SLURM_GPUS_PER_TASK=1 srun --gres=gpu:2 x", "N=2 n=4 G/node=2" },
		{ IN_JOB "SLURM_GPUS_PER_TASK=1 SLURM_CPUS_PER_GPU=2 srun --gres=none x",
		  "N=2 n=4 none=1" },
		{ IN_JOB "SLURM_GPUS_PER_TASK=1 SLURM_GPU_BIND=closest srun orted", "N=2 n=4" },
		{ IN_JOB "SLURM_NTASKS_PER_GPU=2 srun x", "N=2 n=4 single:2" },
		{ IN_JOB "SLURM_NTASKS_PER_GPU=2 srun -n1 x", "N=2 n=1" },
		{ IN_JOB "SLURM_CPUS_PER_GPU=2 srun -c1 x", "N=2 n=4 c=1" },
		{ IN_JOB "SLURM_CPUS_PER_TASK=2 srun --cpus-per-gpu=3 x", "N=2 n=4 c/gpu=3" },
		{ IN_JOB "srun -G2 --gpus-per-task=1 x", "N=2 n=2 G=2 G/task=1" },
	};
	assert_shapes(cases, G_N_ELEMENTS(cases));
}

REQUEST_TEST(options_that_contradict_are_refused)
{
	static const char *const cases[][2] = {
		{ "--gres=gpu:", "the one resource is gpu" },
		{ "--gres=gpu:1,mps:1", "the one resource is gpu" },
		{ "--gres=gpu:a:1,gpu:a:1", "the one resource is gpu" },
		{ "--gres=gpu:a:600,gpu:b:600", "from 0 to 1024" },
		{ "--gpus=-1", "give a count" },
		{ "--gpus=1.5", "give a count" },
		{ "--gpus=a:2 --gpus-per-task=b:1", "different types" },
		{ "-G3 --gpus-per-node=2", "cannot be made of nodes" },
		{ "-G4 --gpus-per-node=2 -N3", "against --nodes" },
		{ "-G1 -N2", "each of 2 nodes" },
		{ "-G3 --gpus-per-task=2", "not a multiple" },
		{ "-G2 --gpus-per-task=1 -n3", "make 2 tasks" },
		{ "--gpus-per-socket=1", "needs --sockets-per-node" },
		{ "--ntasks-per-gpu=2", "needs a count" },
		{ "-n3 --ntasks-per-gpu=2", "not a multiple" },
		{ "--cpus-per-gpu=2", "needs GPUs" },
		{ "--mem-per-gpu=2", "needs GPUs" },
		{ "-G1 --cpus-per-gpu=2 -c2", "mutually exclusive" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *line = g_strconcat("salloc ", cases[i][0], NULL);
		g_autofree char *said = g_strconcat(BAD_GRES "*", cases[i][1], NULL);
		assert_refused(line, 1, said);
	}
	assert_refused("salloc -G1 --mem=1 --mem-per-gpu=1", 1, "fatal: --mem, --mem-per-cpu");
	assert_refused("salloc -n2 --ntasks-per-gpu=2 --gpus-per-task=1", 1,
		       "fatal: --gpus-per-task");
	assert_refused("salloc --gpu-bind=map_gpu:0,", 255, "Invalid --gpu-bind argument: gpu:map");
	assert_refused("salloc --gres-flags=enforce-binding", 255, "is not supported");
}

REQUEST_TEST(sockets_and_cores_reach_the_shape)
{
	g_autoptr(arena) pool = arena_new();
	const Shape *s = message_copy(
		pool, shape_of("salloc -B '2:*:1' --ntasks-per-socket=3 --ntasks-per-core=1 "
			       "--mincpus=5 --contiguous --spread-job -m block,Pack"));
	assert_text(g_strdup_printf("%u %u %u %u %u %u", s->min_sockets, s->min_cores_per_socket,
				    s->threads_per_core, s->tasks_per_socket, s->tasks_per_core,
				    s->min_cpus),
		    "2 0 1 3 1 5");
	assert_true(s->contiguous && s->spread && s->pack);
	assert_refused("salloc -B 1:1:1:1", 255, "SOCKETS[:CORES");
}
