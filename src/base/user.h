/* Users and groups by name. These may ask a directory service, so daemons do not call them. */
#pragma once

#include "base/base.h"

/* The number, as text, for an id with no entry. The strings live as long as the process. */
const char *user_name(uint32_t uid);
const char *group_name(uint32_t gid);

/* A name or a number. */
bool user_parse(const char *text, uint32_t *uid);
