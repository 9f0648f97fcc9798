// passwd and group files, or the output of getent, which give names to user and group numbers.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

bool is_passwd(std::string_view head, const ReadOptions& options);
void read_passwd(Input& input, const ReadOptions& options, RecordSink& sink);

bool is_group_file(std::string_view head, const ReadOptions& options);
void read_group_file(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
