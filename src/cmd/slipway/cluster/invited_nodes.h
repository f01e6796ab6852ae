/* The hosts that a cluster has invited, from the side of its controller's folder. */
#pragma once

#include "config/keyring.h"
#include "config/saved_options.h"
#include "wire/message.h"

/* Gives the host a key unless it has one, declares it as a node of the size in `given` unless it is
 * a login node, and tells the controller. Returns the token. */
char *invited_nodes_add(const char *dir, const char *name, key_kind kind,
			const saved_options *given, GError **error);
bool invited_nodes_revoke(const char *dir, const char *name, GError **error);

/* Where the controller of `dir` can be reached, in the order in which to try. */
GStrv invited_nodes_endpoints(const char *dir, const config *settings, GError **error);
char *invited_nodes_token(const keyring_entry *entry, GStrv endpoints);
