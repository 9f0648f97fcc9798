// The footer and the page headers of a Parquet file whose columns are all optional 64-bit integers or texts.
#pragma once

#include "base/optional.hpp"
#include "parquet/bytes.hpp"

#include <vector>

namespace tresor::parquet {

// Starts and ends a file.
constexpr std::string_view k_magic = "PAR1";

// The numbers of these are Parquet's.
enum class Codec { zstd = 6, lz4 = 7 };
enum class Encoding { plain = 0, rle = 3, delta = 5, delta_lengths = 6, dictionary = 8 };
enum class PageType { data = 0, dictionary = 2 };

struct Column {
  std::string name;
  bool is_text = false;
};

// Each is empty where the file does not say. Texts have no least and most.
struct Statistics {
  Int nulls;
  Int least;
  Int most;
};

// One column of one row group.
struct Chunk {
  size_t offset = 0;
  size_t size = 0;
  size_t uncompressed_size = 0;
  size_t dictionary_size = 0; // Of the dictionary's page, which comes first if there is one.
  Codec codec = Codec::lz4;
  Encoding encoding = Encoding::plain; // Only for writing; a reader takes each page's.
  Statistics statistics;
};

struct RowGroup {
  size_t rows = 0;
  std::vector<Chunk> chunks;
};

struct Footer {
  std::vector<Column> columns;
  std::vector<RowGroup> row_groups;
};

struct PageHeader {
  PageType type = PageType::data;
  Encoding encoding = Encoding::plain;
  size_t rows = 0; // Or the entries of a dictionary.
  size_t size = 0;
  size_t uncompressed_size = 0;
};

// These throw Error.
Footer read_footer(std::string_view bytes);
PageHeader read_page_header(ByteReader& in);

void append_footer(std::string& out, const Footer& footer);
void append_page_header(std::string& out, const PageHeader& header);

} // namespace tresor::parquet
