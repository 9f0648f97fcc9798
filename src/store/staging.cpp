#include "store/staging.hpp"

#include "base/arena.hpp"
#include "base/error.hpp"
#include "model/packed_job.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace tresor {
namespace {

constexpr size_t k_most_bytes_in_memory = size_t{48} << 20;
constexpr size_t k_most_batch_rows = 1 << 15;
constexpr size_t k_most_batch_bytes = size_t{24} << 20;
constexpr size_t k_buffer_size = size_t{64} << 10;
constexpr size_t k_row_header_size = offsetof(Staging::Row, data);

// From one offset of the temporary file to another.
using Extent = std::pair<int64_t, int64_t>;

// Reads one sorted run back.
class RunReader {
public:
  RunReader(const File& file, Extent extent) : m_file(&file), m_rest(extent) {}

  const Staging::Row& row() const { return m_row; }

  bool next() {
    if (m_used == m_buffer.size() && m_rest.first == m_rest.second) {
      m_buffer = {};
      return false;
    }
    std::memcpy(&m_row, take(k_row_header_size), k_row_header_size);
    m_row.data = take(m_row.size);
    return true;
  }

private:
  const char* take(size_t size) {
    if (m_buffer.size() - m_used < size) {
      m_buffer.erase(0, std::exchange(m_used, 0));
      const size_t kept = m_buffer.size();
      const size_t wanted = std::min(std::max(size, k_buffer_size), static_cast<size_t>(m_rest.second - m_rest.first));
      m_buffer.resize(kept + wanted);
      if (m_file->read_at(m_rest.first, m_buffer.data() + kept, wanted) != wanted) {
        throw Error("a temporary file of the import was cut short");
      }
      m_rest.first += static_cast<int64_t>(wanted);
    }
    return m_buffer.data() + std::exchange(m_used, m_used + size);
  }

  const File* m_file;
  Extent m_rest;
  std::string m_buffer;
  size_t m_used = 0;
  Staging::Row m_row{};
};

class Batcher {
public:
  explicit Batcher(const Staging::OnBatch& on_batch) : m_on_batch(on_batch) {}

  // Returns false to stop.
  bool add(Staging::Row row, bool must_copy) {
    if (!m_rows.empty() && row.key != m_rows.back().key &&
        (m_rows.size() >= k_most_batch_rows || m_bytes >= k_most_batch_bytes ||
         row.has_raw_id() != m_rows.back().has_raw_id()) &&
        !flush()) {
      return false;
    }
    row.data = must_copy ? m_arena.keep(row.bytes()).data() : row.data; // NOLINT(*-stringview-data-usage)
    m_rows.push_back(row);
    m_bytes += row.size;
    return true;
  }

  bool flush() {
    const bool goes_on = m_rows.empty() || m_on_batch(m_rows);
    m_rows.clear();
    m_arena.clear();
    m_bytes = 0;
    return goes_on;
  }

private:
  const Staging::OnBatch& m_on_batch;
  std::vector<Staging::Row> m_rows;
  Arena m_arena;
  size_t m_bytes = 0;
};

} // namespace

struct Staging::Group {
  std::vector<Row> rows;
  Arena arena;
  std::vector<Extent> runs;
  int64_t count = 0;
};

Staging::Staging(Path scratch_directory) : m_scratch_directory(std::move(scratch_directory)) {}

Staging::~Staging() = default;

void Staging::Parcel::add(uint32_t source, const Job& job, std::span<const Step> steps) {
  // Adding the task spreads a huge array over many keys.
  const int64_t key = job.id ? *job.id : k_first_key_without_raw_id + job.base_id.value() + job.array_task.value_or(0);
  const size_t start = m_bytes.size();
  pack(job, steps, m_bytes);
  if (m_bytes.size() - start > UINT32_MAX) {
    throw Error("job {} has too many steps to import; export it with sacct -X", job_label(job));
  }
  m_rows.push_back({key, source, static_cast<uint32_t>(m_bytes.size() - start), nullptr});
}

void Staging::add(size_t group, Parcel& parcel) {
  std::unique_lock lock(m_mutex);
  std::unique_ptr<Group>& held = m_groups[group];
  held = held ? std::move(held) : std::make_unique<Group>();
  const char* data = held->arena.keep(parcel.m_bytes).begin();
  for (Row& row : parcel.m_rows) {
    row.data = std::exchange(data, data + row.size);
  }
  held->rows.append_range(parcel.m_rows);
  held->count += std::ssize(parcel.m_rows);
  m_bytes_in_memory += parcel.m_bytes.size() + parcel.m_rows.size() * sizeof(Row);
  parcel.m_rows.clear();
  parcel.m_bytes.clear();
  if (m_bytes_in_memory > k_most_bytes_in_memory) {
    spill(std::move(lock));
  }
}

int64_t Staging::rows(size_t group) const {
  return m_groups.contains(group) ? m_groups.at(group)->count : 0;
}

// Other threads go on adding while this one writes.
void Staging::spill(std::unique_lock<std::mutex> lock) {
  std::vector<std::tuple<Group*, std::vector<Row>, Arena>> taken;
  taken.reserve(m_groups.size());
  for (auto& [number, group] : m_groups) {
    taken.emplace_back(group.get(), std::exchange(group->rows, {}), std::exchange(group->arena, {}));
  }
  m_bytes_in_memory = 0;
  lock.unlock();

  const std::scoped_lock file_lock(m_file_mutex);
  if (!m_file) {
    m_file = File::temporary(m_scratch_directory);
  }
  std::string buffer;
  for (auto& [group, rows, arena] : taken) {
    std::ranges::stable_sort(rows, {}, &Row::key);
    const int64_t offset = m_file->size();
    for (const Row& row : rows) {
      buffer.append(reinterpret_cast<const char*>(&row), k_row_header_size).append(row.bytes());
      if (buffer.size() >= 8 * k_buffer_size || &row == &rows.back()) {
        m_file->write(buffer);
        buffer.clear();
      }
    }
    group->runs.emplace_back(offset, m_file->size());
  }
}

void Staging::read(size_t group, const OnBatch& on_batch) {
  if (!m_groups.contains(group)) {
    return;
  }
  Group& held = *m_groups.at(group);
  Batcher batcher(on_batch);
  if (!m_file) {
    std::ranges::stable_sort(held.rows, {}, &Row::key);
    if (std::ranges::all_of(held.rows, [&](const Row& row) { return batcher.add(row, false); })) {
      batcher.flush();
    }
    return;
  }
  spill(std::unique_lock(m_mutex));
  std::vector<RunReader> readers;
  std::vector<RunReader*> heap;
  readers.reserve(held.runs.size());
  for (const Extent& run : held.runs) {
    if (readers.emplace_back(*m_file, run).next()) {
      heap.push_back(&readers.back());
    }
  }
  const auto key_of = [](const RunReader* reader) { return reader->row().key; };
  for (std::ranges::make_heap(heap, std::greater(), key_of); !heap.empty();) {
    std::ranges::pop_heap(heap, std::greater(), key_of);
    if (!batcher.add(heap.back()->row(), true)) {
      return;
    }
    if (heap.back()->next()) {
      std::ranges::push_heap(heap, std::greater(), key_of);
    } else {
      heap.pop_back();
    }
  }
  batcher.flush();
}

} // namespace tresor
