/* The settings for a cluster of several hosts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	NESTED_NO,
	NESTED_ONCE,
	NESTED_AGAIN, /* the queue outlives the allocation */
	NESTED_IDLE,  /* such a queue, between allocations */
} nesting;

typedef struct {
	char *listen;            /* Listen: the controller's HOST[:PORT], or NULL */
	bool force_tls;          /* ForceTLS: steps use TLS even on one host */
	uint32_t agent_port;     /* AgentPort: of a joined node; 0 is any */
	nesting nested;          /* Nested */
	uint32_t nested_until_s; /* NestedUntil: a point in time, or 0 */
} network_config;

/* What a node's Remote key has said. */
typedef enum {
	WHERE_UNSAID,
	WHERE_HERE,
	WHERE_REMOTE,
} node_place;

bool network_is_remote(const network_config *settings, const char *node, node_place said);

static inline bool network_uses_tls(const network_config *settings)
{
	return settings->listen || settings->force_tls;
}

/* From SlurmdTimeout: after how many seconds of silence a link to the controller counts as lost. */
uint32_t network_silence_s(uint32_t node_timeout_s);
