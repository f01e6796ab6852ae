/* Why a request was refused: the line that Slurm prints, its exit status, and our hint. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
	COMPLAINT_NONE,  /* the command has done its work, as after --help */
	COMPLAINT_USAGE, /* "sbatch: ...", status 255: as getopt reports */
	COMPLAINT_VALUE, /* "sbatch: error: ...", status 255 */
	COMPLAINT_ERROR, /* "sbatch: error: ...", status 1 */
	COMPLAINT_FATAL, /* "sbatch: fatal: ...", status 1 */
} complaint_kind;

typedef struct {
	complaint_kind kind;
	char *headline;
	char *hint;
	char *place; /* "job.sh:3" or a variable; NULL for the command line */
} complaint;

void complaint_clear(complaint *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(complaint, complaint_clear)

void complain(complaint *why, complaint_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* These replace the hint or the place, and return false. */
bool advise(complaint *why, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool complaint_locate(complaint *why, const char *place);

/* Prints it, and returns the exit status. */
int complaint_report(const complaint *why);
