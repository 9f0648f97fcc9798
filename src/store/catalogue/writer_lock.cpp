#include "store/catalogue/writer_lock.hpp"

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/catalogue/layout.hpp"
#include "store/db/sqlite.hpp"

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tresor::store {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds k_heartbeat_interval{2};
constexpr std::chrono::milliseconds k_retry_interval{20};

// Less than an import's timeout, so that a lock left by another host delays a writer but does not stop it.
constexpr int64_t k_abandoned_after_seconds = 20;

std::atomic<bool> process_has_committed = false;

// The file has three lines: the process table, the process id and a description. Its modification time is the
// heartbeat.
Path holder_file(const Path& writer_folder) {
  return writer_folder / "holder";
}

std::string content_if_readable(const Path& path) try { return read_file(path); } catch (const Error&) {
  return "";
}

// Names the running kernel and the namespace in which process ids are valid. Empty if that is unknown.
std::string process_table() {
  std::error_code problem;
  const Path name_space = fs::read_symlink("/proc/self/ns/pid", problem);
  const std::string boot = content_if_readable("/proc/sys/kernel/random/boot_id");
  return problem || boot.empty() ? "" : fmt::format("{} {}", trim(boot), name_space.string());
}

bool touch(const Path& path) {
  return ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0;
}

// The time is by the file server's clock, so the hosts' clocks need not agree.
std::optional<int64_t> last_touched(const Path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(status.st_mtime) : std::nullopt;
}

struct LockHolder {
  std::string description;
  bool is_gone = false;
};

LockHolder holder_of(const Path& writer_folder, int64_t server_time) {
  // Opening the file first makes an NFS client fetch its time afresh.
  const std::string content = content_if_readable(holder_file(writer_folder));
  const auto [table, rest] = split_once(content, '\n');
  const auto [process, description] = split_once(rest, '\n');
  const std::optional<int64_t> heartbeat = last_touched(holder_file(writer_folder));
  const bool is_silent = !heartbeat || std::abs(server_time - *heartbeat) > k_abandoned_after_seconds;
  const std::optional<int64_t> id = parse_int(process);
  const bool has_ended =
      !table.empty() && table == process_table() && id && ::kill(static_cast<pid_t>(*id), 0) != 0 && errno == ESRCH;
  return {.description = description.empty() ? "another writer" : std::string(description),
          .is_gone = is_silent || has_ended};
}

// Deletes the subfolders of writers that are gone, and returns the holder that is left, if any.
std::optional<LockHolder> remove_abandoned(const Path& lock, int64_t server_time) {
  std::optional<LockHolder> left;
  std::error_code problem;
  for (fs::directory_iterator entry(lock, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    const LockHolder holder = holder_of(entry->path(), server_time);
    std::error_code not_removed;
    if (holder.is_gone) {
      fs::remove_all(entry->path(), not_removed);
    }
    if (!holder.is_gone || not_removed) {
      left = holder;
    }
  }
  return left;
}

// Writers that were killed while they waited leave their prepared folders.
void remove_abandoned_requests(const Path& lock, int64_t server_time) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(lock.parent_path(), ignored)) {
    const bool is_request = entry.path().filename().string().starts_with(lock.filename().string() + "-");
    if (is_request && server_time - last_touched(entry.path()).value_or(server_time) > k_abandoned_after_seconds &&
        !remove_abandoned(entry.path(), server_time)) {
      ::rmdir(entry.path().c_str());
    }
  }
}

// SQLite's header holds a checksum of the whole file. Empty if there is no file.
std::string header_of(const Path& file) {
  std::string header(k_sqlite_header_size, '\0');
  header.resize(fs::exists(file) ? File::open_for_reading(file).read_at(0, header.data(), header.size()) : 0);
  return header;
}

void send_heartbeats(const std::stop_token& stop, const Path& holder) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, k_heartbeat_interval, [&] { return stop.stop_requested(); })) {
    touch(holder);
  }
}

} // namespace

