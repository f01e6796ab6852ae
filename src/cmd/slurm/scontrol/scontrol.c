/* scontrol: its options, and the table of its commands. */
#include "cmd/slurm/scontrol/scontrol.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/command.h"

#define MANY UINT32_MAX

typedef struct {
	const char *verb;
	size_t verb_shortest; /* abbreviation */
	const char *noun;     /* NULL if the verb takes none */
	size_t noun_shortest;
	uint32_t least_words, most_words;
	scontrol_handler *run;
	const char *usage, *help; /* with no help it is not listed */
} command;

static scontrol_handler print_version, print_help;

static const command commands[] = {
	{ "show", 3, "jobs", 1, 0, 1, show_jobs, "[ID]", "jobs that wait, run or just ended" },
	{ "show", 3, "jobid", 4, 0, 1, show_jobs },
	{ "show", 3, "steps", 1, 0, 1, show_steps, "[ID[.STEP]]", "running steps" },
	{ "show", 3, "nodes", 1, 0, 1, show_nodes, "[NODES]", "nodes" },
	{ "show", 3, "nodename", 5, 0, 1, show_nodes },
	{ "show", 3, "partitions", 2, 0, 1, show_partitions, "[NAME]", "partitions" },
	{ "show", 3, "partitionname", 10, 0, 1, show_partitions },
	{ "show", 3, "config", 1, 0, 1, show_config, "[KEY]", "the cluster's settings" },
	{ "show", 3, "hostnames", 5, 0, 1, show_hostnames, "[LIST]",
	  "a name a line; by default, the job's nodes" },
	{ "show", 3, "hostlist", 5, 1, 1, show_hostlist, "NAMES|/FILE", "the names in brackets" },
	{ "show", 3, "hostlistsorted", 9, 1, 1, show_hostlist_sorted, "NAMES|/FILE",
	  "the names sorted, in brackets" },
	{ "show", 3, "reservations", 1, 0, 1, show_reservations },
	{ "show", 3, "licenses", 1, 0, 1, show_licenses },
	{ "hold", 4, NULL, 0, 1, MANY, hold_jobs, "IDS|JobName=NAME", "keep jobs from starting" },
	{ "uhold", 5, NULL, 0, 1, MANY, user_hold_jobs, "IDS|JobName=NAME",
	  "hold jobs so that their owner can release them" },
	{ "release", 3, NULL, 0, 1, MANY, release_jobs, "IDS|JobName=NAME", "let held jobs start" },
	{ "requeue", 3, NULL, 0, 1, MANY, requeue_jobs, "IDS",
	  "end batch jobs, and run them again" },
	{ "requeuehold", 8, NULL, 0, 1, MANY, requeue_hold_jobs, "IDS",
	  "requeue jobs, and hold them" },
	{ "suspend", 2, NULL, 0, 1, MANY, suspend_jobs, "IDS", "stop jobs, and lend their CPUs" },
	{ "resume", 3, NULL, 0, 1, MANY, resume_jobs, "IDS", "let suspended jobs go on" },
	{ "top", 3, NULL, 0, 1, 1, top_jobs, "IDS", "put jobs before their user's others" },
	{ "wait_job", 2, NULL, 0, 1, 1, wait_for_job, "ID", "wait until a job's nodes are ready" },
	{ "notify", 1, NULL, 0, 2, MANY, notify_job, "ID TEXT", "show a message to a job" },
	{ "update", 1, NULL, 0, 1, MANY, update_records, "JobId=ID KEY=VALUE...",
	  "set TimeLimit, Dependency, Partition, Nice and more" },
	{ "update", 1, NULL, 0, 1, MANY, update_records, "NodeName=NODES State=STATE",
	  "DRAIN or DOWN, with Reason=TEXT, or RESUME" },
	{ "update", 1, NULL, 0, 1, MANY, update_records, "PartitionName=NAME KEY=VALUE...",
	  "set State, MaxTime, Nodes and more" },
	{ "create", 2, NULL, 0, 1, MANY, create_records, "NodeName=NODES|PartitionName=NAME ...",
	  "add them, with the keys of the config" },
	{ "delete", 3, NULL, 0, 1, 2, delete_records, "NodeName=NODES|PartitionName=NAME",
	  "remove created nodes, or a partition" },
	{ "reconfigure", 3, NULL, 0, 0, 0, reconfigure, "", "read the config again" },
	{ "write", 5, "batch_script", 5, 1, 2, write_batch_script, "ID [FILE|-]",
	  "get a job's script back" },
	{ "completing", 2, NULL, 0, 0, 0, show_completing, "",
	  "jobs whose nodes are being cleaned" },
	{ "ping", 3, NULL, 0, 0, 0, ping_controller, "", "say whether the controller is up" },
	{ "version", 4, NULL, 0, 0, 0, print_version },
	{ "help", 2, NULL, 0, 0, 0, print_help },
};

static void add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Commands");
	for (const command *each = commands; each < commands + G_N_ELEMENTS(commands); each++) {
		if (each->help)
			help_add_command(page, each->verb, each->noun, each->usage, each->help);
	}
}

#define AT(member) offsetof(scontrol, member)

