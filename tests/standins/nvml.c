/* A stand-in for NVIDIA's management library. Its GPUs are the folders 0, 1, ... of
 * $NVML_STANDIN, or else of the folder "gpus" beside the library, which a test may copy.
 *
 * A GPU's files are uuid, name, bus (a number), minor, energy_mj and power_mw. Its MIG instances
 * are the folders 0, 1, ... within it, with uuid and slices. Files are read at each call. One that
 * is missing gives "not supported", one that holds "error N" gives that code, and one that holds
 * "hang" makes the file "hanging" beside the GPUs and never returns. The same goes for the file
 * "init" there, but it may be missing.
 */
#include "energy/sources/nvml.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_INSTANCES 7

int nvmlInit_v2(void);
const char *nvmlErrorString(int code);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle);
int nvmlDeviceGetUUID(void *handle, char *text, unsigned size);
int nvmlDeviceGetName(void *handle, char *text, unsigned size);
int nvmlDeviceGetPciInfo_v3(void *handle, nvml_pci *pci);
int nvmlDeviceGetMinorNumber(void *handle, unsigned *minor);
int nvmlDeviceGetTotalEnergyConsumption(void *handle, unsigned long long *value);
int nvmlDeviceGetPowerUsage(void *handle, unsigned *value);
int nvmlDeviceGetMaxMigDeviceCount(void *handle, unsigned *count);
int nvmlDeviceGetMigDeviceHandleByIndex(void *handle, unsigned index, void **instance);
int nvmlDeviceGetAttributes_v2(void *instance, nvml_attributes *attributes);

/* A handle is the interned path of a folder. */
static const char *root;

static int read_text(const char *folder, const char *name, char *text, unsigned size)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *content = NULL;
	if (!g_file_get_contents(path, &content, NULL, NULL))
		return NVML_NOT_SUPPORTED;
	while (g_str_has_prefix(content, "hang")) {
		g_autofree char *sign = g_build_filename(root, "hanging", NULL);
		g_file_set_contents(sign, "", 0, NULL);
		pause();
	}
	if (g_str_has_prefix(content, "error "))
		return (int)strtol(content + strlen("error "), NULL, 10);
	g_strlcpy(text, g_strchomp(content), size);
	return NVML_SUCCESS;
}

static int read_long(const char *folder, const char *name, unsigned long long *value)
{
	char text[NVML_TEXT_BYTES] = "";
	int code = read_text(folder, name, text, sizeof(text));
	*value = strtoull(text, NULL, 0);
	return code;
}

static int read_number(const char *folder, const char *name, unsigned *value)
{
	unsigned long long wide = 0;
	int code = read_long(folder, name, &wide);
	*value = (unsigned)wide;
	return code;
}

int nvmlInit_v2(void)
{
	Dl_info self = { 0 };
	dladdr((const void *)&root, &self);
	g_autofree char *folder = g_path_get_dirname(self.dli_fname);
	g_autofree char *beside = g_build_filename(folder, "gpus", NULL);
	const char *given = getenv("NVML_STANDIN");
	root = g_intern_string(given ? given : beside);
	unsigned unused = 0;
	int code = read_number(root, "init", &unused);
	return code == NVML_NOT_SUPPORTED ? NVML_SUCCESS : code;
}

const char *nvmlErrorString(int code)
{
	return code == NVML_GPU_LOST ? "GPU is lost" : "the stand-in was told to fail";
}

int nvmlDeviceGetMigDeviceHandleByIndex(void *handle, unsigned index, void **instance)
{
	g_autofree char *path = g_strdup_printf("%s/%u", (const char *)handle, index);
	*instance = (void *)g_intern_string(path);
	return access(path, F_OK) == 0 ? NVML_SUCCESS : NVML_NOT_FOUND;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle)
{
	return nvmlDeviceGetMigDeviceHandleByIndex((void *)root, index, handle);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	void *handle = NULL;
	for (*count = 0; nvmlDeviceGetHandleByIndex_v2(*count, &handle) == NVML_SUCCESS;)
		++*count;
	return NVML_SUCCESS;
}

int nvmlDeviceGetUUID(void *handle, char *text, unsigned size)
{
	return read_text(handle, "uuid", text, size);
}

int nvmlDeviceGetName(void *handle, char *text, unsigned size)
{
	return read_text(handle, "name", text, size);
}

int nvmlDeviceGetPciInfo_v3(void *handle, nvml_pci *pci)
{
	*pci = (nvml_pci){ 0 };
	return read_number(handle, "bus", &pci->bus);
}

int nvmlDeviceGetMinorNumber(void *handle, unsigned *minor)
{
	return read_number(handle, "minor", minor);
}

int nvmlDeviceGetTotalEnergyConsumption(void *handle, unsigned long long *value)
{
	return read_long(handle, "energy_mj", value);
}

int nvmlDeviceGetPowerUsage(void *handle, unsigned *value)
{
	return read_number(handle, "power_mw", value);
}

int nvmlDeviceGetMaxMigDeviceCount(void *handle, unsigned *count)
{
	*count = MOST_INSTANCES;
	return NVML_SUCCESS;
}

int nvmlDeviceGetAttributes_v2(void *instance, nvml_attributes *attributes)
{
	*attributes = (nvml_attributes){ 0 };
	return read_number(instance, "slices", &attributes->compute_slices);
}
