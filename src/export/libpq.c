#include "export/libpq.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#define LIBRARY "libpq.so.5"
#define SYMBOL(name)                                                                               \
	{                                                                                          \
		"PQ" #name, offsetof(libpq, name)                                                  \
	}

static const struct {
	const char *name;
	size_t offset;
} symbols[] = {
	SYMBOL(conninfoParse),
	SYMBOL(conninfoFree),
	SYMBOL(connectdbParams),
	SYMBOL(finish),
	SYMBOL(status),
	SYMBOL(errorMessage),
	SYMBOL(parameterStatus),
	SYMBOL(setNoticeProcessor),
	SYMBOL(setnonblocking),
	SYMBOL(socket),
	SYMBOL(sendQuery),
	SYMBOL(sendPrepare),
	SYMBOL(sendQueryPrepared),
	SYMBOL(flush),
	SYMBOL(consumeInput),
	SYMBOL(isBusy),
	SYMBOL(getResult),
	SYMBOL(resultStatus),
	SYMBOL(resultErrorField),
	SYMBOL(ntuples),
	SYMBOL(getvalue),
	SYMBOL(clear),
};

const libpq *libpq_load(GError **error)
{
	static libpq functions;
	static bool loaded;
	if (loaded)
		return &functions;
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	loaded = library;
	for (size_t i = 0; loaded && i < G_N_ELEMENTS(symbols); i++) {
		void *address = dlsym(library, symbols[i].name);
		memcpy((char *)&functions + symbols[i].offset, &address, sizeof(address));
		loaded = address;
	}
	if (loaded)
		return &functions;
	fail(error, ERROR_SYSTEM,
	     "cannot load PostgreSQL's client library (%s); install the package libpq5, which "
	     "Red Hat calls libpq",
	     dlerror());
	if (library)
		dlclose(library);
	return NULL;
}
