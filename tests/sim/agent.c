/* A made-up agent, which keeps to the same rules as src/node/agent. A link delivers in order,
 * however late, and loses what is on it when it breaks. */
#include <signal.h>
#include <sys/wait.h>

#include "world.h"

#define EACH(type, name, array)                                                                    \
	for (typeof(type) *(name) = (void *)(array)->data;                                         \
	     (array)->len && (name) < (typeof(name))(void *)(array)->data + (array)->len;          \
	     (name)++)

void agent_init(made_up_agent *self, world *owner, uint32_t index)
{
	*self = (made_up_agent){ owner,
				 index,
				 .jobs = g_array_new(FALSE, FALSE, sizeof(made_up_job)),
				 .steps = g_array_new(FALSE, FALSE, sizeof(made_up_step)),
				 .orders = g_array_new(FALSE, FALSE, sizeof(note)),
				 .reports = g_array_new(FALSE, FALSE, sizeof(note)),
				 .said = g_array_new(FALSE, FALSE, sizeof(note)) };
}

void agent_clear(made_up_agent *self)
{
	GArray *arrays[] = { self->jobs, self->steps, self->orders, self->reports, self->said };
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
}

static bool same_job(work_key a, work_key b)
{
	return a.job == b.job && a.attempt == b.attempt;
}

static void report(made_up_agent *self, note what)
{
	what.node = self->index;
	what.link = self->link;
	if (self->connected)
		g_array_append_val(self->reports, what);
	g_array_append_val(self->said, what);
}

static made_up_job *ensure_job(made_up_agent *self, work_key key)
{
	EACH (made_up_job, each, self->jobs) {
		if (same_job(each->key, key))
			return each;
	}
	made_up_job made = { { key.job, key.attempt }, .deadline_us = TIME_NEVER };
	g_array_append_val(self->jobs, made);
	return &g_array_index(self->jobs, made_up_job, self->jobs->len - 1);
}

static made_up_step *find_step(const made_up_agent *self, work_key key)
{
	EACH (made_up_step, each, self->steps) {
		if (same_job(each->key, key) && each->key.step == key.step)
			return each;
	}
	return NULL;
}

/* Returns whether any was running. */
static bool tell_steps(made_up_agent *self, work_key key, end_cause cause)
{
	bool any = false;
	EACH (made_up_step, each, self->steps) {
		if (!same_job(each->key, key) || each->finished)
			continue;
		any = true;
		each->told = each->told ? each->told : cause;
	}
	return any;
}

static void review_release(made_up_agent *self, work_key key)
{
	made_up_job *owner = ensure_job(self, key);
	if (!owner->releasing || tell_steps(self, key, owner->cause) || !self->connected)
		return;
	report(self, (note){ REPORT_RELEASED, owner->key });
	g_array_remove_index(self->jobs, (guint)(owner - (made_up_job *)(void *)self->jobs->data));
}

static void finish(made_up_agent *self, made_up_step *target, int wait_status)
{
	target->finished = true;
	target->wait_status = wait_status;
	target->end_us = self->world->now_us;
	report(self, (note){ REPORT_RESULT, target->key, .wait_status = wait_status,
			     .cause = target->told, .end_us = target->end_us });
}

static void add_unstarted(made_up_agent *self, work_key key, end_cause cause)
{
	g_array_append_val(self->steps, ((made_up_step){ key, .told = cause }));
	finish(self, find_step(self, key), 0);
}

static void notice_fault(made_up_agent *self)
{
	if (self->faulty == self->broken)
		return;
	self->faulty = self->broken;
	report(self, (note){ REPORT_FAULT, .flag = self->faulty });
}

void agent_break(made_up_agent *self, bool broken)
{
	self->broken = broken;
	if (!broken)
		notice_fault(self);
}

/* A script can also meet a disk of its user's that is full, on a node that is sound. */
static bool fails_to_launch(made_up_agent *self, work_key key)
{
	if (key.step != STEP_BATCH || !(self->broken || one_in(self->world, 30)))
		return false;
	notice_fault(self);
	g_hash_table_add(self->world->unstarted, g_strdup_printf("%u.%u", key.job, key.attempt));
	add_unstarted(self, key, CAUSE_NOT_STARTED);
	return true;
}

static void grant(made_up_agent *self, const note *order)
{
	world *owner = self->world;
	work_key key = order->key;
	const made_up_job *whole = ensure_job(self, key);
	if (find_step(self, key))
		return;
	if (whole->releasing || whole->expired) {
		add_unstarted(self, key, whole->cause);
		return;
	}
	if (fails_to_launch(self, key))
		return;
	char *name = g_strdup_printf("%u.%u.%u@%u", key.job, key.attempt, key.step,
				     key.step == STEP_BATCH ? 0 : self->index);
	INSIST(owner, !g_hash_table_contains(owner->starts, name), "%s has started twice", name);
	g_hash_table_add(owner->starts, name);
	EACH (made_up_step, other, self->steps) {
		INSIST(owner,
		       owner->shares_cpus || other->finished || same_job(other->key, key) ||
			       !(other->cpus & order->cpus),
		       "%s starts on a CPU where job %u.%u still runs", name, other->key.job,
		       other->key.attempt);
	}
	g_array_append_val(self->steps, ((made_up_step){ key, order->cpus }));
}

static void allocate(made_up_agent *self, const note *order)
{
	made_up_job *whole = ensure_job(self, order->key);
	if (whole->releasing)
		return;
	whole->deadline_us = order->deadline_us;
	if (!order->with_script)
		notice_fault(self);
	report(self, (note){ REPORT_READY, whole->key });
	if (whole->expired)
		report(self, (note){ REPORT_EXPIRED, whole->key, .flag = whole->interrupted });
	if (order->with_script)
		grant(self, order);
}