WriterLock::WriterLock(const Path& file, const Path& flock_file, std::string_view purpose, int64_t timeout_seconds)
    : m_file(file), m_permissions(layout::prepare_for_writing(file, flock_file)),
      m_flock(flock_file, purpose, timeout_seconds), m_id(unique_digits()),
      m_directory(Path(file).replace_extension(".writer") / m_id) {
  acquire(purpose, timeout_seconds);
  m_header = header_of(m_file);
  try {
    m_heartbeat = std::jthread(send_heartbeats, holder_file(m_directory));
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): at worst another writer takes over, safely.
  }
}

WriterLock::~WriterLock() {
  m_heartbeat = {};
  std::error_code ignored; // What is left counts as abandoned.
  fs::remove_all(m_directory, ignored);
  ::rmdir(m_directory.parent_path().c_str());
}

void WriterLock::acquire(std::string_view purpose, int64_t timeout_seconds) {
  const Path lock = m_directory.parent_path();
  const Path request = fmt::format("{}-{}", lock.string(), m_id);
  const std::unique_ptr<const Path, void (*)(const Path*)> cleanup(&request, [](const Path* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  });
  make_folder(request, m_permissions.folders);
  make_folder(request / m_id, m_permissions.folders);
  const Path own_holder_file = holder_file(request / m_id);
  File holder = create_file(own_holder_file, m_permissions.files);
  holder.write(fmt::format("{}\n{}\n{}", process_table(), ::getpid(), FileLock::describe_holder(purpose)));
  holder.close();

  std::string awaited;
  auto since = std::chrono::steady_clock::now();
  while (::rename(request.c_str(), lock.c_str()) != 0) {
    const int cause = errno;
    if (fs::exists(m_directory)) {
      break; // NFS repeats a request whose reply was lost, and then reports the repeat's failure.
    }
    if (cause != ENOTEMPTY && cause != EEXIST) {
      errno = cause;
      throw_file_error("make", lock);
    }
    touch(own_holder_file);
    const std::optional<LockHolder> other = remove_abandoned(lock, last_touched(own_holder_file).value_or(0));
    // Each holder gets the whole timeout, so that nobody gives up on a queue that moves.
    if (const std::string current = other ? other->description : "another writer"; current != awaited) {
      awaited = current;
      since = std::chrono::steady_clock::now();
    } else if (std::chrono::steady_clock::now() - since >= std::chrono::seconds(timeout_seconds)) {
      throw Error("{} is held by {}; try again when that has finished", printable(lock.string()), printable(awaited));
    }
    std::this_thread::sleep_for(k_retry_interval);
  }
  remove_abandoned_requests(lock, last_touched(holder_file(m_directory)).value_or(0));
}

void WriterLock::confirm() const {
  if (!touch(holder_file(m_directory))) {
    throw Error("another writer took over {} while this one stood still for over {} seconds. Nothing was changed; run "
                "the command again",
                printable(m_file.string()), k_abandoned_after_seconds);
  }
}

void WriterLock::commit(std::string_view content) {
  // A tresor of format 1 on another host knows nothing of this lock.
  if (header_of(m_file) != m_header) {
    throw Error("another program replaced {} while this one was working. Nothing was changed; run the command again",
                printable(m_file.string()));
  }
  replace(m_file, content);
  m_header = content.substr(0, k_sqlite_header_size);
  process_has_committed = true;
}

bool WriterLock::has_committed() {
  return process_has_committed;
}

void WriterLock::replace(const Path& target, std::string_view content) const {
  const Path draft = m_directory / target.filename();
  try {
    File file = create_file(draft, m_permissions.files);
    file.write(content);
    file.sync();
    file.close();
    if (::rename(draft.c_str(), target.c_str()) != 0) {
      const int cause = errno;
      if (fs::exists(draft) || content_if_readable(target) != content) { // Else only NFS's reply was lost.
        errno = cause;
        throw_file_error("write", target);
      }
    }
  } catch (const Error&) {
    confirm();
    throw;
  }
  // Readers see the change already, so a failure from here on must not make the caller repeat it.
  try {
    sync_path(store());
  } catch (const Error& problem) {
    const std::string warning =
        fmt::format("warning: the change is made, but a power cut could undo it: {}\n", problem.what());
    std::ignore = ::write(STDERR_FILENO, warning.data(), warning.size());
  }
}

} // namespace tresor::store
