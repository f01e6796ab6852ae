/* create, update and delete for nodes and partitions, and reconfigure */
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/reconfigure.h"
#include "cmd/slurm/scontrol/update.h"

typedef struct {
	const char *name;
	bool first, second;
} state_word;

static const state_word *find_state(const state_word *words, const char *value)
{
	while (words->name && g_ascii_strcasecmp(words->name, value))
		words++;
	return words->name ? words : NULL;
}

static bool set_node_state(const update_key *key, void *change, const char *value)
{
	static const state_word states[] = { { "DRAIN", true }, { "DOWN", true, true },
					     { "FAIL", true },  { "RESUME" },
					     { "UNDRAIN" },     { "IDLE" },
					     { NULL } };
	UpdateNodes *request = change;
	const state_word *state = find_state(states, value);
	if (!state)
		return refuse("a node can be set to DRAIN, DOWN or RESUME",
			      "Invalid input: State=%s", value);
	request->has_same_state = request->same_state = false;
	request->drain = state->first;
	request->has_down = request->down = state->second;
	return true;
}

static const update_key node_keys[] = {
	{ "NodeName", 4, update_set_text, offsetof(UpdateNodes, nodelist) },
	{ "State", 1, set_node_state },
	{ "Reason", 1, update_set_text, offsetof(UpdateNodes, reason) },
	{ "Features", 1, update_set_text, offsetof(UpdateNodes, features) },
	{ "AvailableFeatures", 3, update_set_text, offsetof(UpdateNodes, features) },
	{ "ActiveFeatures", 3, update_set_text, offsetof(UpdateNodes, features) },
	{ NULL },
};

static bool send_update(scontrol *self, Message *request)
{
	g_autoptr(GError) error = NULL;
	return client_expect(self->link, request, MESSAGE__BODY_DONE, self->pool, &error) ||
	       say_bare_failure("slurm_update error", error);
}

bool update_nodes(scontrol *self, char **words)
{
	UpdateNodes request = { MESSAGE_OF(update_nodes), PRESENT(same_state, true) };
	if (!update_read_words(node_keys, words, self->pool, &request))
		return false;
	if (!*request.nodelist)
		return refuse("give a list such as 'n[1-4]'", "NodeName is empty");
	if (request.same_state && !request.reason && !request.features)
		return refuse("give State=DRAIN with a Reason, or State=RESUME",
			      "No state specified");
	if (request.drain && (!request.reason || !*request.reason)) {
		say_bare("You must specify a reason when DOWNING or DRAINING a node. Request "
			 "denied");
		report_hint("add Reason='...'");
		return false;
	}
	return send_update(self, MESSAGE(UPDATE_NODES, update_nodes, &request));
}

static bool set_partition_state(const update_key *key, void *change, const char *value)
{
	static const state_word states[] = { { "UP", true },
					     { "DOWN" },
					     { "DRAIN", true, true },
					     { "INACTIVE", false, true },
					     { NULL } };
	const state_word *state = find_state(states, value);
	if (!state)
		return refuse("a partition can be UP, DOWN, DRAIN or INACTIVE",
			      "Invalid input: State=%s", value);
	message_set((UpdatePartition *)change, up, state->first);
	message_set((UpdatePartition *)change, closed, state->second);
	return true;
}

static bool set_node_limit(const update_key *key, void *change, const char *value)
{
	bool is_none =
		!g_ascii_strcasecmp(value, "UNLIMITED") || !g_ascii_strcasecmp(value, "INFINITE");
	return update_set_count(key, change, is_none ? "0" : value);
}

#define FIELD(name) UPDATE_FIELD(UpdatePartition, name)

static const update_key partition_keys[] = {
	{ "PartitionName", 3, update_set_text, offsetof(UpdatePartition, name) },
	{ "State", 2, set_partition_state },
	{ "Default", 7, update_set_flag, FIELD(is_default) },
	{ "DefaultTime", 8, update_set_duration, FIELD(default_time_s) },
	{ "MaxTime", 4, update_set_duration, FIELD(max_time_s) },
	{ "MinNodes", 2, set_node_limit, FIELD(min_nodes) },
	{ "MaxNodes", 4, set_node_limit, FIELD(max_nodes) },
	{ "Nodes", 1, update_set_text, offsetof(UpdatePartition, nodelist) },
	{ NULL },
};

bool update_partition(scontrol *self, char **words)
{
	UpdatePartition request = UPDATE_PARTITION__INIT;
	if (!update_read_words(partition_keys, words, self->pool, &request))
		return false;
	if (!words[1]) {
		say_bare("No changes specified");
		return false;
	}
	return send_update(self, MESSAGE(UPDATE_PARTITION, update_partition, &request));
}

bool reconfigure(scontrol *self, char **words)
{
	return reconfigure_cluster(self->link, MESSAGE_EMPTY(RECONFIGURE, reconfigure),
				   "slurm_reconfigure error");
}

/* The config's key for which the start of `word` stands, or NULL. */
static const char *entity_of(const char *word)
{
	size_t length = strcspn(word, "=");
	if (length >= 3 && !g_ascii_strncasecmp(word, "NodeName", length))
		return "NodeName";
	return length >= 3 && !g_ascii_strncasecmp(word, "PartitionName", length) ? "PartitionName"
										  : NULL;
}

/* The keys that can be updated may be cut short, as there. */
static void append_word(GString *line, const char *word, const update_key *keys)
{
	int length = (int)strcspn(word, "=");
	while (keys->name && ((size_t)length < keys->shortest ||
			      g_ascii_strncasecmp(word, keys->name, (size_t)length)))
		keys++;
	if (keys->name)
		g_string_append(line, keys->name);
	else
		g_string_append_len(line, word, length);
	g_string_append_printf(line, word[length] ? "=\"%s\" " : "%s ",
			       word + length + !!word[length]);
}

/* The words become a line of the config, which the controller checks. */
bool create_records(scontrol *self, char **words)
{
	char **subject = words;
	while (*subject && !entity_of(*subject))
		subject++;
	if (!*subject)
		return refuse("give NodeName= or PartitionName=", "Invalid creation entity: %s",
			      *words);
	bool is_node = *entity_of(*subject) == 'N';
	g_autoptr(GString) line = g_string_new(NULL);
	append_word(line, *subject, is_node ? node_keys : partition_keys);
	for (char **word = words; *word; word++) {
		if (strchr(*word, '"'))
			return refuse("a value cannot hold '\"'", "Invalid input: %s", *word);
		if (word != subject)
			append_word(line, *word, is_node ? node_keys : partition_keys);
	}
	return reconfigure_cluster(self->link, MESSAGE(CREATE, create, line->str),
				   is_node ? "Error creating node(s)"
					   : "Error creating the partition");
}

bool delete_records(scontrol *self, char **words)
{
	const char *entity = entity_of(*words);
	char *equals = strchr(*words, '=');
	if (!equals == !words[1])
		return refuse("give NodeName=NODES or PartitionName=NAME",
			      "Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
	if (!entity) {
		say_bare("Invalid deletion entity: %s", *words);
		report_hint("nodes and partitions can be deleted");
		return false;
	}
	char *name = equals ? equals + 1 : words[1];
	bool is_node = *entity == 'N';
	g_autofree char *doing =
		g_strdup_printf("delete_%s %s", is_node ? "node" : "partition", *words);
	return reconfigure_cluster(self->link,
				   is_node ? MESSAGE(DELETE_NODES, delete_nodes, name)
					   : MESSAGE(DELETE_PARTITION, delete_partition, name),
				   doing);
}
