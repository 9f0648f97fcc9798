#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tresor {

using Path = std::filesystem::path;

// An open file. Every failure is an Error that names the file and the cause. A network file system may report a failed
// write as late as close(), so a file that was written counts only once that has returned.
class File {
public:
  static File open_for_reading(const Path& path);

  // Refuses a symbolic link.
  static File open_folder(const Path& path);

  // A new file is its owner's alone. create() empties one that exists, and create_new() fails.
  static File create(const Path& path);
  static File create_new(const Path& path);

  // Has no name, so its space is freed however the program ends. Reading it reports any write that failed.
  static File temporary(const Path& directory);

  // The same under TMPDIR.
  static File temporary();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const;
  int64_t size() const;

  // Reads fewer bytes than asked for only at the end of the file.
  size_t read_at(int64_t offset, char* buffer, size_t size) const;
  void write(std::string_view bytes);
  void sync();
  void close();

private:
  struct Temporary;

  File(const Path& path, int flags, std::string_view action);
  File(int descriptor, Path directory);

  [[noreturn]] void fail(std::string_view action) const;
  void write_to(int descriptor, std::string_view bytes);
  void finish_temporary_writes() const;

  int m_descriptor = -1;
  Path m_path; // For a temporary file, its folder.
  std::unique_ptr<Temporary> m_temporary;
};

// Throws an Error that says "cannot ACTION PATH", with the cause from errno.
[[noreturn]] void throw_file_error(std::string_view action, const Path& path);

// TMPDIR, else /tmp. It may not exist.
Path temporary_directory();

// Ends a message about a failure to write there.
constexpr std::string_view k_tmpdir_advice = "make room there, or set TMPDIR to another folder";

std::string read_file(const Path& path);

// In one step, as an AtomicFile.
void write_file(const Path& path, std::string_view content);

// Makes a file's content, or a directory's entries, survive a power cut.
void sync_path(const Path& path);

// Gives a file or folder that has been synced its final name, in one step.
void rename_durably(const Path& finished, const Path& final_name);

// Keeps out other holders of the same path until it is destroyed or the process ends, as far as flock() does. That may
// be one host only. Where the file system has no locks, or the file is out of reach, it keeps nobody out.
class FileLock {
public:
  // Waits for the holder, then throws an Error that names it. `purpose` is what others will be told.
  FileLock(const Path& path, std::string_view purpose, int64_t patience_seconds);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  // How this process is named to those who wait.
  static std::string describe_holder(std::string_view purpose);

private:
  int m_descriptor;
};

} // namespace tresor
