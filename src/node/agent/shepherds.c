/* Starting a step's shepherd, talking to it, and clearing up after it. node/launch/spawn.h has the
 * contract. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/number.h"
#include "base/process.h"
#include "base/program.h"
#include "node/agent/internal.h"
#include "wire/frame.h"
#include "wire/socket.h"

/* The agent's end of its spawner: a fresh, small process that forks the shepherds, which is quicker
 * than starting each anew, and gives them none of the agent's memory. One that dies or hangs is
 * replaced at the next launch or check. */

#define LONGEST_TIMEOUT_S 10

struct spawner {
	agent *agent;
	pid_t pid;          /* 0 once it has ended */
	loop_watch *socket; /* NULL while there is none to ask */
	loop_timer *answer_due;
	bool is_asked;
};

uint64_t spawner_timeout_ms(const agent *self)
{
	return (uint64_t)MIN(network_silence_s(self->config->node_timeout_s), LONGEST_TIMEOUT_S) *
	       1000;
}

static void on_spawner_exit(void *context, pid_t pid, int status, int signal)
{
	spawner *self = context;
	log_error("the spawner has ended (status %d, signal %d)", status, signal);
	if (self->pid == pid)
		self->pid = 0;
}

static void take_answer(spawner *self, const char *fault)
{
	self->is_asked = false;
	loop_timer_stop(self->answer_due);
	health_spawner_said(self->agent, fault);
}

static void hang_up(spawner *self, const char *why)
{
	g_clear_pointer(&self->socket, loop_watch_free);
	if (self->is_asked)
		take_answer(self, why);
}

static void on_readable(void *context)
{
	spawner *self = context;
	int cause = 0;
	ssize_t got = read(loop_watch_fd(self->socket), &cause, sizeof(cause));
	if (got == sizeof(cause)) {
		g_autofree char *fault =
			g_strconcat("cannot fork a shepherd: ", g_strerror(cause), NULL);
		take_answer(self, cause ? fault : NULL);
	} else if (got >= 0 || errno != EAGAIN) {
		hang_up(self, "its spawner has ended");
	}
}

/* Its shepherds go on. The one that it has forked ahead may be what hangs, and has no step yet. */
void spawner_kill_hung(agent *owner)
{
	spawner *self = owner->spawner;
	if (self->pid && self->socket) {
		log_error("the spawner does not answer, so it is killed");
		g_autoptr(GArray) children = process_children(self->pid);
		kill(self->pid, SIGKILL);
		for (guint i = 0; i < children->len; i++) {
			pid_t child = g_array_index(children, pid_t, i);
			if (!process_is_named(child, SHEPHERD_NAME))
				kill(child, SIGKILL);
		}
	}
	hang_up(self, SPAWNER_HUNG);
}

static void on_no_answer(void *context)
{
	spawner_kill_hung(((spawner *)context)->agent);
}

static bool start_spawner(spawner *self, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make a socket for the spawner");
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(INSTALL_DAEMON);
	g_autoptr(environment) env = users_spawner_environment(self->agent);
	program_spec spec = { (char *[]){ program, "spawner", NULL }, env,
			      .fds = { [STDERR_FILENO] = STDERR_FILENO, [SPAWNER_FD] = theirs } };
	uv_loop_t *loop = self->agent->loop;
	if (!(self->pid = program_start_on(loop, &spec, on_spawner_exit, self)))
		return fail_errno(error, "cannot start %s", program);
	self->socket = loop_watch_new(loop, file_steal(&ours), UV_READABLE, on_readable, self);
	return true;
}

bool spawner_ensure(agent *owner, GError **error)
{
	if (!owner->spawner) {
		spawner *made = owner->spawner = g_new(spawner, 1);
		*made = (spawner){ owner,
				   .answer_due = loop_timer_new(owner->loop, on_no_answer, made) };
	}
	return owner->spawner->socket || start_spawner(owner->spawner, error);
}

