// JSON laid out as Slurm lays it out, which scripts that read it by line rely on.
#pragma once

#include "model/job.hpp"
#include "output/background_output.hpp"

#include <string>
#include <string_view>
#include <utility>

namespace tresor::compat::sacct {

// Writes to standard output through a buffer. An element of an array has the key "".
class JsonText {
public:
  // Early releases put the end of an empty array on a line of its own, and end without a line break.
  explicit JsonText(bool is_early) : m_is_early(is_early) {}

  void open(std::string_view key, char bracket);
  void close(char bracket);

  template <typename Fill>
  void object(std::string_view key, Fill fill) {
    open(key, '{');
    fill();
    close('}');
  }

  template <typename Fill>
  void array(std::string_view key, Fill fill) {
    open(key, '[');
    fill();
    close(']');
  }

  // These write null for an empty value.
  void text(std::string_view key, const Text& value);
  void number(std::string_view key, const Int& value);

  void flag(std::string_view key, bool value);

  // What `fill` wrote into an array that was just opened, valid until the next call. repeat() writes it into another.
  template <typename Fill>
  std::string_view record(Fill fill) {
    const bool did_hold = std::exchange(m_holds, true);
    const size_t start = m_used;
    fill();
    m_holds = did_hold;
    return std::string_view(m_buffer).substr(start, m_used - start);
  }
  void repeat(std::string_view elements);
  size_t depth() const { return m_depth; }

  void flush();
  void finish();

  // Goes on from where the other is, and writes only in flush().
  void follow(const JsonText& other);

private:
  // Each returns where to write next, and end() takes where that stopped.
  char* room(size_t size);
  char* next_line(char* out) const;
  char* begin(std::string_view key, size_t value_size = 0);
  void end(const char* out) { m_used = static_cast<size_t>(out - m_buffer.data()); }

  bool m_is_early;
  bool m_holds = false;
  BackgroundOutput m_output;
  std::string m_buffer;
  size_t m_used = 0;
  size_t m_depth = 0;
  bool m_is_first = true;
};

} // namespace tresor::compat::sacct
