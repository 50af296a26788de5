{# The step `name`: the `quantiles` (sm_feature, kind, value, low, high, bads, goods) with their ranges merged until the
   bad rate is monotone. sm_merged counts the boundaries that each has lost. Rows of other kinds pass through.

   Isotonic regression pools between the corners of the convex hull of cumulative (n, bads). A boundary is a corner
   when every pooled rate that ends at it is below (or, falling, above) every one that starts at it. Dropping
   corners keeps the order, so bins under the minimum share then join a neighbour. The closer fit wins. #}
{% macro monotone_bins(name, quantiles, min_share) %}
{% set kinds = ['sm_feature', 'kind'] %}
{% set candidates = sqlmetrics.over(['sm_feature', 'candidate'], 'low') %}
{% set pairs = sqlmetrics.over(['sm_feature', 'i']) %}
{% set corners = sqlmetrics.over(['sm_feature', 'sign', 'corner'], 'low') %}
{% set leaders = sqlmetrics.over(['sm_feature', 'sign', 'leads'], 'low') %}
{% set earlier = sqlmetrics.over(kinds, 'low ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING') %}
{% set closest_first %}{{ sqlmetrics.settled('fit') }} DESC, sign DESC{% endset %}
{% set columns = 'sm_feature, kind, value, low, high, bads, goods, n_before, all_n, smallest' %}
-- What lies before each boundary, and the size of the smallest bin allowed
{{ name }}_running AS (
    SELECT sm_feature, kind, value, low, high, bads, goods,
        coalesce(sum(bads + goods) {{ earlier }}, 0) AS n_before,
        sum(bads + goods) {{ sqlmetrics.over(kinds) }} AS all_n,
        coalesce(sum(bads) {{ earlier }}, 0) AS bads_before,
        sum(bads) {{ sqlmetrics.over(kinds) }} AS all_bads,
        sum(bads + goods) {{ sqlmetrics.over(['sm_feature']) }}
            * {{ sqlmetrics.number(min_share) }} * (1 - {{ sqlmetrics.tie_margin() }}) AS smallest
    FROM {{ quantiles }}
),
-- Boundaries too near either end go first, so that the fit is free to choose among the rest
{{ name }}_candidates AS (
    SELECT *, kind = 'range' AND (n_before = 0 OR least(n_before, all_n - n_before) >= smallest) AS candidate
    FROM {{ name }}_running
),
-- Each candidate's place, and what lies before the next
{{ name }}_places AS (
    SELECT *,
        CASE WHEN candidate THEN row_number() {{ candidates }} ELSE 0 END AS place,
        CASE WHEN candidate THEN count(*) {{ sqlmetrics.over(['sm_feature', 'candidate']) }} ELSE 0 END AS places,
        coalesce({{ sqlmetrics.lead('n_before') }} {{ candidates }}, all_n) AS n_after,
        coalesce({{ sqlmetrics.lead('bads_before') }} {{ candidates }}, all_bads) AS bads_after
    FROM {{ name }}_candidates
),
-- The pooled bad rate between each candidate and the i-th
{{ name }}_rates AS (
    SELECT {{ columns }}, place, i,
        (
            CASE WHEN place < i THEN bads_before ELSE bads_after END
            - max(CASE WHEN place = i THEN bads_before END) {{ pairs }}
        ) / nullif(
            CASE WHEN place < i THEN n_before ELSE n_after END
            - max(CASE WHEN place = i THEN n_before END) {{ pairs }}, 0
        ) AS rate
    FROM {{ name }}_places
    {{ sqlmetrics.spell('count_to', 'places') }}
    WHERE i > 0 OR place = 0
),
-- By how much every rate after the i-th is above, or below, every rate before it
{{ name }}_rises AS (
    SELECT *,
        min(CASE WHEN place >= i THEN rate END) {{ pairs }}
            - max(CASE WHEN place < i THEN rate END) {{ pairs }} AS up,
        min(CASE WHEN place < i THEN rate END) {{ pairs }}
            - max(CASE WHEN place >= i THEN rate END) {{ pairs }} AS down
    FROM {{ name }}_rates
),
-- The corners of a rising and of a falling fit
{{ name }}_corners AS (
    SELECT {{ columns }}, sign,
        CASE WHEN sign = 1 THEN up ELSE down END AS rise,
        place = 1 OR (place > 1 AND CASE WHEN sign = 1 THEN up ELSE down END > {{ sqlmetrics.tie_margin() }}) AS corner
    FROM {{ name }}_rises
    CROSS JOIN (SELECT 1 AS sign UNION ALL SELECT -1) AS signs
    WHERE place = i
),
{% set added_error -%}
    rise * rise / (
            1 / nullif(n_before - {{ sqlmetrics.lag('n_before') }} {{ corners }}, 0)
            + 1 / nullif(coalesce({{ sqlmetrics.lead('n_before') }} {{ corners }}, all_n) - n_before, 0)
        ) / all_n
{%- endset %}
{# Stored, since DuckDB 1.5 spends seconds pushing filters through an unbroken chain of this many windows. #}
-- A corner's worth is the squared error that pooling its two bins would add
{{ name }}_worths AS {{ sqlmetrics.engine().once }}(
    SELECT *,
        CASE WHEN corner THEN {{ sqlmetrics.settled(added_error) }} END AS worth
    FROM {{ name }}_corners
),
-- The best corner in each step of the smallest size
{{ name }}_leaders AS (
    SELECT *,
        corner AND row_number() OVER (
            PARTITION BY sm_feature, sign, corner,
                CAST(floor(n_before / nullif(greatest(smallest, all_n * 1e-15), 0)) AS BIGINT)
            ORDER BY worth DESC NULLS FIRST, n_before
        ) = 1 AS leads
    FROM {{ name }}_worths
),
-- It starts a bin, unless a better one is still too near
{{ name }}_starts AS (
    SELECT *,
        leads AND NOT coalesce(
            (n_before - {{ sqlmetrics.lag('n_before') }} {{ leaders }} < smallest
                AND {{ sqlmetrics.lag('worth') }} {{ leaders }} >= worth)
            OR ({{ sqlmetrics.lead('n_before') }} {{ leaders }} - n_before < smallest
                AND {{ sqlmetrics.lead('worth') }} {{ leaders }} > worth),
            FALSE
        ) AS starts
    FROM {{ name }}_leaders
),
-- The bin that each quantile joins
{{ name }}_joined AS (
    SELECT *,
        sum(CASE WHEN starts OR kind <> 'range' THEN 1 ELSE 0 END)
            {{ sqlmetrics.over(kinds + ['sign'], 'low ROWS UNBOUNDED PRECEDING') }} AS joins
    FROM {{ name }}_starts
),
-- The merged bins, and how close each fit is
{{ name }}_fits AS (
    SELECT sm_feature, sign, kind, value,
        min(low) AS low,
        max(high) AS high,
        sum(bads) AS bads,
        sum(goods) AS goods,
        count(*) - 1 AS sm_merged,
        sum(CASE WHEN kind = 'range' THEN sum(bads) * sum(bads) / nullif(sum(bads + goods) * max(all_n), 0) ELSE 0 END)
            {{ sqlmetrics.over(['sm_feature', 'sign']) }} AS fit
    FROM {{ name }}_joined
    GROUP BY sm_feature, sign, kind, value, joins
),
-- The closer fit first
{{ name }}_choices AS (
    SELECT *, {{ sqlmetrics.first_value('sign') }} {{ sqlmetrics.over(['sm_feature'], closest_first) }} AS chosen
    FROM {{ name }}_fits
),
-- The monotone bins
{{ name }} AS (
    SELECT * FROM {{ name }}_choices WHERE sign = chosen
),
{% endmacro %}
