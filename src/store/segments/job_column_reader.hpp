#pragma once

#include "model/fields.hpp"
#include "store/segments/parquet_files.hpp"

#include <map>

namespace tresor::store {

// The file of a segment's jobs, with its columns by field. Computed ones are among them.
class JobColumnReader {
public:
  explicit JobColumnReader(std::shared_ptr<CheckedFile> file) : m_reader(open_parquet(std::move(file))) {}

  parquet::Reader& reader() { return m_reader; }
  const parquet::Reader& reader() const { return m_reader; }

  // Of the reader's row group and batch.
  parquet::Statistics statistics(model::JobColumn column) const;
  const parquet::Values& values(model::JobColumn column);

private:
  parquet::Reader m_reader;
  std::map<model::JobColumn, parquet::Values> m_computed;
};

} // namespace tresor::store
