#pragma once

#include "base/external_sort.hpp"
#include "model/step_list.hpp"

#include <functional>
#include <span>
#include <vector>

namespace tresor::store {

struct MergeCounts {
  int64_t added = 0;
  int64_t updated = 0;
  int64_t unchanged = 0;
  int64_t stubs = 0; // Jobs of which only steps or log lines have been seen.
};

// Holds an import's rows until all have been read, and gives them back ordered by id. Past a fixed amount of memory
// they go to a temporary file in sorted runs.
class Staging {
public:
  // The source of rows that already have their as-of time.
  static constexpr uint32_t k_from_store = UINT32_MAX;

  struct Row {
    int64_t key;     // Rows of equal key may be the same job. Those without a raw id come after all others.
    uint32_t source; // As given to RowBuffer::add().
    std::string_view packed;

    bool has_raw_id() const { return key < k_first_key_without_raw_id; }
  };

  // Rows that one thread gathers, so that it need not take the lock for each.
  class RowBuffer {
  public:
    void add(uint32_t source, const model::Job& job, model::StepRange steps);
    bool is_full() const { return m_rows.size() >= k_full_size; }

  private:
    friend Staging;
    static constexpr size_t k_full_size = size_t{64} << 10;

    RecordBuffer m_rows;
    std::string m_last_stub; // The last row without its steps, if more steps may join it.
    std::string m_spare;     // Saves an allocation for each row.
  };

  // The rows are valid during the call. Returns false to stop.
  using OnBatch = std::function<bool(std::span<const Row> rows)>;

  explicit Staging(Path scratch_directory);

  // Empties the parcel. Any thread may add. A group is the rows that name the same cluster.
  void add(size_t group, RowBuffer& row_buffer);

  int64_t rows(size_t group) const;

  // A batch is bounded in rows and bytes, has all rows of its keys, and either all have a raw id or none has.
  void read(size_t group, const OnBatch& on_batch);

private:
  static constexpr int64_t k_first_key_without_raw_id = int64_t{1} << 40;

  ExternalSort m_sort;
};

} // namespace tresor::store
