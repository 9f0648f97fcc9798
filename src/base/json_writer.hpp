// The one writer of JSON: reports, the API, manifests and the drop-in sacct all use it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tresor {

struct JsonStyle {
  bool is_indented = false; // A line for each value, and two spaces for each level.

  // As Slurm writes text: / is escaped, and bytes that are not UTF-8 stay. Keys must then need no escaping. Otherwise
  // such bytes become U+FFFD, and all that could drive a terminal is escaped.
  bool escapes_as_slurm = false;

  bool breaks_empty_brackets = false; // The end of an empty array or object gets a line of its own.
};

// Builds JSON text in memory. The outermost value and the elements of an array have the key "".
class JsonWriter {
public:
  explicit JsonWriter(JsonStyle style = {}) : m_style(style) {}
  virtual ~JsonWriter() = default;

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

  // These write null for an empty value, and real() for one that is not finite.
  void text(std::string_view key, const std::optional<std::string_view>& value);
  void number(std::string_view key, const std::optional<int64_t>& value);
  void real(std::string_view key, double value);

  void flag(std::string_view key, bool value) { raw(key, value ? "true" : "false"); }
  void null(std::string_view key) { raw(key, "null"); }
  void texts(std::string_view key, std::span<const std::string> values);

  // For a value that is JSON already.
  void raw(std::string_view key, std::string_view json);

  size_t depth() const { return m_depth; }

  // What has been written since the last clear(). It is valid until the next write.
  std::string_view view() const { return {m_buffer.data(), m_used}; }
  std::string str() const { return std::string(view()); }

  // Forgets the text, but not the place in the document.
  void clear() { m_used = 0; }

protected:
  // Called after each closing bracket, for a writer that passes its text on as it grows.
  virtual void on_closed() {}

  // Adds bytes as they are. Unless they are none, the next value follows a comma.
  void append(std::string_view bytes);

  // Goes on from the other's place in the document.
  void continue_from(const JsonWriter& other);

  // Its first view().size() bytes are the text. After clear() it may be swapped for any other string.
  std::string& buffer() { return m_buffer; }

private:
  // Each returns where to write next, and end() takes where the writing stopped.
  char* room(size_t size);
  char* next_line(char* out) const;
  char* begin(std::string_view key, size_t value_size = 0);
  void end(const char* out) { m_used = static_cast<size_t>(out - m_buffer.data()); }

  JsonStyle m_style;
  std::string m_buffer;
  size_t m_used = 0;
  size_t m_depth = 0;
  bool m_is_first = true;
};

} // namespace tresor
