#include "base/external_sort.hpp"

#include "base/arena.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

// In memory and in the file alike, a record is the sizes of its key and its value, and then their bytes.

namespace tresor {

struct RecordSizes {
  uint32_t key;
  uint32_t value;

  static RecordSizes at(const char* record) {
    RecordSizes sizes{};
    std::memcpy(&sizes, record, sizeof sizes);
    return sizes;
  }
  size_t total() const { return sizeof(RecordSizes) + key + value; }
};

uint32_t checked_size(size_t size) {
  if (size > UINT32_MAX) {
    throw Error("a record of more than 4 GiB cannot be sorted");
  }
  return static_cast<uint32_t>(size);
}

struct RecordRef {
  RecordRef() = default;
  explicit RecordRef(const char* record) : start(record), key_prefix(NumberKey::number_in(key())) {}

  std::string_view key() const { return {start + sizeof(RecordSizes), RecordSizes::at(start).key}; }
  std::string_view value() const { return {key().end(), RecordSizes::at(start).value}; }
  std::string_view bytes() const { return {start, RecordSizes::at(start).total()}; }

  bool operator<(const RecordRef& other) const {
    return key_prefix != other.key_prefix ? key_prefix < other.key_prefix : key() < other.key();
  }

  const char* start = nullptr;
  uint64_t key_prefix = 0; // Decides most comparisons without touching the record.
};

// The records of one partition that are in memory.
struct HeldRecords {
  void sort() {
    if (!std::is_sorted(records.begin(), records.end())) {
      std::stable_sort(records.begin(), records.end());
    }
  }

  Arena arena;
  std::vector<RecordRef> records;
};

// A stretch of the file whose records are in order.
struct SortedRun {
  int64_t start = 0;
  int64_t end = 0;
  std::string last_key;
};

class SortedRunReader {
public:
  SortedRunReader(const File& file, const SortedRun& run, size_t block_size)
      : m_file(&file), m_offset(run.start), m_end(run.end), m_block_size(block_size) {}

  bool next() {
    if (m_used == m_bytes.size() && m_offset == m_end) {
      std::string().swap(m_bytes);
      return false;
    }
    load(sizeof(RecordSizes));
    const size_t size = RecordSizes::at(m_bytes.data() + m_used).total();
    load(size);
    m_record = RecordRef(m_bytes.data() + m_used);
    m_used += size;
    return true;
  }

  const RecordRef& record() const { return m_record; }

private:
  void load(size_t needed) {
    if (m_bytes.size() - m_used >= needed) {
      return;
    }
    m_bytes.erase(0, std::exchange(m_used, 0));
    const size_t kept = m_bytes.size();
    const size_t more = std::min(std::max(needed - kept, m_block_size), static_cast<size_t>(m_end - m_offset));
    m_bytes.resize(kept + more);
    if (m_file->read_at(m_offset, m_bytes.data() + kept, more) != more || m_bytes.size() < needed) {
      throw Error("a temporary file was cut short; its disk or quota may be full");
    }
    m_offset += static_cast<int64_t>(more);
  }

  const File* m_file;
  int64_t m_offset;
  int64_t m_end;
  size_t m_block_size;
  std::string m_bytes;
  size_t m_used = 0;
  RecordRef m_record;
};

void RecordBuffer::add(std::string_view key, std::string_view value) {
  const RecordSizes sizes{.key = checked_size(key.size()), .value = checked_size(value.size())};
  m_last = m_bytes.size();
  m_bytes.append(reinterpret_cast<const char*>(&sizes), sizeof sizes).append(key).append(value);
}

void RecordBuffer::extend_last(std::string_view more) {
  RecordSizes sizes = RecordSizes::at(m_bytes.data() + m_last);
  sizes.value = checked_size(sizes.value + more.size());
  std::memcpy(m_bytes.data() + m_last, &sizes, sizeof sizes);
  m_bytes += more;
}

// Reads either from memory or from the runs.
struct SortedRecords::State {
  const RecordRef* next_held() { return position < held->records.size() ? &held->records[position++] : nullptr; }

  const RecordRef* next_merged() {
    // The readers lie in the order of their runs, which keeps equal keys in order.
    const auto comes_later = [](const SortedRunReader* left, const SortedRunReader* right) {
      return right->record() < left->record() || (!(left->record() < right->record()) && left > right);
    };
    for (; position < readers.size(); ++position) {
      if (readers[position].next()) {
        heap.push_back(&readers[position]);
        std::ranges::push_heap(heap, comes_later);
      }
    }
    if (current != nullptr && current->next()) {
      heap.push_back(current);
      std::ranges::push_heap(heap, comes_later);
    }
    current = nullptr;
    if (heap.empty()) {
      return nullptr;
    }
    std::ranges::pop_heap(heap, comes_later);
    current = heap.back();
    heap.pop_back();
    return &current->record();
  }

