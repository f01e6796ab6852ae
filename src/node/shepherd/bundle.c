#include "node/shepherd/bundle.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/limits.h"

#define BUNDLE_CONFIG_MAX_BYTES (16 * MIB)

/* "" if it is missing, or no string. */
static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : "";
}

static json_t *object_at(json_t *parent, const char *key)
{
	if (!json_is_object(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

static bool is_bind(const json_t *mount)
{
	const json_t *options = json_object_get(mount, "options");
	for (size_t i = 0; i < json_array_size(options); i++) {
		const char *option = json_string_value(json_array_get(options, i));
		if (!g_strcmp0(option, "bind") || !g_strcmp0(option, "rbind"))
			return true;
	}
	return !strcmp(text_at(mount, "type"), "bind");
}

static void make_absolute(json_t *object, const char *key, const char *folder)
{
	if (g_path_is_absolute(text_at(object, key)))
		return;
	g_autofree char *path = g_build_filename(folder, text_at(object, key), NULL);
	json_object_set_new(object, key, json_string(path));
}

static bool check(json_t *config, const char *folder, const char *path, GError **error)
{
	json_t *root = json_object_get(config, "root");
	if (!*text_at(root, "path"))
		return fail(error, ERROR_INVALID, "%s has no root.path", path);
	make_absolute(root, "path", folder);
	if (!g_file_test(bundle_root(config), G_FILE_TEST_IS_DIR))
		return fail(error, ERROR_INVALID, "its root %s is not a folder",
			    bundle_root(config));
	/* The runtime is gone by the time that they would be due. */
	if (json_array_size(json_object_get(json_object_get(config, "hooks"), "poststop")))
		return fail(error, ERROR_INVALID,
			    "%s has poststop hooks, which are not supported; use --task-epilog",
			    path);
	json_t *mounts = json_object_get(config, "mounts");
	if (mounts && !json_is_array(mounts))
		return fail(error, ERROR_INVALID, "the mounts of %s are not a list", path);
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		json_t *mount = json_array_get(mounts, i);
		if (!*text_at(mount, "destination"))
			return fail(error, ERROR_INVALID, "a mount in %s has no destination", path);
		if (is_bind(mount))
			make_absolute(mount, "source", folder);
	}
	return true;
}

json_t *bundle_load(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, "config.json", NULL);
	g_autoptr(GString) text = file_read(path, BUNDLE_CONFIG_MAX_BYTES, error);
	json_error_t why;
	g_autoptr(json_t) config = text ? json_loadb(text->str, text->len, 0, &why) : NULL;
	if (text && !config)
		fail(error, ERROR_INVALID, "%s:%d: %s", path, why.line, why.text);
	if (config && check(config, folder, path, error))
		return g_steal_pointer(&config);
	g_prefix_error(error, "%s is not a usable OCI bundle: ", folder);
	return NULL;
}

const char *bundle_root(const json_t *config)
{
	return text_at(json_object_get(config, "root"), "path");
}

GPtrArray *bundle_mount_points(const json_t *config)
{
	GPtrArray *points = g_ptr_array_new();
	const json_t *mounts = json_object_get(config, "mounts");
	for (size_t i = 0; i < json_array_size(mounts); i++)
		g_ptr_array_add(points, (char *)text_at(json_array_get(mounts, i), "destination"));
	return points;
}

static bool add_text(json_t *list, const char *text, GError **error)
{
	return json_array_append_new(list, json_string(text)) == 0 ||
	       fail(error, ERROR_INVALID, "a container takes only UTF-8 text, and '%.*s' is not",
		    (int)strcspn(text, "="), text);
}

static bool set_texts(json_t *object, const char *key, char *const *texts, GError **error)
{
	json_t *list = json_array();
	json_object_set_new(object, key, list);
	while (*texts && add_text(list, *texts, error))
		texts++;
	return !*texts;
}

/* The task's variables win, but the image's programs come first on the PATH. */
static environment *merge_variables(const json_t *listed, const environment *own)
{
	environment *env = environment_new();
	for (size_t i = 0; i < json_array_size(listed); i++) {
		if (json_is_string(json_array_get(listed, i)))
			environment_put(env, json_string_value(json_array_get(listed, i)));
	}
	g_autofree char *image_path = g_strdup(environment_get(env, "PATH"));
	for (char *const *variable = environment_strv(own); *variable; variable++)
		environment_put(env, *variable);
	if (image_path && environment_get(own, "PATH"))
		environment_setf(env, "PATH", "%s:%s", image_path, environment_get(own, "PATH"));
	return env;
}

/* The other limits are inherited, but Go's run-time library raises this one in runc. */
static json_t *describe_limits(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return json_pack("[{ss sI sI}]", "type", "RLIMIT_NOFILE", "soft",
			 (json_int_t)files.rlim_cur, "hard", (json_int_t)files.rlim_max);
}

static bool set_process(json_t *process, const bundle_task *own, GError **error)
{
	mode_t mask = umask(0);
	umask(mask);
	json_object_set_new(process, "user",
			    json_pack("{si si si}", "uid", 0, "gid", 0, "umask", (int)mask));
	json_object_set_new(process, "rlimits", describe_limits());
	json_object_set_new(process, "terminal", json_boolean(own->on_terminal));
	json_object_set_new(process, "cwd", json_string(own->work_dir));
	json_object_del(process, "consoleSize");
	g_autoptr(environment) env = merge_variables(json_object_get(process, "env"), own->env);
	return set_texts(process, "args", own->argv, error) &&
	       set_texts(process, "env", environment_strv(env), error);
}

/* Every namespace but that of mounts is the host's, so what would set one up has to go too. */
static void set_isolation(json_t *config)
{
	static const char *const dropped[] = { "cgroupsPath", "resources",   "intelRdt",
					       "uidMappings", "gidMappings", "sysctl",
					       "timeOffsets", "netDevices" };
	json_t *platform = object_at(config, "linux");
	json_object_del(config, "hostname");
	json_object_del(config, "domainname");
	for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
		json_object_del(platform, dropped[i]);
	json_object_set_new(platform, "namespaces", json_pack("[{ss}]", "type", "mount"));
}

static json_t *host_mount(const char *source, const char *destination, const char *mode)
{
	return json_pack("{ss ss ss s[ss*]}", "type", "bind", "source", source, "destination",
			 destination, "options", "rbind", mode);
}

static void drop_owners(json_t *options)
{
	for (size_t i = json_array_size(options); i-- > 0;) {
		const char *option = json_string_value(json_array_get(options, i));
		if (option &&
		    (g_str_has_prefix(option, "uid=") || g_str_has_prefix(option, "gid=")))
			json_array_remove(options, i);
	}
}

/* What belongs to a namespace that is shared must be the host's too. NULL drops the mount. */
static json_t *adapt_mount(json_t *mount, bool rootless)
{
	const char *type = text_at(mount, "type");
	const char *destination = text_at(mount, "destination");
	if (g_str_has_prefix(type, "cgroup") || !strcmp(type, "mqueue"))
		return NULL;
	if (!strcmp(type, "proc"))
		return host_mount("/proc", destination, NULL);
	if (!strcmp(type, "sysfs"))
		return host_mount("/sys", destination, "ro");
	if (!strcmp(destination, "/dev/shm"))
		return host_mount(destination, destination, NULL);
	if (rootless)
		drop_owners(json_object_get(mount, "options"));
	return json_incref(mount);
}

static bool set_mounts(json_t *config, const bundle_task *own, GError **error)
{
	g_autoptr(json_t) mounts = json_array();
	const json_t *listed = json_object_get(config, "mounts");
	for (size_t i = 0; i < json_array_size(listed); i++) {
		json_t *adapted = adapt_mount(json_array_get(listed, i), own->rootless);
		if (adapted)
			json_array_append_new(mounts, adapted);
	}
	for (const char *const *shared = own->shared; *shared; shared++) {
		if (strcmp(*shared, "/") &&
		    json_array_append_new(mounts, host_mount(*shared, *shared, NULL)) < 0)
			return fail(error, ERROR_INVALID,
				    "a container takes only UTF-8 paths, and %s is not", *shared);
	}
	json_object_set(config, "mounts", mounts);
	return true;
}

json_t *bundle_for_task(const json_t *config, const bundle_task *own, GError **error)
{
	g_autoptr(json_t) copy = json_deep_copy(config);
	json_object_set_new(object_at(copy, "root"), "path", json_string(own->root));
	set_isolation(copy);
	return set_mounts(copy, own, error) && set_process(object_at(copy, "process"), own, error)
		       ? g_steal_pointer(&copy)
		       : NULL;
}
