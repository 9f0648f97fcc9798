// Sorts more records than fit in memory. A record is a key and a value. Keys are compared as unsigned bytes, and
// records with equal keys stay in the order in which they were added.
#pragma once

#include "base/file.hpp"

#include <array>
#include <bit>
#include <memory>

namespace tresor {

// A key that sorts as the number does.
class NumberKey {
public:
  explicit NumberKey(uint64_t number) : m_bytes(std::bit_cast<std::array<char, 8>>(to_big_endian(number))) {}

  operator std::string_view() const { return {m_bytes.data(), m_bytes.size()}; }

  // Reads the first eight bytes, with zeros in place of missing ones.
  static uint64_t number_in(std::string_view key) {
    std::array<char, 8> bytes{};
    key.copy(bytes.data(), bytes.size());
    return to_big_endian(std::bit_cast<uint64_t>(bytes));
  }

private:
  static uint64_t to_big_endian(uint64_t number) {
    return std::endian::native == std::endian::big ? number : std::byteswap(number);
  }

  std::array<char, 8> m_bytes;
};

// Records that one thread gathers, so that it need not take the sort's lock for each.
class RecordBuffer {
public:
  void add(std::string_view key, std::string_view value);

  // Appends to the last record's value.
  void extend_last(std::string_view more);

  size_t size() const { return m_bytes.size(); }

private:
  friend class ExternalSort;

  std::string m_bytes;
  size_t m_last = 0; // Where the last record starts.
};

// It must not outlive its sort.
class SortedRecords {
public:
  SortedRecords(SortedRecords&&) noexcept;
  SortedRecords& operator=(SortedRecords&&) noexcept;
  ~SortedRecords();

  // Moves to the next record and returns whether there is one. The views last until the next call.
  bool next();

  std::string_view key() const { return m_key; }
  std::string_view value() const { return m_value; }

private:
  friend class ExternalSort;
  struct State;

  explicit SortedRecords(std::unique_ptr<State> state);

  std::unique_ptr<State> m_state;
  std::string_view m_key;
  std::string_view m_value;
};

// Partitions are sorted apart from each other, and share the memory and the temporary file. Any thread may add, but not
// during read(), nor to a partition that is being read.
class ExternalSort {
public:
  // Past about `memory` bytes, records go to a temporary file in the directory.
  explicit ExternalSort(Path directory, size_t memory = size_t{32} << 20);
  ~ExternalSort();

  void add(std::string_view key, std::string_view value, size_t partition = 0);

  // Empties the buffer.
  void add(RecordBuffer& records, size_t partition = 0);

  int64_t count(size_t partition = 0) const;

  // A partition can be read any number of times.
  SortedRecords read(size_t partition = 0);

private:
  struct State;
  std::unique_ptr<State> m_state;
};

} // namespace tresor
