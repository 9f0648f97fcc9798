// The manual's console examples are run on the demo's store, and must print what the manual shows. A line of "..."
// stands for any lines.

#include "base/file.hpp"
#include "base/text.hpp"
#include "support/program.hpp"

#include <gtest/gtest.h>

namespace tresor::documentation_test {

namespace fs = std::filesystem;
using Lines = std::vector<std::string_view>;

struct Example {
  std::string command;
  Lines output;
};

std::vector<Example> examples_in(std::string_view page) {
  std::vector<Example> examples;
  bool is_inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with("```")) {
      is_inside = line == "```console";
    } else if (is_inside && !examples.empty() && examples.back().command.ends_with('\\')) {
      examples.back().command.append("\n").append(line);
    } else if (is_inside && line.starts_with("$ ")) {
      examples.push_back({std::string(line.substr(2))});
    } else if (is_inside && !trim(line).empty()) {
      examples.back().output.push_back(line);
    }
  }
  return examples;
}

bool matches(std::span<const std::string_view> shown, std::span<const std::string_view> printed) {
  if (shown.empty()) {
    return printed.empty();
  }
  if (trim(shown[0]) == "...") {
    return matches(shown.subspan(1), printed) || (!printed.empty() && matches(shown, printed.subspan(1)));
  }
  return !printed.empty() && words(shown[0]) == words(printed[0]) && matches(shown.subspan(1), printed.subspan(1));
}

TEST(Documentation, ItsExamplesPrintWhatItShows) {
  test::Program tresor;
  const Path binary = tresor.command({}).words[0];
  const Path& home = tresor.scratch().path();
  const ProcessResult demo = run_process({{test::project_file("examples/demo"), binary, home / "demo"}});
  ASSERT_EQ(demo.exit_code, 0) << demo.errors;
  tresor.set("TZ", "Europe/Berlin");
  tresor.set("TRESOR_NOW", "2025-05-14T10:30:00");

  std::vector<Path> pages(fs::recursive_directory_iterator(test::project_file("docs")), {});
  pages.emplace_back(test::project_file("README.md"));
  size_t count = 0;
  for (const Path& page : pages) {
    if (page.extension() != ".md") {
      continue;
    }
    const std::string text = read_file(page);
    const Path folder = home / page.parent_path().filename() / page.stem();
    fs::create_directories(folder);
    fs::create_directory_symlink(test::project_file("examples"), folder / "examples");
    fs::remove_all(tresor.store());
    fs::copy(home / "demo", tresor.store(), fs::copy_options::recursive);
    // One shell for the page, so that an example may set a variable for those after it.
    const std::vector<Example> examples = examples_in(text);
    std::string script = "exec 2>&1; PATH=$1:$PATH; cd \"$2\"\n";
    for (const Example& example : examples) {
      script += example.command + "\nprintf '\\f'\n";
    }
    CommandLine line = tresor.command({});
    line.words = {"bash", "-c", script, "-", binary.parent_path(), folder};
    const std::string output = run_process(line).output;
    std::string_view rest = output;
    for (const Example& example : examples) {
      const std::string_view printed = take_until(rest, '\f');
      Lines lines = split(printed, '\n');
      std::erase_if(lines, [](std::string_view one) { return trim(one).empty(); });
      EXPECT_TRUE(matches(example.output, lines)) << page << "\n$ " << example.command << "\n" << printed;
      ++count;
    }
  }
  EXPECT_GT(count, 20U);
}

// The anchor that a Markdown viewer makes from a heading.
std::string anchor_of(std::string_view heading) {
  std::string anchor;
  for (const char letter : trim(heading.substr(heading.find(' ')))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_') {
      anchor += static_cast<char>(std::tolower(letter));
    } else if (letter == ' ') {
      anchor += '-';
    }
  }
  return anchor;
}

bool has_anchor(const Path& page, std::string_view anchor) {
  const std::string text = read_file(page);
  return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
    return line.starts_with('#') && line.contains(' ') && anchor_of(line) == anchor;
  });
}

TEST(Documentation, ItsLinksLeadToPagesAndHeadingsThatExist) {
  std::vector<Path> pages(fs::recursive_directory_iterator(test::project_file("docs")), {});
  for (const char* name : {"README.md", "ARCHITECTURE.md", "CHANGELOG.md"}) {
    pages.emplace_back(test::project_file(name));
  }
  for (const Path& page : pages) {
    const std::string text = page.extension() == ".md" ? read_file(page) : "";
    for (size_t place = text.find("]("); place != std::string::npos; place = text.find("](", place + 1)) {
      const std::string_view link = split_once(std::string_view(text).substr(place + 2), ')').first;
      if (link.starts_with("http")) {
        continue;
      }
      const auto [file, anchor] = split_once(link, '#');
      const Path target = file.empty() ? page : page.parent_path() / file;
      EXPECT_TRUE(fs::exists(target) && (anchor.empty() || has_anchor(target, anchor))) << page << ": " << link;
    }
  }
}

} // namespace tresor::documentation_test
