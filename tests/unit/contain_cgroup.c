/* What can be tried on any host. tests/guest has the rest. */
#include "scratch.h"

#include <sys/stat.h>

#include "contain/cgroup.h"
#include "contain/territory.h"

#define V1 "30 25 0:26 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
#define V2(root, place) "31 25 0:27 " root " " place " rw shared:9 - cgroup2 cgroup2 rw\n"

static void the_own_group_is_found_in_every_layout(void **state)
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

static void a_key_is_read_from_its_own_line(void **state)
{
	write_file("memory.events", "oom 7\noom_kill 3\noom_group_kill 9\n");
	uint64_t value = 0;
	assert_true(cgroup_read_key(".", "memory.events", "oom_kill", &value));
	assert_int_equal(value, 3);
	assert_false(cgroup_read_key(".", "memory.events", "kill", &value));
}

static void a_folder_that_is_no_cgroup_is_never_abandoned(void **state)
{
	assert_int_equal(mkdir("slipway-n1-0", 0700), 0);
	territory_abandon("./slipway-n1-0");
	assert_int_equal(rmdir("slipway-n1-0"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_own_group_is_found_in_every_layout),
		cmocka_unit_test(a_key_is_read_from_its_own_line),
		cmocka_unit_test(a_folder_that_is_no_cgroup_is_never_abandoned),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
