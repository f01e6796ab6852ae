/* How an energy figure was got, in the word that every output uses. */
#pragma once

#include "wire/energy.pb-c.h"

/* A method from a later release counts as the worst of ours. */
static inline const char *energy_method_name(EnergyMethod method)
{
	if (method == ENERGY_METHOD__ENERGY_MEASURED)
		return "measured";
	return method == ENERGY_METHOD__ENERGY_APPORTIONED ? "apportioned" : "estimated";
}
