#include "store/erasure/journal_erasure.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/catalogue/layout.hpp"

namespace tresor::store {
namespace {

constexpr std::string_view k_erasure_action = "org erasure";

// A line of the organisation has the kind of its key in `resource`, and the key's name in `account`.
constexpr std::string_view k_is_personal_key =
    "action GLOB 'org *' AND resource NOT IN ('account', 'qos', 'node', 'owner')";
constexpr std::string_view k_is_account_detail = "name IN ('account', 'accounts', 'parent', 'owner')";
constexpr std::string_view k_is_other_kept_detail = "name IN ('project', 'qos', 'node', 'cluster', 'partition')";

// What the bank records of its own settings and options. A login that is also such a word does not mean the person.
constexpr std::string_view k_is_bank_word = "name IN ('time zone', 'accepted problem')";

// The API puts the caller's login before their key.
constexpr std::string_view k_is_api_id = "id GLOB 'api:*'";

// A login can be all digits, and so can an amount.
std::vector<TextColumn> personal_journal_texts() {
  return {{"entries", "who"},
          {"entries", "reason"},
          {"entries", "arguments"},
          {"entries", "id", std::string(k_is_api_id)},
          {"lines", "account", fmt::format("{} AND resource <> 'user'", k_is_personal_key)},
          {"details", "value",
           fmt::format("NOT ({} OR {} OR {} OR name IN ('payer', 'user', 'grant id')) AND value GLOB '*[^-0-9.]*' "
                       "AND entry NOT IN (SELECT entry FROM lines WHERE action = '{}')",
                       k_is_account_detail, k_is_other_kept_detail, k_is_bank_word, k_erasure_action)}};
}

std::vector<TextColumn> journal_logins() {
  return {{"lines", "account", "action GLOB 'org *' AND resource = 'user'"}, {"details", "value", "name = 'user'"}};
}

// An id that was typed stays, or repeating its command would post it again.
std::vector<std::pair<std::string, TextColumn>> kept_journal_texts() {
  std::vector<std::pair<std::string, TextColumn>> kept{
      {"project", {"lines", "project"}},
      {"account", {"lines", "account", fmt::format("NOT ({})", k_is_personal_key)}},
      {"account", {"details", "value", std::string(k_is_account_detail)}},
      {"qos", {"lines", "qos"}},
      {"payer", {"details", "value", "name = 'payer'"}},
      {"other", {"details", "value", std::string(k_is_other_kept_detail)}},
      {"journal id", {"details", "value", "name = 'grant id'"}},
      {"journal id", {"entries", "id", fmt::format("NOT {}", k_is_api_id)}}};
  for (const TextColumn& column : journal_logins()) {
    kept.emplace_back("user", column);
  }
  return kept;
}

JournalLine line_of(const model::ErasedName& name) {
  return {.action = std::string(k_erasure_action),
          .to = *name.until,
          .details = {{"pseudonym", *name.pseudonym},
                      {"kind", *name.kind},
                      {"digest", std::to_string(*name.digest)},
                      {"length", std::to_string(*name.length)},
                      {"salt", std::to_string(*name.salt)}}};
}

model::ErasedName erased_name_of(const JournalEntry& entry, JournalLine line) {
  const model::ErasedName name{.pseudonym = line.details["pseudonym"],
                               .digest = parse_int(line.details["digest"]),
                               .kind = line.details["kind"],
                               .length = parse_int(line.details["length"]),
                               .salt = parse_int(line.details["salt"]),
                               .until = line.to};
  if (!name.digest || name.length < 1 || !name.salt) {
    throw Error("entry {} of the journal is damaged", entry.number);
  }
  return name;
}

// A former login that another person has now comes with a name that stays, and both have the time of the rename.
bool is_reused(const model::ErasedName& name, std::span<const model::ErasedName> names) {
  const auto is_later = [&](const model::ErasedName& other) { return other.until > name.until; };
  const auto stays = [&](const model::ErasedName& other) {
    return other.kind == model::ErasedName::k_longer_name && other.until == name.until && other.length == name.length;
  };
  return name.kind == model::ErasedName::k_login && std::ranges::any_of(names, is_later) &&
         std::ranges::any_of(names, stays);
}

void erase_from_entries_until(const Sqlite& draft, const std::vector<model::ErasedName>& names, Instant until) {
  const model::Erasures erasures(names);
  const auto in_time = [&](TextColumn column) {
    column.condition = fmt::format("({}) AND {} IN (SELECT number FROM entries WHERE time <= {})", column.condition,
                                   column.table == "entries" ? "number" : "entry", until);
    return column;
  };
  for (const TextColumn& column : personal_journal_texts()) {
    rewrite_texts(draft, in_time(column), [&](std::string_view text) { return erasures.replace_logins(text); });
  }
  for (const TextColumn& column : journal_logins()) {
    rewrite_texts(draft, in_time(column), [&](std::string_view text) { return erasures.pseudonym_of(text); });
  }
}

} // namespace

std::vector<model::ErasedName> erased_names_in(const Journal& journal) {
  std::vector<model::ErasedName> names;
  for (const JournalEntry& entry : journal.entries()) {
    for (const JournalLine& line : entry.lines) {
      if (line.action == k_erasure_action) {
        names.push_back(erased_name_of(entry, line));
      }
    }
  }
  return names;
}

void post_erasure(JournalWriter& writer, JournalEntry entry, const std::vector<model::ErasedName>& names,
                  const StatementErasure& erase_from_statement) {
  const model::Erasures erasures(names);
  std::ranges::transform(names, std::back_inserter(entry.lines), line_of);
  const auto erase_from_entries = [&](const Sqlite& draft) {
    std::vector<model::ErasedName> unshared = names;
    std::erase_if(unshared, [&](const model::ErasedName& name) { return is_reused(name, names); });
    erase_from_entries_until(draft, unshared, k_max_time);
    for (const model::ErasedName& name : names) {
      if (is_reused(name, names)) {
        std::vector<model::ErasedName> with_former = unshared;
        with_former.push_back(name);
        erase_from_entries_until(draft, with_former, *name.until);
      }
    }
  };
  writer.append_rewriting(entry, erase_from_entries,
                          [&](StoredStatement& stored) { erase_from_statement(stored, erasures); });
}

bool find_names_in_journal(const Path& store, const model::Erasures& erasures, KeptNames& names) {
  if (!std::filesystem::exists(layout::journal(store))) {
    return false;
  }
  const Sqlite journal = Sqlite::open_published(layout::journal(store));
  const auto bearers_in = [&](const TextColumn& column) {
    std::vector<std::string> texts =
        journal.has_table(column.table) ? distinct_texts(journal, column) : std::vector<std::string>();
    std::erase_if(texts, [&](const std::string& text) { return !erasures.replace_logins(text); });
    return texts;
  };
  for (const auto& [noun, column] : kept_journal_texts()) {
    for (const std::string& text : bearers_in(column)) {
      names[noun].insert(text);
    }
  }
  return std::ranges::any_of(personal_journal_texts(),
                             [&](const TextColumn& column) { return !bearers_in(column).empty(); });
}

} // namespace tresor::store
