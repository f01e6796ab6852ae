#include "energy/meter/outbox.h"

#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/log.h"
#include "energy/spool.h"
#include "wire/frame.h"

static void free_page(void *data)
{
	outbox_page *page = data;
	g_free(page->ledger);
	g_bytes_unref(page->frame);
	g_free(page);
}

static void remove_page(meter_outbox *outbox, GList *link)
{
	outbox_page *page = link->data;
	g_autofree char *path = energy_spool_path(outbox->folder, page->ledger, page->sequence);
	if (unlink(path) == 0 && outbox->shared)
		log_error("dropped %s: no collector has taken it", path);
	outbox->bytes -= page->frame ? g_bytes_get_size(page->frame) : 0;
	g_queue_delete_link(&outbox->pages, link);
	free_page(page);
}

static void keep(meter_outbox *outbox, const EnergyPage *page)
{
	outbox_page *kept = g_new(outbox_page, 1);
	*kept = (outbox_page){ ++outbox->last_place, g_strdup(page->ledger), page->sequence };
	if (!outbox->shared) {
		kept->frame = frame_encode(MESSAGE(ENERGY_PAGE, energy_page, (EnergyPage *)page));
		outbox->bytes += g_bytes_get_size(kept->frame);
	}
	g_queue_push_tail(&outbox->pages, kept);
	while (outbox->pages.length > OUTBOX_MAX_PAGES || outbox->bytes > OUTBOX_MAX_BYTES) {
		if (!outbox->shared)
			log_error("dropped the oldest page, which the controller has not taken");
		remove_page(outbox, outbox->pages.head);
	}
}

meter_outbox *outbox_open(const char *folder, bool shared, const char *ledger)
{
	meter_outbox *outbox = g_new(meter_outbox, 1);
	*outbox = (meter_outbox){ g_strdup(folder), shared };
	g_autoptr(GPtrArray) paths = energy_spool_list(folder);
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		if (shared && !g_str_has_prefix(basename(path), ledger))
			continue;
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		const EnergyPage *page = energy_spool_read(pool, path, &error);
		if (page) {
			keep(outbox, page);
		} else if (!shared) {
			log_error("%s, so its page is lost", error->message);
			unlink(path);
		}
	}
	return outbox;
}

void outbox_free(meter_outbox *outbox)
{
	if (!outbox)
		return;
	g_queue_clear_full(&outbox->pages, free_page);
	g_free(outbox->folder);
	g_free(outbox);
}

static bool has(const meter_outbox *outbox, const EnergyPage *page)
{
	for (const GList *link = outbox->pages.tail; link; link = link->prev) {
		const outbox_page *kept = link->data;
		if (!strcmp(kept->ledger, page->ledger))
			return kept->sequence >= page->sequence;
	}
	return false;
}

bool outbox_add(meter_outbox *outbox, const EnergyPage *page, GError **error)
{
	if (has(outbox, page))
		return true;
	keep(outbox, page);
	return energy_spool_write(outbox->folder, page, error);
}

void outbox_commit(meter_outbox *outbox, const EnergyCommitted *committed)
{
	for (GList *link = outbox->pages.head, *next = NULL; link; link = next) {
		const outbox_page *page = link->data;
		next = link->next;
		if (strcmp(page->ledger, committed->ledger))
			continue;
		if (page->sequence > committed->sequence)
			return;
		remove_page(outbox, link);
	}
}
