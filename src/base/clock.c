#include "base/clock.h"

#include <time.h>

#include "base/number.h"

uint64_t clock_ms_until(int64_t when_us)
{
	int64_t now_us = clock_now_us();
	return when_us > now_us ? divide_up((uint64_t)(when_us - now_us), 1000) : 0;
}

char *clock_format(int64_t when_us)
{
	time_t seconds = when_us / SECOND_US;
	struct tm local;
	char text[64];
	if (!localtime_r(&seconds, &local) || !strftime(text, sizeof(text), "%FT%T", &local))
		return g_strdup("Unknown");
	return g_strdup(text);
}
