#include "store/write/staging.hpp"

#include "base/arena.hpp"
#include "model/packed_job.hpp"

#include <cstring>

// A row is sorted by its key, and its value is its source and then the packed job.

namespace tresor::store {
namespace {

constexpr size_t k_most_bytes_in_memory = size_t{48} << 20;
constexpr size_t k_most_batch_rows = 1 << 15;
constexpr size_t k_most_batch_bytes = size_t{24} << 20;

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

void Staging::read(size_t group, const OnBatch& on_batch) {
  std::vector<Row> batch;
  Arena arena;
  std::optional<SortedRecords> records = m_sort.read(group);
  while (records->next()) {
    Row row{.key = static_cast<int64_t>(NumberKey::number_in(records->key()))};
    const bool is_full = batch.size() >= k_most_batch_rows || arena.size() >= k_most_batch_bytes;
    if (!batch.empty() && row.key != batch.back().key && (is_full || row.has_raw_id() != batch.back().has_raw_id())) {
      if (!on_batch(batch)) {
        return;
      }
      batch.clear();
      arena.clear();
    }
    std::memcpy(&row.source, records->value().begin(), sizeof row.source);
    row.packed = arena.keep(records->value().substr(sizeof row.source));
    batch.push_back(row);
  }
  records.reset();
  if (!batch.empty()) {
    on_batch(batch);
  }
}

} // namespace tresor::store
