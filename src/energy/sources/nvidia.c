/* NVIDIA's GPUs. Those before Volta have no counter, so their power is integrated. */
#include <dlfcn.h>

#include "energy/sources/nvml.h"
#include "energy/sources/source.h"

/* The library is loaded once for the process. */
static struct {
	int (*init)(void);
	int (*count)(unsigned *count);
	int (*handle)(unsigned index, void **handle);
	int (*uuid)(void *handle, char *text, unsigned size);
	/* A library may lack those below. */
	const char *(*explain)(int code);
	int (*name)(void *handle, char *text, unsigned size);
	int (*pci)(void *handle, nvml_pci *pci);
	int (*minor)(void *handle, unsigned *minor);
	int (*energy_mj)(void *handle, unsigned long long *value);
	int (*power_mw)(void *handle, unsigned *value);
	int (*instance_limit)(void *handle, unsigned *count);
	int (*instance)(void *handle, unsigned index, void **instance);
	int (*attributes)(void *instance, nvml_attributes *attributes);
} nvml;

static const struct {
	const char *name;
	void *place;
	bool needed;
} symbols[] = {
	{ "nvmlInit_v2", &nvml.init, true },
	{ "nvmlDeviceGetCount_v2", &nvml.count, true },
	{ "nvmlDeviceGetHandleByIndex_v2", &nvml.handle, true },
	{ "nvmlDeviceGetUUID", &nvml.uuid, true },
	{ "nvmlErrorString", &nvml.explain },
	{ "nvmlDeviceGetName", &nvml.name },
	{ "nvmlDeviceGetPciInfo_v3", &nvml.pci },
	{ "nvmlDeviceGetMinorNumber", &nvml.minor },
	{ "nvmlDeviceGetTotalEnergyConsumption", &nvml.energy_mj },
	{ "nvmlDeviceGetPowerUsage", &nvml.power_mw },
	{ "nvmlDeviceGetMaxMigDeviceCount", &nvml.instance_limit },
	{ "nvmlDeviceGetMigDeviceHandleByIndex", &nvml.instance },
	{ "nvmlDeviceGetAttributes_v2", &nvml.attributes },
};

static bool check(int code, GError **error)
{
	bool absent = code == NVML_NOT_SUPPORTED || code == NVML_DRIVER_NOT_LOADED;
	return code == NVML_SUCCESS ||
	       fail(error, absent ? ERROR_DISABLED : ERROR_SYSTEM, "NVML's error %d (%s)", code,
		    nvml.explain ? nvml.explain(code) : "no text");
}

static bool load(const char *library, GError **error)
{
	if (!library)
		return fail(error, ERROR_DISABLED, "NvmlLibrary is empty");
	void *loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
	if (!loaded)
		return fail(error, ERROR_DISABLED, "%s", dlerror());
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		void *address = dlsym(loaded, symbols[i].name);
		if (!address && symbols[i].needed)
			return fail(error, ERROR_SYSTEM, "%s has no %s", library, symbols[i].name);
		memcpy(symbols[i].place, (const void *)&address, sizeof(address));
	}
	return check(nvml.init(), error);
}

static char *text_of(int (*get)(void *, char *, unsigned), void *handle)
{
	char text[NVML_TEXT_BYTES + 1] = "";
	return get && get(handle, text, NVML_TEXT_BYTES) == NVML_SUCCESS
		       ? g_utf8_make_valid(text, -1)
		       : NULL;
}

/* Where the address is hidden, the index stands in for it: NVML counts in the order of the bus. */
static char *bus_id_of(void *handle, unsigned index)
{
	nvml_pci pci = { 0 };
	if (!nvml.pci || nvml.pci(handle, &pci) != NVML_SUCCESS)
		pci = (nvml_pci){ .domain = 0xffff, .bus = index };
	return g_strdup_printf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
}

