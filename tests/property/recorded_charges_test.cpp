// Invoices do not read the jobs of a month whose inputs are as the last issue found them, and that must never hide a
// correction. Each kind of change is made alone, right after an issue, to a random history. The result must be that of
// pricing all months afresh.
#include "bank/invoices/issuing.hpp"
#include "bank/invoices/objections.hpp"
#include "bank/postings/grants.hpp"
#include "bank/postings/projects.hpp"
#include "bank/postings/refund.hpp"
#include "ingest/import.hpp"
#include "org/journal_lines.hpp"
#include "sources/formats.hpp"
#include "support/program.hpp"

#include <random>

#include <gtest/gtest.h>

namespace tresor::bank::recording {
namespace {

const Zone& utc() {
  return Zone::named("UTC");
}

// Months count from 0, which is January 2025.
std::string month_label(int64_t month) {
  return fmt::format("{}-{:02}", 2025 + month / 12, month % 12 + 1);
}

Instant start_of(int64_t month) {
  return parse_period(month_label(month), utc()).from;
}

// What a change does to the months that are issued.
enum class Effect { corrects_them, may_correct_them, leaves_them_unread };

struct Change {
  std::string name;
  Effect effect;
  std::function<void()> make;
};

// January has only a prepayment, and the payers start in February.
class RecordedMonths : public testing::TestWithParam<unsigned> {
protected:
  static constexpr int64_t k_months_with_jobs = 3;

  void SetUp() override {
    set_clock();
    import_tree("");
    import_text("ClusterName=lab\nNodeName=n[1-2] CPUs=64 RealMemory=1000\nPartitionName=main Nodes=ALL\n");
    std::string jobs;
    for (int64_t month = 0; month < k_months_with_jobs; ++month) {
      for (const char* account : {"bio", "eng", "arts", "unlisted"}) {
        jobs += job_line(++m_last_id, account, month);
      }
    }
    import_jobs(jobs);
    change([](const Bank& bank) {
      return set_rates(
          bank, parse_rates({"cpu=0.0137", "cpu=0.05,class=fast"}, {.unit = "money", .valid = {start_of(0)}}), true);
    });
    open_with_payer("faculty", "life", 1);
    open_with_payer("engines", "eng", 1);
    change([&](const Bank& bank) {
      return deposit(bank, {.project = "faculty",
                            .quantities = {{.resource = "money", .seconds = 1000 * k_hour}},
                            .valid = {.from = start_of(0), .to = start_of(1) + pick(1, 20) * k_day},
                            .charges_earlier = true});
    });
    change([&](const Bank& bank) {
      return deposit(bank, {.project = "engines",
                            .quantities = {{.resource = "money", .seconds = pick(1, 40) * k_hour}},
                            .valid = {.from = start_of(1)}});
    });
    for (m_open_month = 1; m_open_month < k_months_with_jobs;) {
      issue();
    }
  }
  void TearDown() override { unsetenv("TRESOR_NOW"); }

  int64_t pick(int64_t least, int64_t most) { return least + static_cast<int64_t>(m_random() % (most - least + 1)); }

  // The open month is over.
  Instant clock() const { return start_of(std::max(m_open_month, k_months_with_jobs) + 1) + k_day; }
  void set_clock() const { setenv("TRESOR_NOW", (utc().local_iso(clock()) + "Z").c_str(), 1); }

  void change(const std::function<Posting(const Bank&)>& decide) {
    const store::Snapshot snapshot(m_store);
    post(m_store, &snapshot, m_settings, {.command = "test"}, decide);
  }

  void import_text(const std::string& text) {
    ingest::Import import(m_store, {.zone = "UTC", .as_of = utc().local_iso(clock() - k_hour + ++m_imports)});
    Input input = Input::of_text("text", text);
    sources::read_source(input, {.scratch_directory = import.scratch_directory()}, import.add_source("text"));
    import.commit();
  }

  void import_tree(const std::string& more) {
    m_tree += more;
    import_text(m_tree);
  }

  void import_jobs(const std::string& lines) {
    import_text("Cluster|JobID|User|Account|State|Submit|Start|End|NodeList|AllocTRES\n" + lines);
  }

  // Each id has its own day, so the same id gives the same attempt. Every job has more CPUs than the one before.
  std::string job_line(int64_t id, std::string_view account, int64_t month) {
    const Instant start = start_of(month) + (2 + id % 20) * k_day;
    return fmt::format("lab|{0}|ada|{1}|COMPLETED|{2}|{2}|{3}|n1|cpu={4},node=1\n", id, account, utc().local_iso(start),
                       utc().local_iso(start + (20 + id % 100) * k_hour), m_cpus += pick(1, 2));
  }

  void open_with_payer(const std::string& project, const std::string& account, int64_t month) {
    change([&](const Bank& bank) { return open_project(bank, {.project = project, .accounts = {account}}, true); });
    change([&](const Bank& bank) {
      TermsRequest terms{.project = project, .from = bank.month_near(start_of(month)).from};
      terms.payer = "Dean";
      return set_terms(bank, terms);
    });
  }

