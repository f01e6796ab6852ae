/* The cells about energy. Where nothing was metered they have no value, rather than one of 0. */
#pragma once

#include "format/field.h"

/* Of a job or a step. */
cell energy_consumed(const row *at);
cell energy_consumed_raw(const row *at);
cell energy_method(const row *at);
cell energy_coverage(const row *at);
/* ",energy=JOULES", or nothing. */
void energy_append_tres(const row *at, GString *text);

/* The lines of `scontrol show node` about one node's power. */
void energy_append_watts(const row *at, GString *text);
