// JSON laid out as Slurm lays it out, which scripts that read it by line rely on.
#pragma once

#include "model/job.hpp"
#include "output/background_output.hpp"

#include <string>
#include <string_view>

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
  void finish();

private:
  // Each returns where to write next, and end() takes where that stopped.
  char* room(size_t size);
  char* next_line(char* out) const;
  char* begin(std::string_view key, size_t value_size = 0);
  void end(const char* out) { m_used = static_cast<size_t>(out - m_buffer.data()); }

  bool m_is_early;
  BackgroundOutput m_output;
  std::string m_buffer;
  size_t m_used = 0;
  size_t m_depth = 0;
  bool m_is_first = true;
};

} // namespace tresor::compat::sacct
