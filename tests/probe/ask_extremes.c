/* Fuzzes a running controller's request handlers: well-formed requests whose numbers and texts are
 * at or past the edges of what commands send. It fails if the controller goes away, and prints how
 * many requests of each kind succeeded at once. No request starts a process.
 *
 *   ask_extremes DIR SEED COUNT
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>

#include "config/folder.h"
#include "core/states.h"
#include "wire/link.h"
#include "wire/socket.h"

#define JOBS_KEPT 3
#define PICK(self, array) (array)[below(self, G_N_ELEMENTS(array))]

static const Message__BodyCase kinds[] = {
	MESSAGE__BODY_SUBMIT,       MESSAGE__BODY_CREATE_STEP, MESSAGE__BODY_UPDATE_JOB,
	MESSAGE__BODY_CANCEL_JOBS,  MESSAGE__BODY_HOLD_JOBS,   MESSAGE__BODY_REQUEUE_JOBS,
	MESSAGE__BODY_SIGNAL_JOBS,  MESSAGE__BODY_NOTIFY_JOBS, MESSAGE__BODY_SUSPEND_JOBS,
	MESSAGE__BODY_FINISH_JOB,   MESSAGE__BODY_JOB_QUERY,   MESSAGE__BODY_FOLLOW_JOBS,
	MESSAGE__BODY_ENERGY_QUERY, MESSAGE__BODY_USAGE_QUERY, MESSAGE__BODY_SCHEDULER_QUERY,
	MESSAGE__BODY_FIND_STEP,
};
#define KINDS_OF_WORK 3 /* the first of them, which get most of the requests */

static const int64_t numbers[] = {
	1,         2,         3,     4,       64,        4096,        8192,
	65535,     -1,        65536, 4000000, INT32_MAX, 0x80000000L, UINT32_MAX,
	INT64_MAX, INT64_MIN, 1000,  -2,      1 << 22,   1L << 40,
};
static const char *const texts[] = {
	"",  "n1",    "n[1-2]",    "n1,n1,n2",  "main", "a:1,b:2", "0-3", "1-9:4",
	",", "[a|b]", "afterok:1", "singleton", "a*2",  "%",       "-1",
};

typedef struct {
	GRand *random;
	arena *pool;
	uint32_t newest_job;
	wire_link *link;
	bool served;
} probe;

static uint32_t below(const probe *self, size_t count)
{
	return (uint32_t)g_rand_int_range(self->random, 0, (gint32)count);
}

static void *make(probe *self, const ProtobufCMessageDescriptor *type);

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
static void fill(probe *self, const ProtobufCFieldDescriptor *field, void *place, bool is_odd)
{
	int64_t number = is_odd ? PICK(self, numbers) : 0;
	if (!strcmp(field->name, "job"))
		number = self->newest_job - below(self, JOBS_KEPT);
	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		*(void **)place = make(self, field->descriptor);
		break;
	case PROTOBUF_C_TYPE_STRING:
		*(const char **)place = is_odd ? PICK(self, texts) : "x";
		break;
	case PROTOBUF_C_TYPE_BOOL:
		*(protobuf_c_boolean *)place = is_odd;
		break;
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
		*(int64_t *)place = number;
		break;
	case PROTOBUF_C_TYPE_UINT32:
	case PROTOBUF_C_TYPE_INT32:
	case PROTOBUF_C_TYPE_SINT32:
		*(uint32_t *)place = (uint32_t)number;
		break;
	default:
		break;
	}
}

