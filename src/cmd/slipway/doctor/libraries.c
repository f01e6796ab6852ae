/* The libraries that are loaded on need. One that is missing is a problem only where it is used. */
#include <dlfcn.h>

#include "base/install.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"
#include "mpi/pmix/helper.h"
#include "wire/tls.h"

#define LIBPQ "libpq.so.5"

/* Started by anything but a shepherd, a server that could be loaded says so and exits with 1. */
static void check_pmix(const check_context *self)
{
	if (!helper_is_built()) {
		finding(FINDING_WARNING, HELPER_BUILD_HINT,
			"no PMIx server, so srun will not start Open MPI's programs");
		return;
	}
	g_autofree char *program = install_path(HELPER_PROGRAM);
	check_program server = check_program_run(self, WORDS(program));
	if (server.status == 1)
		finding(FINDING_OK, NULL, "libpmix, for Open MPI");
	else
		finding(FINDING_WARNING,
			"install libpmix2 (Debian, Ubuntu) or pmix (Fedora, RHEL), " PMIX_FLOOR
			" or later",
			"no libpmix, so Open MPI's programs will not start: %s",
			check_program_failure(self, &server));
}

static void check_openssl(const check_context *self)
{
	bool is_used = folder_is_joined(self->dir) ||
		       (self->config && network_uses_tls(&self->config->network));
	g_autoptr(GError) error = NULL;
	if (tls_load(&error))
		finding(FINDING_OK, NULL, "OpenSSL, for several hosts and for nest");
	else
		finding(is_used ? FINDING_PROBLEM : FINDING_NOTE, NULL, "%s", error->message);
}

static void check_libpq(const check_context *self)
{
	bool is_used =
		!folder_is_joined(self->dir) && self->config && self->config->accounting.database;
	if (dlopen(LIBPQ, RTLD_NOW | RTLD_LOCAL))
		finding(FINDING_OK, NULL, "libpq, for the export to PostgreSQL");
	else
		finding(is_used ? FINDING_PROBLEM : FINDING_NOTE,
			"install libpq5 (Debian, Ubuntu) or libpq (Fedora, RHEL)",
			"no libpq, which AccountingDatabase needs: %s", dlerror());
}

void check_libraries(const check_context *self)
{
	check_pmix(self);
	check_openssl(self);
	check_libpq(self);
}
