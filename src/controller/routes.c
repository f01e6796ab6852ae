/* A step whose nodes and caller all belong to one cluster folder keeps to Unix sockets. Any other
 * uses TLS on every link.
 *
 * A step's key is an HMAC of its id under a secret that only the controller's store has. So it
 * is the same after a restart, and is in no record that a listing could show. */

#include "controller/network.h"
#include "wire/dial.h"
#include "wire/tcp.h"

#define LOOPBACK "127.0.0.1"

StepAccess *routes_access(const controller *self, work_key key, arena *pool)
{
	const char *secret = self->step_secret;
	if (!network_uses_tls(&self->config->network))
		return NULL;
	StepAccess *access = message_new(pool, step_access);
	access->silence_s = MAX(self->config->node_timeout_s, network_silence_s(0));
	access->key = (ProtobufCBinaryData){ TLS_KEY_BYTES, arena_alloc(pool, TLS_KEY_BYTES) };
	g_autofree char *id = g_strdup_printf("%u.%u.%u", key.job, key.attempt, key.step);
	g_autoptr(GHmac) sum =
		g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
	g_hmac_update(sum, (const guchar *)id, -1);
	g_hmac_get_digest(sum, access->key.data, &access->key.len);
	return access;
}

static const node_location *place_of(const controller *self, const NodeAlloc *alloc)
{
	return g_hash_table_lookup(self->network->places, alloc->node);
}

/* By the job's nodes, not the step's, because ranks may spawn others on any of them. */
Spread *routes_spread(const controller *self, JobRecord *const *jobs, size_t count, arena *pool)
{
	if (!self->network->tls_listener)
		return NULL;
	Spread *spread = message_new(pool, spread);
	g_autoptr(GHashTable) machines = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < jobs[i]->n_allocs; k++) {
			const node_location *place = place_of(self, jobs[i]->allocs[k]);
			if (!place)
				continue;
			const node_location *other = g_hash_table_lookup(machines, place->machine);
			spread->shares_host |= other && other != place;
			g_hash_table_insert(machines, place->machine, (void *)place);
		}
	}
	spread->spans_hosts = g_hash_table_size(machines) > 1;
	return spread;
}

/* The controller's host as the others know it. A listener on every address has no one name. */
static const char *home_host(const peer *caller, const StepGranted *granted)
{
	const controller *self = caller->controller;
	for (size_t i = 0; i < granted->n_parts; i++) {
		const StepRecord *record = granted->parts[i]->step;
		for (size_t k = 0; k < record->n_allocs; k++) {
			const node_location *place = place_of(self, record->allocs[k]);
			if (place && place->own_host)
				return place->own_host;
		}
	}
	if (caller->far)
		return caller->far->own_host;
	const char *host = self->network->host;
	return host && !tcp_is_wildcard(host) ? host : LOOPBACK;
}

static bool keeps_to_folder(const peer *caller, const StepGranted *granted)
{
	for (size_t i = 0; i < granted->n_parts; i++) {
		const StepRecord *record = granted->parts[i]->step;
		for (size_t k = 0; k < record->n_allocs; k++) {
			const node_location *place =
				place_of(caller->controller, record->allocs[k]);
			if (caller->far ? strcmp(caller->far->name, record->allocs[k]->node) != 0
					: place && place->host)
				return false;
		}
	}
	return true;
}

static void route_over_tls(const controller *self, StepPart *part, const char *home, arena *pool)
{
	part->access = routes_access(
		self, (work_key){ part->job->id, part->job->attempt, part->step->id }, pool);
	for (size_t i = 0; i < part->n_addresses; i++) {
		const node_location *place = place_of(self, part->step->allocs[i]);
		if (place && place->port)
			part->addresses[i] = arena_adopt(
				pool, dial_address(place->host ? place->host : home, place->port));
	}
}

void routes_describe(const peer *caller, StepGranted *granted, arena *pool)
{
	const controller *self = caller->controller;
	if (!network_uses_tls(&self->config->network) || !granted->n_parts)
		return;
	bool is_local = keeps_to_folder(caller, granted);
	const char *home = home_host(caller, granted);
	JobRecord **jobs = arena_array(pool, JobRecord *, granted->n_parts);
	for (size_t i = 0; i < granted->n_parts; i++)
		jobs[i] = granted->parts[i]->job;
	Spread *spread = routes_spread(self, jobs, granted->n_parts, pool);
	if (spread && !is_local) {
		const node_location *first = place_of(self, granted->parts[0]->step->allocs[0]);
		spread->launch_host = caller->far ? caller->far->host : (char *)home;
		spread->first_host = first && first->host ? first->host : (char *)home;
	}
	for (size_t i = 0; i < granted->n_parts; i++) {
		granted->parts[i]->spread = spread;
		if (!is_local || self->config->network.force_tls)
			route_over_tls(self, granted->parts[i], home, pool);
	}
}
