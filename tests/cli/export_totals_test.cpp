// The tables of an export alone give the totals of `tresor usage`. The Spark query runs here in DuckDB, and on Spark in
// tests/spark. The site has moved accounts, dated attributes of each key, a renamed user and every suspect cause.

#include "base/time.hpp"
#include "model/suspect.hpp"
#include "store/db/engine.hpp"
#include "support/program.hpp"

#include <ranges>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace tresor::export_totals_test {

using testing::ElementsAre;
using testing::MatchesRegex;
using Lines = std::vector<std::string>;

constexpr std::array k_sums{"cpu_seconds", "gpu_seconds", "mem_mib_seconds", "node_seconds", "billing_seconds"};
constexpr std::array k_counts{"jobs", "cpu_unknown_jobs", "gpu_unknown_jobs", "suspect_jobs"};

constexpr std::string_view k_in_force = "valid_from <= moment AND moment < valid_to";

// A dimension, and its value for a row of the query's result in SQL.
struct Dimension {
  std::string name;
  std::string value;
};

Dimension level(int number) {
  return {
      fmt::format("level{}", number),
      fmt::format(
          "(SELECT arg_max(ancestor, level) FROM account_tree t WHERE t.account = p.account AND level <= {} AND {})",
          number, k_in_force)};
}

Dimension attribute(const std::string& name, std::string_view subject) {
  return {name, fmt::format("(SELECT value FROM attributes a WHERE attribute = '{}' AND a.name = p.{} AND {})", name,
                            subject, k_in_force)};
}

std::string replaced(std::string_view text, std::string_view word, std::string_view other) {
  return text | std::views::split(word) | std::views::join_with(other) | std::ranges::to<std::string>();
}

Lines lines_of(const std::string& sql) {
  Lines lines;
  for (store::Query query({sql}); query.next();) {
    lines.emplace_back(query.text(0).value_or("null"));
  }
  return lines;
}

class ExportTotals : public testing::Test {
protected:
  ExportTotals() {
    const auto file = [](const std::string& name) { return test::project_file("tests/data/dated-site/" + name); };
    m_tresor.set("TZ", "Europe/Berlin");
    m_tresor.set("TRESOR_NOW", "2025-04-20T06:00:00");
    m_tresor.output({"import", "--as-of", "2025-03-01", file("associations.txt")});
    m_tresor.output({"import", "--as-of", "now", file("jobs.txt"), file("undated.txt"), file("suspended.sql"),
                     file("passwd"), file("group")});
    m_tresor.output({"import", "--as-of", "2025-04-01T10:00:00", file("associations-later.txt")});
    for (const char* sheet : {"accounts", "users", "groups", "wckeys", "qos", "faculties"}) {
      m_tresor.output({"org", "import", file(std::string(sheet) + ".csv")});
    }
  }

  std::string table(std::string_view name) const {
    const std::string files = fmt::format("{}/{}/**/*.parquet", m_folder.string(), name);
    return fmt::format("(SELECT *, 0 AS export_number FROM {})", store::sql_literal(files));
  }

  // The two dialects differ in their parameters, and in the name of one function.
  std::string spark_query(std::optional<Window> window) const {
    std::string sql = read_file(test::project_file("spark/usage.sql"));
    sql = replaced(sql, ":from_time", window ? std::to_string(window->from) : "NULL");
    sql = replaced(sql, ":to_time", window ? std::to_string(window->to) : "NULL");
    return replaced(sql, "explode", "unnest");
  }

  // Unknown totals are 0 on both sides here. The counts of unknown jobs are compared.
  Lines exported_totals(const std::vector<Dimension>& by, std::optional<Window> window) const {
    Lines keys;
    Lines cells;
    for (const Dimension& dimension : by) {
      keys.push_back(fmt::format("coalesce({}, 'null')", dimension.value));
    }
    for (const char* sum : k_sums) {
      cells.push_back(fmt::format("coalesce(sum({}), 0)", sum));
    }
    for (const char* count : k_counts) {
      cells.push_back(fmt::format("count(DISTINCT record) FILTER ({} = 1)", count));
    }
    return lines_of(
        fmt::format("WITH jobs AS {}, account_tree AS {}, attributes AS {} SELECT concat_ws('|', row_key, {}) "
                    "FROM (SELECT *, concat_ws('|', {}) AS row_key FROM ({}) p) GROUP BY row_key",
                    table("jobs"), table("account_tree"), table("attributes"), fmt::join(cells, ", "),
                    fmt::join(keys, ", "), spark_query(window)));
  }

  Lines own_totals(const std::vector<Dimension>& by, test::Program::Words words) const {
    words.insert(words.begin(), "usage");
    for (const Dimension& dimension : by) {
      words.insert(words.end(), {"--by", dimension.name});
    }
    Lines lines;
    for (const test::JsonRow& row : m_tresor.rows(words)) {
      Lines cells;
      for (const Dimension& dimension : by) {
        cells.push_back(row.at(dimension.name));
      }
      for (const char* sum : k_sums) {
        cells.push_back(row.at(sum) == "null" ? "0" : row.at(sum));
      }
      for (const char* count : k_counts) {
        cells.push_back(row.at(count));
      }
      lines.push_back(fmt::to_string(fmt::join(cells, "|")));
    }
    return lines;
  }

  void expect_same_totals(const std::vector<Dimension>& by, const test::Program::Words& options = {},
                          std::optional<Window> window = std::nullopt) const {
    const Lines expected = own_totals(by, options);
    ASSERT_GT(expected.size(), 2);
    EXPECT_THAT(exported_totals(by, window), testing::UnorderedElementsAreArray(expected));
  }

  test::Program m_tresor;
  Path m_folder = m_tresor.scratch().path() / "export";
};

TEST_F(ExportTotals, FollowTheDatedOrganisationAndTheSuspectRules) {
  m_tresor.output({"export", m_folder});
  const Lines causes = lines_of("SELECT DISTINCT suspect FROM " + table("jobs"));
  for (const model::SuspectCause& cause : model::suspect_causes()) {
    EXPECT_THAT(causes, testing::Contains(cause.name));
  }
  expect_same_totals({level(1),
                      level(2),
                      attribute("faculty", "account"),
                      attribute("funder", "account"),
                      attribute("dean", "account"),
                      {"suspect", "suspect"}});
  expect_same_totals({{"user", "p.user"},
                      {"group", "p.group"},
                      attribute("status", "user"),
                      attribute("department", "group"),
                      attribute("programme", "wckey_name"),
                      attribute("priority", "qos")});
  expect_same_totals({level(1), attribute("status", "user")}, {"--period", "2025-04-01"},
                     Window{1743458400, 1743544800});
}

TEST_F(ExportTotals, TheTreeAndTheRenamesHaveTheSamePseudonymsAsTheJobs) {
  m_tresor.output({"export", m_folder, "--pseudonymise"});
  const auto hidden = MatchesRegex("[0-9a-f]{16}");
  EXPECT_THAT(lines_of(fmt::format("SELECT ancestor FROM {} WHERE account = 'bio1' AND valid_from < 0 ORDER BY level",
                                   table("account_tree"))),
              ElementsAre("root", "life", hidden, "bio1"));
  EXPECT_THAT(lines_of(fmt::format("SELECT old_login FROM {} r JOIN {} j ON j.user = new_login WHERE id = 1",
                                   table("renames"), table("jobs"))),
              ElementsAre(hidden));
}

} // namespace tresor::export_totals_test
