#include "base/file.hpp"

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tresor {
namespace {

constexpr mode_t k_private_mode = 0600;

[[noreturn]] void throw_temporary_file_error(std::string_view action, const Path& directory) {
  const std::string cause = std::strerror(errno);
  const std::string advice = directory == temporary_directory() ? fmt::format("; {}", k_tmpdir_advice) : "";
  throw Error("cannot {} a temporary file in {}: {}{}", action, printable(directory.string()), cause, advice);
}

// Empty if the holder has not written it yet.
std::string holder_in(int descriptor) {
  std::array<char, 512> text{};
  const ssize_t size = ::pread(descriptor, text.data(), text.size(), 0);
  return {text.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

} // namespace

// Writes go through a second descriptor, which is closed before the next read. That brings out a late error as fsync()
// would, without forcing the bytes to a local disk.
struct File::Temporary {
  std::mutex mutex;
  int writer = -1;
};

File::File(const Path& path, int flags, std::string_view action)
    : m_descriptor(::open(path.c_str(), flags | O_CLOEXEC, k_private_mode)), m_path(path) {
  if (m_descriptor < 0) {
    fail(action);
  }
}

File::File(int descriptor, Path directory)
    : m_descriptor(descriptor), m_path(std::move(directory)), m_temporary(std::make_unique<Temporary>()) {}

File File::open_for_reading(const Path& path) {
  return {path, O_RDONLY, "read"};
}

File File::open_folder(const Path& path) {
  return {path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, "read"};
}

File File::create(const Path& path) {
  return {path, O_RDWR | O_CREAT | O_TRUNC, "write"};
}

File File::create_new(const Path& path) {
  return {path, O_RDWR | O_CREAT | O_EXCL, "write"};
}

File File::temporary(const Path& directory) {
  std::string name = directory / "temporary-XXXXXX";
  const int made = ::mkostemp(name.data(), O_CLOEXEC);
  if (made < 0) {
    throw_temporary_file_error("write", directory);
  }
  ::unlink(name.c_str());
  return {made, directory};
}

File File::temporary() {
  return temporary(temporary_directory());
}

File::File(File&& other) noexcept
    : m_descriptor(std::exchange(other.m_descriptor, -1)), m_path(std::move(other.m_path)),
      m_temporary(std::move(other.m_temporary)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(m_descriptor, other.m_descriptor);
  std::swap(m_path, other.m_path);
  std::swap(m_temporary, other.m_temporary);
  return *this;
}

File::~File() {
  if (m_temporary && m_temporary->writer >= 0) {
    ::close(m_temporary->writer);
  }
  if (m_descriptor >= 0) {
    ::close(m_descriptor);
  }
}

void File::fail(std::string_view action) const {
  if (m_temporary) {
    throw_temporary_file_error(action, m_path);
  }
  throw_file_error(action, m_path);
}

void File::finish_temporary_writes() const {
  if (!m_temporary) {
    return;
  }
  const std::scoped_lock lock(m_temporary->mutex);
  if (m_temporary->writer >= 0 && ::close(std::exchange(m_temporary->writer, -1)) != 0) {
    fail("write");
  }
}

int File::descriptor() const {
  finish_temporary_writes();
  return m_descriptor;
}

int64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor(), &status) != 0) {
    fail("read");
  }
  return status.st_size;
}

size_t File::read_at(int64_t offset, char* buffer, size_t size) const {
  finish_temporary_writes();
  size_t done = 0;
  while (done < size) {
    // Not pread(), which the store replaces for the query engine.
    const ssize_t count = ::pread64(m_descriptor, buffer + done, size - done, offset + static_cast<int64_t>(done));
    if (count == 0) {
      break;
    }
    if (count < 0 && errno != EINTR) {
      fail("read");
    }
    done += count > 0 ? static_cast<size_t>(count) : 0;
  }
  return done;
}

void File::write_to(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) {
      fail("write");
    }
    bytes.remove_prefix(count > 0 ? static_cast<size_t>(count) : 0);
  }
}

void File::write(std::string_view bytes) {
  if (!m_temporary) {
    write_to(m_descriptor, bytes);
    return;
  }
  const std::scoped_lock lock(m_temporary->mutex);
  if (m_temporary->writer < 0) {
    m_temporary->writer = ::fcntl(m_descriptor, F_DUPFD_CLOEXEC, 0);
  }
  if (m_temporary->writer < 0) {
    fail("write");
  }
  write_to(m_temporary->writer, bytes);
}

void File::sync() {
  if (::fsync(descriptor()) != 0) {
    fail("write");
  }
}

void File::close() {
  finish_temporary_writes();
  if (::close(std::exchange(m_descriptor, -1)) != 0) {
    fail("write");
  }
}

void throw_file_error(std::string_view action, const Path& path) {
  const std::string cause = std::strerror(errno);
  throw Error("cannot {} {}: {}", action, printable(path.string()), cause);
}

Path temporary_directory() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

std::string read_file(const Path& path) {
  const File file = File::open_for_reading(path);
  std::string content;
  std::array<char, 1 << 16> buffer{};
  for (ssize_t count = 0; (count = ::read(file.descriptor(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) {
      throw_file_error("read", path);
    }
    content.append(buffer.data(), count > 0 ? static_cast<size_t>(count) : 0);
  }
  return content;
}

void write_file(const Path& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

void sync_path(const Path& path) {
  File::open_for_reading(path).sync();
}

void rename_durably(const Path& finished, const Path& final_name) {
  if (::rename(finished.c_str(), final_name.c_str()) != 0) {
    throw_file_error("write", final_name);
  }
  sync_path(final_name.has_parent_path() ? final_name.parent_path() : ".");
}

FileLock::FileLock(const Path& path, std::string_view purpose, int64_t patience_seconds)
    : m_descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, k_private_mode)) {
  constexpr int64_t k_tries_per_second = 50;
  if (m_descriptor < 0) {
    m_descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); // Enough for flock() on a local disk.
  }
  std::string holder;
  for (int64_t tries = 0; ::flock(m_descriptor, LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) {
      return;
    }
    // Each holder gets the whole patience, so that nobody gives up on a queue that moves.
    if (std::string current = holder_in(m_descriptor); current != holder) {
      holder = std::move(current);
      tries = 0;
    }
    if (tries >= patience_seconds * k_tries_per_second) {
      ::close(m_descriptor);
      throw Error("{} is held by {}; try again when that has finished", printable(path.string()), printable(holder));
    }
    ::usleep(1'000'000 / k_tries_per_second);
  }
  // This only improves the message of those who wait, so it may fail.
  if (::ftruncate(m_descriptor, 0) == 0) {
    const std::string self = describe_holder(purpose);
    std::ignore = ::write(m_descriptor, self.data(), self.size());
  }
}

FileLock::~FileLock() {
  if (m_descriptor >= 0) {
    ::close(m_descriptor);
  }
}

std::string FileLock::describe_holder(std::string_view purpose) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("'{}' (process {} on {})", purpose, ::getpid(), host.data());
}

} // namespace tresor
