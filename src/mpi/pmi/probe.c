#include "mpi/pmi/probe.h"

#include "base/number.h"

struct pmi_probe {
	world *world;
	pmi_request *open; /* or NULL */
};

pmi_probe *pmi_probe_new(world *shared)
{
	return g_memdup2(&(pmi_probe){ shared }, sizeof(pmi_probe));
}

void pmi_probe_free(pmi_probe *self)
{
	if (self)
		g_clear_pointer(&self->open, pmi_request_unref);
	g_free(self);
}

static bool begin(pmi_request *request, uint32_t *size, GError **error)
{
	if (!number_parse_u32(pmi_field(request, "bytes"), 0, PROBE_MAX_BYTES, size))
		return fail(error, ERROR_PROTOCOL, "\"bytes\" is not a number up to %zu",
			    PROBE_MAX_BYTES);
	if (request->probe->open)
		return fail(error, ERROR_PROTOCOL, "its node has a probe open already");
	request->probe->open = pmi_request_ref(request);
	return true;
}

static void finish(void *context, const void *data, size_t size)
{
	pmi_probe *self = context;
	g_autoptr(pmi_request) request = g_steal_pointer(&self->open);
	g_autofree char *reply = g_strdup_printf("cmd=slipway_result rc=0 bytes=%zu\n", size);
	if (request)
		pmi_reply(request, reply);
}

bool pmi_probe_echo(pmi_request *request, GError **error)
{
	const wireup_step *step = request->world->step;
	uint32_t node = 0;
	uint32_t size = 0;
	if (!number_parse_u32(pmi_field(request, "node"), 0, step->node_count - 1, &node) ||
	    node == step->node)
		return fail(error, ERROR_PROTOCOL, "\"node\" is not another node of the step");
	if (!begin(request, &size, error))
		return false;
	g_autofree uint8_t *data = g_malloc0(size);
	Echo echo = ECHO__INIT;
	echo.data = (ProtobufCBinaryData){ size, data };
	effects_send(&request->world->out, node, PEER_MESSAGE(ECHO_REQUEST, echo_request, &echo));
	return true;
}

bool pmi_probe_fence(pmi_request *request, GError **error)
{
	uint32_t size = 0;
	if (!begin(request, &size, error))
		return false;
	g_autofree uint8_t *data = g_malloc0(size);
	fence_entry entry = { .name = "probe",
			      .data = data,
			      .size = size,
			      .deadline_us = world_deadline_us(request->world, false),
			      .done = finish,
			      .context = request->probe };
	world_fence(request->world, &entry);
	return true;
}

void pmi_probe_receive(pmi_probe *self, uint32_t from, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_ECHO_REQUEST)
		effects_send(&self->world->out, from,
			     PEER_MESSAGE(ECHO_REPLY, echo_reply, message->echo_request));
	else if (message->body_case == PEER_MESSAGE__BODY_ECHO_REPLY)
		finish(self, message->echo_reply->data.data, message->echo_reply->data.len);
}
