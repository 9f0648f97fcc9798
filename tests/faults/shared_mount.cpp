// Preloaded into tresor, this imitates a network file system.
// MOUNT_LOCAL_LOCKS=1  Locks succeed and exclude nobody, as between two hosts with nolock or localflock.
// MOUNT_NO_LOCKS=1     Locks fail with ENOSYS, as on Lustre without flock.
// MOUNT_QUOTA=GLOB     Writes to matching files succeed, but only their first 4 KiB reach the disk, or as many bytes as
//                      MOUNT_QUOTA_BYTES says. The next fsync or close of that descriptor reports EDQUOT, once.

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <string>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

constexpr int k_descriptors = 65536;
std::array<std::atomic<bool>, k_descriptors> has_lost_data;

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

int lock_result() {
  errno = ENOSYS;
  return is_set("MOUNT_NO_LOCKS") ? -1 : 0;
}

bool fakes_locks() {
  return is_set("MOUNT_LOCAL_LOCKS") || is_set("MOUNT_NO_LOCKS");
}

bool is_under_quota(int file) {
  const char* pattern = std::getenv("MOUNT_QUOTA");
  std::array<char, PATH_MAX> path{};
  return pattern != nullptr && file < k_descriptors &&
         readlink(("/proc/self/fd/" + std::to_string(file)).c_str(), path.data(), path.size() - 1) > 0 &&
         fnmatch(pattern, path.data(), 0) == 0;
}

int finish(long call, int file) {
  const bool failed = file >= 0 && file < k_descriptors && has_lost_data[file].exchange(false);
  const auto result = static_cast<int>(syscall(call, file));
  if (!failed) {
    return result;
  }
  errno = EDQUOT;
  return -1;
}

} // namespace

// Named through the assembler, since a function called flock would hide the struct.
int fake_flock(int file, int operation) asm("flock");
int fake_flock(int file, int operation) {
  return fakes_locks() ? lock_result() : static_cast<int>(syscall(SYS_flock, file, operation));
}

extern "C" {

int fcntl(int file, int command, ...) { // NOLINT(*-variadic-functions, cert-dcl50-cpp)
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  const bool asks = command == F_GETLK || command == F_OFD_GETLK;
  const bool locks = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
  if (!(asks || locks) || !fakes_locks()) {
    return static_cast<int>(syscall(SYS_fcntl, file, command, argument));
  }
  if (asks) {
    static_cast<flock*>(argument)->l_type = F_UNLCK;
  }
  return lock_result();
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  const char* given = std::getenv("MOUNT_QUOTA_BYTES");
  const off_t quota = given != nullptr ? std::strtol(given, nullptr, 10) : 4096;
  if (offset + static_cast<off_t>(size) <= quota || !is_under_quota(file)) {
    return syscall(SYS_pwrite64, file, bytes, size, offset);
  }
  if (offset < quota) {
    syscall(SYS_pwrite64, file, bytes, quota - offset, offset);
  }
  has_lost_data[file] = true;
  return static_cast<ssize_t>(size);
}

ssize_t write(int file, const void* bytes, size_t size) {
  if (!is_under_quota(file)) {
    return syscall(SYS_write, file, bytes, size);
  }
  const auto length = static_cast<off_t>(size);
  return pwrite(file, bytes, size, lseek(file, length, SEEK_CUR) - length);
}

int fsync(int file) {
  return finish(SYS_fsync, file);
}

int fdatasync(int file) {
  return finish(SYS_fdatasync, file);
}

int close(int file) {
  return finish(SYS_close, file);
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) __attribute__((alias("pwrite")));
}
