#include "store/catalogue/reader_mark.hpp"

#include "store/catalogue/layout.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace tresor::store {
namespace {

// A length of 0 reaches to the end of any file.
flock first_bytes(short type, int64_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_len = length};
}

bool is_on_local_disk(const Path& path) {
  // ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
  constexpr auto k_local_types =
      std::to_array<int64_t>({0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630});
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 && std::ranges::contains(k_local_types, int64_t{status.f_type});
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
  if (::access(layout::readers_lock(store).c_str(), R_OK) != 0) {
    return current;
  }
  const File file = File::open_for_reading(layout::readers_lock(store));
  int64_t oldest = current;
  while (oldest > 0) {
    flock older = first_bytes(F_WRLCK, oldest);
    if (::fcntl(file.descriptor(), F_OFD_GETLK, &older) != 0) {
      return current; // Without locks, are_all_visible() is false.
    }
    if (older.l_type == F_UNLCK) {
      break;
    }
    oldest = older.l_start;
  }
  return oldest;
}

bool ReaderMark::are_all_visible(const Path& store) {
  const ReaderMark probe(store);
  return is_on_local_disk(store) && oldest_generation(store, 1) == 0;
}

} // namespace tresor::store
