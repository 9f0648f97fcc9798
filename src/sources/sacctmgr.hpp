// The text of sacctmgr -P show, or -p: associations, QOS, TRES, users, accounts, wckeys, events, reservations and
// clusters, with any format= that names what identifies a row. Also its runaway jobs and sshare's table, with or
// without -P.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

bool is_sacctmgr_text(std::string_view head, const ReadOptions& options);
void read_sacctmgr_text(Input& input, const ReadOptions& options, RecordSink& sink);

// The same for one cluster's answer of this moment. If it is complete, what it lacks has been deleted.
void read_sacctmgr_answer(Input& input, const std::string& cluster, bool is_complete, RecordSink& sink);

} // namespace tresor::sources
