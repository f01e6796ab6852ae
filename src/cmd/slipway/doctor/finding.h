/* What the checks have found, printed as it comes. The counts are shared with the processes that
 * are forked after findings_start. */
#pragma once

#include <glib.h>

typedef enum {
	FINDING_OK,
	FINDING_NOTE,    /* absent or not tried, with no harm known */
	FINDING_WARNING, /* jobs run, with less than they could have */
	FINDING_PROBLEM, /* something does not work */
	FINDING_KINDS,
} finding_kind;

void findings_start(void);
/* The check whose name the next lines carry. */
void findings_set_check(const char *name);
/* `cure` may be NULL. */
void finding(finding_kind kind, const char *cure, const char *format, ...) G_GNUC_PRINTF(3, 4);
unsigned findings_count(finding_kind kind);

/* Zeroed memory that forked processes share, for as long as the process lives. */
void *shared_alloc(size_t size);
