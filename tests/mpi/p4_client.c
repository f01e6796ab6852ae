/* A stand-in for a program linked to MPICH1's ch_p4, which no distribution packages any more. It
 * starts up as that library does: one task a node finds the first node's port through srun and
 * forks the node's other ranks. Each rank then reports to rank 0, which prints the world.
 *
 * The other scenes are single moves, from which tests build what a real client would not do:
 *
 *   p4_client announce PORT [SOURCE]   send the datagram, from that address
 *   p4_client ask [SILENT]             open that many silent connections, then send a request a
 *                                      byte at a time; print "asked", and then the answer
 *   p4_client listen                   print the port of a listener, and wait to be killed
 */
#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_RANKS 64

typedef struct {
	int rank;
	char node[68];
} report;

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	if (!value)
		errx(2, "%s is not set", name);
	return value;
}

static struct sockaddr_in address_of(const char *host, int port)
{
	const struct hostent *found = gethostbyname(host);
	if (!found)
		errx(2, "%s does not resolve", host);
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
	memcpy(&address.sin_addr, found->h_addr, sizeof(address.sin_addr));
	return address;
}

/* With no `source`, the kernel picks the address. */
static int open_socket(int type, const char *source)
{
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
	if (source) {
		struct sockaddr_in address = address_of(source, 0);
		if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
			err(2, "bind");
	}
	return fd;
}

static int dial(int fd, const char *host, int port)
{
	struct sockaddr_in address = address_of(host, port);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(2, "no answer from %s", host);
	return fd;
}

static int dial_srun(int fd, const char *port_variable)
{
	return dial(fd, variable("SLURM_LAUNCH_NODE_IPADDR"), atoi(variable(port_variable)));
}

static int open_listener(int *port)
{
	int fd = open_socket(SOCK_STREAM, variable("SLURMD_NODENAME"));
	struct sockaddr_in address = { 0 };
	if (listen(fd, MAX_RANKS) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		err(2, "listen");
	*port = ntohs(address.sin_port);
	return fd;
}

static void announce(int port, const char *source)
{
	int fd = dial_srun(open_socket(SOCK_DGRAM, source), "SLURM_MPICH_PORT1");
	if (send(fd, &port, sizeof(port), 0) < 0)
		err(2, "send");
	close(fd);
}

static int send_request(size_t piece)
{
	int fd = dial_srun(open_socket(SOCK_STREAM, NULL), "SLURM_MPICH_PORT2");
	for (size_t sent = 0; sent < sizeof("GET"); sent += piece) {
		if (send(fd, &"GET"[sent], piece, MSG_NOSIGNAL) < 0)
			err(2, "no answer from srun");
	}
	return fd;
}

static int read_answer(int fd)
{
	int answer[2];
	if (recv(fd, answer, sizeof(answer), MSG_WAITALL) != sizeof(int))
		errx(2, "no answer from srun");
	close(fd);
	return answer[0];
}

/* Returns the world's size. */
static int count_ranks(int node, int *first, int *count)
{
	char *rest = strdup(variable("SLURM_MPICH_TASKS"));
	int size = 0;
	int nodes = 0;
	for (const char *word; (word = strsep(&rest, ",")); nodes++) {
		if (nodes == node) {
			*first = size;
			*count = atoi(word);
		}
		size += atoi(word);
	}
	if (nodes != atoi(variable("SLURM_NNODES")) || size > MAX_RANKS)
		errx(2, "SLURM_MPICH_TASKS does not fit the step");
	return size;
}

static const char *node_name(int node)
{
	char *rest = strdup(variable("SLURM_MPICH_NODELIST"));
	const char *name = NULL;
	for (int i = 0; i <= node; i++)
		name = strsep(&rest, ",");
	return name ? name : "";
}

static void report_in(int rank, int port)
{
	report own = { .rank = rank };
	snprintf(own.node, sizeof(own.node), "%s", variable("SLURMD_NODENAME"));
	int fd = dial(open_socket(SOCK_STREAM, NULL), node_name(0), port);
	exit(send(fd, &own, sizeof(own), 0) != sizeof(own));
}

/* "size=3 nodes=a,a,b" */
static void print_world(int listener, int size)
{
	report reports[MAX_RANKS] = { 0 };
	for (int heard = 0; heard < size; heard++) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		report next;
		if (recv(fd, &next, sizeof(next), MSG_WAITALL) != sizeof(next) || next.rank >= size)
			errx(2, "a rank's report is damaged");
		reports[next.rank] = next;
		close(fd);
	}
	printf("size=%d", size);
	for (int rank = 0; rank < size; rank++)
		printf("%s%s", rank ? "," : " nodes=", reports[rank].node);
	printf("\n");
}

static void form_world(void)
{
	variable("SLURM_JOB_ID");
	int node = atoi(variable("SLURM_NODEID"));
	if (strcmp(node_name(node), variable("SLURMD_NODENAME")))
		errx(2, "SLURM_MPICH_NODELIST does not fit the step");
	int first = 0;
	int count = 0;
	int size = count_ranks(node, &first, &count);
	int port = 0;
	int listener = node == 0 ? open_listener(&port) : -1;
	if (node > 0)
		port = read_answer(send_request(sizeof("GET")));
	else if (count < size)
		announce(port, NULL);
	for (int rank = first; rank < first + count; rank++) {
		if (fork() == 0)
			report_in(rank, port);
	}
	if (node == 0)
		print_world(listener, size);
	for (int status = 0; wait(&status) > 0;) {
		if (status)
			errx(2, "a rank failed");
	}
}

static void ask(int silent)
{
	for (int i = 0; i < silent; i++)
		dial_srun(open_socket(SOCK_STREAM, NULL), "SLURM_MPICH_PORT2");
	int fd = send_request(1);
	printf("asked\n");
	printf("%d\n", read_answer(fd));
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc == 1) {
		form_world();
	} else if (!strcmp(argv[1], "announce") && argc > 2) {
		announce(atoi(argv[2]), argv[3]);
	} else if (!strcmp(argv[1], "ask")) {
		ask(argc > 2 ? atoi(argv[2]) : 0);
	} else if (!strcmp(argv[1], "listen")) {
		int port = 0;
		open_listener(&port);
		printf("%d\n", port);
		pause();
	} else {
		errx(2, "there is no scene %s", argv[1]);
	}
	return 0;
}
