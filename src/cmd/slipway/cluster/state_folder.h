/* Making and checking the folders that a cluster lives in. config/folder.h says what is in them. */
#pragma once

#include "base/error.h"

/* Whether `dir` holds a cluster, running or not. True too where the caller may not look. */
bool premises_exist(const char *dir);
/* Fails if `dir` exists and is not a folder of the caller's. */
bool premises_check_owner(const char *dir, GError **error);
/* Makes `dir` the caller's private folder, unless that would take over one with other uses. */
bool premises_claim(const char *dir, GError **error);

/* Takes the lock that lets one command at a time start or stop daemons. Returns its descriptor,
 * or -1. The deadline is by the monotonic clock, or TIME_NEVER. */
int premises_lock(const char *dir, int64_t deadline_us, GError **error);

bool premises_have_run_folder(const char *dir);
bool premises_make_run_folder(const char *dir, GError **error);
void premises_remove_run_folder(const char *dir);
