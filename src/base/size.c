#include "base/size.h"

#include "base/number.h"

static const char units[] = "KMGTP";

bool size_parse_mb(const char *text, uint64_t *mb)
{
	uint64_t thousandths = 0;
	if (!number_scan_decimal(&text, SIZE_MAX_MB, &thousandths))
		return false;
	const char *unit = strchr(units, *text ? g_ascii_toupper(*text++) : 'M');
	if (!unit || (*text && g_ascii_strcasecmp(text, "B") && g_ascii_strcasecmp(text, "iB")))
		return false;
	uint64_t kb_thousandths = 0;
	if (__builtin_mul_overflow(thousandths, UINT64_C(1) << (10 * (unit - units)),
				   &kb_thousandths))
		return false;
	uint64_t parsed = divide_up(kb_thousandths, UINT64_C(1024) * 1000);
	if (parsed > SIZE_MAX_MB)
		return false;
	*mb = parsed;
	return true;
}

char *size_format_mb(uint64_t mb)
{
	if (!mb)
		return g_strdup("0");
	/* Like Slurm, move to the next unit only while that gives a whole number or a half. */
	const char *unit = &units[1];
	for (; mb >= 1024 && mb % 512 == 0 && unit[1]; unit++) {
		if (mb % 1024)
			return g_strdup_printf("%" PRIu64 ".50%c", mb / 1024, unit[1]);
		mb /= 1024;
	}
	return g_strdup_printf("%" PRIu64 "%c", mb, *unit);
}
