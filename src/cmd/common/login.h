/* The environment that a user has after logging in: what a batch job starts from when it is not
 * given its submitter's. It is read from the user's shell, on the submitting host. */
#pragma once

#include "base/environment.h"
#include "base/error.h"

#define LOGIN_TIMEOUT_S 8

/* HOME, USER, LOGNAME, SHELL and a standard PATH. */
environment *login_basics(void);

/* What the shell makes of `basics`. A plain shell reads no profile. */
environment *login_run_shell(const environment *basics, bool plain, uint32_t timeout_s,
			     GError **error);
