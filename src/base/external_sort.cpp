#include "base/external_sort.hpp"

#include "base/arena.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <lz4.h>

// In memory and in the file alike, a record is the sizes of its key and its value, and then their bytes. The
// file is compressed in blocks, since the records of a first sync would take ten times the room of the store.

namespace tresor {

// Each run that is being read holds one block.
constexpr size_t k_sort_block_size = size_t{32} << 10;
constexpr int k_lz4_acceleration = 8;

struct SortBlockSizes {
  int32_t compressed;
  int32_t whole;
};

void append_compressed_block(std::string& out, std::string_view bytes) {
  std::array<char, LZ4_COMPRESSBOUND(k_sort_block_size)> compressed; // NOLINT(*-member-init)
  SortBlockSizes sizes{.whole = static_cast<int32_t>(bytes.size())};
  sizes.compressed =
      LZ4_compress_fast(bytes.begin(), compressed.data(), sizes.whole, compressed.size(), k_lz4_acceleration);
  out.append(reinterpret_cast<const char*>(&sizes), sizeof sizes)
      .append(compressed.data(), static_cast<size_t>(sizes.compressed));
}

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
  SortedRunReader(const File& file, const SortedRun& run) : m_file(&file), m_offset(run.start), m_end(run.end) {}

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
    m_bytes.reserve(needed + k_sort_block_size);
    while (m_bytes.size() < needed) {
      append_block();
    }
  }

  void append_block() {
    SortBlockSizes sizes{};
    std::array<char, LZ4_COMPRESSBOUND(k_sort_block_size)> compressed; // NOLINT(*-member-init)
    read(reinterpret_cast<char*>(&sizes), sizeof sizes);
    require_whole(sizes.compressed > 0 && std::cmp_less_equal(sizes.compressed, compressed.size()));
    read(compressed.data(), static_cast<size_t>(sizes.compressed));
    int size = 0;
    m_bytes.resize_and_overwrite(m_bytes.size() + k_sort_block_size, [&, kept = m_bytes.size()](char* bytes, size_t) {
      size = LZ4_decompress_safe(compressed.data(), bytes + kept, sizes.compressed, k_sort_block_size);
      return kept + static_cast<size_t>(std::max(size, 0));
    });
    require_whole(size == sizes.whole);
  }

  void read(char* buffer, size_t size) {
    require_whole(m_offset < m_end && m_file->read_at(m_offset, buffer, size) == size);
    m_offset += static_cast<int64_t>(size);
  }

  static void require_whole(bool is_whole) {
    if (!is_whole) {
      throw Error("a temporary file was cut short; its disk or quota may be full");
    }
  }

  const File* m_file;
  int64_t m_offset;
  int64_t m_end;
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
    std::string block;
    std::string compressed;
    const auto finish_block = [&](bool is_last) {
      append_compressed_block(compressed, block);
      block.clear();
      if (is_last || compressed.size() >= k_write_size) {
        file->write(compressed);
        file_size += std::ssize(compressed);
        compressed.clear();
      }
    };
    for (const RecordRef& record : records) {
      for (std::string_view rest = record.bytes(); !rest.empty();) {
        if (block.size() == k_sort_block_size) {
          finish_block(false);
        }
        const std::string_view part = rest.substr(0, k_sort_block_size - block.size());
        block += part;
        rest.remove_prefix(part.size());
      }
    }
    finish_block(true);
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
  auto reading = std::make_unique<SortedRecords::State>();
  State::Partition& source = m_state->partitions[partition];
  if (!m_state->file) {
    source.held->sort();
    reading->held = source.held;
    return SortedRecords(std::move(reading));
  }
  m_state->spill(std::unique_lock(m_state->mutex));
  for (const SortedRun& run : source.runs) {
    reading->readers.emplace_back(*m_state->file, run);
  }
  return SortedRecords(std::move(reading));
}

} // namespace tresor
