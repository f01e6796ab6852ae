/* GPU discovery, as Slurm's AutoDetect and gres.conf.
 *
 * The devices come from NVML, in a child process, and from sysfs for AMD. They are numbered by PCI
 * address, as the vendors' runtimes number them. If the config declares GPUs, the node has exactly
 * those: each is matched to a device by its file, then by its type, then by order, and one that
 * matches none is still given a number. */
#include "node/agent/internal.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "base/bitset.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "energy/sources/gpu_scan.h"
#include "energy/sources/sysfs.h"

/* Waking a driver that is not kept loaded takes about a second for each GPU. */
#define NVML_WAIT_MS 30000
#define LINE_FIELDS 4

static Gpu *gpu_new(GpuVendor vendor)
{
	Gpu *made = g_new(Gpu, 1);
	gpu__init(made);
	made->vendor = vendor;
	return made;
}

static void gpu_free(void *gpu)
{
	gpu__free_unpacked(gpu, NULL);
}

static Gpu *device_new(GpuVendor vendor, const char *name, const char *uuid, const char *bus_id,
		       int minor)
{
	Gpu *made = gpu_new(vendor);
	made->type = name && *name ? gres_type_of_product(name) : NULL;
	made->uuid = g_strdup(uuid);
	made->bus_id = g_strdup(bus_id);
	made->has_minor = minor >= 0;
	made->minor = (uint32_t)MAX(minor, 0);
	return made;
}

/* In a child, which writes a line for each GPU. */
G_NORETURN static void tell_of_nvidia(const char *library, int out)
{
	dup2(out, STDOUT_FILENO);
	file_close_from(STDERR_FILENO + 1);
	g_autoptr(GError) error = NULL;
	GArray *gpus = nvml_list(library, &error);
	if (error && error->code != ERROR_DISABLED)
		log_error("cannot list NVIDIA's GPUs: %s", error->message);
	GString *text = g_string_new(NULL);
	for (guint i = 0; gpus && i < MIN(gpus->len, NODE_MAX_GPUS); i++) {
		const found_gpu *each = &g_array_index(gpus, found_gpu, i);
		g_string_append_printf(text, "%s\t%s\t%s\t%d\n",
				       gres_type_of_product(each->name ? each->name : ""),
				       g_strdelimit(each->uuid, "\t\n", ' '), each->bus_id,
				       each->minor);
	}
	_exit(!file_write_all(STDOUT_FILENO, text->str, text->len));
}

/* NVML may hang or crash, and keeps threads and devices open, so it stays out of the agent. */
static GString *ask_nvml(const char *library)
{
	int ends[2] = { -1, -1 };
	pid_t child = library && uv_pipe(ends, 0, 0) == 0 ? fork() : -1;
	if (child == 0)
		tell_of_nvidia(library, ends[1]);
	auto_close int answer = ends[0];
	file_close(&ends[1]);
	if (child < 0)
		return NULL;
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ answer, POLLIN }, 1, NVML_WAIT_MS)) <= 0) {
		/* It may be stuck in the driver, so it is not waited for. */
		kill(child, SIGKILL);
		log_error("NVML has not answered in %d s, so no GPU of NVIDIA's is found",
			  NVML_WAIT_MS / 1000);
		return NULL;
	}
	GString *text = file_read_fd(answer, "NVML's answer", MIB, NULL);
	int status = 0;
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFSIGNALED(status))
		log_error("NVML has died of signal %d", WTERMSIG(status));
	return text;
}

static GPtrArray *find_nvidia(const char *library)
{
	GPtrArray *devices = g_ptr_array_new();
	g_autoptr(GString) text = ask_nvml(library);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, "\t", LINE_FIELDS);
		if (g_strv_length(words) == LINE_FIELDS)
			g_ptr_array_add(devices,
					device_new(GPU_VENDOR__NVIDIA, words[0], words[1], words[2],
						   (int)g_ascii_strtoll(words[3], NULL, 10)));
	}
	return devices;
}

static GPtrArray *find_amd(const char *sysfs_root)
{
	GPtrArray *devices = g_ptr_array_new();
	g_autoptr(GArray) gpus = amdgpu_list(sysfs_root);
	FOR_ELEMENTS (const found_gpu *, each, gpus)
		g_ptr_array_add(devices, device_new(GPU_VENDOR__AMD, each->name, each->uuid,
						    each->bus_id, each->minor));
	return devices;
}

