#include "mpi/p4/ports.h"

#include <glib.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

/* The columns of a row such as "3: 0100007F:9C40 00000000:0000 0A 00000000:00000000 ...". */
enum {
	COLUMN_LOCAL = 1,
	COLUMN_STATE = 3,
	COLUMN_UID = 7,
	COLUMN_COUNT
};

static bool row_is_foreign(char *row, port_kind kind, uint16_t port, uid_t user)
{
	const char *columns[COLUMN_COUNT];
	for (int i = 0; i < COLUMN_COUNT; i++) {
		columns[i] = strtok_r(i ? NULL : row, " ", &row);
		if (!columns[i])
			return false;
	}
	const char *colon = strchr(columns[COLUMN_LOCAL], ':');
	uint32_t uid = 0;
	return colon && g_ascii_strtoull(colon + 1, NULL, 16) == port &&
	       (kind == PORT_UDP ||
		g_ascii_strtoull(columns[COLUMN_STATE], NULL, 16) == TCP_LISTEN) &&
	       number_parse_u32(columns[COLUMN_UID], 0, UINT32_MAX, &uid) && uid != user;
}

bool port_is_foreign(port_kind kind, uint16_t port, uid_t user)
{
	/* An IPv6 socket can send and listen by IPv4 too. */
	static const char *const paths[][2] = {
		[PORT_UDP] = { "/proc/net/udp", "/proc/net/udp6" },
		[PORT_TCP_LISTENER] = { "/proc/net/tcp", "/proc/net/tcp6" },
	};
	bool foreign = false;
	for (size_t i = 0; !foreign && i < G_N_ELEMENTS(paths[kind]); i++) {
		FILE *table = fopen(paths[kind][i], "re");
		if (!table)
			continue;
		char row[512];
		while (!foreign && fgets(row, sizeof(row), table))
			foreign = row_is_foreign(row, kind, port, user);
		(void)fclose(table);
	}
	return foreign;
}
