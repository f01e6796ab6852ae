#include "cli/command.h"
#include "cli/report.h"

int metrics_main(int argc, char **argv)
{
	report_error("this command is not written yet");
	return 2;
}
