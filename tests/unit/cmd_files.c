/* Host lists, host files and --multi-prog files. */
#include "cmd_request.h"

static char *programs_of(const char *line)
{
	TaskSpec *tasks = tasks_of(line);
	assert_int_equal(tasks->n_argv, 0);
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < tasks->n_programs; i++) {
		g_autofree char *argv =
			joined(tasks->programs[i]->argv, tasks->programs[i]->n_argv);
		g_string_append_printf(text, "%s=%s;", tasks->programs[i]->ranks, argv);
	}
	return g_string_free(text, FALSE);
}

static void assert_programs_refused(const char *file, const char *options, const char *pattern)
{
	write_file("programs", file);
	g_autofree char *line = g_strdup_printf("srun %s --multi-prog programs", options);
	assert_refused(line, 1, pattern);
}

REQUEST_TEST(a_host_list_loses_its_repeats)
{
	Shape *shape = shape_of("salloc -w 'n1*2,n[1,2] n3' -x n7,n8,n7");
	assert_string_equal(shape->nodelist, "n[1-3]");
	assert_string_equal(shape->exclude, "n[7-8]");
	assert_int_equal(shape->tasks, 0);
}

REQUEST_TEST(a_host_file_is_the_same_from_any_editor)
{
	const char *files[] = { "n1\nn2\nn3\n", "\xEF\xBB\xBFn1\r\nn2\r\nn3",
				"\tn1 \n\n n[2-3]\t\n", "# nodes\nn1,n2, # two\nn3\nn1\n",
				"n1\rn2\rn3\r" };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		write_file("hosts", files[i]);
		assert_string_equal(shape_of("salloc -F hosts")->nodelist, "n[1-3]");
		assert_string_equal(shape_of("salloc -w ./hosts")->nodelist, "n[1-3]");
		assert_string_equal(shape_of("salloc -x ./hosts")->exclude, "n[1-3]");
	}
}

REQUEST_TEST(an_arbitrary_list_gives_order_and_size)
{
	Shape *shape = shape_of("srun -m arbitrary -w 'n3,n1*2' x");
	assert_string_equal(shape->nodelist, "n[3,1,1]");
	assert_true(shape->tasks == 3 && shape->min_nodes == 2 && shape->max_nodes == 2);

	write_file("hosts", "n2\nn2\nn1\n");
	shape = shape_of("SLURM_HOSTFILE=hosts srun -n2 x");
	assert_int_equal(shape->distribution, DISTRIBUTION_ARBITRARY);
	assert_string_equal(shape->nodelist, "n[2,2]");
	assert_int_equal(shape->min_nodes, 1);
	assert_int_equal(shape_of("SLURM_HOSTFILE=hosts SLURM_NTASKS=8 srun x")->tasks, 3);
	assert_string_equal(shape_of("SLURM_HOSTFILE=hosts srun -w n4 x")->nodelist, "n4");
}

REQUEST_TEST(bad_hosts_are_refused)
{
	assert_refused("salloc -w 'n[1'", 1, "Invalid node name specified\n*a '[' has no ']'");
	assert_refused("salloc -w 'n1*0'", 1, "Invalid node name specified");
	assert_refused("salloc -w 'n[1-2]*999999'", 1, "more than 1000000 names");
	assert_refused("salloc -N1 -w n1,n2", 1, "invalid number of nodes (-N 2-1)");
	assert_refused("salloc -m arbitrary", 1, "you need to specify a nodelist or hostfile");
	assert_refused("salloc -m arbitrary -w n1 -n2", 1, "Too few hosts");
	assert_refused("salloc -F missing", 255, "Invalid --nodefile node file\n*No such file");
	write_file("hosts", "# none\n");
	assert_refused("salloc -F hosts", 255, "names no node");
	write_file("hosts", "n1\nn2 slots=4\n");
	assert_refused("salloc -F hosts", 255, "hosts:2: 'slots=4' is not a node's name");
}

REQUEST_TEST(a_program_file_is_the_same_from_any_editor)
{
	const char *files[] = {
		"0,2-3 a 'b  c' %t\n* d#e\n",
		"\xEF\xBB\xBF# ranks\r\n\r\n0,2-3\ta\t'b  c' %t \r\n*  d#e",
		"# it's a comment \\\n0,2-3 a \\ \r\n b\\ \\ c %t # more\n  * d#e\n",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		write_file("programs", files[i]);
		assert_text(programs_of("srun -n5 --multi-prog programs last"),
			    "0,2-3=a|b  c|%t|last;*=d#e|last;");
	}
}

REQUEST_TEST(the_ranks_give_the_task_count_if_nothing_else_does)
{
	write_file("programs", "0 a\n1-2 b\n");
	assert_int_equal(shape_of("srun --multi-prog programs")->tasks, 3);
	assert_int_equal(shape_of("srun -N2 --multi-prog programs")->tasks, 3);
	write_file("programs", "0 a\n* b\n");
	assert_int_equal(shape_of("srun -N4 --multi-prog programs")->tasks, 0);
}

REQUEST_TEST(every_rank_has_exactly_one_program)
{
	assert_programs_refused("0 a\n", "-n2", "programs invalid, no record for task id 1\n");
	assert_programs_refused("0,2 a\n", "", "no record for task id 1\n");
	assert_programs_refused("# nothing\n", "", "no record for task id 0\n");
	assert_programs_refused("0-2 a\n", "-n2", "Invalid task id, 2 >= ntasks\n");
	assert_programs_refused("0 a\n0-1 b\n", "", "Line 2 of*rank 0 has a program already");
	assert_programs_refused("* a\n0 b\n", "", "Line 2 of*must be the last");
	write_file("programs", "0 a\n");
	assert_refused("SLURM_JOB_ID=7 SLURM_NTASKS=2 srun --multi-prog programs", 1,
		       "task id 1\n");
}

REQUEST_TEST(a_malformed_program_file_is_refused)
{
	assert_programs_refused("3-1 a\n", "", "Line 1 of*'3-1' is not");
	assert_programs_refused("\n0\n", "", "Line 2 of*a program must follow");
	assert_programs_refused("0 a 'b\n", "", "never closed");
	assert_refused("srun --multi-prog missing", 1,
		       "Could not open multi_prog config file missing\n");
	assert_refused("srun --multi-prog /bin/sh", 1, "not a text file");
}