/* A burst of launches can fill the socket, and then the agent waits for the spawner to catch up. */
static bool send_request(const spawner *self, const int *fds, size_t count)
{
	struct pollfd room = { loop_watch_fd(self->socket), POLLOUT };
	while (socket_send_fds(room.fd, "", 1, fds, count) < 0) {
		if (errno != EAGAIN)
			return false;
		if (poll(&room, 1, (int)spawner_timeout_ms(self->agent)) == 0) {
			errno = ETIMEDOUT;
			return false;
		}
	}
	return true;
}

static bool spawner_request(agent *owner, const int *fds, size_t count, GError **error)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		if (!spawner_ensure(owner, error))
			return false;
		if (send_request(owner->spawner, fds, count))
			return true;
		if (errno == ETIMEDOUT)
			spawner_kill_hung(owner);
		else if (errno == EPIPE || errno == ECONNRESET)
			hang_up(owner->spawner, "its spawner has ended");
		else
			return fail_errno(error, "cannot reach the spawner");
	}
	return fail(error, ERROR_EXHAUSTED, "its spawner takes no request");
}

bool spawner_check(agent *owner, GError **error)
{
	if (!spawner_request(owner, NULL, 0, error))
		return false;
	owner->spawner->is_asked = true;
	loop_timer_after(owner->spawner->answer_due, spawner_timeout_ms(owner));
	return true;
}

/* A step's files and its shepherd. */

static char *path_of(const node_step *step, const char *suffix)
{
	const StepKey *key = &step->key;
	return g_strdup_printf("%s/%u.%u.%u%s", step->job->agent->run_dir, key->job, key->attempt,
			       key->step, suffix);
}

bool shepherd_parse_name(const char *name, StepKey *key)
{
	step_key__init(key);
	g_auto(GStrv) parts = g_strsplit(name, ".", 3);
	return g_strv_length(parts) == 3 && number_parse_u32(parts[0], 0, UINT32_MAX, &key->job) &&
	       number_parse_u32(parts[1], 0, UINT32_MAX, &key->attempt) &&
	       number_parse_u32(parts[2], 0, UINT32_MAX, &key->step);
}

static char *script_path(const node_step *step)
{
	const StepKey *key = &step->key;
	return g_strdup_printf("%s/job%u.%u", step->job->agent->scripts_dir, key->job,
			       key->attempt);
}

static char *control_path(const node_step *step)
{
	return path_of(step, "");
}

static char *scratch_path(const node_step *step)
{
	return path_of(step, ".d");
}

char *shepherd_marker(const char *folder_name, const StepKey *key)
{
	return g_strdup_printf("SLIPWAY_STEP=%s/%u.%u.%u", folder_name, key->job, key->attempt,
			       key->step);
}

static char *marker_of(const node_step *step)
{
	return shepherd_marker(basename(step->job->agent->epoch), &step->key);
}

static bool write_script(const char *path, const ProtobufCBinaryData *script, GError **error)
{
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
	return (fd >= 0 && file_write_all(fd, script->data, script->len)) ||
	       fail_errno(error, "cannot write %s", path);
}

