/* What becomes of the records: the export to PostgreSQL, and what energy costs. */
#pragma once

typedef struct {
	char *database;       /* AccountingDatabase: a libpq connection string, or NULL */
	double price_per_kwh; /* EnergyPrice; 0 is none */
	char *currency;       /* EnergyCurrency, or NULL */
	double co2_g_per_kwh; /* EnergyCarbonIntensity; 0 is none */
} accounting_config;

/* In a collector's folder. */
#define COLLECTOR_SOCKET "collector.sock"
