/* The batches that have been closed and not yet committed, oldest first. */
#include "energy/meter/internal.h"

#include <unistd.h>

#include "base/log.h"
#include "energy/spool.h"
#include "wire/frame.h"

static void free_batch(void *data)
{
	outbox_batch *batch = data;
	g_free(batch->ledger);
	g_bytes_unref(batch->frame);
	g_free(batch);
}

static void remove_batch(meter_outbox *outbox, GList *link)
{
	outbox_batch *batch = link->data;
	g_autofree char *path = energy_spool_path(outbox->folder, batch->ledger, batch->sequence);
	if (unlink(path) == 0 && outbox->shared)
		log_error("dropped %s: no collector has taken it", path);
	outbox->bytes -= batch->frame ? g_bytes_get_size(batch->frame) : 0;
	g_queue_delete_link(&outbox->batches, link);
	free_batch(batch);
}

static void keep(meter_outbox *outbox, const EnergyBatch *batch)
{
	outbox_batch *kept =
		NEW(outbox_batch, ++outbox->last_place, g_strdup(batch->ledger), batch->sequence);
	if (!outbox->shared) {
		kept->frame =
			frame_encode(MESSAGE(ENERGY_BATCH, energy_batch, (EnergyBatch *)batch));
		outbox->bytes += g_bytes_get_size(kept->frame);
	}
	g_queue_push_tail(&outbox->batches, kept);
	while (outbox->batches.length > OUTBOX_MAX_BATCHES || outbox->bytes > OUTBOX_MAX_BYTES) {
		if (!outbox->shared)
			log_error("dropped the oldest batch, which the controller has not taken");
		remove_batch(outbox, outbox->batches.head);
	}
}

meter_outbox *outbox_open(const char *folder, bool shared, const char *ledger)
{
	meter_outbox *outbox = NEW(meter_outbox, g_strdup(folder), shared);
	g_autoptr(GPtrArray) paths = energy_spool_list(folder);
	FOR_POINTERS (const char *, path, paths) {
		if (shared && !g_str_has_prefix(basename(path), ledger))
			continue;
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		const EnergyBatch *batch = energy_spool_read(pool, path, &error);
		if (batch) {
			keep(outbox, batch);
		} else if (!shared) {
			log_error("%s, so its batch is lost", error->message);
			unlink(path);
		}
	}
	return outbox;
}

void outbox_free(meter_outbox *outbox)
{
	if (!outbox)
		return;
	g_queue_clear_full(&outbox->batches, free_batch);
	g_free(outbox->folder);
	g_free(outbox);
}

static bool has(const meter_outbox *outbox, const EnergyBatch *batch)
{
	for (const GList *link = outbox->batches.tail; link; link = link->prev) {
		const outbox_batch *kept = link->data;
		if (!strcmp(kept->ledger, batch->ledger))
			return kept->sequence >= batch->sequence;
	}
	return false;
}

bool outbox_add(meter_outbox *outbox, const EnergyBatch *batch, GError **error)
{
	if (has(outbox, batch))
		return true;
	keep(outbox, batch);
	return energy_spool_write(outbox->folder, batch, error);
}

void outbox_commit(meter_outbox *outbox, const EnergyCommitted *committed)
{
	for (GList *link = outbox->batches.head, *next = NULL; link; link = next) {
		const outbox_batch *batch = link->data;
		next = link->next;
		if (strcmp(batch->ledger, committed->ledger))
			continue;
		if (batch->sequence > committed->sequence)
			return;
		remove_batch(outbox, link);
	}
}
