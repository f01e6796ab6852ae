#include "unit.h"

#include "base/duration.h"
#include "config/config.h"

static config *load(const char *text)
{
	g_autoptr(GError) error = NULL;
	write_file("a.conf", text);
	config *settings = config_load("a.conf", &error);
	if (!settings)
		print_error("%s\n", error->message);
	assert_non_null(settings);
	return settings;
}

static void assert_refused(const char *text, const char *start)
{
	g_autoptr(GError) error = NULL;
	write_file("a.conf", text);
	assert_null(config_load("a.conf", &error));
	assert_text(g_strndup(error->message, strlen(start)), start);
}

static const partition_config *partition_at(const config *settings, guint index)
{
	assert_true(index < settings->partitions->len);
	return settings->partitions->pdata[index];
}

static void append_setting(const char *key, const char *value, void *text)
{
	g_string_append_printf(text, "%s=%s;", key, value);
}

static void assert_listed(const config *settings, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	config_list(settings, append_setting, text);
	g_auto(GStrv) listed = g_strsplit(text->str, ";", -1);
	g_auto(GStrv) wanted = g_strsplit(expected, ";", -1);
	for (char **each = wanted; *each; each++)
		assert_string_equal(
			g_strv_contains((const char **)listed, *each) ? *each : text->str, *each);
}

TEST(one_node_line_is_a_whole_config)
{
	g_autoptr(config) settings = load("NodeName=n[1-2]");
	assert_listed(settings,
		      "ClientGrace=30 sec;ClusterName=slipway;DefMemPerCPU=UNLIMITED;"
		      "DefMemPerNode=UNLIMITED;Epilog=(null);EpilogSlurmctld=(null);FirstJobId=1;"
		      "JobRequeue=1;KillWait=30 sec;MaxJobCount=1000000;MinJobAge=300 sec;"
		      "MpiParams=(null);Prolog=(null);PrologEpilogTimeout=300 sec;"
		      "PrologSlurmctld=(null);SlurmdTimeout=300 sec;TreeWidth=16;");
	assert_int_equal(settings->max_job_count, QUEUE_MAX_JOBS);
	const node_config *node = config_find_node(settings, "n2");
	assert_int_equal(node->cpus + node->sockets + node->threads_per_core + node->memory_mb, 0);
	assert_null(node->features[0]);
	assert_null(config_find_node(settings, "n3"));

	const partition_config *partition = partition_at(settings, 0);
	assert_string_equal(partition->name, "main");
	assert_true(partition->is_default && partition->up);
	assert_int_equal(partition->nodes->len, 2);
	assert_int_equal(partition->max_time_s, DURATION_UNLIMITED);
}

TEST(every_cluster_key_has_its_effect)
{
	g_autoptr(config) settings =
		load("NodeName=n1\nClientGrace=1 ClusterName=lab DefMemPerCPU=2G Epilog=/e\n"
		     "EpilogSlurmctld=/ec FirstJobId=2 JobRequeue=no KillWait=3 MaxJobCount=4\n"
		     "MinJobAge=5 MpiParams=ports=6-7 Prolog=/p PrologEpilogTimeout=8\n"
		     "PrologSlurmctld=/pc SlurmdTimeout=9 TreeWidth=1\n");
	assert_listed(settings,
		      "ClientGrace=1 sec;ClusterName=lab;DefMemPerCPU=2048;DefMemPerNode=UNLIMITED;"
		      "Epilog=/e;EpilogSlurmctld=/ec;FirstJobId=2;JobRequeue=0;KillWait=3 sec;"
		      "MaxJobCount=4;MinJobAge=5 sec;MpiParams=ports=6-7;Prolog=/p;"
		      "PrologEpilogTimeout=8 sec;PrologSlurmctld=/pc;SlurmdTimeout=9 sec;"
		      "TreeWidth=1;");
}

