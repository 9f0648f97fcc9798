#pragma once

#include "parquet/encodings.hpp"
#include "parquet/metadata.hpp"
#include "parquet/values.hpp"

#include <functional>
#include <memory>

namespace tresor::parquet {

// Fills the buffer from that offset of the file, or throws.
using ReadAt = std::function<void(size_t offset, std::span<char> buffer)>;

// Decodes one column of one row group, from front to back. Throws Error for a form that it does not know.
class ColumnReader {
public:
  ColumnReader(const Chunk& chunk, bool is_text, const ReadAt& read_at);

  // Decodes a batch that starts after the last one. Its texts are valid until the next call.
  void read(size_t first_row, size_t rows, Values& values);

private:
  using Buffer = std::unique_ptr<char[]>;

  ByteReader decompress_page(const PageHeader& header, Buffer& buffer);
  void read_dictionary(const PageHeader& header);
  void start_page(size_t first_wanted_row);
  void start_values(ByteReader in);
  void read_part(size_t place, size_t rows, Values& values);
  size_t read_levels(size_t place, size_t rows, Values& values);
  void read_numbers(std::span<int64_t> numbers);
  void read_texts(std::span<uint32_t> codes);
  void read_codes(std::span<uint32_t> codes, size_t entries);

  Codec m_codec;
  bool m_is_text;
  bool m_has_nulls;
  Buffer m_chunk;
  ByteReader m_unread_pages;
  size_t m_row = 0; // The next to be decoded.

  Buffer m_dictionary;
  std::vector<int64_t> m_numbers;        // The dictionary's.
  std::vector<std::string_view> m_texts; // The dictionary's, or without one the batch's.
  bool m_is_ascii = true;

  std::vector<Buffer> m_pages; // The current one, after others that the batch's texts point into.
  size_t m_page_end_row = 0;
  Encoding m_encoding = Encoding::plain;
  RunDecoder m_levels;
  RunDecoder m_codes;
  DeltaDecoder m_deltas;
  std::vector<int64_t> m_lengths;
  size_t m_lengths_used = 0;
  ByteReader m_plain;
};

} // namespace tresor::parquet
