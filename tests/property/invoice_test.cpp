// Random histories of terms, prepayments, late and corrected jobs, partial refunds, closings and issues go into a real
// store and into a model that walks through time hour by hour. In the end each second of priced usage must be invoiced
// exactly once, to the right payer and for the right amount, and no issued invoice may have changed.
#include "bank/check.hpp"
#include "bank/invoices/issued.hpp"
#include "bank/invoices/issuing.hpp"
#include "bank/invoices/tables.hpp"
#include "bank/postings/closing.hpp"
#include "bank/postings/grants.hpp"
#include "bank/postings/projects.hpp"
#include "bank/postings/refund.hpp"
#include "bank/pricing/statements.hpp"
#include "bank/reports/balance.hpp"
#include "base/error.hpp"
#include "ingest/import.hpp"
#include "sources/formats.hpp"
#include "support/program.hpp"

#include <random>

#include <gtest/gtest.h>

namespace tresor::bank::billing {
namespace {

// Times are hours since 2025 began, in UTC. Money is in hundred-millionths, and quantities in hundredths of an hour.
constexpr std::array<int64_t, 8> k_month_starts{0, 744, 1416, 2160, 2880, 3624, 4344, 5088};
constexpr int64_t k_no_end = 1'000'000;
constexpr int64_t k_dearer_from = 1000;
constexpr int64_t k_cent = 1'000'000;

// Nearest first. The faculty has the account life, which is above bio1 and bio2.
const std::map<std::string, std::vector<std::string>> k_projects_of_account{
    {"life", {"faculty"}}, {"bio1", {"cells", "faculty"}}, {"bio2", {"pair", "faculty"}}, {"eng", {"pair"}}};
const std::vector<std::string> k_names{"faculty", "cells", "pair", "urgent"};

Instant instant(int64_t hour) {
  constexpr Instant k_year_start = 1'735'689'600;
  return hour == k_no_end ? k_max_time : k_year_start + hour * k_hour;
}

std::string written(int64_t hour) {
  return Zone::named("UTC").local_iso(instant(hour));
}

size_t month_at(int64_t hour) {
  return std::ranges::upper_bound(k_month_starts, hour) - k_month_starts.begin() - 1;
}

std::string label(size_t month) {
  return fmt::format("2025-{:02}", month + 1);
}

int64_t nearest(int64_t dividend, int64_t divisor) {
  return (2 * dividend + divisor) / (2 * divisor);
}

struct Model {
  struct Run {
    std::string account;
    bool is_urgent = false;
    int64_t start = 0;
    int64_t end = 0;
    int64_t cpus = 0;
    int64_t gpus = 0;
    int64_t refunded_percent = 0;

    std::vector<std::string> projects() const {
      std::vector<std::string> all(is_urgent ? 1 : 0, "urgent");
      all.append_range(k_projects_of_account.at(account));
      return all;
    }
  };

  struct Deal {
    std::string payer;
    int64_t discount_percent = 0;
    int64_t free_cents = 0;
    bool discounts_only_gpu = false;
  };

  struct Lot {
    int64_t amount = 0;
    int64_t from = 0;
    int64_t to = 0;
  };

  struct Outcome {
    std::map<size_t, int64_t> due_cents; // By month.
    int64_t remaining = 0;
  };

  using Quantities = std::map<std::pair<std::string, int64_t>, int64_t>; // By resource and price.

  const Deal* deal(const std::string& project, size_t month) {
    const auto after = deals[project].upper_bound(month);
    return after == deals[project].begin() ? nullptr : &std::prev(after)->second;
  }

  std::string payer(const std::string& project, size_t month) {
    return deal(project, month) == nullptr ? "" : deal(project, month)->payer;
  }

  std::string invoiced_project(const Run& run, size_t month) {
    for (const std::string& project : run.projects()) {
      if (!payer(project, month).empty()) {
        return project;
      }
    }
    return "";
  }

  static Quantities use(const Run& run, int64_t hour) {
    const int64_t cpu_price = hour < k_dearer_from ? 13'700 : 21'100;
    const int64_t share = 100 - run.refunded_percent;
    return {{{"cpu", run.is_urgent ? 50'300 : cpu_price}, run.cpus * share}, {{"gpu", 853'000}, run.gpus * share}};
  }

