#include "store/reader_mark.hpp"

#include "store/layout.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace tresor {
namespace {

// A length of 0 reaches to the end of any file.
flock first_bytes(short type, int64_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_len = length};
}

} // namespace

ReaderMark::ReaderMark(const Path& store) {
  if (::access(layout::readers_lock(store).c_str(), R_OK) == 0) {
    m_file = File::open_for_reading(layout::readers_lock(store));
    const flock everything = first_bytes(F_RDLCK, 0);
    ::fcntl(m_file->descriptor(), F_OFD_SETLK, &everything);
  }
}

void ReaderMark::narrow_to(int64_t generation) {
  if (m_file && generation > 0) {
    const flock older = first_bytes(F_UNLCK, generation);
    ::fcntl(m_file->descriptor(), F_OFD_SETLK, &older);
  }
}

int64_t ReaderMark::oldest_generation(const Path& store, int64_t current) {
  const File file = File::open_for_appending(layout::readers_lock(store));
  int64_t oldest = current;
  while (oldest > 0) {
    flock older = first_bytes(F_WRLCK, oldest);
    if (::fcntl(file.descriptor(), F_OFD_GETLK, &older) != 0) {
      return 0;
    }
    if (older.l_type == F_UNLCK) {
      break;
    }
    oldest = older.l_start;
  }
  return oldest;
}

} // namespace tresor
