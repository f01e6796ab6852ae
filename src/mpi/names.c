#include "mpi/names.h"

typedef struct {
	names_answer *answer;
	void *context;
	GDestroyNotify free_context;
} question;

struct name_service {
	const effects *out;
	GHashTable *ports;     /* by service; on node 0 only */
	GHashTable *questions; /* by request id */
	uint32_t next_request_id;
};

static void free_question(void *data)
{
	question *asked = data;
	asked->free_context(asked->context);
	g_free(asked);
}

name_service *names_new(const effects *out)
{
	return NEW(name_service, .out = out,
		   .ports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		   .questions = g_hash_table_new_full(NULL, NULL, NULL, free_question));
}

void names_free(name_service *self)
{
	if (!self)
		return;
	g_hash_table_unref(self->ports);
	g_hash_table_unref(self->questions);
	g_free(self);
}

void names_ask(name_service *self, NameRequest__Verb verb, const char *service, const char *port,
	       names_answer *answer, void *context, GDestroyNotify free_context)
{
	if (g_hash_table_size(self->questions) >= NAMES_MAX_WAITING) {
		answer(context, NULL);
		free_context(context);
		return;
	}
	NameRequest request = { MESSAGE_OF(name_request), .request_id = self->next_request_id++,
				.verb = verb, .service = (char *)service, .port = (char *)port };
	question asked = { answer, context, free_context };
	g_hash_table_insert(self->questions, GUINT_TO_POINTER(request.request_id),
			    g_memdup2(&asked, sizeof(asked)));
	effects_send(self->out, 0, PEER_MESSAGE(NAME_REQUEST, name_request, &request));
}

static char *publish(name_service *self, const char *service, char *port)
{
	if (!port || g_hash_table_contains(self->ports, service) ||
	    g_hash_table_size(self->ports) >= NAMES_MAX_PUBLISHED)
		return NULL;
	g_hash_table_insert(self->ports, g_strdup(service), g_strdup(port));
	return port;
}

static void serve(name_service *self, uint32_t from, const NameRequest *request)
{
	NameReply reply = NAME_REPLY__INIT;
	reply.request_id = request->request_id;
	reply.port = request->verb == NAME_REQUEST__VERB__PUBLISH
			     ? publish(self, request->service, request->port)
			     : g_hash_table_lookup(self->ports, request->service);
	effects_send(self->out, from, PEER_MESSAGE(NAME_REPLY, name_reply, &reply));
	if (request->verb == NAME_REQUEST__VERB__UNPUBLISH)
		g_hash_table_remove(self->ports, request->service);
}

static void take_reply(name_service *self, const NameReply *reply)
{
	const question *asked =
		g_hash_table_lookup(self->questions, GUINT_TO_POINTER(reply->request_id));
	if (!asked)
		return;
	asked->answer(asked->context, reply->port);
	g_hash_table_remove(self->questions, GUINT_TO_POINTER(reply->request_id));
}

void names_receive(name_service *self, uint32_t from, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_NAME_REQUEST)
		serve(self, from, message->name_request);
	else if (message->body_case == PEER_MESSAGE__BODY_NAME_REPLY)
		take_reply(self, message->name_reply);
}
