/* A partition's own settings, for the table of nodes' fields. */
#pragma once

#include "format/field.h"

cell partition_name(const row *at);
cell partition_marked(const row *at);    /* "main*" for the default one */
cell partition_place(const row *at);     /* in the config */
cell partition_available(const row *at); /* "up", for sinfo */
cell partition_state(const row *at);     /* "UP", for scontrol */
cell partition_min_nodes(const row *at);
cell partition_max_nodes(const row *at);
cell partition_tier(const row *at);
cell partition_job_factor(const row *at);
cell partition_job_size(const row *at);
cell partition_max_time(const row *at);
cell partition_default_time(const row *at);