  static int64_t bill(const Quantities& quantities, const Deal* terms) {
    int64_t exact = 0;
    int64_t cents = 0;
    int64_t discounted = 0;
    for (const auto& [item, quantity] : quantities) {
      exact += quantity * item.second;
      cents += nearest(quantity * item.second, k_cent);
      discounted += terms != nullptr && (item.first == "gpu" || !terms->discounts_only_gpu)
                        ? nearest(quantity * item.second, k_cent)
                        : 0;
    }
    return terms == nullptr
               ? exact
               : std::max<int64_t>(cents - nearest(discounted * terms->discount_percent, 100) - terms->free_cents, 0) *
                     k_cent;
  }

  // A balance nests, and is settled only for the months that are issued.
  Outcome replay(const std::string& project, bool is_balance, int64_t until) {
    std::vector<Lot> own = lots[project];
    std::ranges::stable_sort(own, {}, &Lot::to);
    Outcome outcome;
    Quantities quantities;
    int64_t billed = 0;
    int64_t debt = 0;
    for (int64_t hour = 0; hour <= until; ++hour) {
      const size_t month = month_at(hour);
      if (hour == k_month_starts[month] && month > 0) {
        if (!payer(project, month - 1).empty() && (!is_balance || month <= issued_months)) {
          outcome.due_cents[month - 1] = nearest(std::min(debt, billed), k_cent);
          debt -= std::min(debt, billed);
        }
        quantities.clear();
        billed = 0;
      }
      const bool is_invoiced = !is_balance && !payer(project, month).empty();
      for (const auto& [id, run] : runs) {
        if (run.start <= hour && hour < std::min(run.end, until) &&
            (is_invoiced ? invoiced_project(run, month) == project
                         : std::ranges::contains(run.projects(), project) && hour >= start(project, is_balance))) {
          for (const auto& [item, quantity] : use(run, hour)) {
            quantities[item] += quantity;
          }
        }
      }
      const int64_t so_far = bill(quantities, deal(project, month));
      debt += so_far - std::exchange(billed, so_far);
      outcome.remaining = 0;
      for (Lot& lot : own) {
        const int64_t paid = lot.from <= hour && hour < lot.to ? std::min(debt, lot.amount) : 0;
        lot.amount -= paid;
        debt -= paid;
        outcome.remaining += lot.from <= hour && hour < lot.to ? lot.amount : 0;
      }
      outcome.remaining -= debt;
    }
    return outcome;
  }

  int64_t start(const std::string& project, bool is_balance) {
    int64_t first = starts.contains(project) ? starts[project] : k_no_end;
    for (const auto& [month, terms] : deals[project]) {
      first = is_balance || terms.payer.empty() ? first : std::min(first, k_month_starts[month]);
    }
    return first;
  }

  void start_charging(const std::string& project, int64_t hour) {
    starts[project] = std::min(start(project, true), hour);
  }

  std::map<int64_t, Run> runs;
  std::map<std::string, std::map<size_t, Deal>> deals;
  std::map<std::string, std::vector<Lot>> lots;
  std::map<std::string, int64_t> starts;
  size_t issued_months = 0;
};

class InvoiceHistory : public testing::TestWithParam<unsigned> {
protected:
  void SetUp() override {
    set_clock();
    import_text(
        "Cluster|Account|User|ParentName\nlab|root||\nlab|life||root\nlab|bio1||life\nlab|bio2||life\nlab|eng||root\n");
    import_jobs();
    for (const OpenLine& line : {OpenLine{.project = "faculty", .accounts = {"life"}},
                                 {.project = "cells", .accounts = {"bio1"}},
                                 {.project = "pair", .accounts = {"bio2", "eng"}},
                                 {.project = "urgent", .qos = "urgent"}}) {
      ASSERT_TRUE(change([&](const Bank& bank) { return open_project(bank, line, true); }));
    }
    ASSERT_TRUE(change([](const Bank& bank) {
      auto rates =
          parse_rates({"cpu=0.0137", "cpu=0.0503,qos=urgent", "gpu=0.853"}, {.unit = "money", .valid = {instant(0)}});
      rates.append_range(parse_rates({"cpu=0.0211"}, {.unit = "money", .valid = {instant(k_dearer_from)}}));
      return set_rates(bank, rates, true);
    }));
    change_terms("faculty", 0, "Dean");
  }
  void TearDown() override { unsetenv("TRESOR_NOW"); }

