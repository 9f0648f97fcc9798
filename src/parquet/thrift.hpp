// Thrift's compact protocol, in which Parquet's footer and page headers are written.
#pragma once

#include "parquet/bytes.hpp"

#include <utility>

namespace tresor::parquet {

enum class ThriftType : uint8_t {
  stop = 0,
  yes = 1,
  no = 2,
  i16 = 4,
  i32 = 5,
  i64 = 6,
  binary = 8,
  list = 9,
  structure = 12
};

class ThriftReader {
public:
  explicit ThriftReader(ByteReader& in) : m_in(in) {}

  // Calls `on_field(id)` for each field of a struct. A value that it does not read is skipped.
  template <typename OnField>
  void fields(const OnField& on_field) {
    int64_t id = 0;
    for (uint8_t header = 0; (header = m_in.fixed<uint8_t>()) != 0;) {
      id = header >> 4 != 0 ? id + (header >> 4) : m_in.signed_varint();
      const size_t before = m_in.rest().size();
      on_field(id);
      if (m_in.rest().size() == before) {
        skip(static_cast<ThriftType>(header & 0xf));
      }
    }
  }

  // Calls `on_element(type)`, which must read it, for each element of a list.
  template <typename OnElement>
  void elements(const OnElement& on_element) {
    const auto header = m_in.fixed<uint8_t>();
    for (uint64_t left = header >> 4 == 0xf ? m_in.varint() : header >> 4; left > 0; --left) {
      on_element(static_cast<ThriftType>(header & 0xf));
    }
  }

  int64_t number() { return m_in.signed_varint(); }
  std::string_view binary() { return m_in.take(m_in.varint()); }

  // A size, a count or an offset.
  size_t size() {
    const int64_t value = number();
    require_valid(value >= 0);
    return static_cast<size_t>(value);
  }

private:
  void skip(ThriftType type) {

    if (type == ThriftType::structure) {
      fields([](int64_t /*id*/) {});
    } else if (type == ThriftType::list) {
      elements([&](ThriftType element) { skip(element); });
    } else if (type == ThriftType::binary) {
      binary();
    } else if (type != ThriftType::yes && type != ThriftType::no) {
      require_valid(type == ThriftType::i16 || type == ThriftType::i32 || type == ThriftType::i64);
      number();
    }
  }

  ByteReader& m_in;
};

// The fields of a struct must come in the order of their ids, at most 15 apart.
class ThriftWriter {
public:
  explicit ThriftWriter(std::string& out) : m_out(out) {}

  void i32(int id, auto value) {
    header(id, ThriftType::i32);
    append_signed_varint(m_out, static_cast<int32_t>(value));
  }

  void i64(int id, auto value) {
    header(id, ThriftType::i64);
    append_signed_varint(m_out, static_cast<int64_t>(value));
  }

  void binary(int id, std::string_view bytes) {
    header(id, ThriftType::binary);
    binary_element(bytes);
  }

  void structure(int id, const auto& write_fields) {
    header(id, ThriftType::structure);
    structure_element(write_fields);
  }

  // The elements follow.
  void list(int id, ThriftType type, size_t size) {
    header(id, ThriftType::list);
    m_out += static_cast<char>(std::min<size_t>(size, 0xf) << 4 | std::to_underlying(type));
    if (size >= 0xf) {
      append_varint(m_out, size);
    }
  }

  void i32_element(auto value) { append_signed_varint(m_out, static_cast<int32_t>(value)); }

  void binary_element(std::string_view bytes) {
    append_varint(m_out, bytes.size());
    m_out += bytes;
  }

  // Also for the outermost struct.
  void structure_element(const auto& write_fields) {
    const int outer_id = std::exchange(m_last_id, 0);
    write_fields();
    m_out += static_cast<char>(ThriftType::stop);
    m_last_id = outer_id;
  }

private:
  void header(int id, ThriftType type) {
    m_out += static_cast<char>((id - std::exchange(m_last_id, id)) << 4 | std::to_underlying(type));
  }

  std::string& m_out;
  int m_last_id = 0;
};

} // namespace tresor::parquet
