-- tresor's usage, for Apache Spark 4, over the tables `jobs`, `account_tree` and `attributes` of exports of schema 1.
-- Each table also needs the column `export_number`, which is higher for a newer export.
-- :from_time and :to_time are UTC seconds, the second exclusive. With both null, jobs without dates count too.
--
-- The result has a row for each part of a job in which its account's place and its attributes did not change. Join the
-- organisation where valid_from <= moment AND moment < valid_to. Sum the seconds, and count each job once in a group.
WITH bounds AS (
  SELECT
    coalesce(CAST(:from_time AS BIGINT), -1099511627776) AS window_from,
    coalesce(CAST(:to_time AS BIGINT), 1099511627776) AS window_to,
    :from_time IS NULL AND :to_time IS NULL AS is_everything
),

-- A job that spans the end of a month is in the exports of both months. The newest copy counts.
-- A job is known by its cluster, id and submit time; without that time, by what else is known of its run.
-- Its start also identifies it, since a wrong submit time may have been corrected between two exports.
copies AS (
  SELECT
    jobs.*,
    max(export_number) OVER (
      PARTITION BY
        cluster,
        coalesce(CAST(id AS STRING), job_id),
        coalesce(nullif(submit, 0), nullif(start, 0)),
        if(coalesce(submit, 0) = 0 AND coalesce(start, 0) = 0, concat_ws('|', account, state, elapsed), NULL)
    ) AS newest_by_submit,
    max(export_number) OVER (PARTITION BY cluster, coalesce(CAST(id AS STRING), job_id), start) AS newest_by_start
  FROM jobs
),

-- The run columns hold only the plausible part of a suspect record, so no rule about those is needed here.
-- A federation's job counts on the cluster that ran it, and not where it was revoked.
present AS (
  SELECT
    copies.*,
    -- A job without dates belongs to the latest organisation.
    if(run_start IS NULL, window_to - 1, greatest(run_start, window_from)) AS span_from,
    if(run_start IS NULL, window_to - 1, least(run_end, window_to)) AS span_to,
    -- Slurm marks a default workload key with a star.
    if(wckey LIKE '*%', substr(wckey, 2), wckey) AS wckey_name
  FROM copies CROSS JOIN bounds
  WHERE export_number = newest_by_submit
    AND (export_number = newest_by_start OR coalesce(start, 0) = 0)
    AND coalesce(state, '') <> 'REVOKED'
    AND (is_everything OR (run_start < window_to AND (run_end > window_from OR run_start >= window_from)))
),

changes AS (
  SELECT export_number, cluster, 'account' AS key, account AS name, valid_from AS moment FROM account_tree
  UNION SELECT export_number, cluster, key, name, valid_from FROM attributes
  UNION SELECT export_number, cluster, key, name, valid_to FROM attributes
),

subjects AS (
  SELECT
    export_number, cluster, record, span_from, span_to, key,
    CASE key
      WHEN 'account' THEN present.account
      WHEN 'user' THEN present.user
      WHEN 'group' THEN present.group
      WHEN 'qos' THEN present.qos
      WHEN 'wckey' THEN present.wckey_name
    END AS name
  FROM present CROSS JOIN (SELECT DISTINCT key FROM changes) AS keys_in_use
),

part_starts AS (
  SELECT export_number, cluster, record, span_from AS moment, span_to FROM present
  UNION
  SELECT export_number, cluster, record, moment, span_to
  FROM subjects JOIN changes USING (export_number, cluster, key, name)
  WHERE span_from < moment AND moment < span_to
),

parts AS (
  SELECT
    export_number, cluster, record, moment,
    coalesce(lead(moment) OVER (PARTITION BY export_number, cluster, record ORDER BY moment), span_to) AS part_to
  FROM part_starts
),

gaps AS (
  SELECT
    export_number, cluster, record,
    CAST(split_part(gap, '-', 1) AS BIGINT) AS gap_from,
    CAST(split_part(gap, '-', 2) AS BIGINT) AS gap_to
  FROM (SELECT export_number, cluster, record, explode(split(run_gaps, ',')) AS gap FROM jobs) AS listed
),

suspensions AS (
  SELECT
    export_number, cluster, record, moment,
    sum(greatest(least(gap_to, part_to) - greatest(gap_from, moment), 0)) AS gap_seconds
  FROM parts JOIN gaps USING (export_number, cluster, record)
  GROUP BY export_number, cluster, record, moment
),

timed AS (
  SELECT
    present.*,
    parts.moment,
    if(run_start IS NULL OR run_seconds IS NULL, run_seconds, part_to - parts.moment - coalesce(gap_seconds, 0)) AS seconds
  FROM present
  JOIN parts USING (export_number, cluster, record)
  LEFT JOIN suspensions USING (export_number, cluster, record, moment)
)

SELECT
  timed.*,
  cpus * seconds AS cpu_seconds,
  gpus * seconds AS gpu_seconds,
  mem_mib * seconds AS mem_mib_seconds,
  nodes * seconds AS node_seconds,
  billing * seconds AS billing_seconds,
  if((recovered & 1) = 1, coalesce(gpus * seconds, 0), 0) AS gpu_seconds_recovered,
  if((recovered & 2) = 2, coalesce(mem_mib * seconds, 0), 0) AS mem_mib_seconds_recovered,
  1 AS jobs,
  if(cpus * seconds IS NULL, 1, 0) AS cpu_unknown_jobs,
  if(gpus * seconds IS NULL, 1, 0) AS gpu_unknown_jobs,
  if(mem_mib * seconds IS NULL, 1, 0) AS mem_unknown_jobs,
  if(nodes * seconds IS NULL, 1, 0) AS node_unknown_jobs,
  if(billing * seconds IS NULL, 1, 0) AS billing_unknown_jobs,
  -- The causes that shorten the run or make it unknown.
  if(suspect IN ('elapsed-too-long', 'future', 'start-before-submit', 'end-before-start', 'no-end', 'runaway'), 1, 0)
    AS suspect_jobs
FROM timed
