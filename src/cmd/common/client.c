#include "cmd/common/client.h"

#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"

#define QUERY_RETRY_S 10
#define SUBMIT_RETRY_S 60
#define IN_JOB_RETRY_S 900 /* giving up there would cost the job its work */
#define ONE_OF_SEVERAL_RETRY_US (SECOND_US / 4)
#define ONE_OF_SEVERAL_TIMEOUT_US (5 * SECOND_US)
#define LEAST_TIMEOUT_US (2 * SECOND_US) /* even a client that retries nothing waits so long */

static int64_t retry_us(client_purpose purpose)
{
	uint32_t seconds =
		purpose == CLIENT_ASKS || purpose == CLIENT_PROBES ? QUERY_RETRY_S : SUBMIT_RETRY_S;
	if (getenv("SLURM_JOB_ID"))
		seconds = IN_JOB_RETRY_S;
	const char *setting = getenv("SLIPWAY_RETRY_SECONDS");
	if (setting && !number_parse_u32(setting, 0, UINT32_MAX, &seconds))
		report_info("SLIPWAY_RETRY_SECONDS=%s is not a number; using %u", setting, seconds);
	return seconds * SECOND_US;
}

static void tell(const char *text)
{
	report_info("%s", text);
}

static int start_idle_nest(const char *dir, GError **error)
{
	if (!nest_folder_exists(dir))
		return 0;
	return nest_folder_start(dir, error) ? 1 : -1;
}

/* Fills in what `settings` leave open. */
static client *open_for(client_settings settings, client_purpose purpose)
{
	bool own = false;
	g_autofree char *usual = settings.dir ? NULL : locate_cluster(&own);
	int64_t outage_us = retry_us(purpose);
	settings.dir = usual ? usual : settings.dir;
	settings.retry_us = purpose == CLIENT_PROBES ? 0 : outage_us;
	if (!settings.is_deadline)
		settings.timeout_us = MAX(outage_us, LEAST_TIMEOUT_US);
	settings.in_job = getenv("SLURM_JOB_ID") != NULL;
	settings.is_starting = purpose == CLIENT_STARTS;
	settings.tell = tell;
	settings.before_first_attempt = own && purpose == CLIENT_SUBMITS ? locate_start_own : NULL;
	settings.on_absence = purpose == CLIENT_STARTS ? NULL : start_idle_nest;
	return client_open(&settings);
}

client *client_new(const char *dir, client_purpose purpose)
{
	return open_for((client_settings){ dir }, purpose);
}

client *client_new_named(const named_cluster *cluster, client_purpose purpose, bool one_of_several)
{
	client *self = open_for((client_settings){ cluster->dir, cluster->name }, purpose);
	if (one_of_several)
		client_limit(self, ONE_OF_SEVERAL_RETRY_US, ONE_OF_SEVERAL_TIMEOUT_US);
	return self;
}

Message *client_ask_once(const char *dir, const Message *request, Message__BodyCase expected,
			 uint32_t seconds, arena *pool, GError **error)
{
	client_settings settings = { dir, .timeout_us = seconds * SECOND_US, .is_deadline = true };
	g_autoptr(client) link = open_for(settings, CLIENT_PROBES);
	return client_expect(link, request, expected, pool, error);
}
