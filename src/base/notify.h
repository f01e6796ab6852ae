/* Telling systemd that a service of Type=notify is ready. The protocol is one datagram, which is
 * not worth linking libsystemd for. */
#pragma once

#include "base/base.h"

/* Takes the address out of the environment, so that no child inherits it. NULL if there is none. */
char *notify_take_address(void);
/* Does nothing with NULL. */
void notify_ready(const char *address);
