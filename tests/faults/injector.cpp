// Preloaded into tresor, this makes one call that writes, syncs or renames in the store go wrong.
// FAULT_AT counts such calls from 1, and FAULT is kill, ENOSPC or EIO.

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <sys/syscall.h>
#include <unistd.h>

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string path_of(int descriptor) {
  std::string path(4096, '\0');
  const ssize_t size = readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size());
  return path.substr(0, size > 0 ? static_cast<size_t>(size) : 0);
}

bool fails(const std::string& path) {
  static std::atomic<int> calls;
  if (!path.starts_with(variable("TRESOR_STORE")) || std::to_string(++calls) != variable("FAULT_AT")) {
    return false;
  }
  const std::string mark = "fault injected\n";
  syscall(SYS_write, STDERR_FILENO, mark.data(), mark.size());
  if (variable("FAULT") == "kill") {
    std::raise(SIGKILL);
  }
  errno = variable("FAULT") == "EIO" ? EIO : ENOSPC;
  return true;
}

} // namespace

extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return fails(path_of(descriptor)) ? -1 : syscall(SYS_write, descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return fails(path_of(descriptor)) ? -1 : syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

int fsync(int descriptor) {
  return fails(path_of(descriptor)) ? -1 : static_cast<int>(syscall(SYS_fsync, descriptor));
}

int rename(const char* from, const char* to) noexcept {
  return fails(to) ? -1 : static_cast<int>(syscall(SYS_rename, from, to));
}
}
