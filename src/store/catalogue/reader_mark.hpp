#pragma once

#include "base/file.hpp"

#include <optional>

namespace tresor::store {

// Tells writers which generation of the store is being read, so that they keep its files. The mark is a shared lock
// on the bytes of readers.lock from that generation's number on. Writers only test for it, so nobody ever waits, and
// it goes with the process however that ends.
class ReaderMark {
public:
  // Marks every generation. Create it before opening the catalogue, and narrow it afterwards.
  explicit ReaderMark(const Path& store);

  void narrow_to(int64_t generation);

  // The oldest generation that is marked, or `current` if none is older.
  static int64_t oldest_generation(const Path& store, int64_t current);

  // Whether a writer can count on seeing every reader's mark. On a network file system it cannot.
  static bool are_all_visible(const Path& store);

private:
  std::optional<File> m_file; // Empty for a store that no writer has used since it was copied.
};

} // namespace tresor::store
