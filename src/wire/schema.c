#include "wire/schema.h"

/* What schema_describe would have said there, and JobRecord.failed_launches. That asks for nothing,
 * and a job that one node could not launch must not take every old one out of service. */
const char schema_of_20dd152[] =
	" AccountRecord:1-19 Allocate:1-8 ArrayPart:1-8 Attach:1 Attached:1-5 Backup:1"
	" Broadcast:1-6 CancelJobs:1 ChangeAccounts:1-2 ClusterInfo:1-4,65 CreateStep:1-3"
	" Credit:1-2 Empty: EndStep:1-3 EnergyAllocation:1-10 EnergyCommitted:1-2 EnergyDevice:1-9"
	" EnergyFigure:1-3 EnergyFlush:1 EnergyGroup:1-6 EnergyJob:1-12 EnergyJobChoice:1-3"
	" EnergyLine:1-10 EnergyMeasurement:1-6 EnergyMethod:1-3 EnergyBatch:1-10 EnergyPower:1-4"
	" EnergyQuery:1-5 EnergyReport:1-11 EnergySample:1-3 EnergyShare:1-5 EnergyState:1-5"
	" EnergyStep:1-7 EnergyTable:1-2 Expired:1-2 ExportState:1-7 Extreme:1-3 Failure:1-2"
	" FileTime:1-2 FinishJob:1-3 FollowJobs:1-4 Forecast:1-3 ForecastPart:1-3 Gpu:1-7"
	" GpuVendor:0-2 Grant:1-9,65,85 Hello:1-2 HoldJobs:1-3 HookOutcome:1-2"
	" Input:1-2 JobKey:1-2 JobLine:1-12 JobLineRest:1-9 JobPage:1-3 JobPrivate:1-13,65,85"
	" JobQuery:1-11,55 JobRecord:1-39,50,200 JobSpec:1-34,65,85,90 JobUpdate.Stage:0-5"
	" JobUpdate:1-4 Launch:1-10,20-21 LaunchPart:1-4 LimitRecord:1-3 Measure:1-6"
	" Message:1-4,10-31,40-51,60-68,70-83,90-99,110-111,120-124,140,160-163,170-172,190-197"
	" MeterHello:1-2 MeterResources:1-8 MeterEvent:1-10 MeterOrder:1-6 MeterReport:1-5"
	" MeterJobList:1 MeterTotal:1-4 NodeLost:1-2 NodeProcesses:1-2"
	" NodeRecord:1-20,50-52,66,75,90 Notice:1 NotifyJobs:1-2 NotifyStep:1-2 Outcomes:1"
	" Output:1-3 PartitionRecord:1-9,55-60,90-91 PriorityRecord:1-7 Program:1-2 Progress:1-11"
	" QueueCount:1-5 Quiesce:1,65 Refusal:1-2 Register:1-11,65,75 Release:1-3 RequeueJobs:1-2"
	" ResourceLimit:1-2 Routed:1-3 SchedulerQuery.Topic:0-3 SchedulerQuery:1-5"
	" SchedulerReport:1-8 SchedulerStatistics:1-18 Script:1 ScriptQuery:1 Setting:1-2"
	" Shape:1-34 NodeAlloc:1-9 SignalJobs:1-4 SignalStep:1-3 SignalTasks:1 Skipped:1"
	" Spawn:1-15,75,85 Spread:1-4 StepAccess:1-2 StepGranted:1-2 StepKey:1-3 StepPart:1-5"
	" StepRecord:1-21,50 StepResult:1-6 StepSpec:1-11 StepUsage:1-4 Streams:1-9 Submit:1-9"
	" Submitted:1-4 SuspendJobs:1-2 Tally:1-3 Target:1-5 TaskSpec:1-12 TasksExited:1-3"
	" Terminal:1-2 Terminate:1-4 Topology:1-5 Tunnel:1-6 UpdateJob:1-40 UpdateNodes:1-6"
	" UpdatePartition:1-9 Usage:1-10 UsageQuery:1-3 Vouch:1-2,85 WarningSignal:1-3 Welcome:1-2"
	" NodeLocation:1-2";

/* The kinds in Message that commands could then ask a daemon. */
#define REQUESTS_OF_20DD152 "10-31,120-121,160,162,170-171,195-197"

