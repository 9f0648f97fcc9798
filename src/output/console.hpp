#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>

namespace tresor::output {

// Ends a listing that nobody reads any more, as after `| head`. It is no failure.
class OutputClosed : public std::exception {
public:
  const char* what() const noexcept override { return "the output was closed"; }
};

// A command's input, output and messages: the standard streams, or a server's client.
class Console {
public:
  virtual ~Console() = default;

  // Writes output without a buffer. Returns false if the reader has left, and throws Error for other failures.
  virtual bool try_write(std::string_view text) = 0;

  // Writes one line for the person, apart from the output. Control characters other than line breaks are made visible.
  virtual void message(std::string_view text) = 0;

  // Returns 0 at the end of the input.
  virtual size_t read(char* buffer, size_t size) = 0;

  virtual bool is_terminal() const = 0;
  virtual bool is_input_terminal() const = 0;

  // Writes part of a long listing. Throws OutputClosed if the reader has left.
  void write_listing(std::string_view text);

  // Writes output for a command that must finish its work whether or not anyone reads.
  void write(std::string_view text) { try_write(text); }

  // Reports a change that has been made. A failure to write is only a message, or a script would repeat the change.
  void write_confirmation(std::string_view text);

  void messages(std::span<const std::string> lines);
};

// This process's standard streams.
Console& standard_console();

} // namespace tresor::output
