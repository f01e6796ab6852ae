/* For a cluster that is about to go for good, and its outbox with it. */
#pragma once

/* With AccountingDatabase: cancels the running jobs, and waits until the database has what happened
 * so far, or says why it has not. It stops waiting when `interrupt` can be read. Returns a link
 * that holds new jobs back, or -1. */
int export_wait(const char *dir, int interrupt);
