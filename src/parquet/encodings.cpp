#include "parquet/encodings.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace tresor::parquet {
namespace {

// So many packed values fill whole bytes.
constexpr size_t k_group = 8;

size_t bytes_for(size_t bits) {
  return (bits + 7) / 8;
}

template <typename Word>
Word load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Gives `out[i]` the result of `convert` for the packed value at `first + i`. A value must fit a Word at any shift.
template <typename Word, typename Value>
void unpack(const char* packed, unsigned width, size_t first, std::span<Value> out, const auto& convert) {
  const Word mask = (Word{1} << width) - 1;
  size_t bit = first * width;
#pragma GCC unroll 4
  for (Value& value : out) {
    value = convert((load<Word>(packed + (bit / 8)) >> (bit % 8)) & mask);
    bit += width;
  }
}

// Fills up to `size` bytes with zeros.
template <typename Value>
void pack(std::string& out, std::span<const Value> values, unsigned width, size_t size) {
  const size_t start = out.size();
  out.resize(start + size + sizeof(uint64_t));
  char* next = out.data() + start;
  uint64_t word = 0;
  unsigned used = 0;
  for (const uint64_t value : values) {
    word |= value << used;
    used += width;
    if (used >= 64) {
      std::memcpy(std::exchange(next, next + sizeof word), &word, sizeof word);
      used -= 64;
      word = used > 0 ? value >> (width - used) : 0;
    }
  }
  std::memcpy(next, &word, sizeof word);
  out.resize(start + size);
}

} // namespace

RunDecoder::RunDecoder(std::string_view bytes, unsigned width) : m_in(bytes), m_width(width) {
  require_valid(width <= 32);
}

void RunDecoder::start_run() {
  const uint64_t header = m_in.varint();
  require_valid(header <= UINT32_MAX);
  m_done = 0;
  if ((header & 1) != 0) {
    m_run_size = (header >> 1) * k_group;
    m_packed = m_in.take((header >> 1) * m_width).begin();
  } else {
    m_run_size = header >> 1;
    m_packed = nullptr;
    m_repeated = m_in.fixed<uint32_t>(bytes_for(m_width));
  }
}

void RunDecoder::read(std::span<uint32_t> out) {
  while (!out.empty()) {
    if (m_done == m_run_size) {
      start_run();
    }
    const std::span part = out.first(std::min(out.size(), m_run_size - m_done));
    if (m_packed != nullptr) {
      unpack<uint64_t>(m_packed, m_width, m_done, part, [](uint64_t value) { return static_cast<uint32_t>(value); });
    } else {
      std::ranges::fill(part, uint32_t{m_repeated});
    }
    m_done += part.size();
    out = out.subspan(part.size());
  }
}

DeltaDecoder::DeltaDecoder(std::string_view bytes) : m_in(bytes) {
  const uint64_t block_size = m_in.varint();
  m_miniblocks = m_in.varint();
  require_valid(m_miniblocks > 0 && m_miniblocks <= block_size && block_size <= UINT32_MAX);
  m_done = m_miniblock_size = block_size / m_miniblocks;
  m_count = m_in.varint();
  m_last = static_cast<uint64_t>(m_in.signed_varint());
}

void DeltaDecoder::start_miniblock() {
  if (m_widths.rest().empty()) {
    m_least_delta = static_cast<uint64_t>(m_in.signed_varint());
    m_widths = ByteReader(m_in.take(m_miniblocks));
  }
  m_width = m_widths.fixed<uint8_t>();
  require_valid(m_width <= 64);
  m_packed = m_in.take(bytes_for(m_miniblock_size * m_width)).begin();
  m_done = 0;
}

void DeltaDecoder::read(std::span<int64_t> out) {
  constexpr unsigned k_widest_in_a_word = 56;
  if (!out.empty() && !std::exchange(m_has_started, true)) {
    out.front() = static_cast<int64_t>(m_last);
    out = out.subspan(1);
  }
  while (!out.empty()) {
    if (m_done == m_miniblock_size) {
      start_miniblock();
    }
    const std::span part = out.first(std::min(out.size(), m_miniblock_size - m_done));
    uint64_t last = m_last;
    const auto add = [&last, least = m_least_delta](auto delta) {
      return static_cast<int64_t>(last += least + static_cast<uint64_t>(delta));
    };
    if (m_width <= k_widest_in_a_word) {
      unpack<uint64_t>(m_packed, m_width, m_done, part, add);
    } else {
      unpack<__uint128_t>(m_packed, m_width, m_done, part, add);
    }
    m_last = last;
    m_done += part.size();
    out = out.subspan(part.size());
  }
}

void append_repeated(std::string& out, uint32_t value, size_t count, unsigned width) {
  append_varint(out, count << 1);
  append_fixed(out, value, bytes_for(width));
}

void append_packed(std::string& out, std::span<const uint32_t> values, unsigned width) {
  const size_t groups = (values.size() + k_group - 1) / k_group;
  append_varint(out, groups << 1 | 1);
  pack(out, values, width, groups * width);
}

void append_bits(std::string& out, const uint64_t* bits, size_t count) {
  append_varint(out, bytes_for(count) << 1 | 1);
  out.append(reinterpret_cast<const char*>(bits), bytes_for(count));
}

// One outlier widens all the differences of its block, so blocks are as small as the format allows.
void append_deltas(std::string& out, std::span<const int64_t> values) {
  constexpr size_t k_block_size = 128;
  append_varint(out, k_block_size);
  append_varint(out, 1);
  append_varint(out, values.size());
  append_signed_varint(out, values.empty() ? 0 : values.front());
  std::array<uint64_t, k_block_size> block{};
  for (size_t first = 1; first < values.size(); first += k_block_size) {
    const std::span deltas = std::span(block).first(std::min(k_block_size, values.size() - first));
    int64_t least = INT64_MAX;
    for (size_t place = 0; place < deltas.size(); ++place) {
      deltas[place] = static_cast<uint64_t>(values[first + place]) - static_cast<uint64_t>(values[first + place - 1]);
      least = std::min(least, static_cast<int64_t>(deltas[place]));
    }
    uint64_t all_bits = 0;
    for (uint64_t& delta : deltas) {
      all_bits |= delta -= static_cast<uint64_t>(least);
    }
    const auto width = static_cast<unsigned>(std::bit_width(all_bits));
    append_signed_varint(out, least);
    out += static_cast<char>(width);
    pack<uint64_t>(out, deltas, width, k_block_size / k_group * width);
  }
}

} // namespace tresor::parquet
