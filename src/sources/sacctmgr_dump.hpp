// The file that `sacctmgr dump` writes and `sacctmgr load` reads: the tree of accounts, and the users in it.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

bool is_sacctmgr_dump(std::string_view head, const ReadOptions& options);
void read_sacctmgr_dump(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
