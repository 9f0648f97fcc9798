#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tresor {

// Where a command's output and messages go: the standard streams, or a server's client.
class Console {
public:
  virtual ~Console() = default;

  // Writes output without a buffer. Returns false if the reader has left, and throws Error for other failures.
  virtual bool try_write(std::string_view text) = 0;

  // Writes part of a long listing. If the reader has left, the command ends quietly and this does not return.
  virtual void write_listing(std::string_view text) = 0;

  // Writes one line for the person, apart from the output. Control characters other than line breaks are made visible.
  virtual void message(std::string_view text) = 0;

  virtual bool is_terminal() const = 0;

  // Writes output for a command that must finish its work whether or not anyone reads.
  void write(std::string_view text) { try_write(text); }

  void messages(std::span<const std::string> lines);
};

// This process's standard output and standard error.
Console& standard_console();

// Shorthands for standard_console().
bool offer_output(std::string_view text);
void write_output(std::string_view text);
void write_listing(std::string_view text);
void write_message(std::string_view text);

} // namespace tresor
