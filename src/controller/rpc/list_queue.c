/* A brief listing of the queue, straight from the core. It is what squeue and scancel mostly need,
 * at a tenth of the cost of whole records. Each page waits for the commit of what it shows, and for
 * the client to have read the one before. */
#include "base/hostlist.h"
#include "base/limits.h"
#include "controller/commit.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/job/array.h"
#include "core/sched/scheduler.h"

#define PAGE_LINES 1024

typedef struct {
	uint64_t order; /* as the store's */
	uint32_t id;
} place;

struct brief {
	peer *to;
	GArray *places;
	guint sent;
	bool in_turn;
};

/* In its user's bytes in flight: the places, and a page that is yet to be made. */
static size_t cost_of(const struct brief *self)
{
	return self->places->len * sizeof(place) +
	       (self->places->len > PAGE_LINES ? PAGE_BYTES : 0);
}

static void describe_rest(JobLine *line, const job *source, arena *pool)
{
	JobLineRest *rest = line->rest = message_new(pool, job_line_rest);
	const char **names = arena_array(pool, const char *, source->share_count);
	line->nodes = job_has_started(source) ? source->share_count : line->nodes;
	line->cpus = job_has_started(source) ? 0 : line->cpus;
	for (uint32_t i = 0; i < source->share_count; i++) {
		names[i] = source->shares[i].node->name;
		line->cpus += bitset_count(&source->shares[i].held.cpus);
	}
	rest->nodelist = arena_adopt(pool, hostlist_fold(names, source->share_count));
	rest->explanation = source->explanation;
	rest->start_us = source->start_us;
	rest->end_us = source->end_us;
	rest->suspended_since_us = source->suspended_since_us;
	rest->suspended_us = source->suspended_us;
	rest->het_leader = source->het_size ? source->leader->id : 0;
	rest->het_offset = source->het_offset;
	rest->array = source->array ? records_array_part(source, pool) : NULL;
}

static JobLine *describe(core *state, const job *source, arena *pool)
{
	JobLine *line = message_new(pool, job_line);
	line->id = source->id;
	line->uid = source->uid;
	line->name = source->spec->name;
	line->partition = (char *)job_partition(source);
	line->state = source->suspended_since_us ? JOB_SUSPENDED : source->state;
	line->reason = policy_reason(state, source);
	line->priority = policy_priority(state, source);
	line->nodes = source->resolved.least_nodes;
	line->cpus = source->resolved.least_cpus;
	line->time_limit_s = job_time_limit_s(source);
	line->submit_us = source->submit_us;
	if (source->state != JOB_PENDING || source->explanation || source->het_size ||
	    source->array)
		describe_rest(line, source, pool);
	return line;
}

static void on_page_sent(void *context, bool committed)
{
	peer *to = ((struct brief *)context)->to;
	to->brief->in_turn = false;
	if (!committed)
		to->brief->sent = to->brief->places->len;
	list_queue_resume(to);
}

static void send_page(struct brief *self)
{
	controller *owner = self->to->controller;
	g_autoptr(arena) pool = arena_new();
	JobPage page = JOB_PAGE__INIT;
	page.lines = arena_array(pool, JobLine *, MIN(self->places->len, PAGE_LINES));
	size_t bytes = 0;
	while (self->sent < self->places->len && page.n_lines < PAGE_LINES && bytes < PAGE_BYTES) {
		uint32_t id = g_array_index(self->places, place, self->sent++).id;
		const job *source = core_find_job(owner->core, id, NULL);
		if (!source)
			continue;
		JobLine *line = page.lines[page.n_lines++] = describe(owner->core, source, pool);
		/* Without a rest, only its texts can be large, and this is the hot path of squeue.
		 */
		bytes += line->rest ? job_line__get_packed_size(line)
				    : strlen(line->name) + strlen(line->partition);
	}
	page.last = self->sent == self->places->len;
	turn_reply(self->to, MESSAGE(JOB_PAGE, job_page, &page));
	self->in_turn = true;
	turn_defer(owner, on_page_sent, self);
	loop_timer_after(owner->wake, 0);
}

void list_queue_resume(peer *who)
{
	struct brief *self = who->brief;
	if (!self || self->in_turn)
		return;
	if (!who->link || self->sent == self->places->len) {
		who->use->bytes -= cost_of(self);
		g_array_unref(self->places);
		g_clear_pointer(&who->brief, g_free);
		peer_unref(who);
	} else if (link_backlog(who->link) == 0) {
		send_page(self);
	}
}

static int by_order(const void *a, const void *b)
{
	const place *left = a;
	const place *right = b;
	if (left->order != right->order)
		return left->order < right->order ? -1 : 1;
	return left->id < right->id ? -1 : 1;
}

static bool is_wanted(const JobQuery *query, const job *each)
{
	bool wanted = query->n_uids == 0;
	for (size_t i = 0; i < query->n_uids; i++)
		wanted |= query->uids[i] == each->uid;
	bool named = query->n_names == 0;
	for (size_t i = 0; i < query->n_names; i++)
		named |= !g_ascii_strcasecmp(query->names[i], each->spec->name);
	return wanted && named;
}

void list_queue_start(peer *from, const JobQuery *query)
{
	GHashTable *jobs = core_jobs(from->controller->core);
	struct brief *self = from->brief = g_new(struct brief, 1);
	*self = (struct brief){ peer_ref(from), g_array_new(FALSE, FALSE, sizeof(place)) };
	GHashTableIter all;
	g_hash_table_iter_init(&all, jobs);
	for (const job *each = NULL; g_hash_table_iter_next(&all, NULL, (void **)&each);) {
		place found = { (uint64_t)each->id << 32, each->id };
		if (each->array)
			found.order = (uint64_t)each->array->id << 32 |
				      (each->is_task ? job_task(each) : UINT32_MAX);
		if (is_wanted(query, each))
			g_array_append_val(self->places, found);
	}
	g_array_sort(self->places, by_order);
	from->use->bytes += cost_of(self);
	send_page(self);
}
