/* usage: counter FILE RANGE_UJ IDLE_WATTS CPU_WATTS
 *
 * A stand-in for a RAPL counter that follows the host's real load: so many watts, and so many more
 * for each busy CPU. FILE becomes a FIFO, and the value is worked out when it is opened. So it is
 * as fresh as a real counter's, however busy the host is. */
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static double busy_us(void)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/proc/stat", &text, NULL, NULL))
		abort();
	char *at = text + strlen("cpu");
	double ticks = 0;
	for (int column = 0; column < 7; column++) {
		double value = g_ascii_strtod(at, &at);
		ticks += column == 3 || column == 4 ? 0 : value; /* idle and iowait */
	}
	return ticks * G_USEC_PER_SEC / (double)sysconf(_SC_CLK_TCK);
}

/* Each reader gets a FIFO of its own, so none reads what was meant for the one before. */
static void renew(const char *path)
{
	g_autofree char *draft = g_strconcat(path, "~", NULL);
	unlink(draft);
	if (mkfifo(draft, 0644) < 0 || rename(draft, path) < 0)
		exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	uint64_t range_uj = g_ascii_strtoull(argv[2], NULL, 10);
	double idle_watts = g_ascii_strtod(argv[3], NULL);
	double cpu_watts = g_ascii_strtod(argv[4], NULL);
	int64_t start_us = g_get_monotonic_time();
	double start_busy_us = busy_us();
	signal(SIGPIPE, SIG_IGN);
	renew(argv[1]);
	for (int fd = 0; (fd = open(argv[1], O_WRONLY | O_CLOEXEC)) >= 0; close(fd)) {
		renew(argv[1]);
		double energy_uj = idle_watts * (double)(g_get_monotonic_time() - start_us) +
				   cpu_watts * (busy_us() - start_busy_us);
		dprintf(fd, "%" PRIu64 "\n", (uint64_t)energy_uj % range_uj);
	}
	return EXIT_FAILURE;
}
