/* `slipwayd meter grant GROUP`. The kernel keeps RAPL to root, because fine readings can leak what
 * other processes compute. */
#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "energy/meter/internal.h"
#include "energy/sources/sysfs.h"

#define RULE_FILE "etc/udev/rules.d/70-slipway-rapl.rules"
/* By number, since a directory service may not be up when the rule runs. */
#define RULE                                                                                       \
	"# From 'slipwayd meter grant': the group %u may read the RAPL energy counters.\n"         \
	"ACTION==\"add|change\", SUBSYSTEM==\"powercap\", KERNEL==\"intel-rapl*:*\", "             \
	"TEST==\"energy_uj\", RUN+=\"/bin/chgrp %u /sys%%p/energy_uj\", "                          \
	"RUN+=\"/bin/chmod 0440 /sys%%p/energy_uj\"\n"

static bool find_group(const char *name, uint32_t *gid, GError **error)
{
	const struct group *entry = getgrnam(name);
	if (entry)
		*gid = entry->gr_gid;
	return entry || number_parse_u32(name, 0, UINT32_MAX - 1, gid) ||
	       fail(error, ERROR_INVALID, "there is no group '%s'", name);
}

static bool write_rule(const char *path, uint32_t gid, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *rule = g_strdup_printf(RULE, gid, gid);
	umask(022);
	if (g_mkdir_with_parents(folder, 0755) < 0 || access(folder, W_OK) < 0)
		return fail_errno(error, "cannot write %s, which takes root", path);
	return g_file_set_contents(path, rule, -1, error);
}

bool meter_grant(const char *group, const char *root, GError **error)
{
	uint32_t gid = 0;
	g_autofree char *rule = g_build_filename(root, RULE_FILE, NULL);
	if (!find_group(group, &gid, error) || !write_rule(rule, gid, error))
		return false;
	unsigned count = 0;
	g_autoptr(GPtrArray) zones = sysfs_list(root, "sys/class/powercap", "intel-rapl");
	for (guint i = 0; i < zones->len; i++) {
		g_autofree char *counter = g_build_filename(zones->pdata[i], "energy_uj", NULL);
		if (chown(counter, (uid_t)-1, gid) == 0 && chmod(counter, 0440) == 0)
			count++;
		else if (errno != ENOENT)
			return fail_errno(error, "cannot give %s to the group", counter);
	}
	printf("The group %s may now read %u RAPL counters. %s does the same at each boot.\n",
	       group, count, rule);
	return true;
}