static int by_bus_id(const void *a, const void *b)
{
	return strcmp((*(Gpu *const *)a)->bus_id, (*(Gpu *const *)b)->bus_id);
}

/* A list holds numbers, or the starts of UUIDs. */
static bool is_listed(const Gpu *device, const char *list)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	for (char **item = items; *item; item++) {
		uint32_t number = 0;
		bool is_uuid = g_str_has_prefix(g_strstrip(*item), "GPU-");
		size_t prefix = is_uuid && device->vendor == GPU_VENDOR__AMD ? strlen("GPU-") : 0;
		if (is_uuid ? g_str_has_prefix(device->uuid, *item + prefix)
			    : number_parse_u32(*item, 0, UINT32_MAX, &number) &&
				      number == device->number)
			return true;
	}
	return false;
}

/* Numbers one vendor's devices as its runtime does. A cluster that was started with only some of
 * them in sight, as inside a job, keeps to those. */
static void add_devices(GPtrArray *all, GPtrArray *devices, const char *variable)
{
	const char *visible = getenv(variable);
	g_ptr_array_sort(devices, by_bus_id);
	for (guint i = 0; i < devices->len; i++) {
		Gpu *each = devices->pdata[i];
		each->number = i;
		if (all->len < NODE_MAX_GPUS && (!visible || is_listed(each, visible)))
			g_ptr_array_add(all, each);
		else
			gpu_free(each);
	}
	g_ptr_array_unref(devices);
}

/* The GPU has a socket if all the node's CPUs that are local to it are in the same one. */
static void locate(Gpu *device, const Topology *topology, const char *sysfs_root)
{
	g_autofree char *folder =
		g_build_filename(sysfs_root, "bus/pci/devices", device->bus_id, NULL);
	g_autofree char *list = sysfs_text(folder, "local_cpulist");
	g_auto(bitset) local = { 0 };
	g_auto(bitset) sockets = { 0 };
	if (!list || !bitset_parse(&local, list, NODE_MAX_CPUS))
		return;
	for (size_t cpu = 0; cpu < topology->n_cpus; cpu++) {
		if (bitset_has(&local, topology->cpus[cpu]))
			bitset_add(&sockets, topology->sockets[cpu]);
	}
	if (bitset_count(&sockets) == 1)
		message_set(device, socket, (uint32_t)bitset_next(&sockets, 0));
}

/* Nodes that share a host would hand out the same devices, unless each is pointed at its own. */
static GPtrArray *find_devices(const hardware *found, const config *settings,
			       const node_config *node)
{
	const energy_config *paths = &settings->energy;
	g_autofree char *library = energy_config_path(paths->nvml_library, node->name);
	g_autofree char *root = energy_config_path(paths->sysfs_root, node->name);
	GPtrArray *all = g_ptr_array_new();
	if (node->gres.detects_nvidia &&
	    (!node->is_virtual || g_strcmp0(library, paths->nvml_library)))
		add_devices(all, find_nvidia(library), "CUDA_VISIBLE_DEVICES");
	if (node->gres.detects_amd && root &&
	    (!node->is_virtual || strcmp(root, paths->sysfs_root)))
		add_devices(all, find_amd(root), "ROCR_VISIBLE_DEVICES");
	for (guint i = 0; root && i < all->len; i++)
		locate(all->pdata[i], found->topology, root);
	return all;
}

static bool is_device_file(const Gpu *device, const char *file)
{
	g_autofree char *own = g_strdup_printf(
		device->vendor == GPU_VENDOR__AMD ? "/dev/dri/renderD%u" : "/dev/nvidia%u",
		device->minor);
	return device->has_minor && !strcmp(own, file);
}

/* From the surest sign to the weakest, so that a guess takes no device that another has named. */
typedef enum {
	MATCH_FILE,
	MATCH_TYPE,
	MATCH_ORDER,
	MATCH_COUNT
} match;

static bool matches(const Gpu *device, const declared_gpu *declared, match how)
{
	if (how == MATCH_FILE)
		return declared->file && is_device_file(device, declared->file);
	return how == MATCH_ORDER ||
	       (declared->type && device->type && gres_type_matches(device->type, declared->type));
}