  int64_t pick(int64_t least, int64_t most) { return least + static_cast<int64_t>(m_random() % (most - least + 1)); }
  void set_clock() const { setenv("TRESOR_NOW", (written(m_now) + "Z").c_str(), 1); }

  // Whether the bank accepted it.
  bool change(const std::function<Posting(const Bank&)>& decide) {
    const store::Snapshot snapshot(m_store);
    try {
      post(m_store, &snapshot, m_settings, {.command = "test"}, decide);
      return true;
    } catch (const Error& error) {
      m_refusal = error.what();
      return false;
    }
  }

  void import_text(const std::string& text) const {
    ingest::Import import(m_store, {.zone = "UTC", .as_of = written(m_now)});
    Input input = Input::of_text("text", text);
    sources::read_source(input, {.scratch_directory = import.scratch_directory()}, import.add_source("text"));
    import.commit();
  }

  // New jobs at any time in the past, and a correction of an old one, which may move it to another account.
  void import_jobs() {
    const auto any_account = [&] { return std::next(k_projects_of_account.begin(), pick(0, 3))->first; };
    for (int count = 0; count < 4; ++count) {
      const int64_t start = pick(count < 2 ? 0 : std::max<int64_t>(m_now - 700, 0), m_now - 1);
      m_model.runs[std::ssize(m_model.runs) + 1] = {
          any_account(), pick(0, 2) == 0, start, std::min(start + pick(1, 200), m_now), pick(1, 16), pick(0, 1)};
    }
    Model::Run& corrected = m_model.runs[pick(1, std::ssize(m_model.runs))];
    corrected.account = any_account();
    corrected.cpus = pick(1, 16);
    std::string text = "Cluster|JobID|User|Account|QOS|State|Submit|Start|End|AllocTRES\n";
    for (const auto& [id, run] : m_model.runs) {
      text += fmt::format("lab|{}|user{}|{}|{}|COMPLETED|{}|{}|{}|cpu={},gres/gpu={}\n", id, id % 3, run.account,
                          run.is_urgent ? "urgent" : "normal", written(run.start), written(run.start), written(run.end),
                          run.cpus, run.gpus);
    }
    import_text(text);
  }

  void change_terms(const std::string& project, size_t month, const std::string& payer) {
    const Model::Deal deal{payer, pick(0, 1) * pick(1, 60), pick(0, 1) * pick(1, 4000), pick(0, 1) == 0};
    const TermsRequest common{.project = project, .from = instant(k_month_starts[month])};
    const bool is_accepted = change([&](const Bank& bank) {
      TermsRequest first = common;
      first.payer = payer;
      first.free = deal.free_cents;
      TermsRequest second = common;
      second.discount = deal.discount_percent * k_millionths / 100;
      second.resources.assign(deal.discounts_only_gpu ? 1 : 0, "gpu");
      Posting posting = set_terms(bank, first);
      posting.lines.append_range(set_terms(bank, second).lines);
      return posting;
    });
    ASSERT_EQ(is_accepted, month >= m_model.issued_months) << m_refusal;
    if (is_accepted) {
      m_model.deals[project][month] = deal;
    }
    if (is_accepted && !payer.empty()) {
      m_model.start_charging(project, std::max(k_month_starts[month], m_closed));
    }
  }

  void try_deposit() {
    const std::string& project = k_names[pick(0, 3)];
    const int64_t from = std::max(m_now + pick(-500, 100), m_closed);
    const int64_t whole = pick(1, 150);
    const Model::Lot lot{whole * 100 * k_cent, from, pick(0, 2) == 0 ? k_no_end : from + pick(1, 1200)};
    ASSERT_TRUE(change([&](const Bank& bank) {
      return deposit(bank, {.project = project,
                            .quantities = {{.resource = "money", .seconds = whole * k_hour}},
                            .valid = {.from = instant(lot.from), .to = instant(lot.to)},
                            .charges_earlier = true});
    })) << m_refusal;
    m_model.lots[project].push_back(lot);
    m_model.start_charging(project, from);
  }

