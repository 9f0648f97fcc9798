"""Compares seeded random sreport command lines with the real sreport.

The history lies in a zone with a half-hour offset and a clock change, and is given the rare records that a simulation
lacks. TRESOR_SEED and TRESOR_LINES ask for other and more command lines.
"""

import difflib
import os
import random
import shlex
import unittest
from datetime import datetime, timedelta

from lab import Lab, Tresor

NOW = "2025-04-20T10:10:00"
DAYS = 55

# @first is an hour and ten minutes into the history.
RARE_RECORDS = """
set @first = (select min(time_start) from hist_event_table) + 4200, @day = 86400;
set @user = (select min(id_assoc) from hist_job_table), @other = (select max(id_assoc) from hist_job_table);
set @account = (select id_assoc from hist_assoc_table where acct = 'physics' and user = '');
-- Only jobs that ran and did not wait: in an hour in which a job has no run time, a new rollup gives its energy to some
-- other association.
update hist_job_table set tres_alloc = concat(replace(tres_alloc, '3=18446744073709551614,', ''), ',3=', id_job * 97)
  where id_job % 9 = 0 and time_start = time_eligible and time_start > 0 and time_end > time_start;
update hist_job_table set time_eligible = 0 where id_job % 53 = 0 and time_start > 0;
update hist_job_table set id_assoc = 0 where id_job % 97 = 0;
update hist_job_table set id_wckey = 0, wckey = '' where id_job % 41 = 0;
update hist_job_table set time_end = time_end + 3600 - (time_end - @first + 4200) % 3600
  where id_job % 18 = 1 and time_end between 1 and @first + 50 * @day and time_start > 0 and time_suspended = 0;
insert into hist_resv_table (id_resv, resv_name, time_start, time_end, tres, flags, assoclist, nodelist) values
  (11, 'ignoring', @first + 2 * @day, @first + 4 * @day, '1=64', 64, concat(@user, ',', @account), 'ca002'),
  (12, 'repair', @first + 6 * @day, @first + 7 * @day, '1=32', 1, concat(',', @user, ',-', @other, ','), 'ci002'),
  (13, 'changed', @first + 11 * @day, @first + 12 * @day, '1=32', 0, @account, 'ci003'),
  (13, 'changed', @first + 12 * @day, @first + 13 * @day, '1=64', 0, @other, 'ci[003-004]'),
  (14, 'gpus', @first + 30 * @day, @first + 32 * @day, '1=64,1001=4', 0, concat(@user, ',', @other), 'ga002'),
  (15, 'lenient', @first + 35 * @day, @first + 36 * @day, '1=32', 65, @user, 'gv001'),
  (16, 'coming', @first + 54 * @day, @first + 60 * @day, '1=32', 0, @user, 'ci002');
update hist_resv_table set node_inx = elt(id_resv - 10, '2', '6', if(nodelist = 'ci003', '7', '7-8'), '11', '13', '7')
  where id_resv > 10;
update hist_job_table j join hist_resv_table r on r.id_resv > 10 and j.time_start between r.time_start and r.time_end
  set j.id_resv = r.id_resv where j.id_resv = 0 and j.id_job % 3 = 1;
-- Slurm gives the cluster a row of nodes for these jobs alone, which tresor does not.
update hist_job_table set tres_alloc = regexp_replace(tres_alloc, ',4=[0-9]+', ''), nodes_alloc = 0
  where id_resv in (11, 15);
insert into hist_suspend_table (job_db_inx, id_assoc, time_start, time_end)
  select job_db_inx, id_assoc, time_start + 100, time_start + (time_end - time_start) div 2 from hist_job_table
  where id_job % 7 = 0 and time_start > 0 and time_end > time_start + 400 and time_suspended = 0;
update hist_job_table j join hist_suspend_table s using (job_db_inx)
  set j.time_suspended = s.time_end - s.time_start where j.time_suspended = 0;
insert into hist_event_table (node_name, time_start, time_end, state, tres, reason, cluster_nodes) values
  ('ca002', @first + 2 * @day + 7, @first + 3 * @day, 1, '1=64,2=256000,5=126', 'in a reservation', ''),
  ('ci002', @first + 5 * @day + 7, @first + 6 * @day + 9000, 1, '1=32,2=192000,5=78', 'into maintenance', ''),
  ('gv001', @first + 35 * @day + 7, @first + 35 * @day + 9000, 1, '1=32,2=192000,1001=2', 'in maintenance', ''),
  ('ga002', @first + 31 * @day + 7, @first + 33 * @day, 1, '1=64,2=512000,1001=4', 'out of a reservation', ''),
  ('ci001', @first + 15 * @day + 7, @first + 16 * @day, 6, '1=32,2=192000', 'future', ''),
  ('ci002', @first + 17 * @day + 7, @first + 18 * @day, 4226, '1=32,2=192000', 'cloud', ''),
  ('ci003', @first + 20 * @day + 7, @first + 21 * @day, 4098, '1=32,2=192000', 'powered down', ''),
  ('ci004', @first + 22 * @day + 7, @first + 23 * @day, 32769, '1=32,2=192000', 'maintenance', '');
insert into hist_event_table (node_name, time_start, time_end, state, tres, reason, cluster_nodes)
  select '', @first + 24 * @day, @first + 24 * @day + 40000, 1, tres, 'slurmctld disconnect', ''
  from hist_event_table where node_name = '' order by time_start limit 1;
"""