GArray *nvml_list(const char *library, GError **error)
{
	unsigned count = 0;
	if (!load(library, error) || !check(nvml.count(&count), error))
		return NULL;
	GArray *gpus = gpu_scan_new();
	for (unsigned i = 0; i < count; i++) {
		found_gpu gpu = { .minor = -1 };
		/* The count includes GPUs that this process may not open. */
		if (nvml.handle(i, &gpu.handle) != NVML_SUCCESS ||
		    !(gpu.uuid = text_of(nvml.uuid, gpu.handle)))
			continue;
		gpu.name = text_of(nvml.name, gpu.handle);
		gpu.bus_id = bus_id_of(gpu.handle, i);
		unsigned minor = 0;
		if (nvml.minor && nvml.minor(gpu.handle, &minor) == NVML_SUCCESS)
			gpu.minor = (int)minor;
		g_array_append_val(gpus, gpu);
	}
	return gpus;
}

/* For a handle from nvml_list. A GPU that has no such figure is ERROR_DISABLED. */
static bool nvml_energy_uj(void *handle, uint64_t *value, GError **error)
{
	unsigned long long mj = 0;
	int code = nvml.energy_mj ? nvml.energy_mj(handle, &mj) : NVML_NOT_SUPPORTED;
	*value = mj * 1000;
	return check(code, error);
}

static bool nvml_power_uw(void *handle, uint64_t *value, GError **error)
{
	unsigned mw = 0;
	int code = nvml.power_mw ? nvml.power_mw(handle, &mw) : NVML_NOT_SUPPORTED;
	*value = (uint64_t)mw * 1000;
	return check(code, error);
}

/* From the UUID of each MIG instance to its number of slices. Empty without MIG. */
static GHashTable *nvml_instances(void *handle)
{
	GHashTable *slices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	unsigned limit = 0;
	if (!nvml.instance_limit || !nvml.instance || !nvml.attributes ||
	    nvml.instance_limit(handle, &limit) != NVML_SUCCESS)
		return slices;
	for (unsigned i = 0; i < limit; i++) {
		void *instance = NULL;
		nvml_attributes size = { 0 };
		if (nvml.instance(handle, i, &instance) != NVML_SUCCESS ||
		    nvml.attributes(instance, &size) != NVML_SUCCESS)
			continue;
		char *uuid = text_of(nvml.uuid, instance);
		if (uuid)
			g_hash_table_insert(slices, uuid, GUINT_TO_POINTER(size.compute_slices));
	}
	return slices;
}

static bool read_gpu(const energy_device *device, uint64_t *value, GError **error)
{
	return (device->integrated ? nvml_power_uw : nvml_energy_uj)(device->handle, value, error);
}

static void add_gpu(energy_inventory *found, const found_gpu *gpu)
{
	uint64_t unused = 0;
	energy_device device = { &nvml_source, DEVICE_GPU, g_strdup(gpu->uuid),
				 g_strdup(gpu->name ? gpu->name : "NVIDIA GPU") };
	g_autoptr(GError) refusal = NULL;
	device.integrated =
		!nvml_energy_uj(gpu->handle, &unused, &refusal) && refusal->code == ERROR_DISABLED;
	device.handle = gpu->handle;
	device.bus_id = g_strdup(gpu->bus_id);
	device.minor = gpu->minor;
	device.instances = nvml_instances(gpu->handle);
	g_autoptr(GError) error = NULL;
	if (!energy_inventory_add(found, device, &error))
		energy_inventory_complain(found, "%s gives neither energy nor power: %s", gpu->uuid,
					  error->message);
}

static void find(energy_inventory *found, const energy_config *settings)
{
	const char *library = settings->nvml_library;
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) gpus = nvml_list(library, &error);
	/* Most hosts have no NVIDIA driver, which is not worth reporting unless a library was
	 * named. */
	if (!gpus && (error->code != ERROR_DISABLED || (library && strchr(library, '/'))))
		energy_inventory_complain(found, "NVIDIA GPUs are not metered: %s", error->message);
	for (guint i = 0; gpus && i < gpus->len; i++)
		add_gpu(found, &g_array_index(gpus, found_gpu, i));
}

/* Without persistence mode, the driver first has to wake each GPU. */
const energy_source nvml_source = { "nvml", find, read_gpu, .start_s = 30 };
