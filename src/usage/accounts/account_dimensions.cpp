#include "usage/accounts/account_dimensions.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/accounts/account_history.hpp"

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

constexpr std::string_view k_level_prefix = "level";

using AccountPath = std::vector<std::string>;

Classifier classify_by_path(const ClassifierContext& context, int64_t level,
                            Value (*value_of_path)(const AccountPath&)) {
  const auto history = std::make_shared<const AccountHistory>(context.site.snapshot, context.cluster);
  if (!history->is_known()) {
    throw Error("the store has no tree of accounts. Import slurmdbd's database, or: "
                "sacctmgr -P show assoc WithDeleted | tresor import -");
  }
  const auto value_in = [=](const AccountTree& tree, const model::Job& job) {
    if (!job.account) {
      return Value();
    }
    AccountPath path = tree.path(*job.account);
    path.resize(std::min(path.size() - 1, static_cast<size_t>(level)) + 1);
    return value_of_path(path);
  };
  const auto changes_repeatedly = [=](const model::Job& job) {
    const History<AccountTree>& trees = history->trees();
    int changes = 0;
    for (size_t index = 1; index < trees.size(); ++index) {
      changes += value_in(trees[index - 1].value, job) != value_in(trees[index].value, job) ? 1 : 0;
    }
    return changes > 1;
  };
  return {
      .columns = {&model::Job::account},
      .value = [=](const model::Job& job, const Share&, Instant moment) { return value_in(history->at(moment), job); },
      .changes = history->changes(),
      .changes_repeatedly = changes_repeatedly};
}

Value last_account(const AccountPath& path) {
  return path.back();
}

Value whole_path(const AccountPath& path) {
  return fmt::to_string(fmt::join(path, std::string_view(&k_path_separator, 1)));
}

} // namespace

Dimension account_level_dimension(int64_t level) {
  const std::string name = fmt::format("{}{}", k_level_prefix, level);
  return {.name = name,
          .column = {name, fmt::format("Level {}", level)},
          .classifier = [level](ClassifierContext& context) { return classify_by_path(context, level, last_account); }};
}

std::optional<Dimension> find_account_level_dimension(std::string_view name) {
  const Int level = name.starts_with(k_level_prefix) ? parse_int(name.substr(k_level_prefix.size())) : Int();
  return level >= 0 ? std::optional(account_level_dimension(*level)) : std::nullopt;
}

Dimension account_path_dimension(std::optional<int64_t> level) {
  return {.name = "account", .column = {"account", "Account"}, .classifier = [level](ClassifierContext& context) {
            return classify_by_path(context, level.value_or(INT64_MAX), whole_path);
          }};
}

} // namespace tresor::usage
