/* A step's usage as a message, and back. */
#pragma once

#include "core/job/usage.h"
#include "wire/message.h"

Usage *usage_to_message(const step_usage *used, arena *pool);
step_usage usage_from_message(const Usage *said);