/* Few fields are odd at a time, or nearly every request would be refused at its first. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void *make(probe *self, const ProtobufCMessageDescriptor *type)
{
	char *made = message_alloc(self->pool, type);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		void *place = made + field->offset;
		bool is_odd = !below(self, MAX(type->n_fields * 2 / 3, 4));
		if (g_str_has_prefix(field->name, "mail_"))
			continue;
		if (field->label == PROTOBUF_C_LABEL_REPEATED) {
			if (!is_odd && field->type != PROTOBUF_C_TYPE_MESSAGE)
				continue;
			size_t count = field->type == PROTOBUF_C_TYPE_MESSAGE && is_odd ? 2 : 1;
			void **list = *(void ***)place = arena_array(self->pool, void *, 2);
			for (size_t k = 0; k < count; k++)
				fill(self, field, &list[k], is_odd);
			*(size_t *)(made + field->quantifier_offset) = count;
		} else if (field->label == PROTOBUF_C_LABEL_REQUIRED || is_odd) {
			fill(self, field, place, is_odd);
			if (field->quantifier_offset)
				*(uint32_t *)(made + field->quantifier_offset) =
					field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
		}
	}
	return made;
}

/* Which of an update's fields count. */
static void choose_fields(probe *self, UpdateJob *update)
{
	static char *const of_any_job[] = { "name", "nice", "priority", "requeue", "time_limit_s" };
	update->changes = make(self, &job_spec__descriptor);
	const ProtobufCMessageDescriptor *type =
		below(self, 3) ? &shape__descriptor : &job_spec__descriptor;
	char *any = g_strconcat(type == &shape__descriptor ? "shape." : "",
				type->fields[below(self, type->n_fields)].name, NULL);
	update->fields = arena_copy(
		self->pool, (char *[]){ PICK(self, of_any_job), arena_adopt(self->pool, any) },
		2 * sizeof(char *));
	update->n_fields = 1 + below(self, 2);
}

static void on_received(void *context, Message *answer)
{
	probe *self = context;
	if (answer->body_case == MESSAGE__BODY_SUBMITTED)
		self->newest_job = answer->submitted->job;
	self->served =
		answer->body_case != MESSAGE__BODY_FAILURE &&
		(answer->body_case != MESSAGE__BODY_OUTCOMES || !answer->outcomes->n_refusals);
	g_clear_pointer(&self->link, link_abort);
}

static void on_broken(void *context, const GError *why)
{
	errx(EXIT_FAILURE, "%s", why->message);
}

/* A request may have no answer yet, but the one that follows it always has. */
static void ask(probe *self, const char *address, Message *request)
{
	static const link_handlers handlers = { on_received, on_broken };
	g_autoptr(GError) error = NULL;
	int socket = socket_connect(address, SOCK_STREAM, &error);
	if (socket < 0)
		errx(EXIT_FAILURE, "%s", error->message);
	self->link = link_open(uv_default_loop(), socket, &handlers, self);
	link_send(self->link, request);
	link_send(self->link, MESSAGE_EMPTY(DONE, done));
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

/* Or the nodes would soon be full, and no step would start. */
static void finish_oldest(probe *self, const char *address)
{
	FinishJob finish = { MESSAGE_OF(finish_job), .job = self->newest_job - JOBS_KEPT };
	ask(self, address, MESSAGE(FINISH_JOB, finish_job, &finish));
}

static const ProtobufCFieldDescriptor *body_of(size_t kind)
{
	return protobuf_c_message_descriptor_get_field(&message__descriptor, kinds[kind]);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(EXIT_FAILURE, "usage: ask_extremes DIR SEED COUNT");
	signal(SIGPIPE, SIG_IGN);
	g_autoptr(GError) error = NULL;
	g_autofree char *path = folder_controller_socket(argv[1], &error);
	if (!path)
		errx(EXIT_FAILURE, "%s", error->message);
	g_autofree char *address = socket_address_of_path(path);
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
	probe self = { random };
	unsigned served[G_N_ELEMENTS(kinds)] = { 0 };
	for (unsigned long left = strtoul(argv[3], NULL, 10); left > 0; left--) {
		g_autoptr(arena) pool = self.pool = arena_new();
		size_t kind = below(&self, below(&self, 3) ? KINDS_OF_WORK : G_N_ELEMENTS(kinds));
		Message *request = message_new(pool, message);
		request->body_case = kinds[kind];
		fill(&self, body_of(kind), (char *)request + body_of(kind)->offset, false);
		if (kinds[kind] == MESSAGE__BODY_SUBMIT)
			request->submit->owner = OWNER_NOBODY;
		if (kinds[kind] == MESSAGE__BODY_UPDATE_JOB)
			choose_fields(&self, request->update_job);
		ask(&self, address, request);
		served[kind] += self.served;
		if (kinds[kind] == MESSAGE__BODY_SUBMIT)
			finish_oldest(&self, address);
	}
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
		printf("%s %u\n", body_of(kind)->name, served[kind]);
	return EXIT_SUCCESS;
}
