/* What a request has to be, whichever program has made it. The commands check what they have built,
 * and the controller checks all that it gets, and each specification that an update has changed. */
#pragma once

#include "wire/message.h"

/* `size` is that of its frame. */
bool validate_request(const Message *request, size_t size, GError **error);
bool validate_spec(const JobSpec *spec, GError **error);
