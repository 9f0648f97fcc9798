#include "base/file.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tresor {
namespace {

[[noreturn]] void fail(std::string_view action, const Path& path) {
  const char* cause = std::strerror(errno);
  throw Error("cannot {} {}: {}", action, printable(path.string()), cause);
}

} // namespace

File::File(const Path& path, int flags, std::string_view action)
    : m_descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0666)), m_path(path) {
  if (m_descriptor < 0) {
    fail(action, path);
  }
}

File File::open_for_reading(const Path& path) {
  return {path, O_RDONLY, "read"};
}

File File::create(const Path& path) {
  return {path, O_RDWR | O_CREAT | O_TRUNC, "write"};
}

File File::open_for_appending(const Path& path) {
  return {path, O_RDWR | O_CREAT | O_APPEND, "write"};
}

File File::temporary(const Path& directory) {
  std::string name = directory / "temporary-XXXXXX";
  const int made = ::mkstemp(name.data());
  if (made < 0) {
    fail("write in", directory);
  }
  ::close(made);
  File file(name, O_RDWR, "write");
  ::unlink(name.c_str());
  return file;
}

File::File(File&& other) noexcept
    : m_descriptor(std::exchange(other.m_descriptor, -1)), m_path(std::move(other.m_path)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(m_descriptor, other.m_descriptor);
  std::swap(m_path, other.m_path);
  return *this;
}

File::~File() {
  if (m_descriptor >= 0) {
    ::close(m_descriptor);
  }
}

int64_t File::size() const {
  struct stat status{};
  if (::fstat(m_descriptor, &status) != 0) {
    fail("read", m_path);
  }
  return status.st_size;
}

size_t File::read_at(int64_t offset, char* buffer, size_t size) const {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = ::pread(m_descriptor, buffer + done, size - done, offset + static_cast<int64_t>(done));
    if (count == 0) {
      break;
    }
    if (count < 0 && errno != EINTR) {
      fail("read", m_path);
    }
    done += count > 0 ? static_cast<size_t>(count) : 0;
  }
  return done;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(m_descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) {
      fail("write", m_path);
    }
    bytes.remove_prefix(count > 0 ? static_cast<size_t>(count) : 0);
  }
}

void File::sync() {
  if (::fsync(m_descriptor) != 0) {
    fail("write", m_path);
  }
}

std::string read_file(const Path& path) {
  const File file = File::open_for_reading(path);
  std::string content;
  std::array<char, 1 << 16> buffer{};
  for (ssize_t count = 0; (count = ::read(file.descriptor(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) {
      fail("read", path);
    }
    content.append(buffer.data(), count > 0 ? static_cast<size_t>(count) : 0);
  }
  return content;
}

void write_file(const Path& path, std::string_view content) {
  // A rename would put a plain file in the place of /dev/null, a pipe or a link.
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    File::create(path).write(content);
    return;
  }
  const Path draft = fmt::format("{}.{}.new", path.string(), ::getpid());
  try {
    File::create(draft).write(content);
    publish_file(draft, path);
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

void sync_path(const Path& path) {
  File::open_for_reading(path).sync();
}

void publish_file(const Path& finished, const Path& final_name) {
  sync_path(finished);
  if (::rename(finished.c_str(), final_name.c_str()) != 0) {
    fail("write", final_name);
  }
  sync_path(final_name.has_parent_path() ? final_name.parent_path() : ".");
}

FileLock::FileLock(const Path& path, std::string_view purpose, int64_t patience_seconds)
    : m_file(File::open_for_appending(path)) {
  constexpr int64_t k_tries_per_second = 50;
  for (int64_t tries = 0; ::flock(m_file.descriptor(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) {
      fail("lock", path);
    }
    if (tries >= patience_seconds * k_tries_per_second) {
      throw Error("{} is held by {}; try again when that has finished", printable(path.string()),
                  printable(read_file(path)));
    }
    ::usleep(1'000'000 / k_tries_per_second);
  }
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  if (::ftruncate(m_file.descriptor(), 0) != 0) {
    fail("write", path);
  }
  m_file.write(fmt::format("'{}' (process {} on {})", purpose, ::getpid(), host.data()));
}

} // namespace tresor
