#include "parquet/column_writer.hpp"

#include "parquet/compression.hpp"
#include "parquet/dictionary.hpp"
#include "parquet/encodings.hpp"

#include <algorithm>
#include <numeric>

namespace tresor::parquet {
namespace {

// A reader of one row decodes the whole dictionary, and a large one saves little.
constexpr size_t k_most_coded_numbers = 1024;
constexpr size_t k_rows_per_coded_text = 4;
constexpr size_t k_fewest_coded_texts = 16;
constexpr size_t k_most_dictionary_bytes = size_t{512} << 10;

// Such a reader also decompresses the row's page, so long texts get several.
constexpr size_t k_text_page_bytes = size_t{128} << 10;
constexpr size_t k_text_page_step = 1024; // In rows; a multiple of 64.

} // namespace

// The pages of a chunk, each filled in `content` and then finished.
class ColumnWriter::Pages {
public:
  Pages(std::string& out, Codec codec) : chunk{.codec = codec}, m_out(out) {}

  void finish(PageType type, Encoding encoding, size_t rows) {
    const std::string_view compressed = compress(chunk.codec, content);
    const size_t start = m_out.size();
    append_page_header(m_out, {.type = type,
                               .encoding = encoding,
                               .rows = rows,
                               .size = compressed.size(),
                               .uncompressed_size = content.size()});
    chunk.uncompressed_size += m_out.size() - start + content.size();
    chunk.size += m_out.append(compressed).size() - start;
    chunk.dictionary_size = type == PageType::dictionary ? chunk.size : chunk.dictionary_size;
    chunk.encoding = encoding;
    content.clear();
  }

  std::string content;
  Chunk chunk;

private:
  std::string& m_out;
};

ColumnWriter::ColumnWriter(bool is_text, WriterOptions options)
    : m_is_text(is_text), m_codec(options.codec), m_set_bits((options.rows_per_group + 63) / 64) {
  m_numbers.reserve(options.rows_per_group);
}

size_t ColumnWriter::count_set(size_t first_row, size_t end_row) const {
  size_t count = 0;
  for (size_t word = first_row / 64; word * 64 < end_row; ++word) {
    count += static_cast<size_t>(std::popcount(m_set_bits[word]));
  }
  return count;
}

// A page of data starts with the definition levels, which say for each row whether it is set.
void ColumnWriter::start_page(size_t first_row, size_t end_row, Pages& pages) const {
  const size_t rows = end_row - first_row;
  std::string levels;
  if (const size_t set = count_set(first_row, end_row); set == 0 || set == rows) {
    append_repeated(levels, set > 0 ? 1 : 0, rows, 1);
  } else {
    append_bits(levels, &m_set_bits[first_row / 64], rows);
  }
  append_fixed(pages.content, static_cast<uint32_t>(levels.size()));
  pages.content += levels;
}

// The dictionary's entries must be in the page's content.
void ColumnWriter::write_codes(size_t rows, size_t entries, Pages& pages) const {
  pages.finish(PageType::dictionary, Encoding::plain, entries);
  auto width = static_cast<unsigned>(std::bit_width(std::max<size_t>(entries - 1, 1)));
  if (pages.chunk.codec == Codec::zstd && width > 1) {
    width = std::bit_ceil(width); // It finds frequent codes only if they do not straddle bytes.
  }
  start_page(0, rows, pages);
  pages.content += static_cast<char>(width);
  entries == 1 ? append_repeated(pages.content, 0, m_codes.size(), width)
               : append_packed(pages.content, m_codes, width);
  pages.finish(PageType::data, Encoding::dictionary, rows);
}

void ColumnWriter::write_numbers(size_t rows, Pages& pages) {
  const auto [least, most] = std::ranges::minmax(m_numbers);
  pages.chunk.statistics = {.least = least, .most = most};
  NumberDictionary dictionary;
  const size_t most_entries = std::min(k_most_coded_numbers, (m_numbers.size() + 1) / 2);
  m_codes.resize(m_numbers.size());
  for (size_t place = 0; place < m_numbers.size() && dictionary.numbers().size() <= most_entries; ++place) {
    m_codes[place] = dictionary.code_of(m_numbers[place]);
  }
  if (const std::vector<int64_t>& entries = dictionary.numbers(); entries.size() <= most_entries) {
    pages.content.assign(reinterpret_cast<const char*>(entries.data()), std::span(entries).size_bytes());
    write_codes(rows, entries.size(), pages);
    return;
  }
  start_page(0, rows, pages);
  append_deltas(pages.content, m_numbers);
  pages.finish(PageType::data, Encoding::delta, rows);
}

// Returns false, having written nothing, if too few texts repeat.
bool ColumnWriter::write_coded_texts(size_t rows, Pages& pages) {
  TextDictionary dictionary;
  const size_t most_entries = std::max(k_fewest_coded_texts, rows / k_rows_per_coded_text);
  ByteReader texts(m_texts);
  for (const int64_t length : m_numbers) {
    m_codes.push_back(dictionary.code_of(texts.take(static_cast<size_t>(length))));
    if (dictionary.size() > most_entries || dictionary.bytes() > k_most_dictionary_bytes) {
      return false;
    }
  }
  for (size_t code = 0; code < dictionary.size(); ++code) {
    append_fixed(pages.content, static_cast<uint32_t>(dictionary[code].size()));
    pages.content += dictionary[code];
  }
  write_codes(rows, dictionary.size(), pages);
  return true;
}

void ColumnWriter::write_plain_texts(size_t rows, Pages& pages) const {
  pages.chunk.codec = Codec::zstd;
  std::span<const int64_t> lengths = m_numbers;
  ByteReader texts(m_texts);
  for (size_t first_row = 0, end_row = 0; first_row < rows; first_row = end_row) {
    size_t count = 0;
    size_t bytes = 0;
    // No page starts after the last text, since readers differ on how one without values looks.
    while (end_row < rows && (bytes < k_text_page_bytes || count == lengths.size())) {
      const size_t step_start = std::exchange(end_row, std::min(end_row + k_text_page_step, rows));
      const std::span more = lengths.subspan(count, count_set(step_start, end_row));
      bytes += static_cast<size_t>(std::reduce(more.begin(), more.end()));
      count += more.size();
    }
    start_page(first_row, end_row, pages);
    append_deltas(pages.content, lengths.first(count));
    pages.content += texts.take(bytes);
    pages.finish(PageType::data, Encoding::delta_lengths, end_row - first_row);
    lengths = lengths.subspan(count);
  }
}

Chunk ColumnWriter::finish(size_t rows, std::string& out) {
  Pages pages(out, m_codec);
  const size_t set = count_set(0, rows);
  if (set == 0) {
    start_page(0, rows, pages);
    pages.finish(PageType::data, Encoding::plain, rows);
  } else if (!m_is_text) {
    write_numbers(rows, pages);
  } else if (!write_coded_texts(rows, pages)) {
    write_plain_texts(rows, pages);
  }
  pages.chunk.statistics.nulls = rows - set;

  std::ranges::fill(m_set_bits, 0);
  m_numbers.clear();
  m_codes.clear();
  m_texts.clear();
  return pages.chunk;
}

} // namespace tresor::parquet
