#include "usage/reports/row_sorter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tresor::usage {
namespace {

// Trimming to a small limit after every row would cost more than it saves.
constexpr int64_t k_entries_between_trims = 1024;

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
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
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

// Each of these appends bytes that sort as the value does, and of which no other value's bytes are a prefix.

constexpr uint64_t k_sign_bit = uint64_t{1} << 63;

void append_sortable(std::string& /*bytes*/, std::monostate /*unknown*/) {}

void append_sortable(std::string& bytes, bool flag) {
  bytes += static_cast<char>(flag);
}

void append_sortable(std::string& bytes, int64_t number) {
  bytes += NumberKey(static_cast<uint64_t>(number) ^ k_sign_bit);
}

void append_sortable(std::string& bytes, double number) {
  const auto bits = std::bit_cast<uint64_t>(number == 0 ? 0.0 : number); // -0.0 equals 0.0.
  bytes += NumberKey((bits & k_sign_bit) != 0 ? ~bits : bits | k_sign_bit);
}

void append_sortable(std::string& bytes, const Moment& moment) {
  append_sortable(bytes, moment.instant);
}

void append_sortable(std::string& bytes, const std::string& text) {
  for (const char letter : text) {
    bytes += letter;
    if (letter == '\0') {
      bytes += '\1';
    }
  }
  bytes.append(2, '\0');
}

} // namespace

RowSorter::RowSorter(std::vector<bool> descending, std::optional<int64_t> limit, size_t memory)
    : m_descending(std::move(descending)), m_limit(limit.value_or(INT64_MAX)), m_memory(memory),
      m_sort(std::make_unique<ExternalSort>(temporary_directory(), memory)) {}

std::string RowSorter::encode_key(const Row& key) const {
  constexpr char k_unknown_last = '\xff';
  std::string bytes;
  for (size_t place = 0; place < key.size(); ++place) {
    if (std::holds_alternative<std::monostate>(key[place])) {
      bytes += k_unknown_last;
      continue;
    }
    const size_t start = bytes.size();
    bytes += static_cast<char>(key[place].index());
    std::visit([&](const auto& value) { append_sortable(bytes, value); }, key[place]);
    if (m_descending[place]) {
      for (char& byte : std::span(bytes).subspan(start)) {
        byte = static_cast<char>(~byte);
      }
    }
  }
  return bytes;
}

bool RowSorter::is_within_limit(std::string_view encoded_key) const {
  return m_limit > 0 && (!m_cutoff || encoded_key < *m_cutoff);
}

bool RowSorter::accepts(const Row& key) const {
  return m_cutoff ? is_within_limit(encode_key(key)) : m_limit > 0;
}

void RowSorter::add(const Row& key, std::span<const Row> rows) {
  const std::string encoded_key = encode_key(key);
  if (!is_within_limit(encoded_key)) {
    return;
  }
  std::string packed_rows;
  for (const Row& row : rows) {
    append_packed_row(packed_rows, row);
  }
  m_sort->add(encoded_key, packed_rows);
  if (m_sort->count() / 2 - k_entries_between_trims >= m_limit) {
    drop_entries_past_limit();
  }
}

void RowSorter::drop_entries_past_limit() {
  const std::unique_ptr<ExternalSort> all =
      std::exchange(m_sort, std::make_unique<ExternalSort>(temporary_directory(), m_memory));
  SortedRecords entries = all->read();
  for (int64_t kept = 0; kept < m_limit && entries.next(); ++kept) {
    m_sort->add(entries.key(), entries.value());
  }
  m_cutoff = entries.key();
}

void RowSorter::read(const std::function<void(std::span<const Row> rows)>& on_entry) {
  SortedRecords entries = m_sort->read();
  for (int64_t given = 0; given < m_limit && entries.next(); ++given) {
    on_entry(unpacked_rows(entries.value()));
  }
}

} // namespace tresor::usage
