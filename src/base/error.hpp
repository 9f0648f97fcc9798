#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace tresor {

// A refusal or failure, with a sentence for the person. The program exits with 1.
class Error : public std::runtime_error {
public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A wrong call, such as an unknown field or an impossible window. The program exits with 2.
class CallError : public Error {
public:
  using Error::Error;
};

} // namespace tresor
