#pragma once

#include "base/input.hpp"
#include "sources/sink.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::sources {

struct ReadOptions {
  std::vector<std::string> columns; // The fields of sacct text that has no header.
  Path scratch_directory;           // For File::temporary.
  std::optional<std::string> as_of; // As given to --as-of. It dates a log whose times have no year.
};

// Recognises the input by its content and hands its records to the sink. Returns the name of its format. Throws an
// Error that names the input if it is of no known kind, or broken.
std::string_view read_source(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
