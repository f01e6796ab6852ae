/* `slipway energy`: fresh pages from the meters, then a report from the store, a piece at a time.
 */
#include "controller/commit.h"
#include "controller/internal.h"
#include "energy/ledger/ledger.h"

typedef struct {
	peer *to;
	ledger_report *report;
	bool done;
	GError *error;
} question;

static void add_problems(const controller *self, ledger_report *report)
{
	const GPtrArray *nodes = core_nodes(self->core);
	FOR_POINTERS (const node *, each, nodes) {
		const EnergyState *state = meters_state(self, each);
		if (node_is_vacant(each) || !ledger_report_concerns(report, each->name))
			continue;
		if (!self->agents[each->index].peer)
			ledger_report_add_problem(report, each->name,
						  "the node is down; what it has metered since it "
						  "left comes when it is back");
		for (size_t k = 0; state && k < state->n_problems; k++)
			ledger_report_add_problem(report, each->name, state->problems[k]);
	}
}

static void answer(const question *asked)
{
	const controller *self = asked->to->controller;
	add_problems(self, asked->report);
	const EnergyReport *report = ledger_report_finish(asked->report, &self->config->accounting);
	turn_reply(asked->to, MESSAGE(ENERGY_REPORT, energy_report, (EnergyReport *)report));
}

static void read_piece(void *data)
{
	question *asked = data;
	ledger_report_advance(asked->report, asked->to->controller->store, &asked->done,
			      &asked->error);
}

static void go_on(void *data)
{
	question *asked = data;
	controller *self = asked->to->controller;
	if (asked->error) {
		turn_reply_failure(asked->to, asked->error);
	} else if (asked->done) {
		answer(asked);
	} else if (asked->to->link && !self->accounting->stopped) {
		worker_submit(self, read_piece, go_on, asked);
		return;
	}
	g_hash_table_remove(self->accounting->askers, asked->to);
	asked->to->use->bytes -= PAGE_BYTES;
	peer_unref(asked->to);
	ledger_report_free(asked->report);
	g_clear_error(&asked->error);
	g_free(asked);
}

bool energy_query_report(peer *from, Message *request, GError **error)
{
	if (!g_hash_table_add(from->controller->accounting->askers, from))
		return fail(error, ERROR_PROTOCOL, "a report is under way on this link");
	/* As a listing does, so that a user has only so many at once. */
	from->use->bytes += PAGE_BYTES;
	question *asked = NEW(question, peer_ref(from), ledger_report_new(request->energy_query));
	meters_flush(from->controller, !request->energy_query->n_jobs, go_on, asked);
	return true;
}
