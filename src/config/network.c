/* The settings for a cluster of several hosts. */

#include "config/keys.h"

/* Below the first, a busy host would be taken for a lost one. */
#define SHORTEST_SILENCE_S 3
#define LONGEST_SILENCE_S 30

static bool parse_remote(const key *row, const char *text, void *field, GError **error)
{
	bool remote = false;
	if (!value_flag.parse(row, text, &remote, error))
		return false;
	*(node_place *)field = remote ? WHERE_REMOTE : WHERE_HERE;
	return true;
}

static const char *const nesting_names[] = {
	[NESTED_NO] = "NO",
	[NESTED_ONCE] = "ONCE",
	[NESTED_AGAIN] = "AGAIN",
	[NESTED_IDLE] = "IDLE",
	NULL,
};

static const value_type remote = { parse_remote };

const key network_keys[] = {
	{ "AgentPort", CLUSTER(network.agent_port), &value_number, "0", 0, UINT16_MAX },
	{ "ForceTLS", CLUSTER(network.force_tls), &value_flag, "NO" },
	{ "Listen", CLUSTER(network.listen), &value_text },
	{ "Nested", CLUSTER(network.nested), &value_choice, "NO", .words = nesting_names },
	{ "NestedUntil", CLUSTER(network.nested_until_s), &value_number, "0", 0, UINT32_MAX },
	{ "Remote", NODE(place), &remote },
	{ 0 },
};

bool network_is_remote(const network_config *settings, const char *node, node_place said)
{
	if (settings->nested == NESTED_IDLE)
		return true;
	if (said != WHERE_UNSAID)
		return said == WHERE_REMOTE;
	const char *host = g_get_host_name();
	g_autofree char *short_name = g_strndup(host, strcspn(host, "."));
	return settings->listen && strcmp(node, host) && strcmp(node, short_name);
}

uint32_t network_silence_s(uint32_t node_timeout_s)
{
	return CLAMP(node_timeout_s, SHORTEST_SILENCE_S, LONGEST_SILENCE_S);
}
