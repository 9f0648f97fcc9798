#include "store/db/parquet_writer.hpp"

#include "base/error.hpp"
#include "store/db/stored_text.hpp"

#include <array>
#include <cstring>
#include <future>
#include <mutex>

#include <fcntl.h>
#include <unistd.h>

namespace tresor::store {
namespace {

// Version 2 stores ids and times as differences, which with LZ4 reads a third faster than DuckDB's defaults.
constexpr std::string_view k_data_file_options =
    "COMPRESSION lz4, PARQUET_VERSION V2, ROW_GROUP_SIZE {}, WRITE_BLOOM_FILTER false";

// DuckDB ignores what close() reports, and a checksum must be of the bytes that were meant. So DuckDB writes into a
// pipe, and a thread of ours writes the file.
class PipeToFile {
public:
  explicit PipeToFile(DataFileWriter& file) {
    if (::pipe2(m_ends.data(), O_CLOEXEC) != 0) {
      throw Error("cannot make a pipe: {}", std::strerror(errno));
    }
    ::fcntl(m_ends[1], F_SETPIPE_SZ, k_buffer_size);
    m_copying = std::async(std::launch::async, copy, m_ends[0], std::ref(file));
  }
  PipeToFile(const PipeToFile&) = delete;
  PipeToFile& operator=(const PipeToFile&) = delete;
  ~PipeToFile() {
    if (m_copying.valid()) {
      ::close(m_ends[1]);
      m_copying.wait();
    }
    ::close(m_ends[0]);
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", m_ends[1]); }

  // Throws the Error of a write that failed.
  void finish() {
    ::close(m_ends[1]);
    m_copying.get();
  }

private:
  static constexpr int k_buffer_size = 256 << 10;

  // Reads on after a failure, or DuckDB would wait for ever.
  static void copy(int source, DataFileWriter& file) {
    std::string buffer(k_buffer_size, '\0');
    std::exception_ptr failure;
    for (ssize_t count = 0; (count = ::read(source, buffer.data(), buffer.size())) != 0;) {
      if (count < 0 || failure) {
        continue; // Only a signal makes the read of a pipe fail.
      }
      try {
        file.write({buffer.data(), static_cast<size_t>(count)});
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  std::array<int, 2> m_ends{};
  std::future<void> m_copying;
};

struct RowSource {
  std::span<const ParquetColumn> columns;
  const std::function<bool(RowBuilder&)>& next_row;
  bool is_done = false;
};

void bind_rows(duckdb_bind_info info) {
  duckdb_value number = duckdb_bind_get_parameter(info, 0);
  auto* source = static_cast<RowSource*>(ObjectHandle::find(duckdb_get_int64(number)));
  duckdb_destroy_value(&number);
  if (source == nullptr) {
    duckdb_bind_set_error(info, "no such rows");
    return;
  }
  for (const ParquetColumn& column : source->columns) {
    duckdb_bind_add_result_column(info, std::string(column.name).c_str(),
                                  LogicalType(column.is_text ? DUCKDB_TYPE_VARCHAR : DUCKDB_TYPE_BIGINT));
  }
  duckdb_bind_set_bind_data(info, source, nullptr);
}

void fill_rows(duckdb_function_info info, duckdb_data_chunk chunk) {
  RowSource& source = *static_cast<RowSource*>(duckdb_function_get_bind_data(info));
  try {
    RowBuilder builder(chunk);
    for (const size_t capacity = duckdb_vector_size(); !source.is_done && builder.rows() < capacity;) {
      source.is_done = !source.next_row(builder);
      if (!source.is_done) {
        builder.end_row();
      }
    }
    duckdb_data_chunk_set_size(chunk, builder.rows());
  } catch (const std::exception& problem) {
    duckdb_function_set_error(info, problem.what());
  }
}

void define_rows_function(duckdb_connection connection) {
  duckdb_table_function function = duckdb_create_table_function();
  duckdb_table_function_set_name(function, "tresor_rows");
  duckdb_table_function_add_parameter(function, LogicalType(DUCKDB_TYPE_BIGINT));
  duckdb_table_function_set_bind(function, bind_rows);
  duckdb_table_function_set_init(function, [](duckdb_init_info info) { duckdb_init_set_max_threads(info, 1); });
  duckdb_table_function_set_function(function, fill_rows);
  duckdb_register_table_function(connection, function);
  duckdb_destroy_table_function(&function);
}

} // namespace

RowBuilder::RowBuilder(duckdb_data_chunk chunk) {
  for (idx_t column = 0; column < duckdb_data_chunk_get_column_count(chunk); ++column) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
    m_columns.push_back({vector, duckdb_vector_get_data(vector), nullptr});
  }
}

void RowBuilder::set(size_t column, const Text& text) {
  if (!text) {
    set_null(column);
  } else if (needs_escaping(*text)) {
    const std::string escaped = escape_stray_bytes(*text);
    duckdb_vector_assign_string_element_len(m_columns[column].vector, m_row, escaped.data(), escaped.size());
  } else {
    duckdb_vector_assign_string_element_len(m_columns[column].vector, m_row, text->data(), text->size());
  }
}

void RowBuilder::set_borrowed(size_t column, const Text& text) {
  if (!text || needs_escaping(*text)) {
    set(column, text);
    return;
  }
  auto& value = static_cast<duckdb_string_t*>(m_columns[column].values)[m_row].value;
  const auto size = static_cast<uint32_t>(text->size());
  if (size <= sizeof value.inlined.inlined) {
    value.inlined = {size, {}};
    text->copy(value.inlined.inlined, size);
  } else {
    value.pointer = {size, {}, const_cast<char*>(text->data())}; // NOLINT(*-const-cast, *-stringview-data-usage)
    text->copy(value.pointer.prefix, sizeof value.pointer.prefix);
  }
}

void RowBuilder::set_null(size_t column) {
  Vector& target = m_columns[column];
  if (target.validity == nullptr) {
    duckdb_vector_ensure_validity_writable(target.vector);
    target.validity = duckdb_vector_get_validity(target.vector);
  }
  target.validity[m_row / 64] &= ~(uint64_t{1} << (m_row % 64));
}

FileRecord write_parquet(DataFileWriter& file, std::span<const ParquetColumn> columns,
                         const std::function<bool(RowBuilder& row)>& next_row, int64_t rows_per_group) {
  static std::once_flag once;
  std::call_once(once, with_connection, define_rows_function);
  RowSource source{columns, next_row};
  const ObjectHandle handle(&source);
  copy_to_parquet({fmt::format("FROM tresor_rows({})", handle.number())},
                  fmt::format(k_data_file_options, rows_per_group), file);
  return file.finish();
}

int64_t copy_to_parquet(Statement select, std::string_view options, DataFileWriter& file) {
  PipeToFile pipe(file);
  select.sql =
      fmt::format("COPY ({}) TO '{}' (FORMAT parquet, USE_TMP_FILE false, {})", select.sql, pipe.path(), options);
  int64_t rows = 0;
  for (Query query(select); query.next();) {
    rows = query.number(0).value();
  }
  pipe.finish();
  return rows;
}

} // namespace tresor::store
