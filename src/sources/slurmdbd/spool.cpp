#include "sources/slurmdbd/spool.hpp"

#include <cstring>

// A packed row is its line number and then its cells. A cell is a byte that gives its length, and its text.

namespace tresor::sources::slurmdbd {
namespace {

constexpr unsigned char k_null = 0xff;
constexpr unsigned char k_long = 0xfe; // The length follows in four bytes.

class SpooledRows : public Rows {
public:
  SpooledRows(std::string name, ColumnNames columns, SortedRecords records)
      : Rows(std::move(name), std::move(columns)), m_records(std::move(records)) {}

  bool next() override {
    if (!m_records.next()) {
      return false;
    }
    unpack(m_records.value().begin());
    return true;
  }

private:
  void unpack(const char* in) {
    int64_t line = 0;
    std::memcpy(&line, in, sizeof line);
    in += sizeof line;
    set_line(line);
    for (Text& cell : cells()) {
      uint32_t size = static_cast<unsigned char>(*in++);
      if (size == k_null) {
        cell.reset();
        continue;
      }
      if (size == k_long) {
        std::memcpy(&size, in, sizeof size);
        in += sizeof size;
      }
      cell.emplace(in, size);
      in += size;
    }
  }

  SortedRecords m_records;
};

} // namespace

void Spool::add(TableId table, uint64_t key, int64_t line, std::span<const Text> cells) {
  size_t most = sizeof line;
  for (const Text& cell : cells) {
    most += 1 + sizeof(uint32_t) + (cell ? cell->size() : 0);
  }
  m_packed_row.resize_and_overwrite(most, [&](char* data, size_t) {
    std::memcpy(data, &line, sizeof line);
    char* out = data + sizeof line;
    for (const Text& cell : cells) {
      const auto size = static_cast<uint32_t>(cell ? cell->size() : 0);
      *out++ = static_cast<char>(cell ? std::min<uint32_t>(size, k_long) : k_null);
      if (size >= k_long) {
        std::memcpy(out, &size, sizeof size);
        out += sizeof size;
      }
      out += cell ? cell->copy(out, size) : 0;
    }
    return static_cast<size_t>(out - data);
  });
  m_sort.add(NumberKey(key), m_packed_row, table);
}

std::unique_ptr<Rows> Spool::rows(TableId table, std::string name, ColumnNames columns) {
  return std::make_unique<SpooledRows>(std::move(name), std::move(columns), m_sort.read(table));
}

} // namespace tresor::sources::slurmdbd