static int write_spawn_message(const node_step *step, char *script, GError **error)
{
	const agent *self = step->job->agent;
	g_autofree char *scratch = scratch_path(step);
	g_autofree char *marker = marker_of(step);
	g_autofree char *control = control_path(step);
	Grant grant = *step->grant;
	grant.has_script = false;
	Spawn spawn = SPAWN__INIT;
	spawn.grant = &grant;
	spawn.node = self->node->name;
	spawn.cluster_dir = (char *)self->dir;
	spawn.scratch_dir = scratch;
	spawn.marker = marker;
	spawn.control_path = control;
	spawn.script_path = script;
	spawn.topology_path = self->hardware.topology_path;
	spawn.topology = self->hardware.topology;
	spawn.is_virtual = self->hardware.is_virtual;
	spawn.gpus = self->hardware.gpus;
	spawn.n_gpus = spawn.gpu_count = (uint32_t)self->hardware.gpu_count;
	spawn.cgroup = step->group;
	message_set(&spawn, sample_ms, self->config->containment.sample_ms);
	spawn.kill_wait_s = self->config->kill_wait_s;
	spawn.host_cpus = self->hardware.host_cpus;
	spawn.n_host_cpus = self->hardware.host_cpu_count;
	message_set(&spawn, changes_user, self->config->sharing.shared);
	spawn.shares_host = self->node->shares_host;

	g_autoptr(GBytes) frame = frame_encode(MESSAGE(SPAWN, spawn, &spawn));
	ProtobufCBinaryData bytes = message_bytes(frame);
	auto_close int fd = memfd_create("spawn", MFD_CLOEXEC);
	if (fd >= 0 && file_write_all(fd, bytes.data, bytes.len) && lseek(fd, 0, SEEK_SET) == 0)
		return file_steal(&fd);
	fail_errno(error, "cannot prepare a shepherd");
	return -1;
}

static bool connect_control(node_step *step, const char *path, loop_callback *on_message,
			    GError **error)
{
	g_autofree char *address = socket_address_of_path(path);
	int socket = socket_connect(address, SOCK_SEQPACKET | SOCK_NONBLOCK, error);
	if (socket >= 0)
		step->control = loop_watch_new(step->job->agent->loop, socket, UV_READABLE,
					       on_message, step);
	return socket >= 0;
}

/* A socket that has lost its name is still reached through the shepherd's descriptor of it. */
bool shepherd_reconnect(node_step *step, loop_callback *on_message)
{
	g_autofree char *path = control_path(step);
	if (connect_control(step, path, on_message, NULL))
		return true;
	g_autofree char *unlinked =
		g_strdup_printf("/proc/%d/fd/%d", shepherd_pid(step), SHEPHERD_CONTROL_PATH_FD);
	return step->shepherd > 0 && connect_control(step, unlinked, on_message, NULL);
}

