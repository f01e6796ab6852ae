/* The options that fill a job_filter. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/job_filter.h"

/* Each takes a list with commas. */
flag_setter filter_add_ids;    /* id_list */
flag_setter filter_add_states; /* state_set: names, codes or "all" */
flag_setter filter_add_names;  /* names, in any letter case */
flag_setter filter_add_users;  /* uids */
flag_setter filter_add_groups; /* gids */
flag_setter filter_add_me;     /* uids; takes no value */
