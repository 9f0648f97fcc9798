// Data files in Parquet, read and written without DuckDB.
#pragma once

#include "parquet/reader.hpp"
#include "parquet/writer.hpp"
#include "store/catalogue/data_file.hpp"
#include "store/db/checked_reads.hpp"

namespace tresor::store {

// Throws DamagedFile, here or at any later read.
parquet::Reader open_parquet(std::shared_ptr<CheckedFile> file);

// Calls `add_rows`, and finishes the file.
FileRecord write_parquet(DataFileWriter file, std::vector<parquet::Column> columns, parquet::WriterOptions options,
                         const std::function<void(parquet::Writer& writer)>& add_rows);

// Takes any bytes; see stored_text.hpp.
void set_text(parquet::Writer& writer, size_t column, std::string_view text);

} // namespace tresor::store
