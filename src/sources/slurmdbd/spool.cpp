#include "sources/slurmdbd/spool.hpp"

#include <cstring>
#include <queue>

// A row is its heading and then its cells. A cell is a byte that gives its length, and its text.

namespace tresor::slurmdbd {
namespace {

struct Heading {
  uint64_t key;
  int64_t line;
  size_t size;
};

constexpr unsigned char k_null = 0xff;
constexpr unsigned char k_long = 0xfe; // The length follows in four bytes.

class RunReader {
public:
  RunReader(const File& file, const Spool::Run& run, size_t block_size)
      : m_file(&file), m_offset(run.start), m_end(run.end), m_block_size(block_size) {}

  bool next() {
    m_used += m_heading.size;
    if (m_used == m_bytes.size() && m_offset == m_end) {
      return false;
    }
    load(sizeof m_heading);
    std::memcpy(&m_heading, m_bytes.data() + m_used, sizeof m_heading);
    m_used += sizeof m_heading;
    load(m_heading.size);
    return true;
  }

  const Heading& heading() const { return m_heading; }
  const char* cells() const { return m_bytes.data() + m_used; }

private:
  void load(size_t needed) {
    if (m_bytes.size() - m_used >= needed) {
      return;
    }
    m_bytes.erase(0, std::exchange(m_used, 0));
    const size_t kept = m_bytes.size();
    const size_t more = std::min(std::max(needed, m_block_size), static_cast<size_t>(m_end - m_offset));
    m_bytes.resize(kept + more);
    m_offset += static_cast<int64_t>(m_file->read_at(m_offset, m_bytes.data() + kept, more));
  }

  const File* m_file;
  int64_t m_offset;
  int64_t m_end;
  size_t m_block_size;
  std::string m_bytes;
  size_t m_used = 0;
  Heading m_heading{};
};

class MergedRows : public Rows {
public:
  MergedRows(std::string name, ColumnNames columns, std::vector<RunReader> readers)
      : Rows(std::move(name), std::move(columns)), m_readers(std::move(readers)) {
    for (size_t reader = 0; reader < m_readers.size(); ++reader) {
      advance(reader);
    }
  }

  bool next() override {
    if (m_current) {
      advance(*std::exchange(m_current, std::nullopt));
    }
    if (m_waiting.empty()) {
      return false;
    }
    m_current = m_waiting.top().second;
    m_waiting.pop();
    unpack(m_readers[*m_current]);
    return true;
  }

private:
  using Waiting = std::pair<uint64_t, size_t>;

  void advance(size_t reader) {
    if (m_readers[reader].next()) {
      m_waiting.emplace(m_readers[reader].heading().key, reader);
    }
  }

  void unpack(const RunReader& reader) {
    set_line(reader.heading().line);
    const char* in = reader.cells();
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

  std::vector<RunReader> m_readers;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> m_waiting;
  std::optional<size_t> m_current;
};

} // namespace

Spool::Spool(const Path& directory, size_t memory) : m_file(File::temporary(directory)), m_memory(memory) {}

void Spool::add(Runs& table, uint64_t key, int64_t line, std::span<const Text> cells) {
  if (&table != m_table || m_bytes.size() >= m_memory) {
    flush();
    m_table = &table;
  }
  size_t most = sizeof(Heading);
  for (const Text& cell : cells) {
    most += 1 + sizeof(uint32_t) + (cell ? cell->size() : 0);
  }
  const size_t start = m_bytes.size();
  m_bytes.resize_and_overwrite(start + most, [&](char* data, size_t) {
    char* const first = data + start + sizeof(Heading);
    char* out = first;
    for (const Text& cell : cells) {
      const auto size = static_cast<uint32_t>(cell ? cell->size() : 0);
      *out++ = static_cast<char>(cell ? std::min<uint32_t>(size, k_long) : k_null);
      if (size >= k_long) {
        std::memcpy(out, &size, sizeof size);
        out += sizeof size;
      }
      out += cell ? cell->copy(out, size) : 0;
    }
    const Heading heading{key, line, static_cast<size_t>(out - first)};
    std::memcpy(data + start, &heading, sizeof heading);
    return static_cast<size_t>(out - data);
  });
  m_held.push_back({key, start, m_bytes.size() - start});
}

void Spool::flush() {
  if (m_held.empty()) {
    return;
  }
  if (!std::ranges::is_sorted(m_held, {}, &Held::key)) {
    std::ranges::stable_sort(m_held, {}, &Held::key);
    std::string sorted;
    sorted.reserve(m_bytes.size());
    for (const Held& row : m_held) {
      sorted.append(m_bytes, row.offset, row.size);
    }
    m_bytes.swap(sorted);
  }
  m_file.write(m_bytes);
  if (m_table->empty() || m_table->back().end != m_size || m_table->back().last_key > m_held.front().key) {
    m_table->push_back({.start = m_size});
  }
  m_size += static_cast<int64_t>(m_bytes.size());
  m_table->back().end = m_size;
  m_table->back().last_key = m_held.back().key;
  m_bytes.clear();
  m_held.clear();
}

std::unique_ptr<Rows> Spool::rows(const Runs& table, std::string name, ColumnNames columns) {
  flush();
  m_bytes.shrink_to_fit();
  constexpr size_t k_largest_block = size_t{256} << 10;
  std::vector<RunReader> readers;
  readers.reserve(table.size());
  for (const Run& run : table) {
    readers.emplace_back(m_file, run, std::min(m_memory / table.size(), k_largest_block));
  }
  return std::make_unique<MergedRows>(std::move(name), std::move(columns), std::move(readers));
}

} // namespace tresor::slurmdbd
