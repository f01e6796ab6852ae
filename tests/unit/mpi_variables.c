#include "unit.h"

#include "mpi/variables.h"

static const wireup_step virtual_node = { .protocols = WIREUP_DEFAULT,
					  .scratch_dir = "/outer",
					  .shares_host = true,
					  .oversubscribed = true };

static void prepare(environment *env, const wireup_step *step)
{
	variables_forget_enclosing_step(env);
	variables_add_defaults(env, step);
}

TEST(the_users_settings_win)
{
	g_autoptr(environment) env = environment_from_strv((char *[]){
		"UCX_NET_DEVICES=mlx5_0:1", "OMPI_MCA_btl_tcp_if_exclude=docker0",
		"OMPI_MCA_mpi_yield_when_idle=0", "PMIX_MCA_ptl_base_verbose=5", NULL });
	prepare(env, &virtual_node);
	assert_string_equal(environment_get(env, "UCX_NET_DEVICES"), "mlx5_0:1");
	assert_string_equal(environment_get(env, "OMPI_MCA_mpi_yield_when_idle"), "0");
	assert_string_equal(environment_get(env, "PMIX_MCA_ptl_base_verbose"), "5");
	assert_null(environment_get(env, "OMPI_MCA_btl_tcp_if_include"));
	assert_string_equal(environment_get(env, "MPIR_CVAR_PMI_VERSION"), "1");
}

TEST(a_step_inside_another_gets_defaults_of_its_own)
{
	g_autoptr(environment) env = environment_new();
	prepare(env, &virtual_node);
	assert_string_equal(environment_get(env, "OMPI_MCA_btl_tcp_if_include"), "lo");
	environment_set(env, "UCX_NET_DEVICES", "eth1");
	environment_set(env, "PMI_FD", "3");
	environment_set(env, "PMIX_SERVER_URI41", "outer");

	wireup_step inner = virtual_node;
	inner.scratch_dir = "/inner";
	inner.spans_hosts = true;
	prepare(env, &inner);
	assert_string_equal(environment_get(env, "OMPI_MCA_btl_vader_backing_directory"), "/inner");
	assert_null(environment_get(env, "OMPI_MCA_btl_tcp_if_include"));
	assert_string_equal(environment_get(env, "UCX_NET_DEVICES"), "eth1");
	assert_null(environment_get(env, "PMI_FD"));
	assert_null(environment_get(env, "PMIX_SERVER_URI41"));
}