  std::shared_ptr<const HeldRecords> held;
  std::vector<SortedRunReader> readers;
  size_t position = 0; // In the held records, or the number of readers that have been started.
  std::vector<SortedRunReader*> heap;
  SortedRunReader* current = nullptr;
};

SortedRecords::SortedRecords(std::unique_ptr<State> state) : m_state(std::move(state)) {}
SortedRecords::SortedRecords(SortedRecords&&) noexcept = default;
SortedRecords& SortedRecords::operator=(SortedRecords&&) noexcept = default;
SortedRecords::~SortedRecords() = default;

bool SortedRecords::next() {
  const RecordRef* record = m_state->held ? m_state->next_held() : m_state->next_merged();
  if (record == nullptr) {
    return false;
  }
  m_key = record->key();
  m_value = record->value();
  return true;
}

struct ExternalSort::State {
  struct Partition {
    std::shared_ptr<HeldRecords> held = std::make_shared<HeldRecords>();
    std::vector<SortedRun> runs;
    int64_t count = 0;
  };

  // Other threads go on adding while this one writes.
  void spill(std::unique_lock<std::mutex> lock) {
    const std::scoped_lock file_lock(
        file_mutex); // Taken first, so that runs are written in the order of their records.
    std::vector<std::pair<Partition*, std::shared_ptr<HeldRecords>>> taken;
    for (auto& [number, partition] : partitions) {
      if (!partition.held->records.empty()) {
        taken.emplace_back(&partition, std::exchange(partition.held, std::make_shared<HeldRecords>()));
      }
    }
    bytes_held = 0;
    lock.unlock();
    for (const auto& [partition, held] : taken) {
      held->sort();
      write_run(held->records, partition->runs);
    }
  }

  void write_run(const std::vector<RecordRef>& records, std::vector<SortedRun>& runs) {
    constexpr size_t k_write_size = size_t{512} << 10;
    if (!file) {
      file = File::temporary(directory);
    }
    // Input that is already in order makes one long run.
    if (runs.empty() || runs.back().end != file_size || runs.back().last_key > records.front().key()) {
      runs.push_back({.start = file_size});
    }
    std::string buffer;
    for (const RecordRef& record : records) {
      const std::string_view bytes = record.bytes();
      if (buffer.size() + bytes.size() > k_write_size) {
        file->write(buffer);
        buffer.clear();
      }
      if (bytes.size() > k_write_size) {
        file->write(bytes);
      } else {
        buffer += bytes;
      }
      file_size += std::ssize(bytes);
    }
    file->write(buffer);
    runs.back().end = file_size;
    runs.back().last_key = records.back().key();
  }

  Path directory;
  size_t memory = 0;
  std::mutex mutex;
  std::map<size_t, Partition> partitions;
  size_t bytes_held = 0;
  std::mutex file_mutex; // Guards the partitions' runs too.
  std::optional<File> file;
  int64_t file_size = 0;
};

ExternalSort::ExternalSort(Path directory, size_t memory) : m_state(std::make_unique<State>()) {
  m_state->directory = std::move(directory);
  m_state->memory = memory;
}

ExternalSort::~ExternalSort() = default;

void ExternalSort::add(std::string_view key, std::string_view value, size_t partition) {
  thread_local RecordBuffer record;
  record.add(key, value);
  add(record, partition);
}

void ExternalSort::add(RecordBuffer& records, size_t partition) {
  constexpr size_t k_largest_kept_buffer = size_t{1} << 20;
  std::unique_lock lock(m_state->mutex);
  State::Partition& target = m_state->partitions[partition];
  const std::string_view bytes = target.held->arena.keep(records.m_bytes);
  records.m_bytes.clear();
  if (records.m_bytes.capacity() > k_largest_kept_buffer) {
    records.m_bytes.shrink_to_fit();
  }
  for (const char* next = bytes.begin(); next != bytes.end(); next += RecordSizes::at(next).total()) {
    target.held->records.emplace_back(next);
    ++target.count;
    m_state->bytes_held += sizeof(RecordRef);
  }
  m_state->bytes_held += bytes.size();
  if (m_state->bytes_held > m_state->memory) {
    m_state->spill(std::move(lock));
  }
}

int64_t ExternalSort::count(size_t partition) const {
  const std::scoped_lock lock(m_state->mutex);
  const auto found = m_state->partitions.find(partition);
  return found == m_state->partitions.end() ? 0 : found->second.count;
}

SortedRecords ExternalSort::read(size_t partition) {
  constexpr size_t k_smallest_block = size_t{4} << 10;
  constexpr size_t k_largest_block = size_t{128} << 10;
  auto reading = std::make_unique<SortedRecords::State>();
  State::Partition& source = m_state->partitions[partition];
  if (!m_state->file) {
    source.held->sort();
    reading->held = source.held;
    return SortedRecords(std::move(reading));
  }
  m_state->spill(std::unique_lock(m_state->mutex));
  for (const SortedRun& run : source.runs) {
    reading->readers.emplace_back(*m_state->file, run,
                                  std::clamp(m_state->memory / source.runs.size(), k_smallest_block, k_largest_block));
  }
  return SortedRecords(std::move(reading));
}

} // namespace tresor
