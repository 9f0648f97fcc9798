#include "sources/controller/conf_lines.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sources/terminal_text.hpp"

#include <algorithm>
#include <cctype>

#include <glob.h>

namespace tresor::sources {
namespace {

constexpr std::string_view k_include = "include";
constexpr size_t k_most_included_files = 10'000;
constexpr size_t k_deepest_include = 32;

// Appends a line without its comment, and returns whether the next line continues it.
bool append_content(std::string& content, std::string_view line) {
  for (size_t index = 0; index < line.size() && line[index] != '#'; ++index) {
    index += line.substr(index).starts_with("\\#") ? 1 : 0;
    content += line[index];
  }
  content.erase(content.find_last_not_of(" \t\r") + 1);
  const bool continues = content.ends_with('\\');
  if (continues) {
    content.pop_back();
  }
  return continues;
}

std::string_view take_value(std::string_view& text) {
  const bool is_quoted = text.starts_with('"');
  text.remove_prefix(is_quoted ? 1 : 0);
  const size_t end = is_quoted ? text.find('"') : std::min(text.find_first_of(" \t"), text.size());
  if (end == std::string_view::npos) {
    throw Error("a quotation mark is not closed");
  }
  const std::string_view value = text.substr(0, end);
  text = trim(text.substr(end + (is_quoted ? 1 : 0)));
  return value;
}

// The length of the key that starts the text and is followed by =, or 0.
size_t key_length(std::string_view text) {
  const auto is_key_character = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const auto length = static_cast<size_t>(std::ranges::find_if_not(text, is_key_character) - text.begin());
  return trim(text.substr(length)).starts_with('=') ? length : 0;
}

// Slurm has several names for some keys.
std::string usual_name(std::string_view key) {
  const std::string name = lower(key);
  if (name == "feature") {
    return "features";
  }
  return name == "procs" ? "cpus" : name;
}

ConfLine parse_line(std::string_view text) {
  ConfLine line;
  if (text.contains("\u00a0")) {
    throw Error("the line holds a no-break space, as text copied from a web page can; replace it with a space");
  }
  if (starts_with_ignoring_case(text, k_include) && key_length(text) == 0 && words(text).size() == 2) {
    text = trim(text.substr(k_include.size()));
    line.first_key = k_include;
    line.keys.set(k_include, take_value(text));
    return line;
  }
  while (!text.empty()) {
    const size_t length = key_length(text);
    if (length == 0) {
      // The text is not quoted, since it may be the rest of a password.
      throw Error("expected KEY=VALUE{}", line.first_key.empty() ? "" : "; a value with spaces needs quotation marks");
    }
    const std::string key = usual_name(text.substr(0, length));
    const std::string_view rest = text.substr(text.find('=') + 1);
    text = trim(rest);
    const bool is_empty = text.size() < rest.size() && key_length(text) != 0 && !line.first_key.empty();
    line.keys.set(key, is_empty ? "" : take_value(text));
    line.first_key = line.first_key.empty() ? key : line.first_key;
  }
  return line;
}

std::vector<Path> matching_files(const Path& pattern) {
  glob_t found{};
  std::vector<Path> files;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) { // NOLINT(concurrency-mt-unsafe): no tilde is expanded.
    files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  std::erase_if(files, [](const Path& file) { return !std::filesystem::is_regular_file(file); });
  return files;
}

// A line of two words may be a setting that lacks its equals sign, or an Include.
bool is_banner(std::string_view line) {
  const bool has_letters = std::ranges::any_of(line, [](unsigned char letter) { return std::isalpha(letter) != 0; });
  return !has_letters || (!line.contains('=') && words(line).size() > 2);
}

class ConfReader {
public:
  ConfReader(const Path& path, RecordSink& sink, const std::function<void(const ConfLine&)>& on_line)
      : m_folder(path.parent_path()), m_sink(sink), m_on_line(on_line) {}

