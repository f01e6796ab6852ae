/* What the files that build a request offer each other, by the file that has it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "spec/table.h"

/* draft.c */

/* The ways to count GPUs. */
typedef enum {
	GPUS_IN_ALL,
	GPUS_PER_NODE,
	GPUS_PER_SOCKET,
	GPUS_PER_TASK,
	GPU_COUNT_KINDS
} gpu_count_kind;

typedef struct {
	const setting *given; /* NULL if it was not */
	uint32_t count;
	const char *types; /* as in shape.proto, or NULL */
} gpu_request;

struct draft {
	const request_context *context;
	arena *pool;
	request *request;
	request_component *component;
	JobSpec *job;
	Shape *shape;
	TaskSpec *tasks;
	Streams *streams;
	int het_group; /* whose variables hold for it, as in input_scope */

	const setting *current; /* the one being applied */
	refusal *why;
	GPtrArray *warnings; /* strings in the arena */
	GPtrArray *notes;    /* as request_build has them */

	/* The last setting of each set of options that exclude one another. */
	const setting *memory, *sharing, *volume;

	const char *nodelist, *nodefile, *exclude;
	bool distribution_from_variable;
	bool use_min_nodes, external_launcher, multi_prog, ignore_pbs;
	bool error_given;
	const char *implied_cpu_bind; /* by --hint or --threads-per-core */
	setting_origin implied_cpu_bind_origin, cpu_bind_origin;
	struct {
		gpu_request requests[GPU_COUNT_KINDS];
		const setting *tasks_per_gpu, *cpus_per_gpu, *bind;
	} gpus;
	const char *wrap;
	const char *export, *export_file;
	struct {
		bool wanted, plain; /* a plain shell reads no profile */
		uint32_t timeout_s;
	} login;
};

/* Gives a draft its component, which is empty but for the defaults. */
void draft_begin(draft *self, request_component *component);
bool draft_apply(draft *self, const setting *given);

