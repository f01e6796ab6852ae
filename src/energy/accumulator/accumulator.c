/* The ledger's nodes, jobs and steps, and the marks that begin and end them. */
#include <string.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "energy/accumulator/internal.h"

// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema, which has no cycle
void *book_alloc(const ProtobufCMessageDescriptor *type)
{
	void *message = g_malloc(type->sizeof_message);
	protobuf_c_message_init(type, message);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		if (field->label == PROTOBUF_C_LABEL_REQUIRED &&
		    field->type == PROTOBUF_C_TYPE_MESSAGE)
			G_STRUCT_MEMBER(void *, message, field->offset) =
				book_alloc(field->descriptor);
	}
	return message;
}

void book_release(void *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}

static void *duplicate(const void *message)
{
	g_autoptr(GBytes) packed = message_pack(message);
	ProtobufCBinaryData bytes = message_bytes(packed);
	return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
					 bytes.len, bytes.data);
}

Book *book_new(const char *boot)
{
	Book *book = book_make(book);
	book->ledger = text_random_hex(8);
	book->boot = g_strdup(boot);
	return book;
}

void book_free(Book *book)
{
	book_release(book);
}

Book *book_succeed(const Book *old, const char *boot)
{
	Book *book = book_new(boot);
	for (size_t i = 0; i < old->n_devices; i++) {
		const BookDevice *before = old->devices[i];
		if (!before->has_floor_uw)
			continue;
		BookDevice *device = book_make(book_device);
		device->page->id = g_strdup(before->page->id);
		device->page->name = g_strdup(before->page->name);
		device->page->kind = g_strdup(before->page->kind);
		device->page->source = g_strdup(before->page->source);
		message_set(device, floor_uw, before->floor_uw);
		book_append(book, devices, device);
	}
	return book;
}

BookNode *book_node(Book *book, const char *name)
{
	for (size_t i = 0; i < book->n_nodes; i++) {
		if (!strcmp(book->nodes[i]->name, name))
			return book->nodes[i];
	}
	BookNode *node = book_make(book_node);
	node->name = g_strdup(name);
	book_append(book, nodes, node);
	return node;
}

const char *book_name(const Book *book)
{
	const char *first = NULL;
	for (size_t i = 0; i < book->n_nodes; i++) {
		if (!first || hostlist_compare(book->nodes[i]->name, first) < 0)
			first = book->nodes[i]->name;
	}
	return first ? first : g_get_host_name();
}

BookJob *book_find_job(const Book *book, const char *node, uint32_t id, uint32_t attempt)
{
	for (size_t i = 0; i < book->n_jobs; i++) {
		BookJob *job = book->jobs[i];
		if (job->id == id && job->attempt == attempt && !strcmp(job->node, node))
			return job;
	}
	return NULL;
}

BookStep *book_find_step(const BookJob *job, uint32_t id)
{
	for (size_t i = 0; i < job->n_steps; i++) {
		if (job->steps[i]->id == id)
			return job->steps[i];
	}
	return NULL;
}

void book_set_holding(BookSpan *span, const MeterHolding *holding)
{
	MeterHolding *copy = duplicate(holding);
	book_release(span->holding);
	span->holding = copy;
}

static void begin(BookSpan *span, const MeterMark *mark)
{
	book_set_holding(span, mark->holding);
	span->start_us = mark->time_us;
}

static void end(BookSpan *span, int64_t time_us)
{
	if (!span->has_end_us)
		message_set(span, end_us, MAX(time_us, span->start_us));
}

static void begin_job(Book *book, const MeterMark *mark)
{
	BookJob *job = book_make(book_job);
	job->node = g_strdup(book_node(book, mark->node)->name);
	job->id = mark->job;
	job->attempt = mark->attempt;
	job->has_uid = mark->has_uid;
	job->uid = mark->uid;
	begin(job->span, mark);
	book_append(book, jobs, job);
	if (mark->cluster) {
		g_free(book->cluster);
		book->cluster = g_strdup(mark->cluster);
	}
}

void book_end_job(BookJob *job, int64_t time_us)
{
	end(job->span, time_us);
	for (size_t i = 0; i < job->n_steps; i++)
		end(job->steps[i]->span, time_us);
}

static void mark_step(BookJob *job, const MeterMark *mark)
{
	BookStep *step = book_find_step(job, mark->step);
	if (!step && mark->holding) {
		step = book_make(book_step);
		step->id = mark->step;
		step->gauge = g_strdup(mark->gauge ? mark->gauge : "");
		begin(step->span, mark);
		book_append(job, steps, step);
	} else if (step && !mark->holding) {
		step->cpu_us = MAX(step->cpu_us, mark->cpu_us);
		end(step->span, mark->time_us);
	}
}

void book_mark(Book *book, const MeterMark *mark)
{
	BookJob *job = book_find_job(book, mark->node, mark->job, mark->attempt);
	if (!job && mark->holding && !mark->has_step)
		begin_job(book, mark);
	if (!job || job->span->has_end_us)
		return;
	if (mark->has_step)
		mark_step(job, mark);
	else if (!mark->holding)
		book_end_job(job, mark->time_us);
}

void book_pause(Book *book)
{
	book->read_us = 0;
	while (book->n_nodes)
		book_release(book->nodes[--book->n_nodes]);
	for (size_t i = 0; i < book->n_devices; i++)
		book->devices[i]->has_last_value = false;
}

bool book_watts(const Book *book, double *current, double *average)
{
	bool known = false;
	*current = *average = 0;
	for (size_t i = 0; i < book->n_devices; i++) {
		const BookDevice *device = book->devices[i];
		if (!device->has_watts)
			continue;
		known = true;
		*current += device->watts;
		*average += (double)device->total_uj / (double)device->total_us;
	}
	return known;
}
