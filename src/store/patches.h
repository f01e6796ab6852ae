/* Changes to long records that do not write them again; core/job/patch.h says which. */
#pragma once

#include "core/job/patch.h"
#include "store/store.h"

/* To a record that an earlier commit has stored. */
void store_put_patch(store_batch *batch, const patch *what);
/* Likewise, a record that lacks its lists. Those that are stored still hold. */
void store_patch_job(store_batch *batch, const JobRecord *record);
void store_patch_array(store_batch *batch, const ArrayRecord *record);
/* Stores whole every record that has patches, so that a release which does not know them can read
 * the store. It commits. */
bool store_merge_patches(store *self, GError **error);

/* Between a dependency, or NULL, and its fields in a record. A damaged one unpacks to NULL. */
void store_pack_dependency(JobRecord *record, const dependency *source, arena *pool);
dependency *store_unpack_dependency(const JobRecord *record);
