/* scontrol reconfigure. cluster_config.c does the work. */
#include "base/log.h"
#include "config/saved_options.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/rpc/rpc.h"

/* A command on this host takes the files of --config in before it asks. One elsewhere cannot. */
static bool check_files(const controller *self, GError **error)
{
	bool changed = false;
	g_autoptr(saved_options) remembered = saved_options_load(self->dir, error);
	return remembered && saved_options_reread(remembered, &changed, error) &&
	       (!changed ||
		fail(error, ERROR_INVALID,
		     "%s has been edited; to apply that, run 'SLIPWAY_DIR=%s scontrol "
		     "reconfigure' on %s",
		     (char *)remembered->config_paths->pdata[0], self->dir, g_get_host_name()));
}

bool reconfigure_request(peer *from, Message *request, GError **error)
{
	if ((from->far && !check_files(from->controller, error)) ||
	    !cluster_config_reread(from->controller, error))
		return false;
	log_info("the config has been read again");
	turn_reply(from, MESSAGE_EMPTY(DONE, done));
	return true;
}
