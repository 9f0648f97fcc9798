#include "usage/row_sorter.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cstring>

namespace tresor {
namespace {

constexpr size_t k_run_block_bytes = size_t{64} << 10;

// Trimming to a small limit after every row would cost more than it saves.
constexpr size_t k_entries_between_trims = 1024;

// The bytes never leave this process, so a Moment's pointer to its zone can be among them.
template <typename Plain>
void append_raw(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_raw(std::string& bytes, const std::string& text) {
  append_raw(bytes, text.size());
  bytes += text;
}

template <typename Plain>
Plain take_raw(std::string_view& bytes) {
  Plain value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

template <>
std::string take_raw(std::string_view& bytes) {
  const auto size = take_raw<size_t>(bytes);
  std::string text(bytes.substr(0, size));
  bytes.remove_prefix(text.size());
  return text;
}

template <size_t Index = 0>
Value take_alternative(size_t index, std::string_view& bytes) {
  if constexpr (Index + 1 < std::variant_size_v<Value>) {
    if (index != Index) {
      return take_alternative<Index + 1>(index, bytes);
    }
  }
  return take_raw<std::variant_alternative_t<Index, Value>>(bytes);
}

void append_packed_row(std::string& bytes, const Row& row) {
  append_raw(bytes, static_cast<uint32_t>(row.size()));
  for (const Value& value : row) {
    bytes += static_cast<char>(value.index());
    std::visit([&](const auto& held) { append_raw(bytes, held); }, value);
  }
}

Row take_packed_row(std::string_view& bytes) {
  Row row(take_raw<uint32_t>(bytes));
  for (Value& value : row) {
    const size_t index = take_raw<uint8_t>(bytes);
    value = take_alternative(index, bytes);
  }
  return row;
}

std::vector<Row> unpacked_rows(std::string_view bytes) {
  std::vector<Row> rows;
  while (!bytes.empty()) {
    rows.push_back(take_packed_row(bytes));
  }
  return rows;
}

} // namespace

RowSorter::RowSorter(std::vector<bool> descending, std::optional<int64_t> limit, size_t memory)
    : m_descending(std::move(descending)), m_limit(static_cast<size_t>(limit.value_or(INT64_MAX))), m_memory(memory) {}

bool RowSorter::precedes(const Row& left, const Row& right) const {
  const auto [one, other] = std::ranges::mismatch(left, right);
  if (one == left.end()) {
    return false;
  }
  if (*one == Value() || *other == Value()) {
    return *other == Value();
  }
  return m_descending[static_cast<size_t>(one - left.begin())] ? *other < *one : *one < *other;
}

bool RowSorter::accepts(const Row& key) const {
  return m_limit > 0 && (!m_cutoff || precedes(key, *m_cutoff));
}

void RowSorter::add(Row key, std::span<const Row> rows) {
  if (!accepts(key)) {
    return;
  }
  Entry& entry = m_entries.emplace_back(std::move(key));
  for (const Row& row : rows) {
    append_packed_row(entry.packed_rows, row);
  }
  m_bytes += sizeof entry + (entry.key.size() * sizeof(Value)) + entry.packed_rows.capacity();
  if (m_bytes > m_memory) {
    spill();
  } else if (m_entries.size() / 2 >= m_limit + k_entries_between_trims) {
    m_bytes = m_bytes / m_entries.size() * m_limit;
    sort_and_trim();
  }
}

void RowSorter::sort_and_trim() {
  std::ranges::stable_sort(
      m_entries, [&](const Row& left, const Row& right) { return precedes(left, right); }, &Entry::key);
  if (m_entries.size() > m_limit) {
    m_entries.resize(m_limit);
    m_cutoff = m_entries.back().key;
  }
}

void RowSorter::spill() {
  sort_and_trim();
  if (!m_file) {
    m_file = File::temporary(std::filesystem::temp_directory_path());
  }
  const int64_t start = m_file->size();
  std::string block;
  for (const Entry& entry : m_entries) {
    std::string record;
    append_packed_row(record, entry.key);
    append_raw(block, record + entry.packed_rows);
    if (block.size() >= k_run_block_bytes) {
      m_file->write(std::exchange(block, {}));
    }
  }
  m_file->write(block);
  m_runs.push_back({.offset = start, .end = m_file->size()});
  m_entries.clear();
  m_bytes = 0;
}

std::string_view RowSorter::take_bytes(SortedRun& run, size_t size) const {
  if (run.buffer.size() - run.consumed < size) {
    run.buffer.erase(0, std::exchange(run.consumed, 0));
    const size_t held = run.buffer.size();
    const size_t wanted = std::min(std::max(size, k_run_block_bytes), static_cast<size_t>(run.end - run.offset));
    run.buffer.resize(held + wanted);
    if (m_file->read_at(run.offset, run.buffer.data() + held, wanted) != wanted || run.buffer.size() < size) {
      throw Error("a temporary file in TMPDIR is shorter than it was written");
    }
    run.offset += static_cast<int64_t>(wanted);
  }
  return std::string_view(run.buffer).substr(std::exchange(run.consumed, run.consumed + size), size);
}

bool RowSorter::advance(SortedRun& run) const {
  if (run.offset == run.end && run.consumed == run.buffer.size()) {
    return false;
  }
  std::string_view header = take_bytes(run, sizeof(size_t));
  std::string_view record = take_bytes(run, take_raw<size_t>(header));
  run.head.key = take_packed_row(record);
  run.head.packed_rows = record;
  return true;
}

void RowSorter::read(const std::function<void(std::span<const Row> rows)>& on_entry) {
  if (m_runs.empty()) {
    sort_and_trim();
    for (const Entry& entry : m_entries) {
      on_entry(unpacked_rows(entry.packed_rows));
    }
    return;
  }
  spill();

  // Of equal keys, the one in the earlier run was added first.
  const auto follows = [&](const SortedRun* left, const SortedRun* right) {
    return left->head.key == right->head.key ? left > right : precedes(right->head.key, left->head.key);
  };
  std::vector<SortedRun*> heap;
  for (SortedRun& run : m_runs) {
    if (advance(run)) {
      heap.push_back(&run);
    }
  }
  std::ranges::make_heap(heap, follows);
  for (size_t given = 0; given < m_limit && !heap.empty(); ++given) {
    std::ranges::pop_heap(heap, follows);
    on_entry(unpacked_rows(heap.back()->head.packed_rows));
    if (advance(*heap.back())) {
      std::ranges::push_heap(heap, follows);
    } else {
      heap.pop_back();
    }
  }
}

} // namespace tresor