LISTING_FIELDS = "Accounts Cluster Login Proper TresName Used Energy"
WCKEY_FIELDS = "Cluster Login Proper TresCount Used Wckey TresName"
JOB_WORDS = "Accounts AcctAsParent FlatView GID Grouping Jobs Nodes Partitions PrintJobCount Users Wckeys"

# The keywords and the fields of each report.
REPORTS = {
    "cluster Utilization": (
        "",
        "Alloc Cluster Down Idle Over PlannedDown Reported Reserved Planned TresCount TresName",
    ),
    "cluster AccountUtilizationByUser": ("Accounts Users Tree", LISTING_FIELDS + " TresCount"),
    "cluster UserUtilizationByAccount": ("Accounts Users", LISTING_FIELDS),
    "cluster UserUtilizationByWckey": ("User Wckeys", WCKEY_FIELDS),
    "cluster WCKeyUtilizationByUser": ("Users User Wckeys", WCKEY_FIELDS),
    "user TopUsage": ("Accounts Users Group TopCount", LISTING_FIELDS),
    "job SizesByAccount": (JOB_WORDS, "Account Cluster"),
    "job SizesByAccountAndWckey": (JOB_WORDS, "Account Cluster"),
    "job SizesByWckey": (JOB_WORDS, "Wckey Cluster"),
    "reservation Utilization": (
        "Names Nodes",
        "Allocated Associations Cluster End Flags Idle Name Nodes ReservationId Start TotalTime TresCount TresTime",
    ),
}
UNITS = ["Seconds", "sec", "minutes", "h", "Percent", "SecPer", "minper", "HourPer"]
TRES = ["cpu", "mem", "billing", "node", "gres/gpu", "gres/gpu:a100", "gres/gpu:h100", "vmem", "energy"]


class CommandLines:
    def __init__(self, lab, seed, days, reports=REPORTS):
        self.random = random.Random(seed)
        self.now = datetime.fromisoformat(lab.now)
        self.days = days
        self.reports = reports
        self.names = {
            keyword: lab.sql(f"select distinct {source} order by 1").split()
            for keyword, source in {
                "Accounts": "acct from hist_assoc_table",
                "Users": "user from hist_assoc_table",
                "Wckeys": "wckey_name from hist_wckey_table",
                "Partitions": "`partition` from hist_job_table",
                "GID": "id_group from hist_job_table",
                "Jobs": "id_job from hist_job_table",
                "Names": "resv_name from hist_resv_table",
                "QOS": "name from qos_table",
            }.items()
        }
        self.names["User"] = self.names["Users"]
        self.names["Nodes"] = ["ga001", "ci[001-003]", "gh001", "ca00[2,5]", "bm001"]

    def some(self, choices, most):
        return self.random.sample(choices, self.random.randint(1, min(most, len(choices))))

    def window(self):
        start = self.now - timedelta(seconds=self.random.randrange((self.days + 3) * 86400))
        end = start + timedelta(seconds=self.random.randrange(self.random.choice([2, 30, 200, 2000]) * 3600))
        form = self.random.choice(["%Y-%m-%d", "%Y-%m-%d", "%FT%T", "%FT%H:00", "%m/%d/%y-%H:%M", "%m%d%y", "%Y-%m-01"])
        words = [f"Start={start:{form}}", f"End={end:{form}}"]
        return self.random.choice([words] * 12 + [words[:1], [], ["start=now-3days", "end=now"]])

    def keyword(self, name):
        if name == "Grouping":
            limits = ",".join(map(str, sorted(self.some(range(1, 130), 4))))
            return f"Grouping={self.random.choice([limits, limits, 'individual'])}"
        if name == "TopCount":
            return f"TopCount={self.random.choice([1, 3, 25, 1000])}"
        if name in self.names:
            return f"{name}={','.join(self.some(self.names[name], 40 if name == 'Jobs' else 4))}"
        return name

    def options(self, report):
        is_job_report = report.startswith("job")
        # Slurm's job reports multiply the mark for "no energy measured" by the time.
        tres = ",".join(self.some(TRES[:-1], 1) if is_job_report else self.some(TRES, 3))
        choices = [
            (0.5, ["-t", self.random.choice(UNITS)]),
            (0.5, ["-T", "ALL" if self.random.random() < 0.15 and not is_job_report else tres]),
            (0.4, [self.random.choice(["-p", "-P"])]),
            (0.1, ["-n"]),
            (0.1, self.random.choice([["-a"], ["-M", "hist"]])),
        ]
        return [word for chance, words in choices if self.random.random() < chance for word in words]

    def next(self):
        report = self.random.choice([*self.reports, "cluster Utilization", "cluster AccountUtilizationByUser"])
        keywords, fields = (text.split() for text in self.reports[report])
        words = [self.keyword(name) for name in keywords if self.random.random() < min(0.4, 1.8 / len(keywords))]
        if self.random.random() < 0.3:
            widths = ["", "", "", "%5", "%-12", "%30"]
            words.append("Format=" + ",".join(name + self.random.choice(widths) for name in self.some(fields, 6)))
        return [*self.options(report), *report.split(), *self.window(), *words]


