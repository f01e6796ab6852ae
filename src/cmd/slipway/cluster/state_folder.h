/* Making and checking the folders that a cluster lives in. config/folder.h says what is in them. */
#pragma once

#include "base/error.h"

/* Whether `dir` holds a cluster, running or not. True too where the caller may not look. */
bool state_folder_exists(const char *dir);
/* Fails if `dir` exists and is not a folder of the caller's. */
bool state_folder_check_owner(const char *dir, GError **error);
/* Makes `dir` the caller's private folder, unless that would take over one with other uses. */
bool state_folder_claim(const char *dir, GError **error);

/* Takes the lock that lets one command at a time start or stop daemons. Returns its descriptor,
 * or -1. The deadline is by the monotonic clock, or TIME_NEVER. */
int state_folder_lock(const char *dir, int64_t deadline_us, GError **error);

bool state_folder_has_run(const char *dir);
bool state_folder_make_run(const char *dir, GError **error);
void state_folder_remove_run(const char *dir);