  // NOLINTNEXTLINE(misc-no-recursion): k_deepest_include bounds it.
  void read(Input& input) {
    const bool is_included = !m_open_files.empty();
    m_open_files.push_back(std::filesystem::weakly_canonical(input.path()));
    std::string content;
    bool has_begun = is_included;
    for (bool has_more = true; has_more;) {
      const int64_t number = input.line_number() + 1;
      std::optional<std::string_view> text;
      content.clear();
      while ((text = input.line()) && append_content(content, *text)) {
        if (content.size() > Input::k_longest_line) {
          throw Error("{}:{}: the line and its continuations are longer than {} MiB", input.name(), number,
                      Input::k_longest_line >> 20);
        }
      }
      has_more = text.has_value();
      if (is_prompt(text.value_or("")) || (!has_begun && is_banner(content))) {
        continue;
      }
      has_begun = has_begun || !trim(content).empty();
      try {
        handle(parse_line(trim(content)));
      } catch (const Error& error) {
        if (is_included) {
          throw Error("{}:{}: {}", printable(input.name()), number, error.what());
        }
        m_is_complete = false;
        m_sink.bad_row(number, lower(content).contains("pass") ? "" : content, error.what());
        m_open_files.resize(1);
      }
    }
    m_open_files.pop_back();
  }

  bool is_complete() const { return m_is_complete; }

private:
  // NOLINTNEXTLINE(misc-no-recursion)
  void handle(const ConfLine& line) {
    m_cluster = line.keys.get("ClusterName").value_or(m_cluster);
    if (line.first_key == k_include) {
      for (const Path& file : included_files(std::string(*line.keys.get(k_include)))) {
        if (std::ranges::contains(m_open_files, std::filesystem::weakly_canonical(file))) {
          throw Error("{} includes itself", printable(file.string()));
        }
        if (m_open_files.size() > k_deepest_include || ++m_included_files > k_most_included_files) {
          throw Error("more than {} files, or {} levels, are included", k_most_included_files, k_deepest_include);
        }
        Input included = Input::open(file.string());
        read(included);
      }
    } else if (!line.first_key.empty()) {
      m_on_line(line);
    }
  }

  // A copy of the configuration's folder keeps the absolute paths of the original, so the copy is searched first.
  std::vector<Path> included_files(std::string name) const {
    if (const size_t at = name.find("%c"); at != std::string::npos) {
      name.replace(at, 2, m_cluster);
    }
    const Path path(name);
    std::vector<Path> places;
    for (auto part = path.begin(); path.is_absolute() && ++part != path.end();) {
      places.push_back(m_folder);
      std::for_each(part, path.end(), [&](const Path& rest) { places.back() /= rest; });
    }
    places.push_back(m_folder / path);
    for (const Path& place : places) {
      std::vector<Path> files = matching_files(place);
      if (path.is_absolute() && &place != &places.back()) {
        // A file of the same name in another folder is not the one that is being read, nor is all of this folder.
        const bool is_other = std::ranges::any_of(files, [&](const Path& file) {
          return std::ranges::contains(m_open_files, std::filesystem::weakly_canonical(file));
        });
        files.resize(is_other ? 0 : files.size());
      }
      if (!files.empty()) {
        return files;
      }
    }
    throw Error("the included file {} was not found; copy it into the folder of this one", in_quotes(name));
  }

  Path m_folder;
  RecordSink& m_sink;
  const std::function<void(const ConfLine&)>& m_on_line;
  std::string m_cluster;
  std::vector<Path> m_open_files;
  size_t m_included_files = 0;
  bool m_is_complete = true;
};

} // namespace

bool read_conf_lines(Input& input, RecordSink& sink, const std::function<void(const ConfLine& line)>& on_line) {
  ConfReader reader(input.path(), sink, on_line);
  reader.read(input);
  return reader.is_complete();
}

std::vector<ConfLine> leading_conf_lines(std::string_view head) {
  constexpr size_t k_enough_lines = 200;
  std::vector<ConfLine> lines;
  size_t foreign = 0;
  while (!head.empty() && lines.size() + foreign < k_enough_lines) {
    std::string content;
    while (append_content(content, take_until(head, '\n')) && !head.empty()) {
    }
    try {
      if (!trim(content).empty()) {
        lines.push_back(parse_line(trim(content)));
      }
    } catch (const Error&) {
      ++foreign;
    }
  }
  lines.resize(foreign > lines.size() ? 0 : lines.size());
  return lines;
}

} // namespace tresor::sources