bool agent_take_order(made_up_agent *self)
{
	if (!self->orders->len)
		return false;
	note order = g_array_index(self->orders, note, 0);
	g_array_remove_index(self->orders, 0);
	if (!self->connected || order.link != self->link)
		return true;
	made_up_step *target = find_step(self, order.key);
	if (order.kind == EFFECT_ALLOCATE) {
		allocate(self, &order);
	} else if (order.kind == EFFECT_GRANT) {
		grant(self, &order);
	} else if (order.kind == EFFECT_RELEASE) {
		made_up_job *whole = ensure_job(self, order.key);
		whole->releasing = true;
		whole->cause = order.cause ? order.cause : CAUSE_JOB_ENDED;
		review_release(self, order.key);
	} else if (order.kind == EFFECT_END_STEP && !target) {
		add_unstarted(self, order.key, order.cause);
	} else if (order.kind == EFFECT_END_STEP && !target->finished && !target->told) {
		target->told = order.cause;
	} else if (order.kind == EFFECT_FORGET && target && target->finished) {
		g_array_remove_index(self->steps,
				     (guint)(target - (made_up_step *)(void *)self->steps->data));
	}
	return true;
}

bool agent_send_report(made_up_agent *self)
{
	if (!self->reports->len)
		return false;
	note next = g_array_index(self->reports, note, 0);
	g_array_remove_index(self->reports, 0);
	world_hear(self->world, &next);
	return true;
}

/* A `released` answers an order, so it comes again only when that does. A fault is said once. */
void agent_repeat_a_report(made_up_agent *self)
{
	if (!self->said->len || !self->connected)
		return;
	note old = g_array_index(self->said, note, pick(self->world, self->said->len));
	old.link = self->link;
	if (old.kind != REPORT_RELEASED && old.kind != REPORT_FAULT)
		g_array_append_val(self->reports, old);
}

bool agent_end_a_step(made_up_agent *self)
{
	world *owner = self->world;
	guint first = self->steps->len ? pick(owner, self->steps->len) : 0;
	for (guint i = 0; i < self->steps->len; i++) {
		made_up_step *each =
			&g_array_index(self->steps, made_up_step, (first + i) % self->steps->len);
		if (each->finished)
			continue;
		work_key key = each->key;
		int status = each->told ? SIGTERM : W_EXITCODE(one_in(owner, 5), 0);
		if (!status && key.step == STEP_BATCH)
			g_hash_table_add(owner->successes,
					 g_strdup_printf("%u.%u", key.job, key.attempt));
		finish(self, each, status);
		review_release(self, key);
		return true;
	}
	return false;
}

void agent_check_limits(made_up_agent *self)
{
	EACH (made_up_job, each, self->jobs) {
		if (each->expired || each->releasing || each->deadline_us > self->world->now_us)
			continue;
		each->expired = true;
		each->cause = CAUSE_TIME_LIMIT;
		each->interrupted = tell_steps(self, each->key, CAUSE_TIME_LIMIT);
		report(self, (note){ REPORT_EXPIRED, each->key, .flag = each->interrupted });
	}
}

void agent_disconnect(made_up_agent *self)
{
	self->connected = false;
	g_array_set_size(self->orders, 0);
	g_array_set_size(self->reports, pick(self->world, self->reports->len + 1));
}

/* Only steps that have started have a record, and after a reboot those may be gone too. */
void agent_crash(made_up_agent *self, bool reboots)
{
	agent_disconnect(self);
	self->boots += reboots;
	self->faulty = false;
	g_array_set_size(self->jobs, 0);
	/* That a launch failed is in no record, and the next agent may well start that step. */
	for (guint i = self->said->len; i-- > 0;) {
		if (reboots || g_array_index(self->said, note, i).cause == CAUSE_NOT_STARTED)
			g_array_remove_index(self->said, i);
	}
	for (guint i = self->steps->len; i-- > 0;) {
		made_up_step *each = &g_array_index(self->steps, made_up_step, i);
		if (!each->cpus || (reboots && one_in(self->world, 2))) {
			g_array_remove_index(self->steps, i);
			continue;
		}
		ensure_job(self, each->key);
		if (reboots && !each->finished)
			*each = (made_up_step){
				each->key,           each->cpus, true,
				CAUSE_SHEPHERD_LOST, SIGKILL,    self->world->now_us
			};
	}
}

bool agent_connect(made_up_agent *self)
{
	world *owner = self->world;
	if (self->connected && owner->known_links[self->index] == self->link)
		return false;
	agent_disconnect(self);
	world_lose_link(owner, self->index);
	g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(work_key));
	g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(work_key));
	g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(step_report));
	EACH (made_up_job, each, self->jobs)
		g_array_append_val(jobs, each->key);
	EACH (made_up_step, each, self->steps) {
		step_report result = { each->key, each->wait_status, each->told, each->end_us };
		if (each->finished)
			g_array_append_val(finished, result);
		else
			g_array_append_val(running, each->key);
	}
	self->connected = true;
	owner->known_links[self->index] = ++self->link;
	g_autofree char *epoch = g_strdup_printf("boot %u", self->boots);
	node *own = core_nodes(owner->controller.core)->pdata[self->index];
	core_node_registered(owner->controller.core, own,
			     &(node_report){ own->size, epoch, (void *)jobs->data,
					     (void *)running->data, (void *)finished->data,
					     jobs->len, running->len, finished->len,
					     .fault = self->faulty ? "a test" : NULL });
	return true;
}
