#include "cmd/slurm/srun/stdin_reader.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "node/launch/branches.h"

#define BACKGROUND_PAUSE_US 200000

struct stdin_reader {
	uv_async_t wake;
	uv_sem_t wanted, filled;
	GThread *thread; /* NULL if there is nothing to read */
	int fd;
	bool asked; /* stays set after the end */
	size_t size;
	char data[STREAM_CHUNK_BYTES];
	void (*received)(void *context, const void *data, size_t size);
	void *context;
};

/* With SIGTTIN blocked, reading the terminal from the background fails instead of stopping srun. */
static bool is_in_background(int fd)
{
	pid_t foreground = tcgetpgrp(fd);
	return foreground > 0 && foreground != getpgrp();
}

static size_t read_piece(stdin_reader *self)
{
	for (;;) {
		ssize_t got = read(self->fd, self->data, sizeof(self->data));
		if (got >= 0)
			return (size_t)got;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = self->fd, .events = POLLIN }, 1, -1);
		else if (errno == EIO && is_in_background(self->fd))
			g_usleep(BACKGROUND_PAUSE_US);
		else if (errno != EINTR)
			return 0;
	}
}

static void *read_pieces(void *data)
{
	stdin_reader *self = data;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	for (;;) {
		uv_sem_wait(&self->wanted);
		self->size = read_piece(self);
		uv_sem_post(&self->filled);
		uv_async_send(&self->wake);
	}
	return NULL;
}

static void on_wake(uv_async_t *handle)
{
	stdin_reader *self = (stdin_reader *)handle;
	if (uv_sem_trywait(&self->filled) != 0)
		return;
	self->asked = self->size == 0;
	self->received(self->context, self->data, self->size);
}

/* As in every batch job. */
static bool is_null_device(int fd)
{
	struct stat file;
	return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 3);
}

stdin_reader *stdin_reader_new(uv_loop_t *loop, int fd,
			       void (*received)(void *context, const void *data, size_t size),
			       void *context)
{
	stdin_reader *self = g_new0(stdin_reader, 1);
	self->fd = fd;
	self->received = received;
	self->context = context;
	uv_async_init(loop, &self->wake, on_wake);
	uv_sem_init(&self->wanted, 0);
	uv_sem_init(&self->filled, 0);
	if (!is_null_device(fd))
		self->thread = g_thread_new("input", read_pieces, self);
	return self;
}

void stdin_reader_request(stdin_reader *self)
{
	if (self->asked)
		return;
	self->asked = true;
	uv_sem_post(self->thread ? &self->wanted : &self->filled);
	if (!self->thread)
		uv_async_send(&self->wake);
}
