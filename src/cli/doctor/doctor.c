#include "cli/command.h"
#include "cli/report.h"

int doctor_main(int argc, char **argv)
{
	report_error("this command is not written yet");
	return 2;
}
