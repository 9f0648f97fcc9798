-- tresor's usage, for Apache Spark 4, over the table `jobs` of an export of schema 1.
-- :from_time and :to_time are UTC seconds, the second exclusive. With both null, jobs without dates count too.
-- The result has one row for each job; group and sum it as you wish.
WITH bounds AS (
  SELECT
    coalesce(CAST(:from_time AS BIGINT), -1099511627776) AS window_from,
    coalesce(CAST(:to_time AS BIGINT), 1099511627776) AS window_to,
    :from_time IS NULL AND :to_time IS NULL AS is_everything
),

-- A job that spans the end of a month is in the exports of both months. The copy that was seen last counts.
-- A job is known by its cluster, id and submit time; without that time, by what else is known of its run.
copies AS (
  SELECT
    jobs.*,
    row_number() OVER (
      PARTITION BY
        cluster,
        coalesce(CAST(id AS STRING), job_id),
        coalesce(nullif(submit, 0), nullif(start, 0)),
        if(coalesce(submit, 0) = 0 AND coalesce(start, 0) = 0, to_json(struct(account, state, elapsed)), NULL)
      ORDER BY coalesce(`end`, 0) > 0 DESC, as_of DESC, run_seconds DESC, origin DESC
    ) AS copy_number
  FROM jobs
),

-- A federation's job counts on the cluster that ran it, and not where it was revoked.
counted AS (
  SELECT * EXCEPT (copy_number) FROM copies WHERE copy_number = 1 AND NOT coalesce(state = 'REVOKED', false)
),

clipped AS (
  SELECT
    counted.*,
    CASE
      WHEN is_everything THEN run_seconds
      -- The run within the window, less its suspensions within the window.
      ELSE greatest(least(run_end, window_to) - greatest(run_start, window_from), 0) - coalesce(
        aggregate(
          transform(split(run_gaps, ','), gap -> CAST(split(gap, '-') AS ARRAY<BIGINT>)),
          0L,
          (total, gap) -> total + greatest(least(gap[1], window_to) - greatest(gap[0], window_from), 0)
        ),
        0
      )
    END AS seconds
  FROM counted CROSS JOIN bounds
  WHERE is_everything OR (run_start < window_to AND (run_end > window_from OR run_start >= window_from))
)

SELECT
  clipped.*,
  1 AS jobs,
  cpus * seconds AS cpu_seconds,
  gpus * seconds AS gpu_seconds,
  mem_mib * seconds AS mem_mib_seconds,
  billing * seconds AS billing_seconds,
  if((recovered & 1) = 1, coalesce(gpus * seconds, 0), 0) AS gpu_seconds_recovered,
  if(gpus IS NULL OR seconds IS NULL, 1, 0) AS gpu_unknown_jobs
FROM clipped
