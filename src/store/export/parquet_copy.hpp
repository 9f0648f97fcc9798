#pragma once

#include "store/catalogue/data_file.hpp"
#include "store/db/engine.hpp"

namespace tresor::store {

// Writes the rows of a query, with more options of DuckDB's COPY, and returns their number. The caller finishes the
// file.
int64_t copy_to_parquet(Statement select, std::string_view options, DataFileWriter& file);

} // namespace tresor::store
