#pragma once

#include "parquet/metadata.hpp"

#include <span>

namespace tresor::parquet {

struct WriterOptions {
  // Each row group has its own dictionaries and statistics, and a reader decodes it from its start.
  size_t rows_per_group = 0;

  // Texts that do not repeat always get zstd, since they take most of the room.
  Codec codec = Codec::lz4;
};

// Gathers one column of a row group. Rows come in order, and one that gets no value is null. Encoding waits for the
// end, where the dictionary has the processor's cache to itself.
class ColumnWriter {
public:
  ColumnWriter(bool is_text, WriterOptions options);

  void add(size_t row, int64_t number) {
    mark_set(row);
    m_numbers.push_back(number);
  }

  void add(size_t row, std::string_view text) {
    add(row, std::ssize(text));
    m_texts += text;
  }

  // Appends the pages, and starts the next row group. The chunk's offset is left to the caller.
  Chunk finish(size_t rows, std::string& out);

private:
  class Pages;

  void mark_set(size_t row) { m_set_bits[row / 64] |= uint64_t{1} << (row % 64); }
  size_t count_set(size_t first_row, size_t end_row) const;
  void start_page(size_t first_row, size_t end_row, Pages& pages) const;
  void write_codes(size_t rows, size_t entries, Pages& pages) const;
  void write_numbers(size_t rows, Pages& pages);
  bool write_coded_texts(size_t rows, Pages& pages);
  void write_plain_texts(size_t rows, Pages& pages) const;

  bool m_is_text;
  Codec m_codec;
  std::vector<uint64_t> m_set_bits;

  // These have an element for each row that is set.
  std::vector<int64_t> m_numbers; // Or the lengths of the texts.
  std::vector<uint32_t> m_codes;

  std::string m_texts;
};

} // namespace tresor::parquet
