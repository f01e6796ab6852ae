/* Mail to a job's owner. */
#pragma once

#include "controller/state.h"

void mail_send(controller *self, const effect *what);
/* Refuses an address that a mail program would misread. Warns if none can be sent. */
bool mail_check(const controller *self, const JobSpec *spec, char **warning, GError **error);
