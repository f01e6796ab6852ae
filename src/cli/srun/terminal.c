#include "cli/srun/terminal.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved;
static bool is_raw;

bool terminal_read_size(Terminal *size)
{
	struct winsize window;
	terminal__init(size);
	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &window) < 0)
		return false;
	size->rows = window.ws_row;
	size->columns = window.ws_col;
	return true;
}

void terminal_make_raw(void)
{
	if (!is_raw && tcgetattr(STDIN_FILENO, &saved) < 0)
		return;
	struct termios raw = saved;
	cfmakeraw(&raw);
	is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

void terminal_restore(void)
{
	if (is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &saved);
	is_raw = false;
}

bool terminal_is_raw(void)
{
	return is_raw;
}
