// The whole numbers of variable length that Parquet's headers and encodings are made of.
#pragma once

#include "base/error.hpp"

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace tresor::parquet {

static_assert(std::endian::native == std::endian::little, "Parquet's numbers are copied as they lie in memory");

inline void require_valid(bool is_valid) {
  if (!is_valid) [[unlikely]] {
    throw Error("a data file is not in a form of Parquet that tresor writes");
  }
}

// Takes values from the front of some bytes. Throws Error at their end.
class ByteReader {
public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : m_rest(bytes) {}

  std::string_view rest() const { return m_rest; }

  std::string_view take(size_t size) {
    require_valid(size <= m_rest.size());
    const std::string_view taken(m_rest.begin(), size);
    m_rest.remove_prefix(size);
    return taken;
  }

  // Little-endian.
  template <typename Number>
  Number fixed(size_t size = sizeof(Number)) {
    Number number = 0;
    take(size).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  uint64_t varint() {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      require_valid(shift < 64);
      const auto byte = static_cast<uint8_t>(take(1).front());
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        return number;
      }
    }
  }

  int64_t signed_varint() {
    const uint64_t zigzag = varint();
    return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
  }

private:
  std::string_view m_rest;
};

template <typename Number>
void append_fixed(std::string& out, Number number, size_t size = sizeof(Number)) {
  out.append(reinterpret_cast<const char*>(&number), size);
}

inline void append_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) {
    out += static_cast<char>(number | 0x80);
  }
  out += static_cast<char>(number);
}

inline void append_signed_varint(std::string& out, int64_t number) {
  append_varint(out, (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63));
}

} // namespace tresor::parquet
