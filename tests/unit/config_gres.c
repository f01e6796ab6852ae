#include "unit.h"

#include "config/config.h"

/* Each node's GPUs, "found" for one that declares none; or the error. */
static char *declared_by(const char *slurm_conf, const char *gres_text)
{
	write_file("slurm.conf", slurm_conf);
	write_file("gres.conf", gres_text);
	g_autoptr(GError) error = NULL;
	g_autoptr(config_lines) list = config_lines_new();
	g_autoptr(config) settings = config_lines_add_file(list, "slurm.conf", &error) &&
						     gres_conf_add_file(list, "slurm.conf", &error)
					     ? config_from_lines(list, &error)
					     : NULL;
	if (!settings)
		return g_strdup(strstr(error->message, ": ") + strlen(": "));
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < settings->nodes->len; i++) {
		const gres_config *gres = &((const node_config *)settings->nodes->pdata[i])->gres;
		g_autofree char *gpus = gres->gpus ? gres_config_format(gres) : g_strdup("found");
		g_string_append_printf(text, "%s%s", i ? " " : "", gpus);
	}
	return g_string_free(text, FALSE);
}

TEST(gres_says_how_many_and_gres_conf_which)
{
	static const char *const cases[][3] = {
		{ "NodeName=a\nNodeName=b Gres=gpu:0", "", "found " },
		{ "NodeName=a Gres=gpu:A100:2,mps:100,gpu:v100", "", "gpu:a100:2,gpu:v100:1" },
		{ "NodeName=DEFAULT Gres=gpu:2\nNodeName=a\nNodeName=b Gres=gpu:1", "",
		  "gpu:2 gpu:1" },
		{ "NodeName=a Gres=gpu:2\nNodeName=b", "Name=gpu Type=t4 File=/dev/nvidia[0-3]",
		  "gpu:t4:2 found" },
		{ "NodeName=a,b", "NodeName=b Name=gpu Count=3\nAutoDetect=nvml", "found gpu:3" },
		{ "NodeName=a Gres=gpu:y:1,gpu:x:1",
		  "Name=gpu Type=x File=/dev/nvidia0\nName=gpu Type=y File=/dev/nvidia1",
		  "gpu:x:1,gpu:y:1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_text(declared_by(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "Name=gpu File=/dev/nvidia0",
		  "node a: Gres declares 2 GPU(s), but gres.conf lists 1" },
		{ "Name=gpu File=/dev/nvidia[0-1] Count=3", "Count is 3, but File names 2" },
		{ "Name=gpu File=/dev/x\nName=gpu File=/dev/x", "/dev/x is named twice" },
		{ "Name=gpu Count=1025", "Count=1025: give 0 to 1024" },
		{ "Name=gpu Type=a,b", "Type=a,b: use" },
		{ "Name=gpu Cores=x", "Cores=x: give a list" },
		{ "Name=gpu Colour=red", "gres.conf has no key Colour" },
		{ "AutoDetect=guess", "AutoDetect=guess: give" },
		{ "File=/dev/nvidia0", "add Name=gpu" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *said = declared_by("NodeName=a Gres=gpu:2", cases[i][0]);
		assert_text(g_strndup(said, strlen(cases[i][1])), cases[i][1]);
	}
}
