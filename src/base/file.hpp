#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tresor {

using Path = std::filesystem::path;

// An open file. Every failure is an Error that names the file and the cause.
class File {
public:
  static File open_for_reading(const Path& path);
  static File create(const Path& path);
  static File open_for_appending(const Path& path);

  // Has no name, so its space is freed however the program ends.
  static File temporary(const Path& directory);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return m_descriptor; }
  int64_t size() const;

  // Reads fewer bytes than asked for only at the end of the file.
  size_t read_at(int64_t offset, char* buffer, size_t size) const;
  void write(std::string_view bytes);
  void sync();

private:
  File(const Path& path, int flags, std::string_view action);

  int m_descriptor = -1;
  Path m_path;
};

std::string read_file(const Path& path);

// Writes beside the file and then publishes, so that a reader sees the old content or the new. A device, a pipe or a
// link is written through instead.
void write_file(const Path& path, std::string_view content);

// Makes a file's content, or a directory's entries, survive a power cut.
void sync_path(const Path& path);

// Gives a finished file its final name, durably and in one step.
void publish_file(const Path& finished, const Path& final_name);

// Excludes other holders of the same path until it is destroyed or the process ends.
class FileLock {
public:
  // Waits for the holder, then throws an Error that names it. `purpose` is what others will be told.
  FileLock(const Path& path, std::string_view purpose, int64_t patience_seconds);

private:
  File m_file;
};

} // namespace tresor
