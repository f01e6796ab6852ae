/* The command line and the input variables, and what each value means. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cmd_request.h"
#include "mpi/wireup.h"

REQUEST_TEST(a_value_may_touch_its_option_or_follow_it)
{
	const char *lines[] = { "srun -n3 x",        "srun -n 3 x",  "srun --ntasks=3 x",
				"srun --ntasks 3 x", "srun -lun3 x", "srun -n9 -n3 x" };
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		assert_int_equal(shape_of(lines[i])->tasks, 3);
}

REQUEST_TEST(abbreviations_and_old_spellings_are_understood)
{
	assert_string_equal(job_of("srun --job-n=a x")->name, "a");
	assert_int_equal(shape_of("srun --tasks-per-node=2 x")->tasks_per_node, 2);
	assert_string_equal(tasks_of("srun --cpu_bind=cores x")->cpu_bind, "cores");
	assert_string_equal(tasks_of("srun --cpu-b=cores x")->cpu_bind, "cores");
	assert_string_equal(job_of("sbatch --workdir=/tmp --wrap x")->work_dir, "/tmp");
	assert_int_equal(job_of("srun --time=1 x")->time_limit_s, 60);
	assert_refused("srun --me=1 x", 255,
		       "srun: option '--me=1' is ambiguous; possibilities: '--mem'");
}

REQUEST_TEST(options_end_at_the_command)
{
	TaskSpec *tasks = tasks_of("srun -n2 orted -n5 --mca 'a;\"b' -- -1");
	assert_text(joined(tasks->argv, tasks->n_argv), "orted|-n5|--mca|a;\"b|--|-1");
	assert_string_equal(tasks_of("srun -- -odd")->argv[0], "-odd");
	tasks = tasks_of("salloc -n2 echo a : b");
	assert_text(joined(tasks->argv, tasks->n_argv), "echo|a|:|b");
	assert_int_equal(tasks_of("salloc")->n_argv, 0);
	assert_refused("srun -n2", 1, "srun: fatal: No command given to execute.");
	assert_refused("salloc --no-shell x", 1, "--no-shell runs no command");
}

REQUEST_TEST(misuse_is_reported_as_getopt_does)
{
	assert_refused("salloc --nope", 255, "salloc: unrecognized option '--nope'\n");
	assert_refused("srun -z x", 255, "srun: invalid option -- 'z'\n");
	assert_refused("srun --time", 255, "srun: option '--time' requires an argument\n");
	assert_refused("srun -t", 255, "srun: option requires an argument -- 't'\n");
	assert_refused("srun --hold=1 x", 255, "srun: option '--hold' doesn't allow an argument\n");
}

REQUEST_TEST(a_hint_shows_what_was_meant)
{
	assert_refused("srun -mem=4G x", 255, "hint: *write --mem=4G\n");
	assert_refused("srun -output=log x", 255, "hint: *write --output=log\n");
	assert_refused("srun --nice 100 x", 255, "hint: write --nice=100\n");
	assert_refused("srun -I 60 x", 255, "hint: write --immediate=60\n");
	assert_refused("srun --job_name=a x", 255, "hint: write --job-name=a\n");
	assert_refused("srun --wrap=a", 255, "hint: --wrap is an option of sbatch\n");
	assert_refused("srun –mem=4G x", 255, "en dash (U+2013); write: --mem=4G\n");
	assert_refused("srun -t 1–12 x", 255, "en dash (U+2013); write: 1-12\n");
}

REQUEST_TEST(bad_values_get_slurms_line_and_status)
{
	static const struct {
		const char *options;
		int status;
		const char *line;
	} cases[] = {
		{ "-tsoon", 255, "error: Invalid --time specification" },
		{ "--mem=lots", 255, "error: Invalid --mem specification" },
		{ "--begin=x", 255, "error: Invalid --begin specification" },
		{ "--open-mode=", 255, "error: Invalid --open-mode specification" },
		{ "--signal=USR1@70000", 255, "error: Invalid --signal specification" },
		{ "--signal=B:USR1", 255, "error: Invalid --signal specification" },
		{ "--exclusive=x", 255, "error: Invalid --exclusive specification" },
		{ "--no-kill=x", 255, "error: Invalid --no-kill specification" },
		{ "-msideways", 255, "error: Invalid --distribution specification" },
		{ "-mplane", 255, "error: Invalid --distribution specification" },
		{ "-m ''", 255, "error: Invalid --distribution specification" },
		{ "-o ''", 255, "error: Invalid --output specification" },
		{ "-N0", 255, "error: \"0\" is not a valid node count" },
		{ "-N2-", 255, "error: \"2-\" is not a valid node count" },
		{ "-N3-2", 255, "error: Maximum node count 2 is less than minimum node count 3" },
		{ "-n0", 1, "error: Invalid numeric value \"0\" for --ntasks." },
		{ "-n4000001", 1, "error: Invalid numeric value \"4000001\" for --ntasks." },
		{ "-c-1", 1, "error: Invalid numeric value \"-1\" for --cpus-per-task." },
		{ "--hint=x", 1, "error: unrecognized --hint argument \"x\", see --hint=help" },
		{ "--propagate=x", 1, "error: --propagate=x is not valid." },
		{ "--gres=fpga:1", 1, "error: Invalid generic resource (gres) specification" },
		{ "--gres=gpu:1025", 1, "error: Invalid generic resource (gres) specification" },
		{ "--mpi=x", 1, "error: cannot find mpi plugin for mpi/x" },
		{ "--het-group=x", 1, "error: Invalid --het-group value: x" },
		{ "-Q -v", 1, "error: don't specify both --verbose (-v) and --quiet (-Q)" },
		{ "--exclusive --overlap", 1,
		  "error: --exclusive and --overlap are mutually exclusive" },
		{ "--pty -o f", 1, "error: --error/--input/--output are incompatible with --pty" },
		{ "-r1", 1, "fatal: --relative option invalid for job allocation request" },
		{ "--jobid=1 -r1 -wn1", 1,
		  "error: -r,--relative not allowed with -w,--nodelist or -x,--exclude." },
		{ "--mem=1 --mem-per-cpu=1", 1,
		  "fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *line = g_strdup_printf("srun %s x", cases[i].options);
		g_autofree char *said = g_strdup_printf("srun: %s\n", cases[i].line);
		assert_refused(line, cases[i].status, said);
	}
}

REQUEST_TEST(a_value_that_cannot_take_effect_is_refused)
{
	const char *options[] = { "--exclusive=user", "--gpus=a:1,b:1", "-mblock:fcyclic",
				  "--signal=R:USR1",  "--x11=first",    "-o file -e all" };
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		g_autofree char *line = g_strdup_printf("srun %s x", options[i]);
		assert_refused(line, 255, "is not supported");
	}
}

REQUEST_TEST(slurm_exit_error_replaces_status_1)
{
	assert_refused("SLURM_EXIT_ERROR=9 srun", 9, "No command");
	assert_refused("SLURM_EXIT_ERROR=0 srun", 1, "SLURM_EXIT_ERROR=0 is not a number");
}

REQUEST_TEST(the_shape_is_read)
{
	Shape *shape =
		shape_of("salloc -N2-4 -n8 --ntasks-per-node=4 -c2 --mem=1.5G --gres=gpu:2 -O "
			 "--exclusive -m plane=3");
	assert_true(shape->min_nodes == 2 && shape->max_nodes == 4 && shape->tasks == 8);
	assert_true(shape->tasks_per_node == 4 && shape->cpus_per_task == 2);
	assert_true(shape->has_memory_mb && shape->memory_mb == 1536 && !shape->memory_per_cpu);
	assert_true(shape->gpus_per_node == 2 && shape->overcommit && shape->exclusive);
	assert_true(shape->distribution == DISTRIBUTION_PLANE && shape->plane_size == 3);
	assert_int_equal(shape_of("salloc -N1k")->max_nodes, 1024);
	assert_int_equal(shape_of("salloc -N2-4 --use-min-nodes")->max_nodes, 2);
	assert_int_equal(shape_of("salloc --gres=gpu")->gpus_per_node, 1);
	assert_int_equal(shape_of("salloc -m cyclic:block,NoPack")->distribution,
			 DISTRIBUTION_CYCLIC);
	assert_int_equal(shape_of("SLURM_DIST_PLANESIZE=2 srun -m plane x")->plane_size, 2);
}

REQUEST_TEST(more_nodes_than_tasks_are_cut_down_with_a_warning)
{
	JobSpec *job = job_of("srun -N3 -n2 x");
	assert_true(job->shape->min_nodes == 2 && job->shape->max_nodes == 2);
	assert_text(joined(job->warnings, job->n_warnings),
		    "can't run 2 processes on 3 nodes, setting nnodes to 2");
}

REQUEST_TEST(the_job_is_described)
{
	JobSpec *job =
		job_of("sbatch -J a -p b -A c -q d -C e --wckey=f --comment=g -t90s -H -k "
		       "--no-requeue --wait-all-nodes=1 --signal=B:usr1@30 -b now+100 --wrap x");
	char *texts[] = { job->name,       job->partition, job->account, job->qos,
			  job->constraint, job->wckey,     job->comment };
	assert_text(joined(texts, G_N_ELEMENTS(texts)), "a|b|c|d|e|f|g");
	assert_true(job->time_limit_s == 90 && job->hold && job->no_kill && job->wait_all_nodes);
	assert_true(job->has_requeue && !job->requeue);
	assert_in_range(job->begin_us - clock_now_us(), 50 * SECOND_US, 100 * SECOND_US);
	WarningSignal *warning = job->warning_signal;
	assert_true(warning->signal == SIGUSR1 && warning->lead_s == 30 && warning->batch_only);
	assert_int_equal(job_of("salloc --signal=10")->warning_signal->lead_s, 60);
}

REQUEST_TEST(the_command_is_told_how_to_behave)
{
	request *asked = parse("srun -vv -K -W5 -I30 -X -E --pty --x11 --mpi=pmi2 -M a,b x");
	assert_true(asked->verbosity == 2 && asked->kill_on_bad_exit && asked->wait_s == 5);
	assert_true(asked->immediate_s == 30 && asked->disable_status && asked->pty && asked->x11);
	assert_true(asked->preserve_environment && asked->protocols == WIREUP_PMI);
	assert_string_equal(asked->clusters, "a,b");
	asked = parse("srun x");
	assert_true(asked->immediate_s == -1 && asked->protocols == WIREUP_DEFAULT);
	assert_true(asked->components[0].ports == -1 && asked->components[0].relative == -1);
	assert_int_equal(parse("srun -I x")->immediate_s, 0);
	assert_false(parse("srun --kill-on-bad-exit=0 x")->kill_on_bad_exit);
	assert_int_equal(parse("salloc -K")->kill_signal, SIGTERM);
	assert_int_equal(component_of("srun --resv-ports x")->ports, 0);
}

REQUEST_TEST(streams_name_files_ranks_or_nothing)
{
	Streams *streams = tasks_of("srun -n4 -i none -o 2 x")->streams;
	assert_string_equal(streams->input, "/dev/null");
	assert_true(!streams->output && streams->has_output_rank && streams->output_rank == 2);
	assert_true(streams->has_error_rank && streams->error_rank == 2);
	streams = tasks_of("srun -n2 -i all -o 5 -e %j.err --open-mode=append x")->streams;
	assert_true(!streams->input && !streams->has_output_rank && streams->append);
	assert_string_equal(streams->output, "5");
	assert_string_equal(streams->error, "%j.err");
	assert_string_equal(tasks_of("sbatch -o 0 --wrap x")->streams->output, "0");
}

REQUEST_TEST(a_tilde_is_the_home_folder)
{
	TaskSpec *tasks = tasks_of("HOME=/home/100% srun --output=~/%j --chdir=~ --error=~x x");
	assert_string_equal(tasks->streams->output, "/home/100%%/%j");
	assert_string_equal(tasks->work_dir, "/home/100%");
	assert_string_equal(tasks->streams->error, "~x");
}

REQUEST_TEST(folders_are_absolute_and_physical)
{
	assert_true(mkdir("real", 0755) == 0 && symlink("real", "link") == 0 && chdir("link") == 0);
	g_autofree char *line = g_strdup_printf("PWD='%s/link' srun -D ./sub x", fixture.folder);
	JobSpec *job = job_of(line);
	assert_text(g_strconcat(fixture.folder, "/real", NULL), job->submit_dir);
	assert_text(g_strconcat(fixture.folder, "/real/sub", NULL), job->work_dir);

	assert_int_equal(rmdir("../real"), 0);
	assert_refused("srun x", 1, "cannot find the current folder");
	assert_string_equal(job_of("srun -D /tmp x")->work_dir, "/tmp");
}

REQUEST_TEST(umask_and_limits_are_the_submitters)
{
	umask(027);
	assert_int_equal(tasks_of("srun x")->umask, 027);
	assert_int_equal(tasks_of("SLURM_UMASK=0002 srun x")->umask, 02);
	assert_int_equal(tasks_of("srun x")->n_limits, 10);
	assert_int_equal(tasks_of("srun --propagate=NONE x")->n_limits, 0);
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	TaskSpec *tasks = tasks_of("srun --propagate=nofile x");
	assert_int_equal(tasks->n_limits, 1);
	assert_string_equal(tasks->limits[0]->name, "NOFILE");
	assert_int_equal(tasks->limits[0]->soft, files.rlim_cur);
}

REQUEST_TEST(hints_choose_threads_and_binding)
{
	request_component *step = component_of("srun --hint=compute_bound x");
	assert_int_equal(step->job->shape->threads_per_core, 1);
	assert_string_equal(step->tasks->cpu_bind, "cores");
	assert_string_equal(tasks_of("srun --threads-per-core=2 --cpu-bind=v x")->cpu_bind,
			    "v,threads");
	assert_string_equal(tasks_of("srun --cpu-bind=none --hint=multithread x")->cpu_bind,
			    "none");
	assert_string_equal(tasks_of("SLURM_CPU_BIND=none srun --hint=multithread x")->cpu_bind,
			    "threads");
}

REQUEST_TEST(each_command_reads_its_own_variables)
{
	setenv("SBATCH_PARTITION", "b", 1);
	setenv("SALLOC_PARTITION", "a", 1);
	setenv("SLURM_PARTITION", "r", 1);
	assert_string_equal(job_of("sbatch --wrap x")->partition, "b");
	assert_string_equal(job_of("salloc")->partition, "a");
	assert_string_equal(job_of("srun x")->partition, "r");
	assert_int_equal(shape_of("SLURM_NTASKS=4 sbatch --wrap x")->tasks, 0);
	assert_int_equal(shape_of("SLURM_HINT=nomultithread salloc")->threads_per_core, 1);
}

REQUEST_TEST(a_variable_switches_an_option_on_or_off)
{
	assert_true(component_of("SLURM_OVERLAP=1 srun x")->overlap);
	assert_true(component_of("SLURM_OVERLAP= srun x")->overlap);
	assert_false(component_of("SLURM_OVERLAP=0 srun x")->overlap);
	assert_true(shape_of("SALLOC_EXCLUSIVE=1 salloc")->exclusive);
	assert_false(shape_of("SALLOC_EXCLUSIVE=0 salloc")->exclusive);
	assert_false(parse("SLURM_KILL_BAD_EXIT=0 srun x")->kill_on_bad_exit);
	assert_int_equal(job_of("SLURM_TIMELIMIT= srun x")->time_limit_s, 0);
}

REQUEST_TEST(the_command_line_wins_over_variables)
{
	assert_int_equal(job_of("SLURM_TIMELIMIT=nonsense srun -t2 x")->time_limit_s, 120);
	assert_null(job_of("SLURM_PARTITION=a srun -p '' x")->partition);
	assert_false(job_of("SLURM_NO_KILL=1 srun --no-kill=off x")->no_kill);
	assert_false(component_of("SLURM_OVERLAP=1 srun --exclusive x")->overlap);
	assert_true(shape_of("SALLOC_MEM_PER_NODE=1 salloc --mem-per-cpu=2")->memory_per_cpu);
}

REQUEST_TEST(a_bad_variable_is_named)
{
	assert_refused("SALLOC_TIMELIMIT=soon salloc", 255, "hint: SALLOC_TIMELIMIT: 'soon'");
	assert_refused("SALLOC_POWER=2 salloc", 255,
		       "--power is not supported\n*hint: SALLOC_POWER: ");
}