  void try_refund() {
    const int64_t id = pick(1, std::ssize(m_model.runs));
    Model::Run& run = m_model.runs[id];
    const int64_t percent = std::min<int64_t>(pick(1, 150), 100);
    const bool is_charged =
        std::ranges::any_of(run.projects(), [&](const auto& name) { return m_model.start(name, false) < run.end; });
    const bool is_accepted = change([&](const Bank& bank) {
      return refund_jobs(bank, {.jobs = {std::to_string(id)}}, percent * k_millionths / 100);
    });
    ASSERT_EQ(is_accepted, is_charged && percent > run.refunded_percent) << m_refusal;
    run.refunded_percent = is_accepted ? percent : run.refunded_percent;
  }

  void try_close() {
    import_jobs();
    const int64_t until = m_now - pick(0, 100);
    ASSERT_EQ(change([&](const Bank& bank) { return close_period(bank, {.to = instant(until)}); }), until > m_closed)
        << m_refusal;
    m_closed = std::max(m_closed, until);
  }

  bool issue(size_t month) {
    const Window window{.from = instant(k_month_starts[month]), .to = instant(k_month_starts[month + 1])};
    return change([&](const Bank& bank) { return issue_invoices(bank, window, std::vector<std::string>{"no-payer"}); });
  }

  void try_issue() {
    import_jobs();
    const size_t month = m_model.issued_months;
    ASSERT_FALSE(month > 0 && issue(month - 1));
    const bool has_payer = std::ranges::any_of(k_names, [&](const auto& name) {
      return std::ranges::any_of(m_model.deals[name],
                                 [&](const auto& one) { return one.first <= month && !one.second.payer.empty(); });
    });
    ASSERT_TRUE(has_payer);
    ASSERT_EQ(issue(month), k_month_starts[month + 1] <= m_now) << m_refusal;
    if (k_month_starts[month + 1] <= m_now) {
      ++m_model.issued_months;
      m_closed = std::max(m_closed, k_month_starts[month + 1]);
      m_printed.push_back(printed(month));
      compare_invoices();
    }
  }

  std::vector<Row> printed(size_t month) const {
    const store::Snapshot snapshot(m_store);
    const Bank bank({snapshot, m_settings}, instant(m_now));
    const InvoiceSet set = issued_invoices(bank, {instant(k_month_starts[month]), instant(k_month_starts[month + 1])});
    Table table;
    report_invoices(set, table);
    report_invoice_lines(set, table);
    report_annex(bank, set, AnnexDetail::job, table);
    return table.rows();
  }

  using Amounts = std::map<std::vector<std::string>, int64_t>;

  static Amounts without_zeros(Amounts amounts) {
    std::erase_if(amounts, [](const auto& entry) { return entry.second == 0; });
    return amounts;
  }

  static void check_sums(const InvoiceSet& set, const Invoice& invoice) {
    int64_t net = 0;
    std::vector<int64_t> lines;
    for (const InvoiceItem& item : invoice.items) {
      net += lines.emplace_back(item.hundredths);
    }
    EXPECT_EQ(invoice.head.net_hundredths, net);
    EXPECT_EQ(invoice.head.tax_hundredths, (net < 0 ? -1 : 1) * nearest(std::abs(net) * 81, 1000));
    std::map<AnnexDetail, Amounts> by_member;
    for (const AnnexDetail detail : {AnnexDetail::member, AnnexDetail::job}) {
      std::vector<int64_t> sums(lines.size());
      for_each_annex_row(set, invoice, detail, [&](const AnnexRow& row) {
        sums[row.line - 1] += row.hundredths;
        by_member[detail][{std::to_string(row.line), std::string(row.part.user)}] += row.hundredths;
      });
      EXPECT_EQ(sums, lines);
    }
    EXPECT_EQ(by_member[AnnexDetail::member], by_member[AnnexDetail::job]);
  }

