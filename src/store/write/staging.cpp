#include "store/write/staging.hpp"

#include "base/arena.hpp"
#include "base/threads.hpp"
#include "model/packed_job.hpp"

#include <cstring>
#include <future>

// A row is sorted by its key, and its value is its source and then the packed job.

namespace tresor::store {
namespace {

constexpr size_t k_most_bytes_in_memory = size_t{48} << 20;
constexpr size_t k_most_batch_rows = 1 << 15;
constexpr size_t k_most_batch_bytes = size_t{24} << 20;

struct Batch {
  std::vector<Staging::Row> rows;
  Arena arena;
};

class BatchReader {
public:
  explicit BatchReader(SortedRecords records) : m_records(std::move(records)) { advance(); }

  bool has_more() const { return m_records.has_value(); }

  // Leaves it empty at the end.
  void fill(Batch& batch) {
    batch.rows.clear();
    batch.arena.clear();
    for (; m_records; advance()) {
      Staging::Row row{.key = static_cast<int64_t>(NumberKey::number_in(m_records->key()))};
      const bool is_full = batch.rows.size() >= k_most_batch_rows || batch.arena.size() >= k_most_batch_bytes;
      if (!batch.rows.empty() && row.key != batch.rows.back().key &&
          (is_full || row.has_raw_id() != batch.rows.back().has_raw_id())) {
        return;
      }
      std::memcpy(&row.source, m_records->value().begin(), sizeof row.source);
      row.packed = batch.arena.keep(m_records->value().substr(sizeof row.source));
      batch.rows.push_back(row);
    }
  }

private:
  void advance() {
    if (!m_records->next()) {
      m_records.reset(); // Its buffer may hold a huge job.
    }
  }

  std::optional<SortedRecords> m_records;
};

} // namespace

Staging::Staging(Path scratch_directory) : m_sort(std::move(scratch_directory), k_most_bytes_in_memory) {}

void Staging::RowBuffer::add(uint32_t source, const model::Job& job, model::StepRange steps) {
  std::string value = std::move(m_spare);
  value.assign(reinterpret_cast<const char*>(&source), sizeof source);
  model::pack(job, {}, value);
  // The steps of a very long job arrive one by one, each under a stub. As one row they take far less memory to merge.
  const bool is_joinable = job.stub && !job.timeline;
  const bool joins_last = is_joinable && value == m_last_stub;
  m_last_stub = is_joinable ? value : "";
  if (joins_last) {
    value.clear();
  }
  for (const model::Step& step : steps) {
    model::pack_step(step, value);
  }
  if (joins_last) {
    m_rows.extend_last(value);
  } else {
    // Adding the task spreads a huge array over many keys.
    const int64_t key =
        job.id ? *job.id : k_first_key_without_raw_id + job.base_id.value() + job.array_task.value_or(0);
    m_rows.add(NumberKey(static_cast<uint64_t>(key)), value);
  }
  if (value.size() < k_full_size) {
    m_spare = std::move(value);
  }
}

void Staging::add(size_t group, RowBuffer& row_buffer) {
  m_sort.add(row_buffer.m_rows, group);
  row_buffer.m_last_stub.clear();
}

int64_t Staging::rows(size_t group) const {
  return m_sort.count(group);
}

// The next batch is read on another thread, since merging is the slowest stage of an import.
void Staging::read(size_t group, const OnBatch& on_batch) {
  BatchReader reader(m_sort.read(group));
  std::array<Batch, 2> batches;
  reader.fill(batches[0]);
  for (size_t turn = 0; !batches.at(turn).rows.empty(); turn = 1 - turn) {
    const bool reads_ahead = reader.has_more() && worker_threads() > 1;
    // With both flags, a task is deferred only if no thread can be started.
    auto next = std::async(reads_ahead ? std::launch::async | std::launch::deferred : std::launch::deferred,
                           [&] { reader.fill(batches.at(1 - turn)); });
    if (!on_batch(batches.at(turn).rows)) {
      return;
    }
    next.get();
  }
}

} // namespace tresor::store
