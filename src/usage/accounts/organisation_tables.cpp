#include "usage/accounts/organisation_tables.hpp"

#include "org/organisation.hpp"
#include "slurm/hostlist.hpp"
#include "usage/query/totals.hpp"

namespace tresor::usage {
namespace {

// As the jobs spell them.
std::set<std::string> subjects_of_jobs(const Site& site, const Scope& scope, const std::string& key) {
  std::set<std::string> names;
  if (key == org::k_node) {
    site.snapshot.aggregate(
        scope.cluster, scope.filter, {&model::Job::node_list}, std::array{k_min_time, k_max_time},
        [&](const model::Job& group, size_t /*period*/, const model::UsageTotals& /*totals*/) {
          names.insert_range(slurm::expand_hostlist(group.node_list.value_or("")).value_or(std::vector<std::string>()));
        });
    return names;
  }
  const Scope whole_jobs{.cluster = scope.cluster, .filter = scope.filter};
  for (const auto& [row, totals] : sum_usage(site, {whole_jobs}, Grouping(site, {key})).rows) {
    if (const auto* name = std::get_if<std::string>(&row.front())) {
      names.insert(*name);
    }
  }
  return names;
}

template <typename Held>
History<Held> as_of_scope(const History<Held>& history, const Scope& scope) {
  return scope.org_as_of ? History<Held>{{.value = *value_at(history, *scope.org_as_of)}} : history;
}

void set_dated_columns(std::vector<Column> columns, Table& table) {
  columns.push_back({.key = "valid_from", .type = ColumnType::id});
  columns.push_back({.key = "valid_to", .type = ColumnType::id});
  table.columns(columns);
}

void add_tree_rows(const Site& site, const Scope& scope, Table& table) {
  const org::DatedTree& tree = site.organisation->of(scope.cluster).tree();
  if (!tree.is_known()) {
    return;
  }
  for (const std::string& account : subjects_of_jobs(site, scope, std::string(org::k_account))) {
    const History<org::AccountPath> paths = as_of_scope(tree.paths(account), scope);
    for (const auto& [since, path] : paths) {
      for (int64_t level = 0; const std::string& ancestor : path) {
        table.row(Row{scope.cluster.name, account, ancestor, level++, since, org::span_at(paths, since).to});
      }
    }
  }
}

void add_attribute_rows(const Site& site, const Scope& scope, Table& table) {
  const org::Records& records = site.organisation->records();
  std::map<std::string, std::set<std::string>> subjects; // By key.
  for (const org::Attribute& attribute : records.attributes) {
    const std::string key(records.base_key(attribute));
    if (!subjects.contains(key)) {
      subjects[key] = subjects_of_jobs(site, scope, key);
    }
    for (const std::string& subject : subjects[key]) {
      const History<Name> values = as_of_scope(site.organisation->of(scope.cluster).history(attribute, subject), scope);
      for (const auto& [since, value] : values) {
        if (value) {
          table.row(
              Row{scope.cluster.name, key, subject, attribute.name, *value, since, org::span_at(values, since).to});
        }
      }
    }
  }
}

void add_rename_rows(const Site& site, const Scope& scope, Table& table) {
  const model::Renames& renames = site.organisation->of(scope.cluster).renames();
  if (renames.all().empty()) {
    return;
  }
  const std::set<std::string> users = subjects_of_jobs(site, scope, std::string(org::k_user));
  for (const model::Rename& rename : renames.all()) {
    const std::string today(renames.login_today(*rename.old_login, *rename.time, k_min_time));
    if (users.contains(today) || users.contains(*rename.old_login)) {
      table.row(Row{scope.cluster.name, *rename.old_login, *rename.new_login, *rename.time});
    }
  }
}

} // namespace

store::ExtraTable account_tree_table(const Site& site, const std::vector<Scope>& scopes) {
  return {.name = "account_tree",
          .make =
              [&] {
                Table table;
                set_dated_columns({{"cluster"}, {"account"}, {"ancestor"}, {.key = "level", .type = ColumnType::id}},
                                  table);
                for (const Scope& scope : scopes) {
                  add_tree_rows(site, scope, table);
                }
                return table;
              },
          .name_columns = {{"account", &model::Job::account}, {"ancestor", &model::Job::account}}};
}

store::ExtraTable attributes_table(const Site& site, const std::vector<Scope>& scopes) {
  return {.name = "attributes", .make = [&] {
            Table table;
            set_dated_columns({{"cluster"}, {"key"}, {"name"}, {"attribute"}, {"value"}}, table);
            for (const Scope& scope : scopes) {
              add_attribute_rows(site, scope, table);
            }
            return table;
          }};
}

store::ExtraTable renames_table(const Site& site, const std::vector<Scope>& scopes) {
  return {.name = "renames",
          .make =
              [&] {
                Table table;
                table.columns(std::vector<Column>{
                    {"cluster"}, {"old_login"}, {"new_login"}, {.key = "time", .type = ColumnType::id}});
                for (const Scope& scope : scopes) {
                  add_rename_rows(site, scope, table);
                }
                return table;
              },
          .name_columns = {{"old_login", &model::Job::user}, {"new_login", &model::Job::user}}};
}

} // namespace tresor::usage