def differences(lab, tresor, lines, count):
    """Describes each command line whose output or exit code is not Slurm's."""
    for _ in range(count):
        words = lines.next()
        theirs, ours = lab.run("sreport", *words, check=False), tresor.run("sreport", *words, check=False)
        wanted, got = theirs.stdout.splitlines(), ours.stdout.splitlines()
        if "AccountUtilizationByQOS" in words:  # Slurm orders an account's rows differently on each run.
            wanted, got = sorted(wanted), sorted(got)
        if (wanted, theirs.returncode) != (got, ours.returncode):
            changes = list(difflib.unified_diff(wanted, got, lineterm="", n=0))[2:]
            sides = [line for sign in "-+" for line in [one for one in changes if one[0] == sign][:3]]
            exits = f"exits {ours.returncode}, and Slurm {theirs.returncode}: {ours.stderr}{theirs.stderr}"
            yield "\n".join([f"sreport {shlex.join(words)} {exits}".strip(), *sides])


def add_rare_records(lab):
    lab.sql(RARE_RECORDS)
    passwd = lab.directory / "etc" / "passwd"
    people = [line.split(":") for line in passwd.read_text().splitlines()]
    for person, name in zip(
        people[6:], ["Ada King,Room 1,,", ",,,", "A name too long for its column", ",Zoë"], strict=False
    ):
        person[4] = name
    passwd.write_text("".join(":".join(person) + "\n" for person in people))
    first = datetime.fromisoformat(lab.now) - timedelta(days=DAYS)
    for day in range(0, DAYS, 28):
        ends = (f"{first + timedelta(days=day):%F}", min(f"{first + timedelta(days=day + 28):%F}", lab.now))
        lab.run("sacctmgr", "-i", "rollup", *ends)


class SreportTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = ("--days", str(DAYS), "--no-rollup")
        cls.lab = Lab.with_history(cls, *options, jobs=1000, seed=5, now=NOW, zone="Australia/Adelaide")
        add_rare_records(cls.lab)
        cls.tresor = Tresor(cls.lab)
        cls.tresor.run("import", "--as-of", NOW, cls.lab.dump(cls.tresor.store.parent / "dump.sql"))
        cls.tresor.import_names()

    def test_random_command_lines_print_what_slurm_prints(self):
        lines = CommandLines(self.lab, int(os.environ.get("TRESOR_SEED", "1")), DAYS)
        found = list(differences(self.lab, self.tresor, lines, int(os.environ.get("TRESOR_LINES", "200"))))
        self.assertFalse(found, "\n\n".join(found[:10]))

    def test_reconcile_explains_all_of_slurms_totals(self):
        rows = self.tresor.rows("reconcile")
        self.assertEqual([row for row in rows if row["unexplained_seconds"] != 0], [])
        for cause in ("suspension", "unused_reservation", "never_eligible", "association"):
            self.assertTrue(any(row[f"{cause}_seconds"] for row in rows), cause)


if __name__ == "__main__":
    unittest.main()
