/* Sends a controller every kind of message that the schema has, each on a link of its own and
 * about one job, and prints "KIND served" or "KIND denied" for those that it takes for requests.
 *
 *   ask_all JOB command DIR    as the calling user
 *   ask_all JOB host TOKEN     as the agent of a joined host, before it registers
 *   ask_all JOB agent TOKEN    and after that
 */
#include <signal.h>
#include <stdio.h>

#include "config/folder.h"
#include "wire/invitation.h"
#include "wire/reach.h"
#include "wire/socket.h"

#define SILENCE_S 30

typedef struct {
	arena *pool;
	uint32_t job;
	const char *role, *where;
	Invitation *invitation;

	Message *request;
	bool has_targets; /* it is answered even if the store has to be asked first */
	wire_link *link;
	const char *verdict;
} probe;

G_NORETURN static void give_up(const GError *why)
{
	fprintf(stderr, "ask_all: %s\n", why->message);
	exit(EXIT_FAILURE);
}

/* With what is required, and one of each list that names jobs. No message contains itself. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void *make(probe *self, const ProtobufCMessageDescriptor *type)
{
	char *made = message_alloc(self->pool, type);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		void *place = made + field->offset;
		self->has_targets |= !strcmp(field->name, "targets");
		if (!strcmp(field->name, "targets") || !strcmp(field->name, "parts")) {
			void **list = *(void ***)place = arena_array(self->pool, void *, 1);
			list[0] = make(self, field->descriptor);
			*(size_t *)(made + field->quantifier_offset) = 1;
		} else if (field->label != PROTOBUF_C_LABEL_REQUIRED &&
			   strcmp(field->name, "changes")) {
			continue;
		} else if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
			*(void **)place = make(self, field->descriptor);
		} else if (field->type == PROTOBUF_C_TYPE_STRING) {
			*(const char **)place = "";
		} else if (!strcmp(field->name, "job") && field->type == PROTOBUF_C_TYPE_UINT32) {
			*(uint32_t *)place = self->job;
		} else if (!strcmp(field->name, "signal")) {
			*(uint32_t *)place = SIGCONT;
		}
	}
	return made;
}

static bool is_unknown(const Failure *failure, const char *kind)
{
	g_autofree char *words = g_strdup_printf("does not know the request '%s'", kind);
	return strstr(failure->detail, words);
}

static const char *judge(const probe *self, const Message *answer)
{
	if (answer->body_case == MESSAGE__BODY_OUTCOMES) {
		const Outcomes *all = answer->outcomes;
		return all->n_refusals && all->refusals[0]->failure->code == ERROR_DENIED
			       ? "denied"
			       : "served";
	}
	if (answer->body_case == MESSAGE__BODY_PROGRESS)
		return "served";
	if (answer->body_case != MESSAGE__BODY_FAILURE)
		return NULL;
	if (answer->failure->code == ERROR_DENIED)
		return "denied";
	if (is_unknown(answer->failure, message_kind(self->request)))
		return "";
	return self->has_targets && is_unknown(answer->failure, "done") ? NULL : "served";
}

static void on_received(void *context, Message *answer)
{
	probe *self = context;
	self->verdict = judge(self, answer);
	if (self->verdict)
		g_clear_pointer(&self->link, link_abort);
}

static void on_broken(void *context, const GError *why)
{
	fprintf(stderr, "ask_all: after '%s':\n", message_kind(((probe *)context)->request));
	give_up(why);
}

static const link_handlers handlers = { on_received, on_broken };

/* Not every request has an answer, so the refusal of what follows it stands for its success. */
static void ask(const probe *self)
{
	link_send(self->link, self->request);
	link_send(self->link, MESSAGE_EMPTY(DONE, done));
}

static void on_reached(void *context, wire_link *link, Message *answer, const GError *why)
{
	probe *self = context;
	if (!link)
		give_up(why);
	self->link = link;
	link_hand_over(link, &handlers, self);
	if (!strcmp(self->role, "agent")) {
		Register *report = make(self, &register__descriptor);
		report->node = self->invitation->node;
		report->location = make(self, &node_location__descriptor);
		report->cpus = report->sockets = report->threads_per_core = report->memory_mb = 1;
		link_send(link, MESSAGE(REGISTER_NODE, register_node, report));
	}
	ask(self);
}

static void connect_and_ask(probe *self)
{
	if (self->invitation) {
		Hello hello = { MESSAGE_OF(hello), .instance = "probe" };
		reach_start(uv_default_loop(), self->invitation, MESSAGE(HELLO, hello, &hello),
			    SILENCE_S, on_reached, self);
		return;
	}
	g_autoptr(GError) error = NULL;
	g_autofree char *path = folder_controller_socket(self->where, &error);
	g_autofree char *address = path ? socket_address_of_path(path) : NULL;
	int socket = address ? socket_connect(address, SOCK_STREAM, &error) : -1;
	if (socket < 0)
		give_up(error);
	self->link = link_open(uv_default_loop(), socket, &handlers, self);
	ask(self);
}

static void try_kind(probe *self, const ProtobufCFieldDescriptor *body)
{
	self->has_targets = false;
	self->verdict = NULL;
	self->request = message_new(self->pool, message);
	self->request->body_case = body->id;
	if (body->type == PROTOBUF_C_TYPE_MESSAGE)
		*(void **)((char *)self->request + body->offset) = make(self, body->descriptor);
	else if (body->type == PROTOBUF_C_TYPE_STRING)
		*(const char **)((char *)self->request + body->offset) = "";
	connect_and_ask(self);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	if (self->verdict && *self->verdict)
		printf("%s %s\n", body->name, self->verdict);
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("Usage: ask_all JOB command DIR | JOB host TOKEN | JOB agent TOKEN\n",
		      stderr);
		return EXIT_FAILURE;
	}
	signal(SIGPIPE, SIG_IGN);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	probe self = { pool, (uint32_t)strtoul(argv[1], NULL, 10), argv[2], argv[3] };
	if (strcmp(self.role, "command") &&
	    !(self.invitation = invitation_load(self.where, pool, &error)))
		give_up(error);
	/* The job has to last until all else has been asked of it. */
	const ProtobufCMessageDescriptor *all = &message__descriptor;
	for (const ProtobufCFieldDescriptor *each = all->fields; each < all->fields + all->n_fields;
	     each++) {
		if (each->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
		    each->id != MESSAGE__BODY_CANCEL_JOBS && each->id != MESSAGE__BODY_STRICT)
			try_kind(&self, each);
	}
	try_kind(&self, protobuf_c_message_descriptor_get_field(all, MESSAGE__BODY_CANCEL_JOBS));
	return EXIT_SUCCESS;
}
