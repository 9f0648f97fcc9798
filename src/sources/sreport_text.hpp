// The output of `sreport cluster AccountUtilizationByUser` with its banner, in columns or with -p or -P.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

// Also holds for sreport's other reports, which read_sreport_text refuses by name.
bool is_sreport_text(std::string_view head, const ReadOptions& options);
void read_sreport_text(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
