#include "wire/clocks.h"

Message clocks_stamp(const Message *message)
{
	Message stamped = *message;
	message_set(&stamped, clock_us, clock_now_us());
	return stamped;
}

static void move(int64_t *when_us, int64_t by_us)
{
	if (*when_us != TIME_NEVER && __builtin_add_overflow(*when_us, by_us, when_us))
		*when_us = TIME_NEVER;
}

void clocks_translate(Message *message)
{
	int64_t ahead_us = clock_now_us() - MAX(message->clock_us, 0);
	if (!message->has_clock_us || llabs(ahead_us) < CLOCK_LEAST_STEP_US)
		return;
	Message__BodyCase kind = message->body_case;
	if (kind == MESSAGE__BODY_ALLOCATE)
		move(&message->allocate->deadline_us, ahead_us);
	if (kind == MESSAGE__BODY_ALLOCATE && message->allocate->batch)
		move(&message->allocate->batch->deadline_us, ahead_us);
	if (kind == MESSAGE__BODY_GRANT)
		move(&message->grant->deadline_us, ahead_us);
	if (kind == MESSAGE__BODY_STEP_RESULT)
		move(&message->step_result->end_us, ahead_us);
	for (size_t i = 0;
	     kind == MESSAGE__BODY_REGISTER_NODE && i < message->register_node->n_finished; i++)
		move(&message->register_node->finished[i]->end_us, ahead_us);
}