/* Ends the request with a question for the caller to answer, as --help does. Returns false. */
bool draft_ask(draft *self, const char *value);
/* These refuse the setting being applied, with a hint. They return false. */
bool draft_invalid(draft *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool draft_unsupported(draft *self, const char *hint);
/* Refuses the request in the words that Slurm has for its controller's refusal. */
void draft_reject(draft *self, const char *sentence);

void draft_warn(draft *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The functions of the rows that only set a field, which one of these macros names: as INTO(job,
 * comment) is draft->job->comment. A count is from 1 to the row's `most`. */
bool draft_set_text(draft *self, const char *value);
bool draft_set_flag(draft *self, const char *value);
bool draft_set_count(draft *self, const char *value);
#define OWNER_OF(owner) __typeof__(*((draft *)NULL)->owner)
#define MEMBER_OF(type, member) offsetof(type, member), sizeof(__typeof__(((type *)NULL)->member))
#define INTO(owner, member) .into = { offsetof(draft, owner), MEMBER_OF(OWNER_OF(owner), member) }
#define INTO_OPTIONAL(owner, member)                                                               \
	.into = { offsetof(draft, owner), MEMBER_OF(OWNER_OF(owner), member),                      \
		  offsetof(OWNER_OF(owner), has_##member) }
#define INTO_DRAFT(member) .into = { 0, MEMBER_OF(draft, member) }

/* These read the value of the setting being applied. */
bool draft_number(draft *self, const char *value, uint32_t min, uint32_t max, uint32_t *number);
bool draft_time(draft *self, const char *value, int64_t *when_us);
/* A copy in the arena. An empty value is NULL: it takes back what a weaker source gave. */
char *draft_text(draft *self, const char *value);

/* Makes the setting being applied the `last` of its set. Returns true if the same source gave
 * another of that set; one from a weaker source just loses. */
bool draft_clashes(draft *self, const setting **last);

/* Makes the setting being applied the one that says how much memory, and takes back any other. */
bool draft_choose_memory(draft *self);
/* Whether a setting, which may be NULL, has come to srun in a variable, inside a job. */
bool draft_is_inherited(const draft *self, const setting *given);

/* Whether srun runs a step in a job that exists. */
static inline bool draft_is_step(const draft *self)
{
	return self->request->job_id != 0;
}

/* table_tasks.c */
/* Replaces the tasks' resource limits by the submitter's. `names` is a list, "ALL" or "NONE"; NULL
 * is "ALL". */
bool propagate_limits(draft *self, const char *names, GError **error);

/* finish.c */
/* The component's argv is set. */
bool finish_component(draft *self);

/* hosts.c */
bool hosts_resolve(draft *self);

/* table_gpus.c */
/* Puts the GPU options into the shape, with the counts of nodes and tasks that follow from them.
 * A step that `starts_ranks` is mpirun's daemon, which needs all that the job has on its node. */
bool gpus_resolve(draft *self, bool starts_ranks);

/* programs.c */
/* Turns the component's argv, a file and further arguments for every program, into its programs.
 * A request that gave no size gets a task for each rank. */
bool programs_resolve(draft *self);

/* export.c */
/* Sets the component's `exported`. For sbatch and salloc, the first component's also gets the
 * variables that make each component's options the defaults of its steps. */
bool export_resolve(draft *self);

/* lines.c */

/* The lines of a small file, ending in NULL. Binary data is an error. */
char **lines_read(const char *path, GError **error);

typedef struct {
	const char *quotes;   /* the characters that quote */
	bool comment_in_word; /* "#" starts a comment also in the middle of a word */
} line_syntax;

typedef struct {
	char **words; /* ends in NULL */
	size_t count;
	size_t length;        /* of the line up to the end of its last word */
	char open_quote;      /* one that the line never closed */
	bool has_variable;    /* a "$NAME" that a shell would have expanded */
	bool has_typographic; /* a curly quote or an unusual space, outside quotes */
} split_line;

/* Splits at blanks. A backslash takes the next character as it is. */
split_line lines_split(arena *pool, const char *line, const line_syntax *syntax);

/* scan.c */

typedef struct {
	arena *pool;
	request_command command;
	setting model; /* gives each setting its origin, part, place and line */
	GPtrArray *settings;
	refusal *why;
} setting_reader;

/* Moves *words, which ends in NULL, to the first operand. The values point into the words. */
bool scan_options(const setting_reader *reader, char *const **words);

/* The words live in the arena, and end in NULL. */
typedef struct {
	char **words;
	size_t count;
} operand_list;

/* A command line, in the parts that ":" sets apart. Options end at the script or the command. */
typedef struct {
	GPtrArray *settings;
	/* An operand_list for each part. A part with none of its own has those of the next, so that
	 * sbatch and salloc, whose operands run to the end of the line, have the same in all. */
	GArray *operands;
} command_line;

void command_line_clear(command_line *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_line, command_line_clear)

bool command_line_read(arena *pool, request_command command, int argc, char **argv,
		       command_line *line, refusal *why);

/* script.c */

/* All of it lives in the arena. */
typedef struct {
	const char *text; /* starts with "#!"; may hold binary data, and has a NUL after it */
	size_t size;
	unsigned first_line; /* the number that the "#!" line has in the user's file */
	const char *label;   /* for messages */
	const char *name;    /* the job's default name */
	const char *path;    /* absolute, or "" if it did not come from a file */
} batch_script;

/* `path` is looked for in the current folder, then on PATH. NULL is standard input. */
bool script_read(const request_context *context, arena *pool, const char *path,
		 batch_script *script, refusal *why);
batch_script script_wrap(arena *pool, const char *command);

/* directives.c */

/* The caller provides the arrays. */
typedef struct {
	GPtrArray *settings;
	GPtrArray *warnings; /* strings in the arena */
	unsigned part_count; /* one more than there are "#SBATCH hetjob" lines */
	const char *foreign; /* the place of the first #PBS or #BSUB line, or NULL */
} script_directives;

bool directives_read(arena *pool, const batch_script *script, script_directives *found,
		     refusal *why);

/* typography.c */

bool typography_starts_with_dash(const char *text);
/* Whether it starts with a curly quote or an unusual space: what was meant to set words apart. */
bool typography_starts_with_separator(const char *text);

/* If `text` has any of them, makes the hint name the first and show the text as it was meant, and
 * returns true. */
bool typography_hint(refusal *why, const char *text);
