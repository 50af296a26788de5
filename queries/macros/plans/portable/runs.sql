{# runs() as a straight chain. Running sums have two levels, so that no task sees more than one slice of the scores.

   A slice is a bucket or, if that holds over an eighth of its group (as with scores of 1,000,000 ± 100), one of 16
   equal parts of it. The rows of its riskier parts then join it too, and collapse into one line that is dropped once
   the running sums have passed it. #}
{% macro portable_runs(name, rows, sample, plan) %}
{% set groups, sliced, partly = sample.groups, sqlmetrics.engine().distributed, plan.reopen is not none %}
{% set score = sqlmetrics.double('sm_score') %}
{% set start, stop, as_risky = ('high', 'low', ' >= ') if sample.higher_is == 'bad' else ('low', 'high', ' <= ') %}
{% set first_sums = {} %}
{% for column, sum in sqlmetrics.run_sums(sample, plan).items() if column in plan.running %}{% do first_sums.update({column: sum}) %}{% endfor %}
{% set sums = sqlmetrics.run_sums(sample, plan, true) %}
{% set known = plan.carried | list %}
{% for column in plan.running %}{% do known.extend([column ~ '_before', 'all_' ~ column]) %}{% endfor %}
{% set order = ('\n                ' if groups | length > 1 else '') ~ sqlmetrics.riskiest_first(sample, 'low') %}
{% set inside = sqlmetrics.over(groups + ['sm_slice'], order ~ ' ROWS UNBOUNDED PRECEDING') %}
{% set riskier = 'coalesce(' ~ score ~ as_risky ~ 'starts, FALSE)' %}
{% set own = (['reopen'] if partly else []) + ['sm_bad IS NOT NULL'] + (['NOT ' ~ riskier] if sliced else []) %}
-- Each row's bucket: its score to {{ plan.bits }} binary digits, or 0.1 if it is left out
{{ name }}_bucketed AS {{ sqlmetrics.engine().inlined }}(
    SELECT *, {{ sqlmetrics.score_bucket(score, plan.bits) }} AS sm_bucket
    FROM {{ rows }}
),
{{ sqlmetrics.marked_buckets(name, sample, plan, first_sums) -}}
{% if sliced %}
{% set crowded = ('reopen' if partly else 'low < high') ~ ' AND (bads + goods) * 8 > all_bads + all_goods' %}
{% set step = '(' ~ sqlmetrics.double(stop) ~ ' - ' ~ sqlmetrics.double(start) ~ ') / 16' %}
-- A slice for each bucket, or 16 for a crowded one
{% else %}
-- What lies before each bucket
{% endif %}
{{ name }}_slices AS (
    SELECT {{ sqlmetrics.leading(groups + plan.carried) }}sm_bucket, {{ 'reopen, ' if partly }}records,{{ '\n        ' if groups else ' ' }}row_number() {{ sqlmetrics.over(groups, 'sm_bucket, i' if sliced else 'sm_bucket') }} AS sm_slice,
        {% if sliced %}
        CASE WHEN i > 1 THEN {{ sqlmetrics.double(start) }} + {{ step }} * (i - 1) END AS starts,
        CASE WHEN i < 16 AND {{ crowded }}
            THEN {{ sqlmetrics.double(start) }} + {{ step }} * i END AS ends,
        {% endif %}
        {% for pair in plan.running | batch(2) %}
        {% for column in pair %}{{ ', ' if not loop.first else '        ' }}cum_{{ column }} - {{ column }} AS {{ column }}_before, all_{{ column }}{% endfor %}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_marked{{ ' CROSS JOIN ' ~ sqlmetrics.spell('series', 16) ~ ' AS parts' if sliced }}
    {% if sliced %}
    WHERE i = 1 OR ({{ crowded }})
    {% endif %}
),
-- Second read: one row for each {{ 'bucket, and for each distinct score in those to reopen' if partly else 'distinct score' }}{{ ', and one for what precedes a slice in its bucket' if sliced }}
{{ name }}_ties AS (
    SELECT {{ sqlmetrics.spell('small', 's') }}{{ sqlmetrics.leading(groups, 'r') }}sm_slice,{{ '\n        ' if known | length > 4 else ' ' }}{{ sqlmetrics.listed(known) }},{{ '\n        ' if groups or known | length > 4 else ' ' }}count(*) AS records, count(*) - count(sm_bad) AS excluded,
        CASE WHEN count(sm_bad) > 0 THEN min(sm_score) END AS low, CASE WHEN count(sm_bad) > 0 THEN max(sm_score) END AS high,
        max({{ 'CASE WHEN ends IS NULL THEN s.records ELSE 0 END' if sliced else 's.records' }}) AS expected
        {{- ', count(CASE WHEN ' ~ score ~ as_risky ~ 'starts THEN 1 END) AS copies' if sliced }}
        {%- for column, sum in sums.items() if column != 'excluded' %},{{ ' ' if column == 'goods' and not sample.weight else '\n        ' }}{{ sum }} AS {{ column }}{% endfor %}

    FROM {{ name }}_bucketed AS r
    LEFT JOIN {{ name }}_slices AS s ON s.sm_bucket = r.sm_bucket{{ ' AND coalesce(' ~ score ~ as_risky ~ 'ends, TRUE)' if sliced }}
        {%- for key in groups %}{{ '\n        AND ' ~ sqlmetrics.same_keys([key], 'r', 's') }}{% endfor %}

    GROUP BY {{ sqlmetrics.leading(groups, 'r') }}sm_slice, {{ sqlmetrics.listed(known) }},
        CASE WHEN {{ own | join(' AND ') }} THEN sm_score END
),
-- What lies at each score and all riskier ones. Windows in one order take one pass
{{ name }}_running AS {{ sqlmetrics.engine().fenced }}(
    SELECT *, sum(records) {{ sqlmetrics.over(groups + ['sm_slice'], order ~ ('\n            ' if groups | length == 1 else ' ') ~ 'ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING') }} AS seen
        {%- for column in plan.running %},
        {{ column }}_before + sum({{ column }}){{ '\n            ' if groups else ' ' }}{{ inside }} AS cum_{{ column }}
        {%- endfor %}

    FROM {{ name }}_ties
),
-- The runs of scores, provided that both reads saw the same rows
{{ name }} AS (
    SELECT * FROM {{ name }}_running WHERE {{ 'copies = 0 AND ' if sliced }}{{ sqlmetrics.same_rows('expected IN (0, seen)', 'seen') }}
),
{% endmacro %}