TEST(spelling_does_not_change_the_meaning)
{
	static const char *const spellings[] = {
		"NodeName=n1 CPUs=4\nProlog=\"/a b#c\"\n",
		"\xEF\xBB\xBFNodeName=n1 CPUs=4\r\nProlog=\"/a b#c\"\r\n",
		"# old\rNodeName=n1 CPUs=4\rProlog=\"/a b#c\"\r",
		"\tnodename=n1\tcpus=4 \t\n\n  PROLOG=\"/a b#c\"",
		"# it's \"x\nNodeName = n1 CPUs= 4 # CPUs=5\nProlog=\"/a b\"\\#c#d",
		"NodeName=n1 \\ # more\r\n Features= CP\\\r\nUs=4\nProlog=\"/a \\\nb#c\" \\",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		g_autoptr(config) settings = load(spellings[i]);
		assert_int_equal(config_find_node(settings, "n1")->cpus, 4);
		assert_string_equal(settings->prolog, "/a b#c");

		g_autoptr(config_lines) list = config_lines_new();
		assert_true(config_lines_add_file(list, "a.conf", NULL));
		g_autofree char *formatted = config_lines_format(list);
		g_autoptr(config) again = load(formatted);
		assert_string_equal(again->prolog, "/a b#c");
	}
}

TEST(a_later_line_wins)
{
	g_autoptr(config) settings = load("KillWait=1\nKillWait=2\nProlog=/p\nProlog=\n"
					  "DefMemPerCPU=1\nDefMemPerNode=2\n"
					  "NodeName=n[1-2] CPUs=2 Gres=gpu:1\nNodeName=n1 CPUs=8\n"
					  "PartitionName=a Nodes=n1\nPartitionName=b Nodes=n2 "
					  "Default=YES\nPartitionName=a Default=YES");
	assert_int_equal(settings->kill_wait_s, 2);
	assert_null(settings->prolog);
	assert_int_equal(settings->default_memory_per_cpu_mb, 0);
	assert_int_equal(settings->default_memory_per_node_mb, 2);
	assert_int_equal(settings->nodes->len, 2);
	assert_int_equal(config_find_node(settings, "n1")->cpus, 8);
	assert_int_equal(config_find_node(settings, "n1")->gres.gpus->len, 1);
	assert_int_equal(config_find_node(settings, "n2")->cpus, 2);
	assert_true(partition_at(settings, 0)->is_default);
	assert_false(partition_at(settings, 1)->is_default);
}

TEST(default_lines_apply_to_those_that_follow)
{
	g_autoptr(config) settings =
		load("PartitionName=DEFAULT MaxTime=1:00:00 State=DOWN\n"
		     "PartitionName=p Nodes=c,a DefaultTime=5\n"
		     "NodeName=a\nNodeName=DEFAULT RealMemory=1000 Features=x,y\n"
		     "NodeName=default CPUs=2\nNodeName=b\nNodeName=c RealMemory=2G\n");
	assert_int_equal(config_find_node(settings, "a")->memory_mb, 0);
	assert_int_equal(config_find_node(settings, "b")->memory_mb, 1000);
	assert_int_equal(config_find_node(settings, "c")->memory_mb, 2048);
	assert_int_equal(config_find_node(settings, "c")->cpus, 2);
	assert_text(g_strjoinv("+", config_find_node(settings, "c")->features), "x+y");

	const partition_config *partition = partition_at(settings, 0);
	assert_true(partition->is_default && !partition->up);
	assert_int_equal(partition->max_time_s, 3600);
	assert_int_equal(partition->default_time_s, 300);
	assert_int_equal(partition->nodes->len, 2);
	assert_memory_equal(partition->nodes->data, ((uint32_t[]){ 0, 2 }), 2 * sizeof(uint32_t));
}

