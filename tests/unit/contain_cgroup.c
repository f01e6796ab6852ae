/* What can be tried on any host. tests/guest has the rest. */
#include "unit.h"

#include <sys/stat.h>

#include "node/contain/cgroup.h"
#include "node/contain/cgroup_root.h"

#define V1 "30 25 0:26 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
#define V2(root, place) "31 25 0:27 " root " " place " rw shared:9 - cgroup2 cgroup2 rw\n"

TEST(the_own_group_is_found_in_every_layout)
{
	static const char *const cases[][3] = {
		{ "0::/user.slice/a.scope\n", V2("/", "/sys/fs/cgroup"),
		  "/sys/fs/cgroup/user.slice/a.scope" },
		{ "4:memory:/x\n0::/\n", V1 V2("/", "/sys/fs/cgroup/unified"),
		  "/sys/fs/cgroup/unified" },
		{ "0::/docker/1/sub\n", V2("/docker/1", "/my\\040groups"), "/my groups/sub" },
		{ "0::/docker/12\n", V2("/docker/1", "/sys/fs/cgroup"), "none" },
		{ "0::/../outside\n", V2("/", "/sys/fs/cgroup"), "none" },
		{ "4:memory:/x\n", V1, "none" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		char *found = cgroup_locate(cases[i][0], cases[i][1], NULL);
		assert_text(found ? found : g_strdup("none"), cases[i][2]);
	}
}

TEST(a_key_is_read_from_its_own_line)
{
	write_file("memory.events", "oom 7\noom_kill 3\noom_group_kill 9\n");
	uint64_t value = 0;
	assert_true(cgroup_read_key(".", "memory.events", "oom_kill", &value));
	assert_int_equal(value, 3);
	assert_false(cgroup_read_key(".", "memory.events", "kill", &value));
}

TEST(the_group_of_memory_is_that_of_v1_if_there_is_one)
{
	assert_text(cgroup_locate_memory("4:memory:/x\n0::/y\n", V1 V2("/", "/unified")),
		    "/sys/fs/cgroup/memory/x");
	assert_text(cgroup_locate_memory("0::/y\n", V2("/", "/unified")), "/unified/y");
}

TEST(the_limit_on_memory_is_the_lowest_from_the_group_up)
{
	assert_int_equal(g_mkdir_with_parents("slice/unit/leaf", 0700), 0);
	write_file("slice/unit/leaf/memory.max", "max\n");
	assert_true(cgroup_memory_limit("./slice/unit/leaf") == UINT64_MAX);
	write_file("slice/unit/memory.max", "9000\n");
	write_file("slice/memory.max", "5000\n");
	assert_int_equal(cgroup_memory_limit("./slice/unit/leaf"), 5000);
	write_file("slice/memory.stat", "rss 1\nhierarchical_memory_limit 3000\n");
	assert_int_equal(cgroup_memory_limit("./slice"), 3000);
}

TEST(a_folder_that_is_no_cgroup_is_never_abandoned)
{
	assert_int_equal(mkdir("slipway-n1-0", 0700), 0);
	cgroup_root_remove("./slipway-n1-0");
	assert_int_equal(rmdir("slipway-n1-0"), 0);
}