  // Right after an issue, the invoices so far must come to what the model gives afresh for all issued months.
  void compare_invoices() {
    const store::Snapshot snapshot(m_store);
    const Bank bank({snapshot, m_settings}, instant(m_now));
    const InvoiceSet set = issued_invoices(bank);
    Amounts money;
    Amounts quantities;
    int64_t number = 0;
    for (const Invoice& invoice : set.invoices) {
      EXPECT_EQ(invoice.head.number, ++number);
      check_sums(set, invoice);
      for_each_annex_row(set, invoice, AnnexDetail::job, [&](const AnnexRow& row) {
        const PricedQuantity& use = row.part.use;
        money[{invoice.head.payer, row.item->project, row.item->month}] += row.hundredths;
        quantities[{row.item->project, row.item->month, std::string(row.part.job), std::string(use.resource),
                    std::to_string(use.price)}] += static_cast<int64_t>(use.quantity / of_hundredths(1));
      });
    }
    const int64_t until = k_month_starts[m_model.issued_months];
    Amounts expected_money;
    for (const std::string& project : k_names) {
      for (const auto& [month, cents] : m_model.replay(project, false, until).due_cents) {
        expected_money[{m_model.payer(project, month), project, label(month)}] = cents;
      }
    }
    Amounts expected_quantities;
    for (const auto& [id, run] : m_model.runs) {
      for (int64_t hour = run.start; hour < std::min(run.end, until); ++hour) {
        const std::string project = m_model.invoiced_project(run, month_at(hour));
        for (const auto& [item, quantity] : project.empty() ? Model::Quantities() : Model::use(run, hour)) {
          expected_quantities[{project, label(month_at(hour)), std::to_string(id), item.first,
                               std::to_string(item.second)}] += quantity;
        }
      }
    }
    EXPECT_EQ(without_zeros(quantities), without_zeros(expected_quantities));
    EXPECT_EQ(without_zeros(money), without_zeros(expected_money));
  }

  // Closed statements and their corrections must lead to the same balance.
  void compare_balances() {
    const store::Snapshot snapshot(m_store);
    const Bank bank({snapshot, m_settings}, instant(m_now));
    const std::vector<const Budget*> budgets = bank.budgets({});
    const std::vector<Balance> found = balances(bank, budgets);
    for_each_statement(bank, budgets, {}, JobRows::all, [&](size_t index, const Statement& statement) {
      const std::string& project = budgets[index]->project->name;
      const int64_t expected = m_model.replay(project, true, m_now).remaining;
      EXPECT_EQ(divide_rounded(found[index].totals.remaining() * k_cent, of_hundredths(1)), expected) << project;
      EXPECT_TRUE(statement.closing() == found[index].totals.remaining()) << project;
      EXPECT_TRUE(statement.jobs_add_up()) << project;
    });
  }

  test::ScratchDirectory m_scratch;
  Path m_store = m_scratch.path() / "store";
  Settings m_settings = Settings::parse("[bank]\ncurrency = 'CHF'\ntax_percent = 8.1\n", "settings");
  std::mt19937 m_random{GetParam()};
  Model m_model;
  int64_t m_now = 400;
  int64_t m_closed = 0;
  std::string m_refusal;
  std::vector<std::vector<Row>> m_printed; // By month.
};

TEST_P(InvoiceHistory, InvoicesEachSecondOnce) {
  const std::vector<std::string> payers{"Dean", "Lab", "Lab", ""};
  while (m_now < k_month_starts[5] && !HasFailure()) {
    m_now += pick(1, 170);
    set_clock();
    const int64_t choice = pick(0, 11);
    if (choice < 4) {
      const auto month =
          static_cast<size_t>(std::max<int64_t>(static_cast<int64_t>(m_model.issued_months) + pick(-1, 1), 0));
      const std::string& project = k_names[pick(month == 0 ? 1 : 0, 3)]; // January keeps its one payer.
      change_terms(project, month, payers[pick(0, 3)]);
    } else if (choice < 6) {
      try_deposit();
    } else if (choice < 9) {
      try_refund();
    } else if (choice < 10) {
      try_close();
    } else {
      try_issue();
      compare_balances();
    }
  }
  while (m_model.issued_months < 5 && !HasFailure()) {
    ++m_now; // A correction must be newer than the record.
    set_clock();
    try_issue();
  }
  compare_balances();
  for (size_t month = 0; month < m_printed.size(); ++month) {
    EXPECT_TRUE(printed(month) == m_printed[month]) << "the invoices of " << label(month) << " have changed";
  }
  EXPECT_EQ(check_journal(m_store), std::vector<std::string>());
}

// In the history of seed 13, the changes of two jobs cancel out.
INSTANTIATE_TEST_SUITE_P(Seeds, InvoiceHistory, testing::Values(1U, 13U));

} // namespace
} // namespace tresor::bank::billing
