/* The two questions that a collector answers. Any user of its host may ask, as any may read Slurm's
 * accounting; neither changes anything. */
#include "energy/collector/internal.h"
#include "wire/link.h"
#include "wire/schema.h"
#include "wire/socket.h"
#include "wire/users.h"

typedef struct {
	collector *collector;
	wire_link *link;
	uint32_t uid;
} caller;

static void add_problems(const collector *self, ledger_report *report)
{
	GHashTableIter each;
	void *name = NULL;
	void *value = NULL;
	for (g_hash_table_iter_init(&each, self->problems);
	     g_hash_table_iter_next(&each, &name, &value);) {
		for (char **problem = value; *problem && ledger_report_concerns(report, name);
		     problem++)
			ledger_report_add_problem(report, name, *problem);
	}
	for (g_hash_table_iter_init(&each, self->errors);
	     g_hash_table_iter_next(&each, NULL, &value);)
		ledger_report_add_problem(report, "collector", value);
}

static bool answer_energy(const caller *from, const EnergyQuery *query, GError **error)
{
	collector *self = from->collector;
	while (spools_collect(self))
		continue;
	g_autoptr(ledger_report) report = ledger_report_new(query);
	for (bool done = false; !done;) {
		if (!ledger_report_advance(report, self->store, &done, error))
			return false;
	}
	add_problems(self, report);
	link_send(from->link, MESSAGE(ENERGY_REPORT, energy_report,
				      ledger_report_finish(report, &self->config->accounting)));
	return true;
}

static bool answer_export(const caller *from, GError **error)
{
	collector *self = from->collector;
	ExportState state = EXPORT_STATE__INIT;
	spools_collect(self);
	if (!exporter_read_backlog(self->store, &state, error))
		return false;
	exporter_describe(self->exporter, &state);
	link_send(from->link, MESSAGE(EXPORT_STATE, export_state, &state));
	return true;
}

static void hang_up(void *context, const GError *why)
{
	g_autofree caller *who = context;
	link_close(who->link);
	users_leave_place(who->uid);
}

static bool answer(const caller *from, const Message *request, GError **error)
{
	if (!schema_check(request, "the collector", error))
		return false;
	if (request->body_case == MESSAGE__BODY_ENERGY_QUERY)
		return answer_energy(from, request->energy_query, error);
	if (request->body_case == MESSAGE__BODY_EXPORT_QUERY)
		return answer_export(from, error);
	return fail(error, ERROR_PROTOCOL, "a collector does not know '%s'", message_kind(request));
}

static void on_received(void *context, Message *request)
{
	const caller *from = context;
	g_autoptr(GError) error = NULL;
	if (!answer(from, request, &error)) {
		Failure failure = failure_from_error(error);
		link_send(from->link, MESSAGE(FAILURE, failure, &failure));
	}
	hang_up(context, NULL);
}

void answers_accept(void *context, int socket)
{
	static const link_handlers handlers = { on_received, hang_up };
	struct ucred user = { .uid = (uid_t)-1 };
	socket_peer(socket, &user, NULL);
	if (!users_admit_caller(user.uid, socket))
		return;
	caller *added = g_new(caller, 1);
	added->uid = user.uid;
	added->collector = context;
	added->link = link_open(added->collector->loop, socket, &handlers, added);
	link_charge(added->link, &users_find(user.uid)->bytes);
}
