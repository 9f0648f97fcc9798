// The text of sacct from 16.05 to 26.05: -P, -p, --delimiter or fixed width, also after a spreadsheet has saved it.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

bool has_sacct_header(std::string_view head, const ReadOptions& options);
void read_sacct_text(Input& input, const ReadOptions& options, RecordSink& sink);

// Text with --columns, or text that is probably sacct's but cannot be read, so that reading it gives the reason.
bool may_be_sacct_text(std::string_view head, const ReadOptions& options);

} // namespace tresor::sources