  void move(const std::string& account, const std::string& parent, Window span) const {
    const org::Assignment assignment{
        .key = "account", .subject = account, .attribute = "parent", .value = parent, .span = span};
    store::JournalWriter(m_store, "test")
        .append({.number = std::ssize(store::Journal(m_store).entries()) + 1,
                 .time = clock(),
                 .command = "org set",
                 .lines = org::journal_lines({}, {&assignment, 1})},
                {});
  }

  void set(const std::string& text) { m_settings = Settings::parse(m_settings_text += text, "settings"); }

  void issue() {
    change([&](const Bank& bank) {
      return issue_invoices(bank, bank.month_near(start_of(m_open_month)),
                            std::vector<std::string>(k_problems.begin(), k_problems.end()));
    });
    ++m_open_month;
    set_clock();
  }

  struct Pricing {
    std::vector<std::string> issued_months; // Of each project.
    size_t months_read = 0;
  };

  Pricing priced(bool takes_recorded) const {
    const store::Snapshot snapshot(m_store);
    const Bank bank({snapshot, m_settings}, clock());
    const InvoicedUsage usage(bank, month_of(bank, bank.month_near(start_of(m_open_month))),
                              takes_recorded ? recorded_charges(bank.journal()) : RecordedCharges());
    Pricing pricing{.months_read = usage.priced_afresh().size()};
    for (const BudgetHistory& history : usage.histories()) {
      for (const MonthOfTerms& month : history.months()) {
        std::string text = fmt::format("{} {} {} {} {}", history.budget().project->name, month.start,
                                       month.net_hundredths, month.settled, history.before(month.start).remaining());
        for (const PricedQuantity& use : month.usage.items()) {
          text += fmt::format(", {} {} at {}", use.quantity, use.resource, use.price);
        }
        if (month.start < bank.ledger().invoiced_until()) {
          pricing.issued_months.push_back(text);
        }
      }
    }
    return pricing;
  }

  std::vector<Change> changes() {
    using enum Effect;
    const int64_t month = pick(1, k_months_with_jobs - 1);
    const int64_t id_of_eng = 4 * month + 2;
    return {
        {"a late job", corrects_them, [=, this] { import_jobs(job_line(++m_last_id, "eng", month)); }},
        {"a late job before the payers", corrects_them, [this] { import_jobs(job_line(++m_last_id, "bio", 0)); }},
        {"a corrected job", corrects_them, [=, this] { import_jobs(job_line(id_of_eng, "eng", month)); }},
        {"a refund", corrects_them, [=, this] { refund(id_of_eng); }},
        {"a larger refund", corrects_them, [=, this] { refund(id_of_eng); }},
        {"a backdated move", corrects_them,
         [this] { move("arts", "eng", {.from = start_of(1) + pick(1, 9) * k_day}); }},
        {"a move before the payers", corrects_them,
         [this] { move("arts", "life", {.from = start_of(0), .to = start_of(0) + 20 * k_day}); }},
        {"an account's first parent", corrects_them, [this] { import_tree("lab|unlisted||eng\n"); }},
        {"a class", corrects_them, [this] { set("classes.fast.nodes = ['n1']\n"); }},
        {"a zone", may_correct_them, [this] { set("bank.zone = 'Asia/Tokyo'\n"); }},
        {"another node", may_correct_them,
         [this] { import_text("ClusterName=lab\nNodeName=n[1-3] CPUs=64 RealMemory=1000\n"); }},
        {"a new project of a new account", leaves_them_unread,
         [this] {
           import_tree("lab|newcomer||life\n");
           open_with_payer("new", "newcomer", m_open_month);
         }},
        {"a new job and its refund", leaves_them_unread,
         [this] {
           import_jobs(job_line(1000, "eng", m_open_month));
           refund(1000);
         }},
    };
  }

  void refund(int64_t id) {
    m_refunded += pick(1, k_millionths / 4);
    change([&](const Bank& bank) { return refund_jobs(bank, {.jobs = {std::to_string(id)}}, m_refunded); });
  }

  test::ScratchDirectory m_scratch;
  Path m_store = m_scratch.path() / "store";
  std::string m_settings_text;
  Settings m_settings;
  std::string m_tree =
      "Cluster|Account|User|ParentName\nlab|root||\nlab|life||root\nlab|bio||life\nlab|eng||root\nlab|arts||root\n";
  std::mt19937 m_random{GetParam()};
  int64_t m_open_month = 0;
  int64_t m_last_id = 0;
  int64_t m_imports = 0;
  int64_t m_cpus = 0;
  int64_t m_refunded = 0;
};

TEST_P(RecordedMonths, HideNoCorrection) {
  std::vector<Change> all = changes();
  std::ranges::shuffle(all, m_random);
  for (const Change& one : all) {
    SCOPED_TRACE(one.name);
    const Pricing before = priced(true);
    EXPECT_EQ(before.months_read, 1U);
    one.make();
    const Pricing after = priced(true);
    EXPECT_EQ(after.issued_months, priced(false).issued_months);
    if (one.effect == Effect::corrects_them) {
      EXPECT_NE(after.issued_months, before.issued_months);
    } else if (one.effect == Effect::leaves_them_unread) {
      EXPECT_EQ(after.months_read, 1U);
    }
    issue();
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RecordedMonths, testing::Values(1U));

} // namespace
} // namespace tresor::bank::recording