/* `list` moves on, so the numbers that it is asked for have to rise. */
static bool has_number(const char **list, long number)
{
	while (*list && g_ascii_isdigit(**list)) {
		char *end = NULL;
		long first = strtol(*list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
		if (number <= last)
			return number >= first;
		*list = end + (*end == ',');
	}
	return false;
}

static const char *numbers_of(const char *schema, const char *type)
{
	char key[128];
	size_t length = (size_t)g_snprintf(key, sizeof(key), " %s:", type);
	const char *found = strstr(schema, key);
	return found ? found + length : NULL;
}

static bool knows_value(const char *schema, const ProtobufCEnumDescriptor *type, int value)
{
	const char *values = schema ? numbers_of(schema, type->name) : NULL;
	return schema ? has_number(&values, value)
		      : protobuf_c_enum_descriptor_get_value(type, value) != NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
char *schema_find_unknown(const char *schema, const void *message)
{
	const ProtobufCMessage *base = message;
	const ProtobufCMessageDescriptor *type = base->descriptor;
	if (base->n_unknown_fields)
		return g_strdup_printf("field %u of %s", base->unknown_fields->tag, type->name);
	const char *known = schema ? numbers_of(schema, type->name) : NULL;
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		const void *values = NULL;
		size_t count = message_values(message, field, &values);
		if (count && schema && !has_number(&known, field->id))
			return g_strdup_printf("%s.%s", type->name, field->name);
		for (size_t k = 0; field->type == PROTOBUF_C_TYPE_ENUM && k < count; k++) {
			int value = ((const int *)values)[k];
			if (!knows_value(schema, field->descriptor, value))
				return g_strdup_printf("value %d of %s.%s", value, type->name,
						       field->name);
		}
		for (size_t k = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && k < count; k++) {
			char *unknown = schema_find_unknown(schema, ((void *const *)values)[k]);
			if (unknown)
				return unknown;
		}
	}
	return NULL;
}

static void describe_enum(GString *text, const ProtobufCEnumDescriptor *type)
{
	g_string_append_printf(text, " %s:", type->name);
	for (unsigned i = 0; i < type->n_values; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "", type->values[i].value);
}

/* NOLINTNEXTLINE(misc-no-recursion): each type is described once */
static void describe(GString *text, GHashTable *seen, const ProtobufCMessageDescriptor *type)
{
	g_string_append_printf(text, " %s:", type->name);
	for (unsigned i = 0; i < type->n_fields; i++)
		g_string_append_printf(text, "%s%u", i ? "," : "", type->fields[i].id);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		if (!field->descriptor || !g_hash_table_add(seen, (void *)field->descriptor))
			continue;
		if (field->type == PROTOBUF_C_TYPE_ENUM)
			describe_enum(text, field->descriptor);
		else
			describe(text, seen, field->descriptor);
	}
}

char *schema_describe(const ProtobufCMessageDescriptor *const *types)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GString *text = g_string_new(NULL);
	for (; *types; types++) {
		if (g_hash_table_add(seen, (void *)*types))
			describe(text, seen, *types);
	}
	return g_string_free(text, FALSE);
}

const char *schema_of_work(void)
{
	static char *text;
	if (!text)
		text = schema_describe((const ProtobufCMessageDescriptor *[]){
			&allocate__descriptor, &grant__descriptor, &launch__descriptor, NULL });
	return text;
}

bool schema_refuse(const char *daemon, const char *part, GError **error)
{
	return fail(error, ERROR_PROTOCOL,
		    "%s is of an earlier build, which does not know %s; replace it with 'slipway "
		    "up' on "
		    "its host, or restart its service, and jobs go on",
		    daemon, part ? part : "all that this asks for");
}

bool schema_check(const Message *request, const char *daemon, GError **error)
{
	g_autofree char *unknown = schema_find_unknown(NULL, request);
	return !unknown || schema_refuse(daemon, unknown, error);
}

/* Only the body counts: Message's other fields are about its delivery, and ask for nothing. */
bool schema_needs_strict(const Message *message)
{
	const char *requests = REQUESTS_OF_20DD152;
	if (!has_number(&requests, message->body_case))
		return false;
	const ProtobufCFieldDescriptor *body =
		protobuf_c_message_descriptor_get_field(&message__descriptor, message->body_case);
	const void *value = NULL;
	if (body->type != PROTOBUF_C_TYPE_MESSAGE || !message_values(message, body, &value))
		return false;
	g_autofree char *unknown = schema_find_unknown(schema_of_20dd152, *(void *const *)value);
	return unknown != NULL;
}

bool schema_is_unknown_kind(const Failure *failure)
{
	return failure->code == ERROR_PROTOCOL &&
	       g_str_has_prefix(failure->detail,
				"the controller does not know the request 'unknown'");
}