static const flag flags[] = {
	{ "oneliner", 'o', NULL, flag_set_true, AT(one_line), "print each record on one line" },
	{ "details", 'd', NULL, flag_set_true, AT(details), "show more, such as a job's CPUs" },
	{ "quiet", 'Q', NULL, flag_set_true, AT(quiet), "print records and errors only" },
	{ "all", 'a', NULL, flag_accept },
	{ "hide", 0, NULL, flag_accept },
	{ "future", 'F', NULL, flag_accept },
	{ "clusters", 'M', "LIST", flag_set_text, offsetof(scontrol, clusters), "this cluster",
	  "SLURM_CLUSTERS" },
	{ "sibling", 0, NULL, flag_accept },
	{ "uid", 'u', "UID" },
	{ "json", 0, NULL, flag_set_true, AT(json), "print JSON" },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = {
	" [COMMAND]",
	"Show and change jobs and nodes. With no COMMAND, read one from each line of input.", flags,
	add_help
};

static bool print_version(scontrol *self, char **words)
{
	report_version();
	return true;
}

static bool print_help(scontrol *self, char **words)
{
	flags_print_help(&options);
	return true;
}

static bool abbreviates(const char *word, size_t length, const char *name, size_t shortest)
{
	return length >= shortest && !g_ascii_strncasecmp(word, name, length);
}

static bool complain(const char *problem, const char *verb)
{
	say_bare("%s%s", problem, verb);
	report_hint("--help lists the commands that Slipway has");
	return false;
}

static bool has_json(scontrol_handler *handler)
{
	static scontrol_handler *const able[] = { show_jobs,     show_steps,
						  show_nodes,    show_partitions,
						  show_config,   show_reservations,
						  show_licenses, ping_controller };
	for (size_t i = 0; i < G_N_ELEMENTS(able); i++) {
		if (able[i] == handler)
			return true;
	}
	return false;
}

static bool run_command(scontrol *self, const command *chosen, char **words)
{
	uint32_t count = g_strv_length(words);
	if (count < chosen->least_words)
		return complain("too few arguments for keyword:", chosen->verb);
	if (count > chosen->most_words)
		return complain("too many arguments for keyword:", chosen->verb);
	if (self->json && !has_json(chosen->run))
		return refuse(
			"it is for ping, and for showing jobs, steps, nodes, partitions and config",
			"this command has no --json");
	return chosen->run(self, words);
}

static bool dispatch(scontrol *self, char **words)
{
	const char *noun = words[1] ? words[1] : "";
	char *equals = strchrnul(noun, '=');
	const char *known_verb = NULL;
	for (const command *each = commands; each < commands + G_N_ELEMENTS(commands); each++) {
		if (!abbreviates(*words, strlen(*words), each->verb, each->verb_shortest))
			continue;
		known_verb = each->verb;
		if (!each->noun)
			return run_command(self, each, words + 1);
		if (!abbreviates(noun, (size_t)(equals - noun), each->noun, each->noun_shortest))
			continue;
		if (!*equals)
			return run_command(self, each, words + 2);
		/* "show job=5" is "show job 5". */
		words[1] = equals + 1;
		return run_command(self, each, words + 1);
	}
	if (!known_verb)
		return complain("invalid keyword: ", *words);
	if (!words[1])
		return complain("too few arguments for keyword:", known_verb);
	g_autofree char *problem = g_strdup_printf("invalid entity:%s for keyword:", noun);
	return complain(problem, known_verb);
}

static bool is_exit_command(const char *word)
{
	return abbreviates(word, strlen(word), "quit", 4) ||
	       abbreviates(word, strlen(word), "exit", 2);
}

/* A command a line, with a shell's quotes. One that fails does not stop the rest. */
static bool converse(scontrol *self)
{
	bool succeeded = true;
	g_autofree char *line = NULL;
	for (size_t size = 0;;) {
		fputs(isatty(STDIN_FILENO) ? "scontrol: " : "", stdout);
		fflush(stdout);
		if (getline(&line, &size, stdin) < 0)
			return succeeded;
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		g_auto(GStrv) words = NULL;
		if (!*g_strstrip(line) || *line == '#')
			continue;
		if (!g_shell_parse_argv(line, NULL, &words, &error)) {
			succeeded = refuse("close the quote", "%s", error->message);
			continue;
		}
		if (is_exit_command(*words))
			return succeeded;
		scontrol each = *self;
		each.pool = pool;
		/* dispatch may move a word's start. */
		succeeded &=
			dispatch(&each, arena_copy(pool, words,
						   (g_strv_length(words) + 1) * sizeof(*words)));
	}
}

static bool run(client *link, void *context)
{
	scontrol *self = context;
	self->link = link;
	return *self->words ? dispatch(self, self->words) : converse(self);
}

int scontrol_main(int argc, char **argv)
{
	scontrol self = { 0 };
	int status = 0;
	char **words = flags_parse(&options, argv, &self, &status);
	if (!words)
		return status;
	g_autoptr(arena) pool = arena_new();
	self.words = words;
	self.pool = pool;
	if (self.clusters &&
	    (strchr(self.clusters, ',') || !g_ascii_strcasecmp(self.clusters, "all")))
		return !refuse("job ids and node names mean something else on each",
			       "Only one cluster can be used at a time with scontrol");
	return !query_each_cluster(self.clusters, false, run, &self);
}
