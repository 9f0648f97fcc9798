// The drop-ins' reader of options against the C library's getopt_long, which Slurm's commands use.
#include "compat/option_reader.hpp"

#include <random>

#include <fmt/ranges.h>
#include <getopt.h>
#include <gtest/gtest.h>

namespace tresor::test::option_reader {
namespace {

using compat::OptionValue;
using Words = std::vector<std::string>;

const std::vector<compat::OptionSyntax> k_syntax{
    {.name = "all", .letter = 'a'},
    {.name = "allusers", .letter = 'b'},
    {.name = "user", .letter = 'u', .value = OptionValue::required},
    {.name = "uid", .value = OptionValue::required, .alias_of = 2},
    {.name = "json", .letter = 'j', .value = OptionValue::optional},
};

// Each option as LETTER=VALUE, and then the operands or the kind of error.
Words read_by_tresor(const Words& arguments, bool is_posix) {
  const Environment environment(is_posix ? Environment::Variables{{"POSIXLY_CORRECT", ""}} : Environment::Variables());
  compat::OptionReader reader(k_syntax, arguments, environment);
  Words result;
  try {
    while (const auto given = reader.next()) {
      const size_t meaning = k_syntax[given->index].alias_of.value_or(given->index);
      result.push_back(fmt::format("{}={}", k_syntax[meaning].letter, given->value));
    }
    result.append_range(reader.operands());
  } catch (const compat::BadOption& error) {
    result.emplace_back(error.cause() == compat::BadOption::Cause::lacks_value ? ":" : "?");
  }
  return result;
}

Words read_by_c_library(Words arguments, bool is_posix) {
  constexpr auto k_options = std::to_array<option>({{"all", no_argument, nullptr, 'a'},
                                                    {"allusers", no_argument, nullptr, 'b'},
                                                    {"user", required_argument, nullptr, 'u'},
                                                    {"uid", required_argument, nullptr, 'u'},
                                                    {"json", optional_argument, nullptr, 'j'},
                                                    {}});
  arguments.insert(arguments.begin(), "program");
  std::vector<char*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  const auto count = static_cast<int>(pointers.size());
  const char* letters = is_posix ? "+:abu:j" : ":abu:j";
  Words result;
  optind = 0;
  for (int code = 0; (code = getopt_long(count, pointers.data(), letters, k_options.data(), nullptr)) != -1;) {
    if (code == ':' || code == '?') {
      result.emplace_back(1, static_cast<char>(code));
      return result;
    }
    result.push_back(fmt::format("{:c}={}", code, optarg != nullptr ? optarg : ""));
  }
  result.insert(result.end(), pointers.begin() + optind, pointers.end());
  return result;
}

TEST(OptionReader, ReadsAsGetoptLongDoes) {
  const Words choices{"-a",       "-ab",    "-au",    "-auada",  "-u",      "-ja",    "-x",      "-a-", "-",
                      "--",       "",       "word",   "--a",     "--all",   "--allu", "--all=1", "--u", "--u=",
                      "--ui=a=b", "--user", "--json", "--js=v1", "--users", "--=",    "---all"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    Words arguments(random() % 6);
    std::ranges::generate(arguments, [&] { return choices[random() % choices.size()]; });
    const bool is_posix = round % 4 == 0;
    ASSERT_EQ(read_by_tresor(arguments, is_posix), read_by_c_library(arguments, is_posix))
        << fmt::format("{}", arguments);
  }
}

} // namespace
} // namespace tresor::test::option_reader
