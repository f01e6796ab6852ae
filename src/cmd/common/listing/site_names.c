/* A nested cluster takes names that it lacks for the site's. */
#include "cmd/common/listing/listing.h"
#include "config/config.h"
#include "config/folder.h"

bool site_names_apply_here(void)
{
	const char *dir = getenv(FOLDER_VARIABLE);
	g_autofree char *path = dir && *dir ? folder_config(dir) : NULL;
	g_autoptr(config) settings = path ? config_load(path, NULL) : NULL;
	return settings && settings->network.nested != NESTED_NO;
}

static bool is_nested(const ClusterInfo *cluster)
{
	for (size_t i = 0; i < cluster->n_settings; i++) {
		if (!strcmp(cluster->settings[i]->key, "Nested"))
			return strcmp(cluster->settings[i]->value, "NO") != 0;
	}
	return false;
}

void site_names_add_partition(ClusterInfo *cluster, const char *name, arena *pool)
{
	const PartitionRecord *usual = NULL;
	size_t count = cluster->n_partitions;
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(cluster->partitions[i]->name, name))
			return;
		usual = cluster->partitions[i]->is_default ? cluster->partitions[i] : usual;
	}
	if (!usual || !is_nested(cluster))
		return;
	PartitionRecord **all = arena_array(pool, PartitionRecord *, count + 1);
	for (size_t i = 0; i < count; i++)
		all[i] = cluster->partitions[i];
	all[count] = arena_copy(pool, usual, sizeof(*usual));
	all[count]->name = arena_strdup(pool, name);
	all[count]->is_default = false;
	cluster->partitions = all;
	cluster->n_partitions++;
}
