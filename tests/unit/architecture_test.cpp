#include "base/file.hpp"
#include "base/text.hpp"
#include "support/program.hpp"

#include <map>
#include <set>

#include <gtest/gtest.h>

namespace tresor::architecture_test {

using Layers = std::map<std::string, std::set<std::string>>;

// The rows of ARCHITECTURE.md's table read: | `layer` | its job | the layers that it uses directly |
Layers documented_layers() {
  const std::string page = read_file(test::project_file("ARCHITECTURE.md"));
  Layers layers;
  for (const std::string_view line : split(page, '\n')) {
    const std::vector<std::string_view> cells = split(line, '|');
    if (!line.starts_with("| `") || cells.size() != 5) {
      continue;
    }
    const std::string name(split(cells[1], '`')[1]);
    std::set<std::string> reachable{name};
    for (const std::string_view used : split(trim(cells[3]), ',')) {
      reachable.insert_range(layers.at(std::string(trim(used)))); // So it must be listed earlier.
    }
    layers[name] = reachable;
  }
  return layers;
}

TEST(Architecture, EachLayerIncludesOnlyWhatThePageAllows) {
  const Layers layers = documented_layers();
  const Path root = test::project_file("src");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file() || entry.path().parent_path() == root) {
      continue;
    }
    const std::string layer = *entry.path().lexically_relative(root).begin();
    ASSERT_TRUE(layers.contains(layer)) << layer;
    const std::string source = read_file(entry.path());
    for (const std::string_view line : split(source, '\n')) {
      if (line.starts_with("#include \"")) {
        const std::string used(split_once(split(line, '"')[1], '/').first);
        EXPECT_TRUE(layers.at(layer).contains(used)) << entry.path() << ": " << line;
      }
      const bool reaches_into_store = line == "#include <duckdb.h>" || line.contains("store/db/duckdb.hpp") ||
                                      line == "#include <sqlite3.h>" || line == "#include \"store/db/engine.hpp\"";
      EXPECT_TRUE(!reaches_into_store || layer == "store") << entry.path() << ": " << line;
    }
  }
}

TEST(Architecture, EachLayerIsANamespace) {
  const Path root = test::project_file("src");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file() || entry.path().parent_path() == root) {
      continue;
    }
    const std::string layer = *entry.path().lexically_relative(root).begin();
    const std::string opening = layer == "base" ? "namespace tresor {" : "namespace tresor::" + layer;
    const std::string source = read_file(entry.path());
    for (const std::string_view line : split(source, '\n')) {
      EXPECT_TRUE(!line.starts_with("namespace tresor") || line.starts_with(opening)) << entry.path() << ": " << line;
    }
  }
}

} // namespace tresor::architecture_test
