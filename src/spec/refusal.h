/* Why a request was refused: the line that Slurm prints, its exit status, and our hint. */
#pragma once

#include "base/base.h"

typedef enum {
	REFUSAL_NONE,  /* it only asks a question, as --help does */
	REFUSAL_USAGE, /* "sbatch: ...", status 255: as getopt reports */
	REFUSAL_VALUE, /* "sbatch: error: ...", status 255 */
	REFUSAL_ERROR, /* "sbatch: error: ...", status 1 */
	REFUSAL_FATAL, /* "sbatch: fatal: ...", status 1 */
} refusal_kind;

typedef struct {
	refusal_kind kind;
	char *headline;
	char *hint;
	char *place;          /* "job.sh:3" or a variable; NULL for the command line */
	const char *question; /* with REFUSAL_NONE: the name of the option that asks */
} refusal;

void refusal_clear(refusal *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(refusal, refusal_clear)

void refusal_set(refusal *why, refusal_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* These replace the hint or the place, and return false. */
bool refusal_hint(refusal *why, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool refusal_locate(refusal *why, const char *place);
