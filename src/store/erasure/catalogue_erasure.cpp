#include "store/erasure/catalogue_erasure.hpp"

#include "base/text.hpp"
#include "model/controller_limits.hpp"
#include "store/catalogue/writer_lock.hpp"
#include "store/segments/segment_writer.hpp"

namespace tresor::store {
namespace {

enum class FactText {
  login,   // Replaced if it is the login.
  words,   // The login is replaced wherever it is a word.
  lineage, // The accounts above an association, then 0- and its user.
  groups,  // The keys of a partition, of which only AllowGroups is rewritten.
  kept,
};

FactText treatment_of(const TextColumn& place) {
  const auto is = [&](std::string_view table, std::string_view column) {
    return place.table == table && place.column == column;
  };
  if (place.column == "user" || place.column.ends_with("login") || is("fact_slurm_users", "name")) {
    return FactText::login;
  }
  if (place.column == "reason" || place.column == "full_name" || is("fact_reservations", "name") ||
      is("fact_wckeys", "name") || is("fact_unix_groups", "name") || is("imports", "sources") || is("imports", "who")) {
    return FactText::words;
  }
  if (is("fact_descriptions", "keys")) {
    return FactText::groups;
  }
  return place.column == "lineage" ? FactText::lineage : FactText::kept;
}

std::vector<TextColumn> fact_text_columns(const Sqlite& database) {
  std::vector<TextColumn> columns = columns_of_tables(database, "fact_*");
  std::erase_if(columns, [](const TextColumn& place) { return place.table.ends_with(model::ErasedName::k_table); });
  columns.append_range(columns_of_tables(database, "imports"));
  return columns;
}

std::optional<std::string> rewrite_fact_text(const model::Erasures& erasures, FactText treatment,
                                             std::string_view text) {
  if (treatment == FactText::login) {
    return erasures.pseudonym_of(text);
  }
  size_t start = 0;
  size_t end = text.size();
  if (treatment == FactText::lineage) {
    start = std::min(text.find("/0-"), end);
  } else if (treatment == FactText::groups) {
    start = std::min(text.find("allowgroups="), end);
    end = std::min(text.find('\n', start), end);
  }
  return erasures.replace_logins(text.substr(start, end - start)).transform([&](const std::string& part) {
    return std::string(text.substr(0, start)).append(part).append(text.substr(end));
  });
}

bool has_jobs_since(const Catalogue& catalogue, model::JobColumn column, Condition::Operand owner, Instant since) {
  const JobQuery query{.filter = {.condition = equals(column, std::move(owner)), .alive = {.from = since}},
                       .columns = {column}};
  return std::ranges::any_of(catalogue.clusters(), [&](const Cluster& cluster) {
    return std::ranges::any_of(segments_for(catalogue, cluster.id, query.filter),
                               [&](const Segment& segment) { return SegmentCursor(catalogue, segment, query).next(); });
  });
}

// The latest erasure of each login that nobody has used since.
model::Erasures erasures_for_facts(const Catalogue& catalogue, std::span<const TextColumn> columns) {
  std::vector<model::ErasedName> stored = catalogue.facts(0).all<model::ErasedName>();
  std::ranges::sort(stored, {}, &model::ErasedName::until);
  std::map<int64_t, model::ErasedName> latest;
  for (const model::ErasedName& name : stored) {
    latest[*name.digest] = name;
  }
  std::set<std::string> logins;
  for (const TextColumn& column : columns) {
    if (treatment_of(column) == FactText::login) {
      logins.insert_range(distinct_texts(catalogue.database(), column));
    }
  }
  for (const std::string& login : logins) {
    const model::ErasedName* erased = catalogue.erasures().find(login);
    if (erased != nullptr && has_jobs_since(catalogue, &model::Job::user, login, *erased->until)) {
      latest.erase(*erased->digest);
    }
  }
  return model::Erasures(std::ranges::to<std::vector>(std::views::values(latest)));
}

// The uid would give the login away through passwd, and the limits are of no use without it. Returns whether there were
// any.
bool erase_limits_of_users(const Catalogue& draft) {
  using model::ErasedName;
  const std::vector<ErasedName> names = draft.facts(0).all<ErasedName>();
  const auto is_erased = [&](const model::ControllerLimits& row) {
    Int until;
    for (const ErasedName& name : names) {
      if (name.pseudonym == row.user) {
        return true;
      }
      if (name.kind == ErasedName::k_uid && name.with_name(ErasedName::k_uid, *row.member).digest == name.digest) {
        until = std::max(until, name.until);
      }
    }
    return until && !has_jobs_since(draft, &model::Job::uid, *parse_int(*row.member), *until);
  };
  bool has_changed = false;
  for (const Cluster& cluster : draft.clusters()) {
    for (const model::ControllerLimits& row : draft.facts(cluster.id).all<model::ControllerLimits>()) {
      if (row.subject == model::ControllerLimits::k_qos_user && is_erased(row)) {
        draft.facts(cluster.id).erase(row);
        has_changed = true;
      }
    }
  }
  return has_changed;
}

// What a column's texts name, for people.
std::string noun_of(const TextColumn& place) {
  if (place.column.ends_with("account")) {
    return "account";
  }
  if (place.column.ends_with("qos") || place.table == "fact_qos") {
    return "qos";
  }
  return place.column == "partition" || place.column == "node" ? place.column : "other";
}

} // namespace

int64_t erase_from_jobs(Catalogue& draft, int64_t cluster, model::Deriver& deriver) {
  SegmentWriter writer(draft, cluster, deriver);
  Arena arena;
  model::StepList steps;
  int64_t changed = 0;
  for (const Segment& segment : draft.segments(cluster)) {
    for (SegmentCursor cursor(draft, segment, whole_records()); cursor.next();) {
      model::Job job = cursor.job();
      steps.clear();
      arena.clear();
      for (const model::Step& step : cursor.read_steps()) {
        steps.push_back(step);
      }
      if (draft.erasures().apply(job, steps, model::submission_moment(job, steps), arena)) {
        writer.remove(segment, cursor.row());
        writer.add(job, steps);
        ++changed;
      }
    }
  }
  writer.finish();
  return changed;
}

void erase_from_facts(const Catalogue& draft) {
  if (draft.erasures().is_empty()) {
    return;
  }
  const Sqlite& database = draft.database();
  const std::vector<TextColumn> columns = fact_text_columns(database);
  const model::Erasures erasures = erasures_for_facts(draft, columns);
  bool has_changed = false;
  for (const TextColumn& column : columns) {
    if (const FactText treatment = treatment_of(column); treatment != FactText::kept) {
      has_changed |= rewrite_texts(database, column,
                                   [&](std::string_view text) { return rewrite_fact_text(erasures, treatment, text); });
    }
  }
  has_changed |= erase_limits_of_users(draft);
  if (has_changed && database.has_table("fact_people")) {
    database.run("UPDATE fact_people SET full_name = NULL, uid = NULL, gid = NULL "
                 "WHERE login IN (SELECT pseudonym FROM fact_erased_names)");
  }
  if (has_changed) {
    database.clear_free_pages();
  }
}

void erase_from_bad_rows(const WriterLock& lock, const model::Erasures& erasures) {
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(lock.store())) {
    if (entry.is_regular_file() && entry.path().filename().string().starts_with("bad-rows-")) {
      if (const auto erased = erasures.replace_logins(read_file(entry.path()))) {
        lock.replace(entry.path(), *erased);
      }
    }
  }
}

void find_names_in_facts(const Catalogue& catalogue, const model::Erasures& erasures, KeptNames& names) {
  std::vector<TextColumn> columns = fact_text_columns(catalogue.database());
  columns.push_back({.table = "clusters", .column = "name"});
  for (const TextColumn& column : columns) {
    const FactText treatment = treatment_of(column);
    if (treatment == FactText::words || treatment == FactText::lineage) {
      continue;
    }
    for (const std::string& text : distinct_texts(catalogue.database(), column)) {
      const auto rest = treatment == FactText::groups ? rewrite_fact_text(erasures, treatment, text) : std::nullopt;
      if (erasures.replace_logins(rest.value_or(text))) {
        names[treatment == FactText::login ? "user" : noun_of(column)].insert(text);
      }
    }
  }
}

} // namespace tresor::store
