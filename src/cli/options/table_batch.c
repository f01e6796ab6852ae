/* Arrays, dependencies, deadlines and mail. */
#include "cli/options/draft.h"

#define NO_MAIL "no mail is sent; 'sbatch --wait' returns when a job has ended"
#define NO_DEPENDENCIES "submit with --hold and release the job later, or chain 'sbatch --wait'"

/* Tools match on the sentences with which a Slurm that has these switched off refuses them. */
static bool refuse_as(draft *self, const char *sentence)
{
	const option_row *row = self->current->option;
	draft_reject(self, sentence);
	return advise(self->why, "--%s is not supported: %s", row->name, row->help);
}

static bool refuse_array(draft *self, const char *value)
{
	return refuse_as(self, "Invalid job array specification");
}

static bool refuse_dependency(draft *self, const char *value)
{
	/* Scripts pass an empty one for the first job of a chain. */
	return !*value || refuse_as(self, "Job dependency problem");
}

/* These two pass the value that asks for nothing, which site templates often spell out. */
static bool refuse_mail(draft *self, const char *value)
{
	return !g_ascii_strcasecmp(value, "NONE") || draft_refuse_option(self);
}

static const option_row rows[] = {
	{ "array", 'a', "=INDEXES", SBATCH, 0, refuse_array, "SBATCH_ARRAY_INX",
	  "submit a job for each index" },
	{ "dependency", 'd', "=LIST", ALL_COMMANDS, 0, refuse_dependency, "SLURM_DEPENDENCY",
	  NO_DEPENDENCIES },
	{ "kill-on-invalid-dep", 0, "=yes|no", SBATCH, 0, NULL, NULL, NO_DEPENDENCIES },
	{ "mail-type", 0, "=EVENTS", ALL_COMMANDS, 0, refuse_mail, NULL, NO_MAIL },
	{ "mail-user", 0, "=ADDRESS", ALL_COMMANDS, 0, NULL, NULL, NO_MAIL },
	{ "deadline", 0, "=WHEN", ALL_COMMANDS, 0, NULL, NULL, "--begin and --time bound a job" },
};

const option_section batch_options = OPTION_SECTION("Arrays, dependencies and mail", rows);