static bool start(node_step *step, loop_callback *on_message, GError **error)
{
	const Grant *grant = step->grant;
	if (grant->has_launch && !grant->has_script)
		return fail(error, ERROR_STORE, "the store has lost the job's script");
	if (!users_admit(step->job->agent, grant, error))
		return false;
	auto_close int spool = open(step->record, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (spool < 0)
		return fail_errno(error, "cannot make %s", step->record);
	g_autofree char *script = grant->has_script ? script_path(step) : NULL;
	g_autofree char *scratch = scratch_path(step);
	if ((script && !write_script(script, &grant->script, error)) ||
	    !users_hand_over_files(step, spool, scratch, script, error) ||
	    !containment_add_step(step, error))
		return false;
	auto_close int message = write_spawn_message(step, script, error);
	g_autofree char *path = control_path(step);
	g_autofree char *address = socket_address_of_path(path);
	auto_close int control = message < 0 ? -1 : socket_listen(address, SOCK_SEQPACKET, error);
	int fds[SPAWN_FD_COUNT] = { [SPAWN_FD_MESSAGE] = message,
				    [SPAWN_FD_SPOOL] = spool,
				    [SPAWN_FD_CONTROL] = control,
				    [SPAWN_FD_PARENT] = step->parent_socket };
	if (control < 0 || !connect_control(step, path, on_message, error))
		return false;
	/* Before any task can use energy. */
	job_events_step_began(step);
	return spawner_request(step->job->agent, fds, SPAWN_FD_COUNT - (step->parent_socket < 0),
			       error);
}

void shepherd_remove_working_files(const node_step *step)
{
	g_autofree char *control = control_path(step);
	g_autofree char *scratch = scratch_path(step);
	g_autofree char *script = script_path(step);
	unlink(control);
	users_remove_scratch(step->job->agent, scratch);
	if (step->key.step == STEP_BATCH)
		unlink(script);
}

bool shepherd_start(node_step *step, loop_callback *on_message, GError **error)
{
	if (start(step, on_message, error))
		return true;
	g_clear_pointer(&step->control, loop_watch_free);
	shepherd_remove_working_files(step);
	return false;
}

static bool check_file(const char *folder, GError **error)
{
	static uint8_t zeroes[SPOOL_BYTES];
	g_autofree char *path = g_build_filename(folder, "check", NULL);
	bool written = write_script(path, &(ProtobufCBinaryData){ sizeof(zeroes), zeroes }, error);
	unlink(path);
	return written;
}

bool shepherd_check_files(const agent *self, GError **error)
{
	g_autofree char *scratch = g_build_filename(self->run_dir, "check.d", NULL);
	bool made = (mkdir(scratch, S_IRWXU) == 0 || errno == EEXIST ||
		     fail_errno(error, "cannot write in %s", self->run_dir)) &&
		    check_file(scratch, error) && check_file(self->steps_dir, error) &&
		    check_file(self->scripts_dir, error);
	rmdir(scratch);
	return made;
}

/* Of the orders to a shepherd that cannot be reached, signals and the end can be carried out from
 * here. */
static void signal_instead(const node_step *step, const Message *order)
{
	pid_t shepherd = file_lock_holder(step->record);
	if (shepherd > 0 && order->body_case == MESSAGE__BODY_END_STEP)
		process_terminate_descendants(shepherd, SIGTERM);
	if (shepherd <= 0 || order->body_case != MESSAGE__BODY_SIGNAL_STEP)
		return;
	g_autoptr(GArray) tasks = process_children(shepherd);
	for (guint i = 0; i < tasks->len; i++) {
		pid_t task = g_array_index(tasks, pid_t, i);
		kill(order->signal_step->task_only ? task : -task, (int)order->signal_step->signal);
	}
}

void shepherd_send(const node_step *step, const Message *message, int fd)
{
	if (!step->control) {
		signal_instead(step, message);
		return;
	}
	g_autoptr(GBytes) frame = frame_encode(message);
	ProtobufCBinaryData bytes = message_bytes(frame);
	if (socket_send_fds(loop_watch_fd(step->control), bytes.data, bytes.len, &fd, fd >= 0) <
		    0 &&
	    errno == EAGAIN)
		log_error("the shepherd of job %u is not listening", step->key.job);
}

bool shepherd_receive(const node_step *step, arena *pool, Message **message)
{
	uint8_t packet[CONTROL_PACKET_MAX_BYTES];
	ssize_t size = read(loop_watch_fd(step->control), packet, sizeof(packet));
	bool lives = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
	*message = size > 0 ? frame_decode(pool, packet, (size_t)size, NULL) : NULL;
	return lives;
}

char *shepherd_cpu_path(const node_step *step)
{
	return g_strdup(step->group ? step->group : step->record);
}

pid_t shepherd_pid(node_step *step)
{
	if (step->shepherd <= 0)
		step->shepherd = file_lock_holder(step->record);
	return step->shepherd;
}

/* The shepherd is a subreaper, so while it lives everything of the step is below it. */
void shepherd_kill(const node_step *step)
{
	pid_t shepherd = file_lock_holder(step->record);
	if (shepherd > 0)
		process_kill_tree(shepherd);
}

bool shepherd_lives(const node_step *step)
{
	return file_lock_holder(step->record) != 0;
}

/* A shepherd writes its result only after its processes are gone. If it was killed before that, the
 * spawner inherits and kills them; the marker finds them even if the spawner is dead too. */
StepResult *shepherd_collect(node_step *step, bool *started, GError **error)
{
	StepResult *result = spool_read_result(step->record, started, step->pool, error);
	if (!result && *started) {
		g_autofree char *marker = marker_of(step);
		shepherd_kill(step);
		process_kill_marked(marker);
	}
	return result;
}
