#include "parquet/column_reader.hpp"

#include "base/text.hpp"
#include "parquet/compression.hpp"

#include <algorithm>

namespace tresor::parquet {
namespace {

// A page stores only the values of its set rows. They lie at the front of `values`, and this moves them to their rows.
template <typename Value>
void spread(std::span<Value> values, size_t count, const RowBits& set_bits, size_t first_bit) {
  if (count == 0) {
    std::ranges::fill(values, 0);
    return;
  }
  for (size_t row = values.size(); row > count; --row) {
    const bool is_set = has_bit(set_bits, first_bit + row - 1);
    count -= is_set ? 1 : 0;
    values[row - 1] = is_set ? values[count] : 0;
  }
}

} // namespace

ColumnReader::ColumnReader(const Chunk& chunk, bool is_text, const ReadAt& read_at)
    : m_codec(chunk.codec), m_is_text(is_text), m_has_nulls(chunk.statistics.nulls != 0),
      m_chunk(std::make_unique_for_overwrite<char[]>(chunk.size)), m_unread_pages({m_chunk.get(), chunk.size}) {
  read_at(chunk.offset, {m_chunk.get(), chunk.size});
}

ByteReader ColumnReader::decompress_page(const PageHeader& header, Buffer& buffer) {
  require_valid(header.uncompressed_size <= INT32_MAX);
  buffer = std::make_unique_for_overwrite<char[]>(header.uncompressed_size + k_padding);
  std::fill_n(&buffer[header.uncompressed_size], k_padding, '\0');
  decompress(m_codec, m_unread_pages.take(header.size), {buffer.get(), header.uncompressed_size});
  return ByteReader({buffer.get(), header.uncompressed_size});
}

void ColumnReader::read_dictionary(const PageHeader& header) {
  require_valid(m_page_end_row == 0);
  ByteReader in = decompress_page(header, m_dictionary);
  for (size_t entry = 0; entry < header.rows; ++entry) {
    if (m_is_text) {
      m_is_ascii &= is_ascii(m_texts.emplace_back(in.take(in.fixed<uint32_t>())));
    } else {
      m_numbers.push_back(in.fixed<int64_t>());
    }
  }
}

// Pages that end before the wanted row are passed over without being decompressed.
void ColumnReader::start_page(size_t first_wanted_row) {
  PageHeader header;
  while (m_page_end_row <= first_wanted_row) {
    m_unread_pages.take(header.size);
    header = read_page_header(m_unread_pages);
    if (header.type == PageType::dictionary) {
      read_dictionary(std::exchange(header, {}));
    }
    m_row = m_page_end_row;
    m_page_end_row += header.rows;
  }
  m_encoding = header.encoding;
  ByteReader in = decompress_page(header, m_pages.emplace_back());
  m_levels = RunDecoder(in.take(in.fixed<uint32_t>()), 1);
  start_values(in);
}

void ColumnReader::start_values(ByteReader in) {
  m_plain = in;
  m_codes = {};
  m_lengths.clear();
  m_lengths_used = 0;
  if (in.rest().empty()) {
    m_encoding = Encoding::plain;
  } else if (m_encoding == Encoding::dictionary) {
    const auto width = in.fixed<uint8_t>();
    m_codes = RunDecoder(in.rest(), width);
  } else if (m_encoding == Encoding::delta && !m_is_text) {
    m_deltas = DeltaDecoder(in.rest());
  } else {
    require_valid(m_encoding == Encoding::delta_lengths && m_is_text && !m_dictionary);
    DeltaDecoder lengths(in.rest());
    require_valid(lengths.count() <= m_page_end_row - m_row);
    m_lengths.resize(lengths.count());
    lengths.read(m_lengths);
    // The texts end the page.
    in.take(in.rest().size() - std::ranges::fold_left(m_lengths, size_t{0}, std::plus<size_t>()));
    m_plain = in;
    m_is_ascii &= is_ascii(in.rest());
  }
}

// Returns how many of the rows are set.
size_t ColumnReader::read_levels(size_t place, size_t rows, Values& values) {
  if (!m_has_nulls) {
    return rows;
  }
  std::array<uint32_t, k_batch_rows> levels; // NOLINT(*-member-init)
  m_levels.read(std::span(levels).first(rows));
  size_t count = 0;
  for (size_t row = 0; row < rows;) {
    const size_t word = (place + row) / 64;
    uint64_t bits = 0;
    for (size_t bit = (place + row) % 64; bit < 64 && row < rows; ++bit, ++row) {
      bits |= uint64_t{levels[row] & 1} << bit;
    }
    values.set_bits[word] |= bits;
    count += static_cast<size_t>(std::popcount(bits));
  }
  return count;
}

void ColumnReader::read_codes(std::span<uint32_t> codes, size_t entries) {
  m_codes.read(codes);
  require_valid(std::ranges::max(codes) < entries);
}

void ColumnReader::read_numbers(std::span<int64_t> numbers) {
  if (m_encoding == Encoding::delta) {
    m_deltas.read(numbers);
  } else if (m_numbers.size() == 1) {
    std::ranges::fill(numbers, int64_t{m_numbers.front()});
  } else {
    std::array<uint32_t, k_batch_rows> buffer; // NOLINT(*-member-init)
    const std::span codes = std::span(buffer).first(numbers.size());
    read_codes(codes, m_numbers.size());
    std::ranges::transform(codes, numbers.begin(),
                           [entries = m_numbers.data()](uint32_t code) { return entries[code]; });
  }
}

void ColumnReader::read_texts(std::span<uint32_t> codes) {
  if (m_dictionary) {
    read_codes(codes, m_texts.size());
    return;
  }
  require_valid(m_lengths_used + codes.size() <= m_lengths.size());
  for (uint32_t& code : codes) {
    code = static_cast<uint32_t>(m_texts.size());
    m_texts.push_back(m_plain.take(static_cast<size_t>(m_lengths[m_lengths_used++])));
  }
}

// Decodes rows of the current page into the batch, from `place` on.
void ColumnReader::read_part(size_t place, size_t rows, Values& values) {
  const size_t count = read_levels(place, rows, values);
  const auto fill = [&](auto part, auto read_set) {
    if (count > 0) {
      (this->*read_set)(part.first(count));
    }
    spread(part, count, values.set_bits, place);
  };
  if (m_is_text) {
    fill(std::span(values.codes).subspan(place, rows), &ColumnReader::read_texts);
  } else {
    fill(std::span(values.numbers).subspan(place, rows), &ColumnReader::read_numbers);
  }
  values.has_nulls |= count < rows;
  m_row += rows;
}

void ColumnReader::read(size_t first_row, size_t rows, Values& values) {
  const auto start_batch = [&](size_t size) {
    m_pages.erase(m_pages.begin(), m_pages.end() - 1);
    if (!m_dictionary) {
      m_texts.clear();
    }
    values.set_bits.fill(m_has_nulls ? 0 : UINT64_MAX);
    values.has_nulls = false;
    m_is_text ? values.codes.resize(size) : values.numbers.resize(size);
  };
  if (first_row >= m_page_end_row) {
    start_page(first_row);
  }
  while (m_row < first_row) {
    const size_t skipped = std::min(first_row - m_row, k_batch_rows);
    start_batch(skipped);
    read_part(0, skipped, values);
  }
  start_batch(rows);
  while (m_row < first_row + rows) {
    if (m_row == m_page_end_row) {
      start_page(m_row);
    }
    read_part(m_row - first_row, std::min(first_row + rows, m_page_end_row) - m_row, values);
  }
  values.texts = m_texts;
  values.has_dictionary = m_dictionary != nullptr;
  values.is_ascii = m_is_ascii;
}

} // namespace tresor::parquet
