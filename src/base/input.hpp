#pragma once

#include "base/file.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tresor {

// A stream of bytes, read once through a buffer. Views stay valid until the next peek or line.
class Input {
public:
  // Fills the buffer with at most `size` bytes and returns how many; 0 is the end.
  using Source = std::function<size_t(char* buffer, size_t size)>;

  // The longest line that is accepted, well above the 1 MiB that Slurm allows a submit line.
  static constexpr size_t k_longest_line = size_t{16} << 20;

  // A file, or standard input for "-". Compression is undone and a UTF-8 byte order mark is dropped.
  static Input open(const std::string& path);
  static Input of_text(std::string name, std::string text);
  Input(std::string name, Source source);

  // For messages.
  const std::string& name() const { return m_name; }

  // Empty unless the bytes come from a file.
  const Path& path() const { return m_path; }

  // All that is buffered: at least `size` bytes, unless the input ends sooner.
  std::string_view peek(size_t size);
  void skip(size_t size) { m_start += size; }

  // Turns the next bytes, which must have been peeked at, into spaces. Line ends stay, and so do line numbers.
  void blank_out(size_t size);

  // Ends the input early. `kept_length` gets the last few KiB, before any of them is read, and says how much stays.
  void trim_end(std::function<size_t(std::string_view tail)> kept_length);

  // The next line without its \n; a \r stays. Throws Error past k_longest_line.
  std::optional<std::string_view> line();

  // Of the line that was last returned: its number from 1, and whether the input ended before its \n.
  int64_t line_number() const { return m_line_number; }
  bool line_is_unterminated() const { return m_unterminated; }

  // Called now and then with the share of a file that has been read, from 0 to 1.
  void on_progress(std::function<void(double)> report) { m_report = std::move(report); }

private:
  bool fill();
  void publish();

  std::string m_name;
  Path m_path;
  Source m_source;
  std::function<double()> m_share_read;
  std::function<void(double)> m_report;
  std::string m_buffer;
  size_t m_start = 0;
  size_t m_end = 0;    // Of what readers may see.
  size_t m_filled = 0; // Past m_end by the bytes that trim_end() may yet drop.
  std::function<size_t(std::string_view)> m_kept_length;
  bool m_exhausted = false;
  bool m_unterminated = false;
  int64_t m_line_number = 0;
};

} // namespace tresor
