#include "node/launch/gpus.h"

#include <inttypes.h>
#include <string.h>

static void append_number(GString *list, uint32_t number)
{
	g_string_append_printf(list, "%s%u", list->len ? "," : "", number);
}

/* One that was not found on the host, but lent by its UUID, has no number that CUDA would know. */
static void append_name(GString *list, const Gpu *device)
{
	if (device->uuid && !device->bus_id)
		g_string_append_printf(list, "%s%s", list->len ? "," : "", device->uuid);
	else
		append_number(list, device->number);
}

/* HIP applies a second list to what ROCR_VISIBLE_DEVICES leaves: HIP_VISIBLE_DEVICES, or failing
 * that CUDA's. So AMD's GPUs are listed twice, the second time from 0. */
void gpus_set_visible(environment *env, Gpu *const *gpus, size_t count, const bitset *set)
{
	if (!count)
		return;
	g_autoptr(GString) cuda = g_string_new(NULL);
	g_autoptr(GString) rocr = g_string_new(NULL);
	g_autoptr(GString) hip = g_string_new(NULL);
	uint32_t amd_count = 0;
	bool has_amd = false;
	bool has_other = false;
	for (uint32_t i = 0; i < count; i++) {
		GpuVendor vendor = gpus[i]->vendor;
		has_amd |= vendor == GPU_VENDOR__AMD;
		has_other |= vendor != GPU_VENDOR__AMD;
		if (!bitset_has(set, i))
			continue;
		if (vendor != GPU_VENDOR__AMD)
			append_name(cuda, gpus[i]);
		if (vendor == GPU_VENDOR__AMD) {
			append_number(rocr, gpus[i]->number);
			append_number(hip, amd_count++);
		}
	}
	environment_set(env, "CUDA_VISIBLE_DEVICES", has_other ? cuda->str : hip->str);
	environment_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
	environment_set(env, "ROCR_VISIBLE_DEVICES", has_amd ? rocr->str : cuda->str);
	if (has_amd)
		environment_set(env, "HIP_VISIBLE_DEVICES", hip->str);
}

static void set_count(environment *env, const char *name, const char *types, uint64_t count)
{
	if (!count)
		environment_set(env, name, NULL);
	else if (types && strchr(types, ':'))
		environment_set(env, name, types);
	else
		environment_setf(env, name, "%s%s%" PRIu64, types ? types : "", types ? ":" : "",
				 count);
}

void gpus_set_asked(environment *env, const Shape *asked)
{
	const char *types = asked->gpu_types;
	set_count(env, "SLURM_GPUS", types, asked->gpus);
	set_count(env, "SLURM_GPUS_PER_NODE", types,
		  asked->gpus_by_gres ? 0 : asked->gpus_per_node);
	set_count(env, "SLURM_GPUS_PER_SOCKET", types, asked->gpus_per_socket);
	set_count(env, "SLURM_GPUS_PER_TASK", types, asked->gpus_per_task);
	set_count(env, "SLURM_CPUS_PER_GPU", NULL, asked->cpus_per_gpu);
	set_count(env, "SLURM_MEM_PER_GPU", NULL, asked->memory_per_gpu_mb);
	set_count(env, "SLURM_NTASKS_PER_GPU", NULL, asked->tasks_per_gpu);
	set_count(env, "SLURM_NTASKS_PER_SOCKET", NULL, asked->tasks_per_socket);
	set_count(env, "SLURM_NTASKS_PER_CORE", NULL, asked->tasks_per_core);
	environment_set(env, "SLURM_GPU_BIND", asked->gpu_bind);
}
