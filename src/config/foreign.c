/* The keys of Slurm's slurm.conf that have no effect here. They are accepted, so that a site's file
 * loads, and they are listed, so that none is ignored in silence. */
#include "config/keys.h"

#define NO_PREEMPTION "no job is preempted"
#define NO_POWER_SAVING "nodes are never powered down or rebooted"
#define NO_SET_ASIDE "no CPUs or memory are set aside; declare less of them"
#define NO_MEMORY_CAP "a job may ask for all of a node's memory"

static const struct {
	key_scope scope;
	const char *reason;
	const char *names;
} groups[] = {
	{ SCOPE_CLUSTER, "the controller keeps the history itself; see AccountingDatabase",
	  "AccountingStorageBackupHost AccountingStorageExternalHost "
	  "AccountingStorageHost AccountingStorageLoc AccountingStorageParameters "
	  "AccountingStoragePass AccountingStoragePort AccountingStorageTRES AccountingStorageType "
	  "AccountingStorageUser AccountingStoreFlags AccountingStoreJobComment JobCompHost "
	  "JobCompLoc JobCompParams JobCompPass JobCompPort JobCompType JobCompUser MaxDBDMsgs "
	  "TrackWCKey DefaultStorageHost DefaultStorageLoc DefaultStoragePass DefaultStoragePort "
	  "DefaultStorageType DefaultStorageUser" },
	{ SCOPE_CLUSTER, "usage and energy are measured with no plug-in; see EnergyInterval",
	  "AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType "
	  "AcctGatherNodeFreq AcctGatherProfileType ExtSensorsFreq ExtSensorsType "
	  "AcctGatherInfinibandType JobAcctGatherParams JobAcctGatherType" },
	{ SCOPE_CLUSTER, "the kernel says who a user is, and the daemons run as their starter",
	  "AuthAltParameters AuthAltTypes AuthInfo AuthType CredType CryptoType DisableRootJobs "
	  "GroupUpdateForce GroupUpdateTime JobCredentialPrivateKey JobCredentialPublicCertificate "
	  "MCSParameters MCSPlugin PrivateData SlurmUser SlurmdUser TLSParameters TLSType UsePAM "
	  "CacheGroups" },
	{ SCOPE_CLUSTER, "hosts find each other by Listen and 'slipway invite'",
	  "BackupAddr BackupController CommunicationParameters ControlAddr ControlMachine "
	  "EioTimeout EpilogMsgTime FederationParameters KeepAliveTime MessageTimeout RoutePlugin "
	  "SlurmctldAddr SlurmctldHost SlurmctldPort SlurmctldPrimaryOffProg "
	  "SlurmctldPrimaryOnProg SlurmctldTimeout SlurmdPort SrunPortRange TCPTimeout" },
	{ SCOPE_CLUSTER, "state and logs are in the cluster's folder",
	  "DebugFlags LogTimeFormat SlurmSchedLogFile SlurmSchedLogLevel SlurmctldDebug "
	  "SlurmctldLogFile SlurmctldPidFile SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile "
	  "SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug StateSaveLocation TmpFS" },
	{ SCOPE_CLUSTER, "there are no plug-ins",
	  "BurstBufferType CheckpointType CliFilterPlugins CoreSpecPlugin DataParserParameters "
	  "HashPlugin JobContainerType JobSubmitPlugins LaunchParameters LaunchType "
	  "NodeFeaturesPlugins PlugStackConfig PluginDir PrEpParameters PrEpPlugins "
	  "PrioritySiteFactorParameters PrioritySiteFactorPlugin ScronParameters "
	  "SlurmctldParameters SlurmctldPlugstack SlurmdParameters SwitchParameters SwitchType "
	  "CertgenParameters CertgenType CertmgrParameters CertmgrType JobCheckpointDir" },
	{ SCOPE_CLUSTER, "there is one scheduler, which backfills by CPUs, memory and GPUs",
	  "CompleteWait EnforcePartLimits FastSchedule GresTypes "
	  "SchedulerParameters SchedulerPort SchedulerTimeSlice SelectType "
	  "SelectTypeParameters" },
	{ SCOPE_CLUSTER, "priority has no such setting",
	  "FairShareDampeningFactor PriorityCalcPeriod PriorityFlags PriorityParameters "
	  "PriorityUsageResetPeriod PriorityWeightAssoc PriorityWeightTRES" },
	{ SCOPE_CLUSTER, "tasks are contained and bound with no plug-in",
	  "ProctrackType TaskPlugin TaskPluginParam UnkillableStepProgram UnkillableStepTimeout "
	  "MemLimitEnforce VSizeFactor" },
	{ SCOPE_CLUSTER, "every MPI protocol is offered to every step", "MpiDefault" },
	{ SCOPE_CLUSTER, "prologs run on all of a job's nodes before it starts", "PrologFlags" },
	{ SCOPE_CLUSTER, "PrologEpilogTimeout is for both", "EpilogTimeout PrologTimeout" },
	{ SCOPE_CLUSTER, "a node comes back with its agent",
	  "BatchStartTimeout HealthCheckInterval HealthCheckNodeState HealthCheckProgram "
	  "ReturnToService" },
	{ SCOPE_CLUSTER, "each job says this for itself, with an option",
	  "BcastExclude BcastParameters DefCpuPerGPU DefMemPerGPU GetEnvTimeout "
	  "InteractiveStepOptions JobFileAppend KillOnBadExit PropagatePrioProcess "
	  "PropagateResourceLimits PropagateResourceLimitsExcept SallocDefaultCommand "
	  "SbcastParameters SrunEpilog SrunProlog TaskEpilog TaskProlog WaitTime X11Parameters" },
	{ SCOPE_CLUSTER, "this limit is fixed, or there is none",
	  "InactiveLimit MaxBatchRequeue MaxJobId MaxNodeCount MaxStepCount MaxTasksPerNode "
	  "OverTimeLimit" },
	{ SCOPE_CLUSTER, "an exit status never requeues a job", "RequeueExit RequeueExitHold" },
	{ SCOPE_CLUSTER, "there are no reservations", "ResvEpilog ResvOverRun ResvProlog" },
	{ SCOPE_CLUSTER, "all nodes count as being on one switch", "TopologyParam TopologyPlugin" },
	{ SCOPE_CLUSTER, "clock rates and power caps stay as the nodes have them",
	  "CpuFreqDef CpuFreqGovernors GpuFreqDef PowerParameters PowerPlugin" },
	{ SCOPE_CLUSTER, NO_MEMORY_CAP, "MaxMemPerCPU MaxMemPerNode" },
	{ SCOPE_CLUSTER, NO_SET_ASIDE, "AllowSpecResourcesUsage" },
	{ SCOPE_CLUSTER, NO_PREEMPTION,
	  "PreemptExemptTime PreemptMode PreemptParameters PreemptType" },
	{ SCOPE_CLUSTER, NO_POWER_SAVING,
	  "RebootProgram ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout SuspendExcNodes "
	  "SuspendExcParts SuspendExcStates SuspendProgram SuspendRate SuspendTime "
	  "SuspendTimeout" },

	{ SCOPE_NODE, "an agent says where it is", "BcastAddr NodeAddr NodeHostname Port" },
	{ SCOPE_NODE, NO_SET_ASIDE,
	  "CoreSpecCount CpuSpecList MemSpecLimit RestrictedCoresPerGPU" },
	{ SCOPE_NODE, "each step says how it is bound", "CpuBind" },
	{ SCOPE_NODE, "disk space is not counted", "TmpDisk" },

	{ SCOPE_PARTITION, "a partition is open to all of the cluster's users",
	  "AllocNodes AllowGroups DisableRootJobs "
	  "Hidden ReqResv RootOnly" },
	{ SCOPE_PARTITION, "jobs share nodes unless they ask not to, and never CPUs",
	  "ExclusiveTopo ExclusiveUser LLN OverSubscribe SelectTypeParameters Shared" },
	{ SCOPE_PARTITION, "each job says this for itself, with an option",
	  "Alternate CpuBind DefCpuPerGPU DefMemPerGPU" },
	{ SCOPE_PARTITION, "a partition has no such limit",
	  "MaxCPUsPerNode MaxCPUsPerSocket OverTimeLimit QOS" },
	{ SCOPE_PARTITION, "usage is counted in CPU time", "TRESBillingWeights" },
	{ SCOPE_PARTITION, NO_MEMORY_CAP, "MaxMemPerCPU MaxMemPerNode" },
	{ SCOPE_PARTITION, NO_PREEMPTION, "GraceTime PreemptMode" },
	{ SCOPE_PARTITION, NO_POWER_SAVING,
	  "PowerDownOnIdle ResumeTimeout SuspendTime SuspendTimeout" },

	{ SCOPE_FRONT_END, "there are no front-end nodes",
	  "AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr FrontendName Port Reason "
	  "State" },
};

static bool has_word(const char *words, const char *name)
{
	size_t wanted = strlen(name);
	for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (length == wanted && !g_ascii_strncasecmp(words, name, length))
			return true;
	}
	return false;
}

const char *foreign_reason(key_scope scope, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		if (groups[i].scope == scope && has_word(groups[i].names, name))
			return groups[i].reason;
	}
	return NULL;
}

void foreign_add_names(key_scope scope, GPtrArray *names)
{
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		g_autofree char **words =
			g_strsplit(groups[i].scope == scope ? groups[i].names : "", " ", -1);
		for (char **word = words; *word; word++)
			g_ptr_array_add(names, *word);
	}
}
