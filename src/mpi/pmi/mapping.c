#include "mpi/pmi/mapping.h"

#include <glib.h>

/* The length of the shortest beginning that gives the whole list when it is repeated. */
static uint32_t find_period(const uint32_t *nodes, uint32_t count)
{
	/* border[i] is the longest proper beginning of nodes[0..i] that is also its end. */
	g_autofree uint32_t *border = g_new0(uint32_t, count);
	for (uint32_t i = 1, length = 0; i < count; i++) {
		while (length && nodes[i] != nodes[length])
			length = border[length - 1];
		length += nodes[i] == nodes[length];
		border[i] = length;
	}
	return count - border[count - 1];
}

static uint32_t run_length(const uint32_t *nodes, uint32_t count, uint32_t start)
{
	uint32_t end = start;
	while (end < count && nodes[end] == nodes[start])
		end++;
	return end - start;
}

char *pmi_mapping_format(const uint32_t *task_nodes, uint32_t task_count)
{
	/* MPICH 4 repeats from the first triple that starts at node 0, not from the first one. */
	uint32_t count = task_count;
	if (task_nodes[0] == 0 && run_length(task_nodes, count, 0) < count)
		count = find_period(task_nodes, count);

	GString *text = g_string_new("(vector");
	for (uint32_t rank = 0; rank < count;) {
		uint32_t first = task_nodes[rank];
		uint32_t each = run_length(task_nodes, count, rank);
		uint32_t nodes = 0;
		while (rank < count && task_nodes[rank] == first + nodes &&
		       run_length(task_nodes, count, rank) == each) {
			nodes++;
			rank += each;
		}
		g_string_append_printf(text, ",(%u,%u,%u)", first, nodes, each);
	}
	return g_string_free(g_string_append_c(text, ')'), FALSE);
}
