/* What a joined host makes of the config that its controller offers. */
#include "unit.h"

#include "config/config.h"
#include "config/folder.h"

#define NODE "NodeName=a\n"

static config *kept(const char *offered, GError **error)
{
	g_autofree char *text = sharing_config_of_host(".", offered, error);
	g_autoptr(config_lines) list = config_lines_new();
	return text && config_lines_add_text(list, "kept", text, error)
		       ? config_from_lines(list, error)
		       : NULL;
}

static int forget_host_file(void **state)
{
	unlink("host.conf");
	return 0;
}

#define HOST_TEST(name) TEST_WITH(name, void *unused, forget_host_file, NULL)

HOST_TEST(a_host_of_one_user_takes_all_of_it)
{
	g_autoptr(config) settings = kept(NODE "Prolog=/theirs\n", NULL);
	assert_string_equal(settings->prolog, "/theirs");
	assert_false(settings->sharing.shared);
}

HOST_TEST(no_spelling_gives_a_shared_host_a_path)
{
	write_file("more.conf", "Epilog=/theirs\n");
	g_autoptr(config) settings =
		kept(NODE "SharedCluster=YES\nKillWait=7 pRoLoG=\"/theirs\"\nInclude more.conf\n"
			  "NvmlLibrary=/theirs.so EnergySysfsRoot=/theirs\nAllowRootJobs=\\\nYES\n",
		     NULL);
	assert_int_equal(settings->kill_wait_s, 7);
	assert_null(settings->prolog);
	assert_null(settings->epilog);
	assert_string_equal(settings->energy.nvml_library, "libnvidia-ml.so.1");
	assert_string_equal(settings->energy.sysfs_root, "/sys");
	assert_false(settings->sharing.root_jobs);
}

HOST_TEST(a_shared_host_stays_shared)
{
	config_free(kept(NODE "SharedCluster=YES\n", NULL));
	g_autoptr(config) settings = kept(NODE "SharedCluster=NO\nProlog=/theirs\n", NULL);
	assert_true(settings->sharing.shared);
	assert_null(settings->prolog);
}

HOST_TEST(its_own_file_holds_only_its_own_keys)
{
	g_autoptr(GError) error = NULL;
	assert_true(folder_write("host.conf", "Prolog=/own\nKillWait=1\n", NULL));
	assert_null(kept(NODE, &error));
	assert_string_equal(error->message,
			    "./host.conf:2: KillWait is for the controller's config to set");
}