static Gpu *take_device(GPtrArray *devices, const declared_gpu *declared, match how)
{
	for (guint i = 0; i < devices->len; i++) {
		if (matches(devices->pdata[i], declared, how))
			return g_ptr_array_steal_index(devices, i);
	}
	return NULL;
}

/* On a node that another cluster has lent, its variable says which GPUs came with it, each by its
 * number or its UUID. "" if it does not. */
static char *name_as_lent(const node_config *node, guint place)
{
	const char *visible = node->remote ? getenv("CUDA_VISIBLE_DEVICES") : NULL;
	g_auto(GStrv) items = g_strsplit(visible ? visible : "", ",", -1);
	return g_strdup(place < g_strv_length(items) ? items[place] : "");
}

/* One that matches no device has the number in its file's name, or else one that no other has. */
static Gpu *make_up(const node_config *node, guint place, const GPtrArray *others)
{
	Gpu *made = gpu_new(GPU_VENDOR__UNKNOWN);
	const char *file = g_array_index(node->gres.gpus, declared_gpu, place).file;
	if (file && g_str_has_prefix(file, "/dev/nvidia") &&
	    number_parse_u32(file + strlen("/dev/nvidia"), 0, UINT16_MAX, &made->number))
		return made;
	g_autofree char *lent = name_as_lent(node, place);
	if (number_parse_u32(lent, 0, UINT16_MAX, &made->number))
		return made;
	if (g_str_has_prefix(lent, "GPU-") || g_str_has_prefix(lent, "MIG-"))
		made->uuid = g_steal_pointer(&lent);
	FOR_POINTERS (const Gpu *, other, others)
		made->number = other ? MAX(made->number, other->number + 1) : made->number;
	return made;
}

static GPtrArray *as_declared(const node_config *node, GPtrArray *devices, const Topology *topology)
{
	const GArray *declared = node->gres.gpus;
	bool found_some = devices->len > 0;
	GPtrArray *gpus = g_ptr_array_new();
	g_ptr_array_set_size(gpus, (int)declared->len);
	/* A MIG device is a part of one that was found, and must not be taken for the whole. */
	for (guint i = 0; i < declared->len; i++) {
		g_autofree char *lent = name_as_lent(node, i);
		if (g_str_has_prefix(lent, "MIG-"))
			gpus->pdata[i] = make_up(node, i, gpus);
	}
	for (match how = 0; how < MATCH_COUNT; how++) {
		for (guint i = 0; i < declared->len; i++) {
			if (!gpus->pdata[i])
				gpus->pdata[i] = take_device(
					devices, &g_array_index(declared, declared_gpu, i), how);
		}
	}
	for (guint i = 0; i < declared->len; i++) {
		const declared_gpu *each = &g_array_index(declared, declared_gpu, i);
		if (!gpus->pdata[i] && found_some)
			log_error("GPU %u of the config matches no device of this host", i);
		if (!gpus->pdata[i])
			gpus->pdata[i] = make_up(node, i, gpus);
		Gpu *gpu = gpus->pdata[i];
		text_replace(&gpu->type, each->type);
		for (size_t cpu = 0; each->first_core >= 0 && cpu < topology->n_cpus; cpu++) {
			if (topology->cores[cpu] == (uint32_t)each->first_core)
				message_set(gpu, socket, topology->sockets[cpu]);
		}
	}
	g_ptr_array_set_free_func(devices, gpu_free);
	g_ptr_array_unref(devices);
	return gpus;
}

static char *describe(const GPtrArray *gpus)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	FOR_POINTERS (const Gpu *, each, gpus)
		gres_add(items, each->type, each->has_socket ? (int)each->socket : GRES_NO_SOCKET,
			 1);
	return gres_format(items);
}

void gpus_discover(hardware *found, const config *settings, const node_config *node)
{
	const GArray *declared = node->gres.gpus;
	GPtrArray *gpus = declared && !declared->len ? g_ptr_array_new()
						     : find_devices(found, settings, node);
	if (declared)
		gpus = as_declared(node, gpus, found->topology);
	found->gres = describe(gpus);
	found->gpu_count = gpus->len;
	found->gpus = (Gpu **)g_ptr_array_free(gpus, FALSE);
}