TEST(missing_counts_follow_from_those_given)
{
	static const char *const cases[][2] = {
		{ "CPUs=6", "6 1 1" },
		{ "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "16 2 2" },
		{ "CPUs=16 CoresPerSocket=4 ThreadsPerCore=2", "16 2 2" },
		{ "CPUs=16 Sockets=2", "16 2 1" },
		{ "CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "8 2 1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strconcat("NodeName=n ", cases[i][0], NULL);
		g_autoptr(config) settings = load(text);
		const node_config *n = settings->nodes->pdata[0];
		assert_text(g_strdup_printf("%u %u %u", n->cpus, n->sockets, n->threads_per_core),
			    cases[i][1]);
	}
}

TEST(include_starts_from_the_including_file)
{
	assert_int_equal(g_mkdir_with_parents("etc", 0700), 0);
	write_file("etc/b.conf", "INCLUDE \"c d.conf\"\nKillWait=2");
	write_file("etc/c d.conf", "NodeName=deep");
	g_autoptr(config) settings = load("KillWait=1\nInclude etc/b.conf");
	assert_non_null(config_find_node(settings, "deep"));
	assert_int_equal(settings->kill_wait_s, 2);

	write_file("etc/c d.conf", "NodeName=n\nKillWait=x");
	assert_refused("Include etc/b.conf", "etc/c d.conf:2: KillWait=x: give a whole number");
	assert_refused("\nInclude none", "a.conf:2: cannot open none: No such file");
	assert_refused("Include a.conf", "a.conf:1: Include is nested more than 16 deep");
	assert_refused("Include", "a.conf:1: Include takes one file");
}

TEST(errors_name_the_line_and_the_cure)
{
	static const char *const cases[][2] = {
		{ "Kill\\\nWait=1\nColour=x", "a.conf:4: there is no key Colour; correct or" },
		{ "kilwait=1", "a.conf:2: there is no key kilwait; did you mean KillWait?" },
		{ "NodeName=m SchedulerType=x",
		  "a.conf:2: SchedulerType has no effect on this line" },
		{ "DownNodes=x", "a.conf:2: there is no node x" },
		{ "CPUs=4", "a.conf:2: CPUs has no effect on this line; remove it, or put" },
		{ "KillWait=1 NodeName=m", "a.conf:2: NodeName must start a line" },
		{ "Prolog=/a b", "a.conf:2: 'b' is not KEY=VALUE" },
		{ "Prolog=\"/a", "a.conf:2: a quote is not closed" },
		{ "Prolog=p", "a.conf:2: Prolog=p: give a path that starts with '/'" },
		{ "TreeWidth=0", "a.conf:2: TreeWidth=0: give a whole number from 1 to" },
		{ "JobRequeue=2", "a.conf:2: JobRequeue=2: give YES or NO" },
		{ "MpiParams=ports=9-8", "a.conf:2: MpiParams=ports=9-8: give a range" },
		{ "NodeName=m Gres=gpu:9999", "a.conf:2: Gres=gpu:9999: give gpu:COUNT" },
		{ "NodeName=m Features=a|b", "a.conf:2: Features=a|b: give names" },
		{ "NodeName=m RealMemory=0", "a.conf:2: RealMemory=0: give an amount" },
		{ "NodeName=m CPUs=5 Sockets=2", "a.conf:2: node m: CPUs=5 is not Sockets *" },
		{ "NodeName=m Sockets=999 CoresPerSocket=999", "a.conf:2: node m: it has more" },
		{ "NodeName=m,m", "a.conf:2: m is named twice" },
		{ "NodeName=m[1-9999999999]", "a.conf:2: bad host list" },
		{ "NodeName=m[1-70000]", "a.conf:2: there are more than the limit of 65536" },
		{ "PartitionName=p", "a.conf:2: partition p: it has no Nodes" },
		{ "PartitionName=p Nodes=x", "a.conf:2: partition p: there is no node x" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strconcat("NodeName=n\n", cases[i][0], NULL);
		assert_refused(text, cases[i][1]);
	}
	assert_refused("NodeName=DEFAULT CPUs=1", "a.conf: there is no node");
}

TEST(utf16_is_read_unless_it_is_cut_short)
{
	g_autoptr(GError) error = NULL;
	gsize size = 0;
	g_autofree char *utf16 =
		g_convert("NodeName=n7\r\n", -1, "UTF-16", "UTF-8", NULL, &size, NULL);
	assert_true(g_file_set_contents("a.conf", utf16, (gssize)size, NULL));
	g_autoptr(config) loaded = config_load("a.conf", NULL);
	assert_string_equal(((node_config *)loaded->nodes->pdata[0])->name, "n7");
	assert_true(g_file_set_contents("a.conf", utf16, (gssize)size - 1, NULL));
	assert_null(config_load("a.conf", &error));
	assert_string_equal(error->message, "a.conf is not plain text; save it as UTF-8");
}

TEST(names_are_safe_in_a_path)
{
	g_autofree char *longest = g_strnfill(NODE_NAME_MAX_BYTES, 'n');
	g_autofree char *too_long = g_strnfill(NODE_NAME_MAX_BYTES + 1, 'n');
	assert_true(config_check_name(longest, NULL));
	assert_true(config_check_name("127.0.0.2", NULL));
	assert_true(config_check_name("GPU_box-1", NULL));
	const char *const bad[] = { "", ".", "..", "a/b", "-n", "a b", "é", "all", too_long };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(config_check_name(bad[i], NULL));
	assert_refused("NodeName=../x", "a.conf:1: '../x' cannot be a name");
}
