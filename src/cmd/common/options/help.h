/* --help and --usage, from the table, on standard output. */
#pragma once

#include "cmd/common/options/table.h"

void help_print(request_command command);
void help_print_usage(request_command command);
void help_print_option(const option_row *row, request_command command);
