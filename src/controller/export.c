/* The export, as the controller runs it. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "export/exporter.h"

static void submit(void *context, void (*work)(void *data), void (*done)(void *data), void *data)
{
	worker_submit(context, work, done, data);
}

void export_follow_config(controller *self)
{
	exporter_configure(self->accounting->exporter, self->config->cluster_name,
			   self->config->accounting.database);
}

void export_start(controller *self)
{
	self->accounting = g_new0(struct accounting, 1);
	self->accounting->exporter =
		exporter_new(self->loop, self->store, &(exporter_owner){ submit, self });
	self->accounting->askers = g_hash_table_new(NULL, NULL);
	meters_start(self);
	export_follow_config(self);
}

void export_committed(controller *self)
{
	exporter_poke(self->accounting->exporter);
}

void export_stop(controller *self)
{
	self->accounting->stopped = true;
	exporter_finish(self->accounting->exporter);
	worker_finish(self);
}

typedef struct {
	peer *to;
	ExportState state;
	GError *error;
} export_question;

static void read_backlog(void *data)
{
	export_question *question = data;
	exporter_read_backlog(question->to->controller->store, &question->state, &question->error);
}

static void on_backlog_read(void *data)
{
	g_autofree export_question *question = data;
	exporter_describe(question->to->controller->accounting->exporter, &question->state);
	if (question->error)
		turn_reply_failure(question->to, question->error);
	else
		turn_reply(question->to, MESSAGE(EXPORT_STATE, export_state, &question->state));
	g_clear_error(&question->error);
	peer_unref(question->to);
}

bool export_query(peer *from, Message *request, GError **error)
{
	export_question *question = NEW(export_question, peer_ref(from), EXPORT_STATE__INIT);
	worker_submit(from->controller, read_backlog, on_backlog_read, question);
	return true;
}
